"""Plain JSON trees, and paths into them."""

from __future__ import annotations

from typing import NamedTuple

from ..runtime.catalog.model import Json

Pointer = tuple[str | int, ...]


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
