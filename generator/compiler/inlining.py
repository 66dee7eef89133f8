"""Bounds the copying of unions that refer to unions, which multiplies with each level."""

from __future__ import annotations

from ..runtime.catalog.model import Schema
from ..runtime.catalog.schemas import CONDITIONS, Definitions, resolve

_MOST_COPIES = 2000


def levels_to_inline(schema: Schema, definitions: Definitions, most: int) -> int:
    """How many levels of branches and conditions can be written out: the first, up to `most`."""
    level, copies = [schema], 0
    for depth in range(most):
        deeper: list[Schema] = []
        for each in level:
            whole = resolve(each, definitions)
            deeper += [*whole.get("anyOf", ()), *whole.get("allOf", ())]
            deeper += [whole[key] for key in CONDITIONS if key in whole]
            if depth and copies + len(deeper) > _MOST_COPIES:
                return depth
        level, copies = deeper, copies + len(deeper)
    return most
