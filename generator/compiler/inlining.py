"""Bounds the copying of unions that refer to unions, which multiplies with each level."""

from __future__ import annotations

from ..runtime.catalog.schemas import CONDITIONS, Definitions, resolve
from .stages import ExactSchema

_MAX_COPIES = 2000


def levels_to_inline(schema: ExactSchema, definitions: Definitions, max_levels: int) -> int:
    """How many levels of branches and conditions to write out: from 1 to `max_levels`."""
    level, copies = [schema], 0
    for depth in range(max_levels):
        deeper: list[ExactSchema] = []
        for each in level:
            whole = resolve(each, definitions)
            deeper += [*whole.get("anyOf", ()), *whole.get("allOf", ())]
            deeper += [whole[key] for key in CONDITIONS if key in whole]
            if depth and copies + len(deeper) > _MAX_COPIES:
                return depth
        level, copies = deeper, copies + len(deeper)
    return max_levels
