"""Drafts short verb-and-noun names."""

from __future__ import annotations

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import count, takewhile

from ..compiler.effects import PLAINLY_ACTING, READING
from ..compiler.risk import CREATING, EDITING, OTHER_VERBS
from ..compiler.wording import (
    DETERMINERS,
    PREPOSITIONS,
    VERSION,
    Wording,
    first_sentence,
    is_plural,
    own_name,
    word_set,
)
from ..compiler.words import literal_segments, name_words, singular
from ..spec.hints import sdk_name
from ..spec.model import Operation
from .reads import READ_VERBS

Phrase = tuple[str, ...]

MAX_LENGTH = 45
_ROOM_FOR_A_WORD = 38
_VERBS = (CREATING | EDITING | OTHER_VERBS | READ_VERBS | READING) - word_set(
    "info index status history details completed failed"
)
_SELDOM_NOUNS = PLAINLY_ACTING | word_set("get list retrieve update search set rename edit read")
_BY_METHOD = {"post": "create", "put": "update", "patch": "update"}
_NOISE = word_set("controller api apis rest route endpoint handler")
_FILLER = DETERMINERS - {"all", "my"} | word_set(
    "new existing specified specific given single particular s"
)
# These tell no operation from another.
_NO_CLUE = _FILLER | PREPOSITIONS | _NOISE | {*_BY_METHOD, "get", "id", "and", "or"}


def draft_names(
    operations: Sequence[Operation], everything: Sequence[Operation], taken: Collection[str]
) -> dict[Operation, str]:
    """A free name for each of `operations`, which are some of the document's `everything`."""
    prefix = _shared_prefix(everything)
    rivals = defaultdict[Phrase, list[Operation]](list)
    sdk_names = Counter(map(sdk_name, everything))
    for operation in operations:
        # An SDK's name that two operations have is wrong for one of them.
        in_sdk = sdk_name(operation) if sdk_names[sdk_name(operation)] == 1 else ("", "")
        rivals[_shortened(_phrase(operation, prefix, in_sdk), MAX_LENGTH)].append(operation)
    names, used = {}, set(taken)
    # First each name goes to its simplest claimant, so that none is lost to another's variant.
    for phrase, group in rivals.items():
        group.sort(key=lambda each: (each.deprecated, each.path.count("/"), len(each.path)))
        if (name := "_".join(phrase)) not in used:
            names[group[0]] = name
            used.add(name)
    for phrase, group in rivals.items():
        for operation in (each for each in group if each not in names):
            others = [each for each in group if each is not operation]
            variants = ("_".join(each) for each in _variants(phrase, operation, others))
            names[operation] = next(each for each in variants if each not in used)
            used.add(names[operation])
    return names


def is_poorly_named(operation: Operation, name: str) -> bool:
    """Whether a name that nobody chose is long, or has the route or a hash in it."""
    in_name = name_words(name)
    is_method = operation.method.lower() in _BY_METHOD.keys() & in_name[:1]
    is_poor = len(name) > MAX_LENGTH or is_method or in_name != own_name(operation)
    return is_poor and not operation.keys.tool_name


def _shared_prefix(operations: Sequence[Operation]) -> Phrase:
    """The words that open every id and are no verb, such as a product's name."""
    names = filter(None, map(own_name, operations))
    prefix = tuple(takewhile(lambda word: word not in _VERBS, next(names, ())[:-1]))
    sharing = 1
    for name in names:
        sharing += 1
        while prefix and name[:-1][: len(prefix)] != prefix:
            prefix = prefix[:-1]
        if not prefix:
            break
    return prefix if sharing > 2 else ()


