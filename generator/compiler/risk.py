"""Judges whether a write is plain: creating or editing one ordinary record. Any other asks first.

No list of dangerous words can be complete, so a write must earn "plain" by its verb. The lists of
nouns and other verbs only take that verdict away again, and name the reason.
"""

from __future__ import annotations

import glob
import re
from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

from ..runtime.calls.conditions import EXCEPT, GIVEN
from ..runtime.catalog.model import Schema
from ..runtime.catalog.schemas import Definitions, branches, members
from ..spec.model import Operation
from .built_tools import BuiltTool
from .effects import ACTING, IRREVERSIBLE, PLAINLY_ACTING, READING
from .wording import Wording, before_preposition, is_plural, word_set
from .words import singular, words

CREATING = word_set("create add insert")
EDITING = word_set(
    "update edit modify change set rename replace save upsert upload write configure "
    "star unstar favorite unfavorite pin unpin tag untag"
)
_PLAIN = CREATING | EDITING
_METHODS = word_set("post put patch")
OTHER_VERBS = (ACTING | word_set(
    "merge empty drop truncate prune overwrite import migrate provision promote revert scale "
    "resize apply invoke launch initiate recover generate grant notify resolve copy clone "
    "attach detach evict expire finalize settle dispatch enqueue"
)) - _PLAIN - _METHODS  # fmt: skip
_MANY = word_set("bulk batch mass many multiple multi all every")
_FORWARDING = word_set("proxy passthrough graphql rpc jsonrpc sql exec eval")
_RIGHTS = word_set("role permission privilege acl")
_GRANTS = _RIGHTS | word_set("access grant member membership collaborator collaboration")
# Adding a user to a team, or a key to a user or a repository, grants access.
_LET_IN = {"group": "user", "team": "user", "user": "key", "repo": "key", "repository": "key"}
_KEYS_THAT_OPEN = word_set("deploy ssh api access")
_PASSWORDS = word_set("password passwd passphrase")
_SELECTORS = word_set("filter where query function script")
# To create or to edit one of these is no ordinary change.
_SENSITIVE = {
    "moves money": word_set(
        "payment charge refund payout transfer purchase subscription checkout withdrawal deposit "
        "transaction trade bid donation topup renewal billing balance credit"
    ),
    "changes who has access": word_set(
        "password passphrase credential secret token owner ownership impersonation firewall mfa"
    ),
    "ends something": word_set(
        "cancellation cancelation deletion removal termination revocation erasure eviction "
        "suspension reversal redaction retention maintenance"
    ),
}
# These are ordinary to edit, but the world feels it when one is created.
_CONSEQUENTIAL = {
    "spends": word_set("order booking reservation invoice shipment"),
    "sends something": word_set(
        "message email mail sms mms fax call notification invitation invite broadcast webhook hook "
        "announcement verification forwarder forwarding signature"
    ),
    "runs something": word_set(
        "run job execution invocation build deployment rollout backfill migration command action "
        "operation runner instance server machine vm cluster pod terminal shell completion "
        "generation prediction inference"
    ),
}
_PAID_FOR = word_set("subscription payment charge")
_ASKED_OF_PEOPLE = word_set("sign signature signing verification validation payment friend")
_WARNING = re.compile(
    r"can(not|'t| not) be (undone|reversed|reverted)|irreversibl\w+|permanently|downtime"
    r"|\b(will|is|are|be) (be )?(overwritten|deleted|lost|charged|billed|restarted|recreated)\b"
    r"|\b(overwrites?|replaces) (any|all|the) (existing|previous)|\b(incurs?|purchases|restarts)\b"
    r"|\bsends? (an? |the )?(\w+ )?(e-?mail|sms|invitation|invite)\b",
    re.IGNORECASE,
)
# One record, though its name is plural.
_ONE_RECORD = word_set(
    "settings preferences prefs options details properties attributes params parameters contents"
)
_VERB_ARGUMENTS = word_set("action operation op command cmd verb transition")
_STATE_ARGUMENTS = word_set("status state event")
_RESTING_STATES = word_set(
    "active open new draft todo pending progress done enabled visible available read unread"
)
_Arguments = dict[str, list[Schema]]
_Enums = dict[str, list[str]]


