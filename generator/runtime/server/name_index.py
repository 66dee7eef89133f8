"""The index of names: what `search_tools` gives when there is no query."""

from __future__ import annotations

import difflib
from collections.abc import Sequence

from ..catalog.model import Tool
from ..errors import InvalidArgumentsError

MAX_CHARS = 16_000

_NAMES = "Tools by category; * marks a write. describe_tool gives their arguments.\n"
_COUNTS = "Categories, and how many tools each has. Give one as category for its tools' names.\n"
_MORE = "\nThere are more: call again with offset {}."
_MAX_CATEGORY_CHARS = 300


def index_of(tools: Sequence[Tool], offset: int, is_one_category: bool) -> str:
    """Every name if all fit; otherwise the categories, or a page of the only one's names."""
    groups: dict[str, list[str]] = {}
    for tool in tools:
        groups.setdefault(_label(tool), []).append(tool.name + "*" * (not tool.read_only))
    whole = _NAMES + "\n".join(f"{label}: {' '.join(names)}" for label, names in groups.items())
    if len(whole) <= MAX_CHARS:
        return whole
    if is_one_category or len(groups) == 1:
        names = [name for each in groups.values() for name in each]
        return _page(f"{_NAMES}{next(iter(groups))}: ", names, " ", offset)
    return _page(_COUNTS, [f"{label}: {len(each)}" for label, each in groups.items()], "\n", offset)


def in_category(tools: Sequence[Tool], category: str) -> list[Tool]:
    """Case matters only where two categories differ in nothing else."""
    found = [tool for tool in tools if _label(tool) == category] or [
        tool for tool in tools if _label(tool).casefold() == category.strip().casefold()
    ]
    if not found:
        category = category[:100]
        nearest = difflib.get_close_matches(category, set(map(_label, tools)), 5, 0)
        raise InvalidArgumentsError(
            f'There is no category "{category}". The nearest are: {"; ".join(nearest) or "none"}'
        )
    return found


def _label(tool: Tool) -> str:
    return tool.category[:_MAX_CATEGORY_CHARS]


def _page(heading: str, entries: list[str], separator: str, offset: int) -> str:
    room, end = MAX_CHARS - len(heading) - len(_MORE.format(len(entries))), offset
    while end < len(entries) and (room := room - len(entries[end]) - len(separator)) >= 0:
        end += 1
    more = _MORE.format(end) if end < len(entries) else ""
    return heading + separator.join(entries[offset:end]) + more