def _phrase(operation: Operation, prefix: Phrase, in_sdk: tuple[str, str]) -> Phrase:
    wording = Wording.of(operation)
    group, method = map(name_words, in_sdk)
    if method and is_plural(method[0]):  # A noun, as in `projects.counts`.
        verb = wording.opening if wording.opening in _VERBS else _default_verb(operation, wording)
        method = (verb, *method)
    if method:
        return _with_object(_joined(method, group[-2:]), operation)
    name = own_name(operation)[len(prefix) :]
    name = tuple(word for at, word in enumerate(name) if not _is_noise(name, at)) or name
    name = _verb_first(name, operation, wording)
    has_verb = bool(name) and (name[0] in _VERBS or name[0] == wording.opening)
    if not name or (not has_verb and wording.opening in _VERBS):
        return _from_summary(operation, wording)
    if len("_".join(name)) > MAX_LENGTH and wording.opening in _VERBS:
        return min(name, _from_summary(operation, wording), key=lambda each: len("_".join(each)))
    return _with_object(name, operation)


def _is_noise(name: Phrase, at: int) -> bool:
    if at and (name[at] in ("a", "an", "the") if at + 1 < len(name) else len(name[at]) == 1):
        return name[at].isdigit() or at + 1 < len(name)  # `update_a_page`, `get_tags_1`
    if name[at] == "controller":
        return at + 1 < len(name) and name[at + 1] in _VERBS
    is_edge = at in (0, len(name) - 1) and len(name) > 2
    is_version = name[at][0] == "v" and VERSION.fullmatch(name[at])
    is_wrapping = name[at] in _NOISE and at == 0 and name[1:2] != ("key",)
    return is_edge and bool(is_version or is_wrapping)


def _verb_first(name: Phrase, operation: Operation, wording: Wording) -> Phrase:
    """`pets_list` is `list_pets`, and `post_pet` is `create_pet`."""
    method = operation.method.lower()
    if method in _BY_METHOD and len(name) > 1 and method in (name[0], name[-1]):
        rest = name[1:] if name[0] == method else name[:-1]
        if name[0] == method or _VERBS.isdisjoint(rest):
            if rest[0] in _VERBS - wording.collections:
                return rest
            is_told = wording.opening in _VERBS
            return (wording.opening if is_told else _default_verb(operation, wording), *rest)
        name = rest
    if not name or name[0] in (_SELDOM_NOUNS | {"bulk", "batch"}) - wording.collections:
        return name
    around = {singular(w) for each in (operation.path, *operation.tags) for w in name_words(each)}
    is_grouped = singular(name[0]) in around or re.search(r"[./]|_.*[A-Z]", operation.operation_id)
    if not is_grouped or (name[0] == wording.opening and name[0] in _VERBS):
        return name
    verbs = {*_SELDOM_NOUNS, *({wording.opening, *wording.last[:1]} & _VERBS)} - wording.collections
    places = [at for at, word in enumerate(name) if at and word in verbs]
    # In `price_list_create`, the list is a noun.
    at = min(places, key=lambda at: name[at] in ("list", "set", "search"), default=0)
    return _joined(name[at:], name[:at]) if at else name


def _joined(action: Phrase, group: Phrase) -> Phrase:
    """Puts the group, such as `issues`, after the verb of `create_comment`."""
    verb, *rest = action
    if group and singular(group[-1]) in map(singular, rest):
        return action
    is_object = not rest or rest[0] in PREPOSITIONS
    if rest[:1] in (["or"], ["and"], ["all"], ["many"]):
        return (*action, *group) if len(rest) <= 2 else action
    if not (is_object and verb in ("list", "search", "count", "filter")):
        group = tuple(map(_one, group))
    return (verb, *group, *rest)


def _with_object(name: Phrase, operation: Operation) -> Phrase:
    if len(name) > 1 or name[0] not in _VERBS:
        return name
    return (*name, *_path_noun(operation, name[0]))


def _from_summary(operation: Operation, wording: Wording) -> Phrase:
    sentence = name_words(first_sentence(operation.summary or operation.description))
    is_told = wording.opening in _VERBS or (wording.opens_with_verb and wording.opening != "return")
    if not is_told or wording.opening in _BY_METHOD:
        verb = _default_verb(operation, wording)
        return (verb, *_path_noun(operation, verb))
    verb = "list" if sentence[1:4] == ("a", "list", "of") else wording.opening
    if sentence[-2:-1] == ("or",) and PREPOSITIONS.isdisjoint(sentence):
        sentence = sentence[:-2]  # "Get a commit's diff or patch"
    rest = [word for word in sentence[1:] if word not in _FILLER]
    if operation.summary and 0 < len(rest) <= 4 and len(sentence) <= 6 and "or" not in rest:
        return (verb, *rest)
    return (verb, *(_path_noun(operation, verb) or rest[:3]))