@dataclass(frozen=True)
class Judgement:
    """What a write needs before it is sent, and why."""

    reason: str
    asks: bool = True
    confirm_when: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """Where it doesn't always ask: the values of arguments that make it ask."""
    only_adds: bool = False


def judge_write(write: BuiltTool) -> Judgement:
    operation, schema, definitions = write.operation, write.tool.exact_schema, write.definitions
    if operation.method == "DELETE":
        return Judgement("deletes")
    wording = Wording.of(operation)
    if reason := _reach(operation, wording, schema, definitions) or _other_verb(wording):
        return Judgement(reason)
    arguments = _arguments(schema, definitions)
    enums = dict(_enums(arguments, definitions))
    verb = _plain_verb(operation, wording)
    if _is_dispatcher(wording) or not verb:
        return _judge_by_argument(enums, write, wording)
    if reason := _consequence(wording, creates=verb in CREATING or _posts_to_list(operation)):
        return Judgement(reason)
    if warning := _WARNING.search(operation.description):
        return Judgement(f'comes with a warning ("{warning[0].lower()}")')
    takes_values = len(schema.get("properties", ())) > operation.path.count("{")
    if wording.last == ("update",) and not takes_values:
        return Judgement("updates without taking any values, as an upgrade does")
    if verb not in CREATING and _edits_a_list(operation.method, wording):
        return Judgement("changes a whole list")
    if verb not in CREATING and (selector := _selector(wording, arguments)):
        return Judgement(f"edits by filter or function ({selector})")
    rights = [path for path in arguments if _holds_rights(path)]
    # A new record's password takes nothing from anyone, but a changed one does.
    rights += [] if verb in CREATING else _passwords(arguments, definitions)
    if required := _first(rights, write.required):
        return Judgement(f"changes who has access ({required})")
    asking = {
        path: _all_but_harmless(values)
        for path, values in enums.items()
        if _holds_verb(path) or (verb not in CREATING and _head(path) in _STATE_ARGUMENTS)
        if risky_values(values)
    } | dict.fromkeys(rights, (GIVEN,))
    if asking:
        return Judgement("does more than edit with some values", asks=False, confirm_when=asking)
    named = {*wording.name, *wording.sentence}
    if verb in CREATING and operation.method == "POST" and named.isdisjoint(EDITING - {"tag"}):
        return Judgement("creates one record", asks=False, only_adds=True)
    return Judgement("edits one record", asks=False)


def _reach(operation: Operation, wording: Wording, schema: Schema, definitions: Definitions) -> str:
    """Why the call may touch more than one record, if it may."""
    if word := _first((*wording.name, *wording.in_path), _FORWARDING):
        return f"passes on any request ({word})"
    if word := _first((*wording.name, *wording.last, *wording.sentence[:3]), _MANY):
        return f"changes many records ({word})"
    arguments = schema.get("properties", {})
    shapes = branches(arguments.get("body", {}), definitions)
    for shape in (each for each in shapes if each.get("type") == "array"):
        is_json_patch = members(shape.get("items", {}), definitions).keys() >= {"op", "path"}
        edits_item = operation.method == "PATCH" and wording.ends_in_id
        if not edits_item and not (is_json_patch and "{" in operation.path):
            return "changes many records (its body is a list)"
    if name := _first(arguments, word_set("ids requests operations commands")):
        return f"changes many records ({name})"
    return ""


