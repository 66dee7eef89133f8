"""What an operation's own words tell: whether a GET only reads, or a write makes a credential."""

from __future__ import annotations

import re
from itertools import pairwise

from ..runtime.masks.names import judge_for
from ..spec.model import Operation
from .wording import Wording, before_preposition, word_set
from .words import literal_segments, singular, words

_FETCHING = word_set("get fetch retrieve find describe lookup show browse detect is has exists")
# These can also name the thing that is acted on, as in `listDelete`.
READING = _FETCHING | word_set(
    "list search read query check count info download view preview index export status history "
    "watch stream details"
)
IRREVERSIBLE = word_set(
    "delete remove destroy purge erase wipe terminate cancel refund send purchase buy pay charge "
    "revoke void payout transfer reset uninstall kick ban renew reinstall recreate"
)
# Verbs that are seldom nouns.
PLAINLY_ACTING = word_set(
    "delete remove destroy purge erase wipe terminate cancel revoke uninstall logout signout "
    "unsubscribe activate deactivate enable disable approve reject restart reboot shutdown reset "
    "create add send resend unpublish unarchive unlock unassign unblock unban unfollow unlink "
    "regenerate invalidate reinstall recreate execute submit kill abort suspend unsuspend reopen "
    "renew flush disconnect reindex redeem withdraw modify insert"
)
# Verbs that also name or describe things, so the words around them count.
ACTING = (PLAINLY_ACTING | IRREVERSIBLE | word_set(
    "set update edit put post patch publish push open close share invite join leave start stop "
    "pause resume run trigger subscribe accept decline deny confirm archive rename move restore "
    "connect request exchange complete completed failed mark clear lock assign login sync rotate "
    "retry rerun deploy redeploy rollback install upgrade capture save toggle register reload "
    "refresh rebuild dismiss acknowledge"
))  # fmt: skip
# After these verbs a word such as `status` is their object: `updateStatus` is still a write.
_TAKING_AN_OBJECT = PLAINLY_ACTING | word_set("set update edit mark clear start stop save toggle")
# At the start of a name these are rarely verbs: `openOrders`, `postComments`.
_DESCRIBING = word_set("open post request completed failed")
_SESSION_STEPS = word_set("logout signout logoff callback unsubscribe")
_ACTION_IN_QUERY = re.compile(r"[?#&](?:action|method|op|cmd|command)=([\w.-]+)", re.IGNORECASE)
_MAKING = word_set("create add new generate issue mint rotate regenerate reset renew refresh")
# The caller supplies such a key, and it is no secret.
_PUBLIC = word_set("public ssh gpg pgp deploy")
_SIGNING_IN = word_set("login signin logon authenticate")


def is_read(operation: Operation) -> bool:
    """By its `read_only` key or, without one, by its `destructive` key, method and words."""
    keys = operation.keys
    if keys.read_only is not None:
        return keys.read_only
    return not keys.destructive and reads_only(operation)


def reads_only(operation: Operation) -> bool:
    """Checks in turn: a verb that ends the path, the operationId, the summary, the path's words."""
    if operation.method not in ("GET", "HEAD", "QUERY") or operation.consequential:
        return False
    segments = [*literal_segments(operation.path), *_ACTION_IN_QUERY.findall(operation.path)]
    last = words(segments[-1].rpartition(".")[2]) if segments else ()
    wording = Wording.of(operation)
    if (len(last) == 1 and last[0] in PLAINLY_ACTING) or _is_session_step(wording):
        return False
    # Where the path has `runs`, `run` is a noun.
    nouns = {singular(w) for each in segments for w in words(each) if singular(w) != w}
    verbs = PLAINLY_ACTING | (ACTING - nouns)
    reads = _phrase_reads(wording.name, verbs)
    if reads is None:
        reads = _summary_reads(operation.summary)
    if reads is None:
        if wording.opens_with_verb and wording.opening in ACTING:
            return False
        if operation.path.rstrip("/").endswith("}"):
            # What stands before an id is usually a collection, as in `/transfer/{id}`.
            verbs = _TAKING_AN_OBJECT if len(last) == 1 else PLAINLY_ACTING
        reads = _phrase_reads(last, verbs)
    return reads is not False


def _is_session_step(wording: Wording) -> bool:
    """Whether it signs out, or ends a sign-in, even under a name such as `getLogout`."""
    named = {*wording.last[-1:], *wording.name[-1:]}
    # Elsewhere the word may only describe, as in "List unsubscribe groups".
    if READING.isdisjoint((wording.opening,) if wording.opening else wording.name[:1]):
        named |= {*wording.last, *wording.sentence[:3]}
    gives_address = {"url", "urls"} & {*wording.last, *wording.name}
    return not (_SESSION_STEPS.isdisjoint(named) or wording.ends_in_id or gives_address)


def _phrase_reads(phrase: tuple[str, ...], verbs: frozenset[str]) -> bool | None:
    """None if the words don't tell."""
    if any(a in ("and", "or") and b in _TAKING_AN_OBJECT for a, b in pairwise(phrase)):
        return False
    if phrase[-1:] == ("list",) and len(phrase) > 2 and singular(phrase[-2]) != phrase[-2]:
        return True  # `add_ons_list`
    for at, word in enumerate(phrase):
        rest = phrase[at + 1 :]
        if word in _FETCHING:
            return True
        if word in READING:
            acted_on = len(rest) == 1 and rest[0] in (
                verbs - _DESCRIBING if word == "list" else verbs & _TAKING_AN_OBJECT
            )
            return not acted_on and PLAINLY_ACTING.isdisjoint(rest[-1:])
        if word in verbs and word in _TAKING_AN_OBJECT and _FETCHING.isdisjoint(rest[-1:]):
            return False
    if phrase and (phrase[0] in verbs - _DESCRIBING or phrase[-1] in verbs):
        return False
    return None


def _summary_reads(summary: str) -> bool | None:
    """By its opening verb, as in "Returns the refund" and "Refund an order"."""
    first, second, *_ = (*words(summary), "", "")
    forms = {first, singular(first)}
    if not forms.isdisjoint((*_FETCHING, "list", "return", "read", "download")):
        return True
    has_object = second in ("a", "an", "the", "all", "this")
    # What a GET "creates" is often just its reply.
    is_plain = first in PLAINLY_ACTING and first != "create"
    return False if is_plain or (has_object and forms & ACTING) else None


def issues_credential(operation: Operation) -> bool:
    """Whether it is a write that exists to create a credential."""
    wording = Wording.of(operation)
    # A write to an id of the caller's choice stores a secret that the caller has already.
    if operation.method not in ("POST", "PUT", "PATCH") or wording.ends_in_id:
        return False
    if "".join(wording.last) in _SIGNING_IN:
        return True
    route = tuple(word for each in wording.segments[-2:] for word in each)
    phrases = [before_preposition(each) for each in (wording.name, wording.sentence)]
    is_about_one = any(map(_ends_in_credential, (*phrases, route))) or "keys" in route[-2:]
    said = {singular(word) for each in (*phrases, wording.last) for word in each}
    if said & _MAKING:
        return is_about_one and not ("key" in said and said & _PUBLIC)
    # As in POST /oauth/token.
    asks = wording.opening in ("", "get", "request", "obtain", "exchange")
    return operation.method == "POST" and route[-1:] == ("token",) and asks and "revoke" not in said


def _ends_in_credential(phrase: tuple[str, ...]) -> bool:
    name = "_".join(singular(word) for word in phrase if word not in _MAKING)
    is_credential = name.endswith(("key", "token", "secret", "credential", "password"))
    return is_credential and (name == "key" or judge_for(name) is not None)
