"""Judges which POSTs only read. In doubt, a POST is a write."""

from __future__ import annotations

import re
from collections.abc import Collection

from ..compiler.effects import PLAINLY_ACTING
from ..compiler.risk import CREATING, EDITING, OTHER_VERBS
from ..compiler.wording import Wording, before_preposition, first_sentence, is_plural, word_set
from ..compiler.words import singular, words
from ..spec.model import Operation

_SEARCHING = word_set("search count lookup paginate")
_FETCHING = word_set("get list read find filter query retrieve describe")
_COMPUTING = word_set("calculate compare estimate preview aggregate average")
_CHECKING = word_set("validate check evaluate")
READ_VERBS = _SEARCHING | _FETCHING | _COMPUTING | _CHECKING
_WRITING = CREATING | EDITING | OTHER_VERBS | word_set("store record claim reserve consume log")
# To fetch one of these makes it or takes it.
_TAKEN = word_set("next new lock lease token url link session ticket code key upload queue")
# To check or to read one of these changes its state.
_USED_UP = word_set("code otp pin token challenge captcha ticket voucher coupon verification")
_SETTLED = _USED_UP | word_set(
    "in out off email phone domain ownership identity account user invoice order payment license "
    "receipt notification message thread conversation alert inbox health connection expression"
)
_PROGRAM = re.compile(r"\b(sql|graphql|cypher|sparql|statements?|mutations?|scripts?)\b", re.I)
_SIDE_EFFECT = re.compile(
    r"(?:^|[.;:\n]|\b(?:and|or|also|then|will|it|this|endpoint|which))\s*(?:be |is |are )?"
    r"(creat|updat|delet|remov|mark|send|sent|start|trigger|consum|claim|lock|reserv|charg|bill"
    r"|sav|stor|record|persist|increment|execut|enqueu|queu|generat|activat|modif|writ|download|open)"
    r"(e|es|ed|s|y|ies|ied)?\b",
    re.IGNORECASE,
)
_HANDS_OUT_WORK = re.compile(r"\bpoll|\bfor (a|the) (worker|runner|consumer)\b", re.IGNORECASE)


def post_reads(operation: Operation, statuses: Collection[str], arguments: Collection[str]) -> str:
    """The verb by which a POST plainly searches, lists, counts or validates, if it does."""
    if operation.method != "POST" or operation.consequential or {"201", "202"} & {*statuses}:
        return ""
    wording = Wording.of(operation)
    if wording.opening in ("download", "open", "start"):
        return ""
    if "".join(wording.last) == "dryrun" and not wording.ends_in_id:
        return "" if wording.opening in EDITING else "dry run"
    verb = _reading_verb(wording, operation.description)
    prose = f"{operation.summary}. {operation.description}"
    if not verb or _names_a_write(wording) or _SIDE_EFFECT.search(prose):
        return ""
    is_collection = len(wording.last) == 1 and is_plural(wording.last[0])
    if is_collection and verb in _COMPUTING | _CHECKING:
        return ""  # `POST /calculations` keeps what it calculates.
    things = {singular(word) for word in (*before_preposition(wording.name), *wording.last)}
    things |= {singular(word) for word in wording.sentence[1:4]}
    if verb in (*_CHECKING, "read"):
        things |= {singular(each[-1]) for each in wording.segments[-2:]}
    if _PROGRAM.search(" ".join((prose, *words(operation.path), *wording.name, *arguments))):
        return ""
    if verb in _CHECKING:
        # With nothing to check but a stored record, "validate" often means "approve".
        has_input = len(arguments) > operation.path.count("{")
        is_question = wording.sentence[1:2] in (("if",), ("whether",))
        settled = _USED_UP if is_question else _SETTLED
        return verb if has_input and things.isdisjoint(settled) else ""
    if "204" in statuses and "200" not in statuses:
        return ""
    if verb == "query" and not {"query", "q", "body"}.isdisjoint(arguments):
        return ""  # A query language may be able to write.
    if verb == "read" and not things.isdisjoint(_SETTLED) and wording.last != ("filter",):
        return ""
    is_search = not (_SEARCHING | {"list", "filter"}).isdisjoint((verb, *wording.last))
    takes = not things.isdisjoint(_TAKEN) or _HANDS_OUT_WORK.search(prose)
    return verb if is_search or not takes else ""


def _reading_verb(wording: Wording, description: str) -> str:
    """Nearly every reading verb is a noun too, so its place in the phrase must show a verb."""
    opening, rest = wording.opening, wording.sentence[1:]
    if opening == "perform" and before_preposition(rest)[-1:] == ("search",):
        return "search"
    if wording.opens_with_verb and opening not in (*READ_VERBS, "return", "stream"):
        return ""
    if opening == "list" and rest[:1] in (("a",), ("an",)):
        return ""  # As in "List an item for sale".
    if wording.sentence[:2] == ("look", "up"):
        return "lookup"
    verbs = READ_VERBS - wording.collections
    if opening in verbs and rest:
        return opening
    for at, word in enumerate(wording.name):
        if word in verbs and (word in _SEARCHING or at == 0 or at + 1 < len(wording.name)):
            return word
        if word not in {*wording.in_path, *wording.collections, "batch"} and not is_plural(word):
            return ""
    # Neither the id nor the summary has a verb, so the description or the path must be plain.
    if opening and opening not in {*map(singular, wording.in_path), "return"}:
        return ""
    told = singular("".join(words(first_sentence(description))[:1]))
    if told in verbs & (_SEARCHING | {"query", "list"}):
        return told
    plain = _SEARCHING | ({"list", "filter"} if is_plural(wording.parent) else set())
    last = "_".join(wording.last)
    return last if last in plain and not wording.ends_in_id else ""


def _names_a_write(wording: Wording) -> bool:
    nouns = wording.collections - PLAINLY_ACTING
    named = {*wording.name, *wording.last} - nouns
    # After the reading verb come nouns such as `tag` and `run`, so only plain verbs count there.
    edges = {wording.opening, *wording.name[:1], *wording.last[:1]} - nouns
    unmistakable = PLAINLY_ACTING | word_set("update set save mark and or")
    return not (named.isdisjoint(unmistakable) and edges.isdisjoint(_WRITING))
