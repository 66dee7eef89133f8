"""`TOOL_MODE=search`: four tools that find, describe and call all the others."""

from __future__ import annotations

from collections import Counter
from functools import partial

from ..calls.arguments import ArgumentChecker
from ..calls.confirmation import ConfirmationChannel
from ..calls.pipeline import Pipeline
from ..catalog.built_ins import built_in
from ..catalog.listing import SELECT_ARGUMENT, TOKEN_ARGUMENT, listed
from ..catalog.model import CONFIRMATION_TOKEN, SELECT, Json, Tool
from ..catalog.portable import CUT_MARK, shorten_prose
from ..errors import InvalidArgumentsError, ProtocolError, ToolError
from ..results.blocks import Result, error_result, text_block
from ..search.meaning import MeaningIndex
from ..search.ranking import ToolSearch
from ..values import jsontext
from ..values.caller import Caller, RequestContext
from .describing import ToolDescriber

CALL_READ, CALL_WRITE = "call_read_tool", "call_write_tool"
_MAX_CATEGORIES = 200

_NAME = {"type": "string", "description": "A name from search_tools."}
_CALL = {
    "name": _NAME,
    "arguments": {"type": "object", "description": "As describe_tool gives them."},
    SELECT: SELECT_ARGUMENT,
}
_TOOLS = (
    built_in(
        "search_tools",
        "Find this API's tools for a request, best first. Start here.",
        {
            "query": {"type": "string", "description": "What the user wants, in plain words."},
            "limit": {"type": "integer", "minimum": 1, "maximum": 50, "default": 8},
        },
    ),
    built_in(
        "describe_tool",
        "Get a tool's full description and arguments.",
        {
            "name": _NAME,
            "path": {
                "type": "string",
                "description": f'Opens an argument marked "{CUT_MARK}", such as items.price.',
            },
            "offset": {"type": "integer", "minimum": 0, "description": "A next_offset, to go on."},
        },
    ),
    built_in(CALL_READ, "Call a tool that only reads.", _CALL),
    built_in(
        CALL_WRITE,
        "Call a tool that changes something. Some need the user's confirmation first.",
        {**_CALL, CONFIRMATION_TOKEN: TOKEN_ARGUMENT},
        writes=True,
    ),
)


class SearchMode:
    """Lists a few tools through which the model finds and calls all the others."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self._registry = pipeline, pipeline.registry
        self._checkers = {tool.name: ArgumentChecker(tool, {}) for tool in _TOOLS}
        self._search = _start_search(pipeline)

    def listing(self, caller: Caller) -> list[Json]:
        writes = any(not tool.read_only for tool in self._registry.visible(caller))
        return [listed(tool) for tool in _TOOLS if tool.read_only or writes]

    def target(self, name: Json, given: Json, caller: Caller) -> Tool | None:
        if name not in (CALL_READ, CALL_WRITE) or not isinstance(given, dict):
            return None
        return self._registry.lookup(given.get("name"), caller)

    async def call(
        self,
        name: str,
        given: dict[str, Json],
        request_context: RequestContext,
        channel: ConfirmationChannel,
    ) -> Result:
        if name not in self._checkers:
            raise ProtocolError(
                f'Unknown tool "{name[:100]}". Find and call tools with search_tools.'
            )
        try:
            arguments, _ = self._checkers[name].check(given)
            if name == "search_tools":
                hits = await self._find_tools(arguments, request_context.caller)
                return _answer(hits)
            tool = self._find(arguments.pop("name"), request_context.caller)
            if name == "describe_tool":
                return _answer(self._describe(tool, arguments, request_context.caller))
            if name != _route(tool):
                raise InvalidArgumentsError(f"Call {tool.name} with {_route(tool)}.")
        except ToolError as error:
            return error_result(str(error), error.outcome)
        own = arguments.pop("arguments", {})
        return await self._pipeline.call(tool, {**own, **arguments}, request_context, channel)

    def _find(self, name: str, caller: Caller) -> Tool:
        if name == self._pipeline.reader.name:
            return self._pipeline.reader
        try:
            return self._registry.find(name, caller)
        except ProtocolError as error:
            raise InvalidArgumentsError(str(error)) from None

    async def _find_tools(self, arguments: dict[str, Json], caller: Caller) -> Json:
        shown, limit = partial(self._registry.shows, caller=caller), int(arguments.get("limit", 8))
        tools = await self._search.search(arguments["query"], shown, limit)
        return [
            {
                "name": tool.name,
                "description": shorten_prose(" ".join(tool.description.split()), 200),
                "required": tool.exact_schema.get("required", []),
                **self._markers(tool, caller),
            }
            for tool in tools
        ] or [self._no_match(caller)]

    def _no_match(self, caller: Caller) -> Json:
        """Shaped as a hit for the tool to call next, so that every answer is a list of tools."""
        categories = Counter(tool.category for tool in self._registry.visible(caller))
        return {
            "name": "search_tools",
            "description": "No tool matches. Search again with other words, or with a category.",
            "categories": dict(categories.most_common(_MAX_CATEGORIES)),
        }

    def _markers(self, tool: Tool, caller: Caller) -> Json:
        markers: Json = {"call_with": _route(tool)}
        if tool.requires_confirmation:
            markers["requires_confirmation"] = True
        elif tool.confirm_when:
            markers["requires_confirmation"] = "for some arguments"
        if caller.lacks_scope_for(tool):
            markers["missing_scope"] = " ".join(tool.scopes)
        known = (self._registry.by_name[name] for name in tool.id_sources)
        if id_sources := [each.name for each in known if self._registry.shows(each, caller)]:
            markers["ids_from"] = id_sources
        return markers

    def _describe(self, tool: Tool, arguments: dict[str, Json], caller: Caller) -> Json:
        if not self._registry.shows(tool, caller):
            self._registry.policy.require_scopes(tool, caller)
        offers_paths = bool(self._pipeline.project.settings.files_dir)
        describer = ToolDescriber(tool, self._registry.definitions(tool), offers_paths)
        offset = int(arguments.get("offset", 0))
        if path := arguments.get("path"):
            return describer.part(path, offset)
        return describer.whole(self._details(tool, caller), offset)

    def _details(self, tool: Tool, caller: Caller) -> Json:
        """What `describe_tool` gives besides the prose and the schema. Code mode adds to it."""
        return self._markers(tool, caller)


def _start_search(pipeline: Pipeline) -> ToolSearch:
    project, tools = pipeline.project, pipeline.registry.exposed
    if (model := project.settings.search_model) == "off":
        return ToolSearch(tools, None)
    return ToolSearch(tools, MeaningIndex(tools, model, project.catalog.command))


def _route(tool: Tool) -> str:
    return CALL_READ if tool.read_only else CALL_WRITE


def _answer(value: Json) -> Result:
    return Result(text_block(jsontext.dumps(value)))
