"""Drafts categories from paths, where the document's tags are missing or too coarse."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ..compiler.wording import VERSION
from ..spec.model import Operation
from .guesses import Guess

_MAX_OPERATIONS = 100
_MAX_GROUPS = 20
"""Past this many, the groups of one or two operations are gathered."""
_MAX_DEPTH = 8
_MAX_LABEL_CHARS = 40
_REST = "other"

_Paths = dict[Operation, list[str]]


def draft_categories(operations: Sequence[Operation]) -> dict[Operation, Guess]:
    """The category, and the reason for it, of each operation that needs one."""
    by_tag = defaultdict[str, _Paths](dict)
    for operation in operations:
        by_tag[operation.first_tag or ""][operation] = _steps(operation.path)
    drafted = {}
    for tag, paths in by_tag.items():
        if tag and len(paths) <= _MAX_OPERATIONS:
            continue
        reason = f"its tag has {len(paths)} operations" if tag else "it has no tag"
        for operation, label in _labels(paths, 0):
            # No part keeps the bare tag, or a filter on that tag would silently miss the others.
            category = f"{tag}/{label or _REST}" if tag else label
            if category and not operation.inherited.category:
                drafted[operation] = Guess(category, reason)
    return drafted


def _steps(path: str) -> list[str]:
    """The fixed parts of a path, in which `chat.post` and `jobs:run` count as two."""
    steps = re.split(r"[/.:?#=]+", re.sub(r"\{[^{}]*\}", "/", path))
    named = (step.strip("-_ ()$@")[:_MAX_LABEL_CHARS] for step in steps)
    return [step for step in named if step and step != "api" and not VERSION.fullmatch(step)]


def _labels(paths: _Paths, depth: int) -> Iterator[tuple[Operation, str]]:
    """Each operation's step at this depth, or a later step where that tells too few apart."""
    groups = defaultdict[str, _Paths](dict)
    for operation, steps in paths.items():
        groups[steps[depth] if depth < len(steps) else ""][operation] = steps
    for step, group in groups.items():
        is_prefix = len(groups) == 1 and all(len(steps) > depth + 1 for steps in group.values())
        if step and depth < _MAX_DEPTH and (is_prefix or len(group) > _MAX_OPERATIONS):
            yield from ((each, label or step) for each, label in _labels(group, depth + 1))
        else:
            is_gathered = len(groups) > _MAX_GROUPS and len(group) <= 2
            yield from ((each, "" if is_gathered else step) for each in group)
