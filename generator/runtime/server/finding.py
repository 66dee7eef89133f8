"""The tools through which a model finds and calls those that are not listed."""

from __future__ import annotations

import difflib
from collections import Counter
from collections.abc import Container, Sequence
from functools import partial

from ..calls.pipeline import Pipeline
from ..calls.registry import Registry
from ..catalog.built_ins import CALL_READ_TOOL, CALL_WRITE_TOOL, SEARCH_TOOLS
from ..catalog.model import Json, Tool
from ..catalog.portable import shorten_prose
from ..errors import InvalidArgumentsError, ProtocolError
from ..results.blocks import Result, text_block
from ..search.meaning import MeaningIndex
from ..search.ranking import ToolSearch
from ..values import jsontext
from ..values.caller import Caller, RequestContext
from .handlers import Handler

_DEFAULT_HITS = 8
_MAX_CATEGORIES = 200
_MAX_CATEGORY_CHARS = 300
_MAX_INDEX_CHARS = 16_000
_NAMES = "Tools by category; * marks a write. describe_tool gives their arguments.\n"
_COUNTS = "Categories, and how many tools each has. Give one as category for its tools' names.\n"
_MORE = "\nThere are more: call again with offset {}."


class Finder:
    """Answers `search_tools`, `call_read_tool` and `call_write_tool`."""

    def __init__(self, pipeline: Pipeline, unlisted: Container[str]) -> None:
        self._pipeline, self._registry, self._unlisted = pipeline, pipeline.registry, unlisted
        project, tools = pipeline.project, pipeline.registry.exposed
        model = project.settings.search_model
        meaning = None if model == "off" else MeaningIndex(tools, model, project.catalog.command)
        self._search = ToolSearch(tools, meaning)

    def handlers(self) -> list[Handler]:
        def calling(route: Tool) -> Handler:
            is_needed = partial(self._is_needed, route)
            return Handler(route, partial(self._call, route), is_needed, runs_named_tool=True)

        searching = Handler(SEARCH_TOOLS, self._search_tools)
        return [searching, calling(CALL_READ_TOOL), calling(CALL_WRITE_TOOL)]

    def _is_needed(self, route: Tool, caller: Caller) -> bool:
        return route.read_only or any(
            not tool.read_only and tool.name in self._unlisted
            for tool in self._registry.visible(caller)
        )

    async def _call(
        self, route: Tool, arguments: dict[str, Json], context: RequestContext
    ) -> Result:
        tool = tool_named(self._pipeline, arguments.pop("name"), context.caller)
        if route.name != route_to(tool):
            raise InvalidArgumentsError(f"Call {tool.name} with {route_to(tool)}.")
        own = arguments.pop("arguments", {})
        return await self._pipeline.call(tool, {**own, **arguments}, context)

    async def _search_tools(self, arguments: dict[str, Json], context: RequestContext) -> Result:
        caller, category = context.caller, arguments.get("category", "")
        tools, offset = self._registry.visible(caller), int(arguments.get("offset", 0))
        if category:
            tools = _in_category(tools, category)
        if not arguments.get("query", "").strip():
            return Result(text_block(_name_index(tools, offset, is_one_category=bool(category))))
        names, limit = {tool.name for tool in tools}, int(arguments.get("limit", _DEFAULT_HITS))
        found = await self._search.search(
            arguments["query"], lambda tool: tool.name in names, offset + limit
        )
        hits = [self._hit(tool, caller) for tool in found[offset:]]
        return Result(text_block(jsontext.dumps(hits or [_no_match(tools)])))

    def _hit(self, tool: Tool, caller: Caller) -> Json:
        return {
            "name": tool.name,
            "description": shorten_prose(" ".join(tool.description.split()), 200),
            "required": tool.exact_schema.get("required", []),
            "call_with": route_to(tool),
            **markers_of(tool, self._registry, caller),
        }


def route_to(tool: Tool) -> str:
    return (CALL_READ_TOOL if tool.read_only else CALL_WRITE_TOOL).name


def tool_named(pipeline: Pipeline, name: str, caller: Caller) -> Tool:
    """For a name that is given as an argument, where a wrong one is no fault of the protocol."""
    if name == pipeline.reader.name:
        return pipeline.reader
    try:
        return pipeline.registry.find(name, caller)
    except ProtocolError as error:
        raise InvalidArgumentsError(str(error)) from None


def markers_of(tool: Tool, registry: Registry, caller: Caller) -> Json:
    """What a model should know before it calls the tool."""
    markers: Json = {}
    if tool.requires_confirmation:
        markers["requires_confirmation"] = True
    elif tool.confirm_when:
        markers["requires_confirmation"] = "for some arguments"
    if caller.lacks_scope_for(tool):
        markers["missing_scope"] = " ".join(tool.scopes)
    known = (registry.by_name[name] for name in tool.id_sources)
    if id_sources := [each.name for each in known if registry.shows(each, caller)]:
        markers["ids_from"] = id_sources
    return markers


def _no_match(tools: list[Tool]) -> Json:
    """Shaped as a hit for the tool to call next, so that every search gives a list of tools."""
    categories = Counter(tool.category for tool in tools)
    return {
        "name": SEARCH_TOOLS.name,
        "description": "No tool matches. With no query, this gives every tool's name.",
        "categories": dict(categories.most_common(_MAX_CATEGORIES)),
    }


def _name_index(tools: Sequence[Tool], offset: int, is_one_category: bool) -> str:
    """Every name if all fit; otherwise the categories, or a page of the only one's names."""
    groups: dict[str, list[str]] = {}
    for tool in tools:
        groups.setdefault(_label(tool), []).append(tool.name + "*" * (not tool.read_only))
    whole = _NAMES + "\n".join(f"{label}: {' '.join(names)}" for label, names in groups.items())
    if len(whole) <= _MAX_INDEX_CHARS:
        return whole
    if is_one_category or len(groups) == 1:
        names = [name for each in groups.values() for name in each]
        return _page(f"{_NAMES}{next(iter(groups))}: ", names, " ", offset)
    return _page(_COUNTS, [f"{label}: {len(each)}" for label, each in groups.items()], "\n", offset)


def _in_category(tools: Sequence[Tool], category: str) -> list[Tool]:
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
    room, end = _MAX_INDEX_CHARS - len(heading) - len(_MORE.format(len(entries))), offset
    while end < len(entries) and (room := room - len(entries[end]) - len(separator)) >= 0:
        end += 1
    more = _MORE.format(end) if end < len(entries) else ""
    return heading + separator.join(entries[offset:end]) + more