def _other_verb(wording: Wording) -> str:
    """A verb that is no create or edit, wherever one is named."""
    verbs = OTHER_VERBS - (wording.collections - PLAINLY_ACTING)
    # After a plain verb comes its object, as in `createPullRequest`, unless a conjunction follows.
    at = next((at for at, word in enumerate(wording.name) if word in _PLAIN), len(wording.name))
    joined = [
        singular(second)
        for phrase in (wording.name, wording.sentence)
        for first, second in pairwise(phrase)
        if first in ("and", "or", "then")
    ]
    word = (
        _first((wording.opening, *joined), OTHER_VERBS)
        or _first(wording.name[:at], verbs)
        or _first((*wording.name[at:], *wording.last), verbs & (PLAINLY_ACTING | IRREVERSIBLE))
    )
    if not word and len(wording.last) == 1 and not wording.ends_in_id:
        word = _first(wording.last, verbs)
    return f"does more than create or edit ({word})" if word else ""


def _plain_verb(operation: Operation, wording: Wording) -> str:
    """The create or edit verb that the operation goes by, or that its method and path imply."""
    method = operation.method
    if method not in ("POST", "PUT", "PATCH"):
        return ""
    opening = wording.opening
    if wording.opens_with_verb and opening not in _PLAIN and opening not in ("put", "patch"):
        return ""
    is_action = (
        method == "POST" and not wording.ends_in_id and not any(map(is_plural, wording.last))
    )
    verb = _first((opening,), _PLAIN)
    phrase = (*wording.name, *wording.sentence)
    if not verb and (verb := _first(wording.name, _PLAIN - wording.collections)):
        phrase = wording.name[wording.name.index(verb) :]
    if verb:
        # A path that ends in `/promote` may do anything, unless that word is the verb's object.
        is_object = not {*map(singular, phrase)}.isdisjoint(map(singular, wording.last))
        is_only_a_place = verb == opening and "{" not in operation.path
        return verb if is_object or is_only_a_place or not is_action else ""
    said = {singular(each[0]) for each in (wording.name, wording.sentence) if each}
    if not said <= {*_METHODS, *map(singular, wording.in_path), "new"}:
        return ""
    if is_action:
        return _first(wording.last[:1], _PLAIN)
    if method == "POST":
        return "" if wording.ends_in_id else "create"
    return "update" if wording.ends_in_id or method == "PATCH" else ""


def _consequence(wording: Wording, creates: bool) -> str:
    """What follows from the kind of record that is written."""
    name = [word for word in before_preposition(wording.name) if not word[-1].isdigit()]
    heads = [singular(each[-1]) for each in (wording.last, name) if each]
    parent = singular(wording.parent)
    if parent and wording.last[0] in _PLAIN:
        heads.append(parent)
    # What is added to a subscription is paid for too.
    if parent in _PAID_FOR or (creates and ("phone", "number") in pairwise(map(singular, name))):
        return f"spends ({parent if parent in _PAID_FOR else 'phone number'})"
    joins = parent in _RIGHTS or _LET_IN.get(parent) in heads
    if word := parent if joins else _first(heads, _GRANTS):
        return f"changes who has access ({word})"
    kind, noun = ("", "", *(name or wording.last))[-2:]
    if creates and singular(noun) == "key" and kind in _KEYS_THAT_OPEN:
        return f"changes who has access ({kind} key)"
    if creates and singular(noun) == "request" and kind in _ASKED_OF_PEOPLE:
        return f"sends something ({kind} request)"
    for reason, nouns in _SENSITIVE.items():
        if word := _first((*heads, *map(singular, wording.last)), nouns):
            return f"{reason} ({word})"
    for reason, nouns in _CONSEQUENTIAL.items() if creates else ():
        if word := _first(heads, nouns):
            return f"{reason} ({word})"
    return ""


def _posts_to_list(operation: Operation) -> bool:
    return operation.method == "POST" and "}" not in operation.path[-7:]


def _edits_a_list(method: str, wording: Wording) -> bool:
    return method != "POST" and wording.ends_in_list and wording.last[-1] not in _ONE_RECORD


def _is_dispatcher(wording: Wording) -> bool:
    """As `/servers/{id}/actions`, where an argument says what is done."""
    is_named_so = bool(wording.last) and singular(wording.last[-1]) in _VERB_ARGUMENTS
    return is_named_so and not wording.ends_in_id


