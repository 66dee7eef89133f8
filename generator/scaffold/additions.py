"""Finds the operations that a drafted overlay doesn't mention, and drafts them unexposed."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatchcase

from ..compiler.replies import Replies
from ..compiler.words import name_words
from ..spec.blocks import KEY
from ..spec.document import Document
from ..spec.model import Operation
from ..spec.source import Node, Source
from ..spec.trees import Pointer
from .drafts import draft_blocks
from .envelopes import Envelope, find_envelope
from .guesses import Draft, Guess

_DECIDING_KEYS = ("exposed", "internal")
_MAX_STEM_LENGTH = 50
_MAX_SUFFIX_LENGTH = 13


def within_filters(
    operations: Iterable[Operation], tags: Sequence[str], globs: Sequence[str]
) -> list[Operation]:
    """Any of the tags, and any of the globs."""
    wanted = set(map(str.lower, tags))
    return [
        each
        for each in operations
        if (not tags or wanted.intersection(map(str.lower, each.tags)))
        and (not globs or any(fnmatchcase(each.path, glob) for glob in globs))
    ]


def unmentioned(document: Document, operations: Iterable[Operation]) -> list[Operation]:
    """Those that no overlay adds, exposes, hides, or changes in an action of their own.

    An action for many operations, such as a timeout for every GET, is no decision about a new one.
    """
    written, known = _written_by_overlays(document), {each.pointer for each in document.operations}
    touched: dict[tuple[Source, Pointer], set[Pointer]] = defaultdict(set)
    for pointer, value in written.items():
        action = (value.source, value.pointer[:2])
        touched[action].update(known.intersection(_prefixes(pointer)))
    singled_out = {next(iter(each)) for each in touched.values() if len(each) == 1}

    def is_mentioned(operation: Operation) -> bool:
        owners = (operation.pointer, operation.item.pointer)
        decisions = [(*owner, KEY, key) for owner in owners for key in _DECIDING_KEYS]
        return operation.pointer in singled_out or any(
            each in written for each in (*decisions, *_prefixes(operation.pointer))
        )

    return [each for each in operations if not is_mentioned(each)]


def draft_additions(
    document: Document,
    selected: Sequence[Operation],
    new: Sequence[Operation],
    tool_names: Mapping[Operation, str],
    custom_names: Iterable[str],
) -> list[tuple[str, list[Draft]]]:
    """Each category, with the drafts of its `new` operations. A tool keeps the name it has."""
    written, wanted = _written_by_overlays(document), set(new)
    taken = {*tool_names.values(), *custom_names}
    for each in document.operations:
        own = [] if each in wanted else [each.keys.tool_name or ""]
        taken.update(own, each.keys.aliases)
    groups: dict[str, list[Draft]] = {}
    # All are drafted, since a name depends on its neighbours, as when they share a prefix.
    envelope = _ruled_envelope(document)
    known = [each for each in selected if each not in wanted]
    # A filter on a tag must keep covering its new operations, unless the overlay split that tag.
    whole_tags = {each.first_tag for each in known} - {
        each.first_tag for each in known if each.inherited.category
    }
    # No rule is added to the root, where it would change the tools that are there.
    _, drafted = draft_blocks(document, selected, False, envelope, on_root=False)
    for category, drafts in drafted:
        for draft in (each for each in drafts if each.operation in wanted):
            operation, block = draft.operation, draft.guesses
            if operation.first_tag in whole_tags:
                block.pop("category", None)
            drafted_name = block["tool_name"].value
            name = tool_names.get(operation) or _free_name(drafted_name, operation, taken)
            taken.add(name)
            block["tool_name"] = Guess(name)
            block["exposed"] = Guess(False, block["exposed"].reason or "new, and not reviewed yet")
            # These blocks come last, so they would override what the user set for many operations.
            kept = {
                k: each for k, each in block.items() if (*operation.pointer, KEY, k) not in written
            }
            groups.setdefault(category, []).append(Draft(operation, kept))
    return list(groups.items())


def _written_by_overlays(document: Document) -> dict[Pointer, Node]:
    own_files = set(document.reader.references.files.sources.values())
    origins = document.root.source.origins
    return {pointer: node for pointer, node in origins.items() if node.source not in own_files}


def _prefixes(pointer: Pointer) -> Iterator[Pointer]:
    return (pointer[:length] for length in range(1, len(pointer) + 1))


def _ruled_envelope(document: Document) -> Envelope | None:
    """The envelope, if the root's `success` rule reads it, so that exceptions get drafted."""
    envelope = find_envelope(document.operations, Replies(document.reader))
    rule = document.block.keys.success
    return envelope if envelope and rule and rule.field == envelope.field else None


def _free_name(name: str, operation: Operation, taken: set[str]) -> str:
    """Tells a name that is taken apart by a word of the route, and failing that by a number."""
    unused = [word for word in name_words(operation.route) if word not in name_words(name)]
    suffixes = itertools.chain(reversed(unused), map(str, itertools.count(2)))
    longer = (f"{name[:_MAX_STEM_LENGTH]}_{each[:_MAX_SUFFIX_LENGTH]}" for each in suffixes)
    return next(each for each in itertools.chain([name], longer) if each not in taken)
