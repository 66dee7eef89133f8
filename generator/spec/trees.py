"""Plain JSON trees, and paths into them."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ..runtime.catalog.model import Json

Pointer = tuple[str | int, ...]
_NESTED = (dict, list)


class Duplicate(NamedTuple):
    """A key that stands twice in one mapping."""

    pointer: Pointer
    line: int


def copy_tree(value: Json) -> tuple[Json, int, int]:
    """A copy, the number of values in it, and its depth."""
    if not isinstance(value, dict | list):
        return value, 1, 0
    copied, count, depth = value.copy(), 1, 0
    for key, child in value.items() if isinstance(value, dict) else enumerate(value):
        copied[key], inner_count, inner_depth = copy_tree(child)
        count, depth = count + inner_count, max(depth, inner_depth)
    return copied, count, depth + 1


def objects_in(tree: Json) -> Iterator[tuple[Pointer, dict[str, Json]]]:
    """Every object with its place, in the order in which they are written."""
    pending: list[tuple[Pointer, Json]] = [((), tree)] if isinstance(tree, _NESTED) else []
    while pending:
        pointer, value = pending.pop()
        if isinstance(value, dict):
            yield pointer, value
        steps = value.items() if isinstance(value, dict) else enumerate(value)
        inner = [((*pointer, step), each) for step, each in steps if isinstance(each, _NESTED)]
        pending += reversed(inner)
