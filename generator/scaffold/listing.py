"""Decides whether a draft lists all its tools, or has the model find them."""

from __future__ import annotations

from collections.abc import Sequence

from pydantic_core import to_json

from ..runtime.catalog.built_ins import CALL_UNCHECKED, FOR_SCRIPTS, reader_tool
from ..runtime.catalog.listing import listed
from ..runtime.catalog.model import Catalog, Tool

MAX_TOOLS = 40
MAX_LIST_CHARS = 60_000
_BUILT_IN = (*FOR_SCRIPTS, CALL_UNCHECKED, reader_tool((), saves=True))
"""What a server lists beside a draft's own tools."""


def list_size(tools: Sequence[Tool]) -> int:
    return len(to_json([listed(tool) for tool in tools]).decode())


def are_few_enough(count: int) -> bool:
    return count + len(_BUILT_IN) <= MAX_TOOLS


def are_short_enough(tools: Sequence[Tool]) -> bool:
    return list_size([*tools, *_BUILT_IN]) <= MAX_LIST_CHARS


def shorter_list_remedy(catalog: Catalog) -> str:
    if catalog.tool_mode == "list":
        return f"Set `tool_mode: search` on the root, or {catalog.prefix}TOOL_MODE=search."
    return "Keep `listed: true` only on the dozen tools that matter most."