def _default_verb(operation: Operation, wording: Wording) -> str:
    method = operation.method.lower()
    if method == "get":
        return "list" if wording.ends_in_list else "get"
    if method in _BY_METHOD and not wording.ends_in_id and _VERBS.intersection(wording.last[:1]):
        return wording.last[0]
    if method == "post" and not wording.ends_in_list:
        follows_id = re.search(r"\}[/:][^/{]+/?$", operation.path) and wording.last
        # Otherwise its verb is unknown, and `create` could mislead.
        return wording.last[0] if follows_id and not wording.ends_in_id else "call"
    return _BY_METHOD.get(method) or "_".join(name_words(method)) or "call"


def _path_noun(operation: Operation, verb: str) -> Phrase:
    """What the path names last, apart from the verb."""
    wording = Wording.of(operation)
    for at, segment in enumerate(reversed(_segments(operation))):
        if noun := tuple(word for word in segment if word != verb):
            is_one = at or wording.ends_in_id or verb in CREATING or operation.method == "POST"
            is_one = is_one and verb not in ("list", "search", "count", "filter")
            return (*noun[:-1], _one(noun[-1])) if is_one else noun
    return ()


def _segments(operation: Operation) -> list[Phrase]:
    segments = (each for each in literal_segments(operation.path) if not VERSION.fullmatch(each))
    return [name_words(each) for each in segments if each.lower() not in _NOISE]


def _one(word: str) -> str:
    if word.endswith(("statuses", "aliases")):
        return word[:-2]
    return singular(word) if is_plural(word) else word


def _shortened(phrase: Phrase, limit: int) -> Phrase:
    """Drops a closing clause, then words after the verb, since the last noun says most."""
    kept = list(phrase)
    while len("_".join(kept)) > limit and len(kept) > 2:
        clause = max((at for at, word in enumerate(kept) if word in PREPOSITIONS), default=0)
        kept = kept[:clause] if clause > 1 else [kept[0], *kept[2:]]
    return tuple(kept) if len("_".join(kept)) <= limit else ("_".join(kept)[:limit].rstrip("_"),)


def _variants(phrase: Phrase, operation: Operation, others: list[Operation]) -> Iterator[Phrase]:
    """The name with one more word, beginning with the words that its rivals lack."""
    verb, *rest = _shortened(phrase, _ROOM_FOR_A_WORD)
    if any(each.path == operation.path for each in others) and verb == "update":
        yield ("replace" if operation.method == "PUT" else "edit", *rest)
    uses = Counter(word for each in others for word in {*_clues(each)})
    own = _NO_CLUE.union(map(_one, phrase))
    clues = [word for word in dict.fromkeys(_clues(operation)) if word not in own]
    parents = {_one(word) for each in _segments(operation)[:-1] for word in each}
    in_ids = name_words(" ".join(re.findall(r"\{([^}]*)\}/?$", operation.path)))
    for word in sorted(clues, key=lambda word: uses[word]):
        if uses[word] == len(others) > 0:
            break
        shorter = _shortened(phrase, MAX_LENGTH - len(word) - 4)
        if word in parents:
            yield (shorter[0], word, *shorter[1:])
        else:
            yield (*shorter, *(("by", word) if word in in_ids[-1:] else (word,)))
    yield from ((verb, *rest, str(number)) for number in count(2))


def _clues(operation: Operation) -> Iterator[str]:
    """The words that may tell it from another, the best first."""
    literal = [word for each in literal_segments(operation.path)[::-1] for word in name_words(each)]
    parameters = name_words(operation.path)[::-1]
    texts = (*literal, *parameters, *own_name(operation), *name_words(operation.summary))
    yield from (_one(word) for word in texts if len(word) <= 16)
    if operation.deprecated:
        yield "deprecated"
    if operation.method == "POST":
        yield "submitted"