def _judge_by_argument(enums: _Enums, write: BuiltTool, wording: Wording) -> Judgement:
    for path, values in enums.items():
        # Were it optional, a call without it would do something unknown and not ask.
        if _chooses_action(path, wording) and path.partition(".")[0] in write.required:
            risky = risky_values(values)
            if risky and len(risky) < len(values) and not _consequence(wording, creates=False):
                asking = {path: _all_but_harmless(values)}
                return Judgement(f"takes its verb from {path}", asks=False, confirm_when=asking)
    return Judgement("is not recognised as a plain create or edit")


def _arguments(schema: Schema, definitions: Definitions) -> _Arguments:
    """Each argument, and each field of an argument named `body`."""
    arguments = {name: [each] for name, each in schema.get("properties", {}).items()}
    for body in arguments.get("body", ()):
        arguments |= {f"body.{name}": each for name, each in members(body, definitions).items()}
    return arguments


def _passwords(arguments: _Arguments, definitions: Definitions) -> list[str]:
    """The paths of password arguments. It looks one level down too, for a record in an envelope."""
    inner = (
        f"{path}.{name}"
        for path, shapes in arguments.items()
        for name in members({"anyOf": shapes}, definitions)
    )
    return [path for path in (*arguments, *inner) if _head(path) in _PASSWORDS]


def _enums(arguments: _Arguments, definitions: Definitions) -> Iterator[tuple[str, list[str]]]:
    for path, schemas in arguments.items():
        shapes = [shape for each in schemas for shape in branches(each, definitions)]
        choices = [_choices(shape) for shape in shapes if shape.get("type") != "null"]
        if choices and all(choices):
            yield path, list(dict.fromkeys(value for each in choices for value in each))


def _choices(shape: Schema) -> list[str]:
    return [each for each in shape.get("enum", [shape.get("const")]) if isinstance(each, str)]


def _head(path: str) -> str:
    return "".join(words(path)[-1:])


def _holds_verb(path: str) -> bool:
    return _head(path) in _VERB_ARGUMENTS or words(path)[-2:] == ("action", "type")


def _chooses_action(path: str, wording: Wording) -> bool:
    return _holds_verb(path) or (_is_dispatcher(wording) and _head(path) == "type")


def holds_verb_or_state(path: str, operation: Operation) -> bool:
    """Whether this is the kind of argument whose values the judgement sorts."""
    return _chooses_action(path, Wording.of(operation)) or _head(path) in _STATE_ARGUMENTS


def _holds_rights(path: str) -> bool:
    """As `roles`, `role_id` and `is_admin` do."""
    named = [word for word in map(singular, words(path)) if word not in ("id", "name")]
    return bool(named) and named[-1] in _RIGHTS | {"admin", "superuser"}


def _selector(wording: Wording, arguments: _Arguments) -> str:
    """What picks or computes the edit. Beside an id, a `filter` is only a field of that record."""
    named = [
        second
        for phrase in (wording.name, wording.sentence, wording.last)
        for first, second in pairwise(phrase)
        if first == "by"
    ]
    named += [] if wording.ends_in_id else [path.removeprefix("body.") for path in arguments]
    return _first((singular(each.lower().lstrip("$")) for each in named), _SELECTORS)


def _all_but_harmless(values: list[str]) -> tuple[str, ...]:
    """Globs that name the harmless values, so that one which the API gains later asks."""
    risky = risky_values(values)
    return "*", *(EXCEPT + glob.escape(each) for each in values if each not in risky)


def risky_values(values: list[str]) -> tuple[str, ...]:
    """Those that are no plain verb, reading verb or resting state."""
    harmless = _PLAIN | READING | _RESTING_STATES
    nouns = (*_SENSITIVE.values(), *_CONSEQUENTIAL.values())
    alarming = (OTHER_VERBS - _RESTING_STATES).union(_MANY, ("not", "no"), *nouns)
    return tuple(
        value
        for value in values
        if harmless.isdisjoint(words(value)) or not alarming.isdisjoint(map(singular, words(value)))
    )


def _first(phrase: Iterable[str], wanted: Container[str]) -> str:
    return next((word for word in phrase if word in wanted), "")
