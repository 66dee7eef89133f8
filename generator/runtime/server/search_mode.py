"""`TOOL_MODE=search`: four tools that find, describe and call all the others."""

from __future__ import annotations

from functools import cached_property, partial
from typing import TYPE_CHECKING

from ..calls.arguments import ArgumentChecker
from ..calls.confirmation import ConfirmationChannel
from ..calls.pipeline import Pipeline
from ..catalog.built_ins import built_in
from ..catalog.listing import SELECT_ARGUMENT, TOKEN_ARGUMENT, describe, listed, offered_schema
from ..catalog.model import CONFIRMATION_TOKEN, SELECT, Json, Schema, Tool
from ..catalog.portable import CUT_MARK, publish, shorten_prose
from ..catalog.schemas import Definitions, branches, members
from ..errors import InvalidArgumentsError, ProtocolError, ToolError
from ..results.blocks import Result, error_result, text_block
from ..values import jsontext
from ..values.caller import Caller, RequestContext

if TYPE_CHECKING:
    from ..search.index import Index

CALL_READ, CALL_WRITE = "call_read_tool", "call_write_tool"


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

    @cached_property
    def _index(self) -> Index:
        from ..search.index import Index

        return Index(self._registry.exposed)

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
                return _answer(self._search(arguments, request_context.caller), request_context)
            tool = self._find(arguments.pop("name"), request_context.caller)
            if name == "describe_tool":
                return _answer(
                    self._describe(tool, arguments.get("path"), request_context.caller),
                    request_context,
                )
            if name != _route(tool):
                raise InvalidArgumentsError(f"Call {tool.name} with {_route(tool)}.")
        except ToolError as error:
            request_context.outcome = error.outcome
            return error_result(str(error))
        own = arguments.pop("arguments", {})
        return await self._pipeline.call(tool, {**own, **arguments}, request_context, channel)

    def _find(self, name: str, caller: Caller) -> Tool:
        if name == self._pipeline.reader.name:
            return self._pipeline.reader
        try:
            return self._registry.find(name, caller)
        except ProtocolError as error:
            raise InvalidArgumentsError(str(error)) from None

    def _search(self, arguments: dict[str, Json], caller: Caller) -> Json:
        shown, limit = partial(self._registry.shows, caller=caller), int(arguments.get("limit", 8))
        return [
            {
                "name": tool.name,
                "description": shorten_prose(" ".join(tool.description.split()), 200),
                "required": tool.exact_schema.get("required", []),
                **self._markers(tool, caller),
            }
            for tool in self._index.search(arguments["query"], shown, limit)
        ]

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

    def _describe(self, tool: Tool, path: str | None, caller: Caller) -> Json:
        if not self._registry.shows(tool, caller):
            self._registry.policy.require_scopes(tool, caller)
        if path:
            part = _open(tool.exact_schema, path, self._registry.definitions(tool))
            return {"name": tool.name, "path": path, "schema": part}
        return {
            "name": tool.name,
            "title": tool.title,
            "description": describe(tool),
            **self._markers(tool, caller),
            "inputSchema": offered_schema(tool, takes_token=False),
        }


def _route(tool: Tool) -> str:
    return CALL_READ if tool.read_only else CALL_WRITE


def _answer(value: Json, request_context: RequestContext) -> Result:
    request_context.outcome = "ok"
    return Result(text_block(jsontext.dumps(value)))


def _open(schema: Schema, path: str, definitions: Definitions) -> Schema:
    for step in path.replace("[]", "").split("."):
        holders = [schema, *(b["items"] for b in branches(schema, definitions) if "items" in b)]
        fields = members({"anyOf": holders}, definitions)
        if step not in fields:
            known = shorten_prose(", ".join(fields), 600) or "none"
            raise InvalidArgumentsError(
                f'There is no field "{step[:100]}" there. The fields are: {known}'
            )
        kinds = [each for at, each in enumerate(fields[step]) if each not in fields[step][:at]]
        schema = kinds[0] if len(kinds) == 1 else {"anyOf": kinds}
    published, _ = publish({"type": "object", "properties": {"part": schema}}, definitions)
    part: Schema = published.get("properties", {}).get("part", published)
    return part
