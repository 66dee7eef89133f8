"""Answers `describe_tool`."""

from __future__ import annotations

import re
from collections.abc import Container

from ..calls.pipeline import Pipeline
from ..catalog.model import Json, Schema, Tool
from ..errors import InvalidArgumentsError, ToolError
from ..results.blocks import Result, text_block
from ..values import jsontext
from ..values.caller import Caller, RequestContext
from .describing import MAX_CHARS, ToolDescriber
from .finding import markers_of, route_to, tool_named
from .scripting import Scripts
from .sketches import without_repeats

MAX_TOOLS = 20

_MAX_TOTAL_CHARS = 2 * MAX_CHARS
_NO_ROOM = "This answer is full. Ask for this tool again."


class Descriptions:
    """Describes the tools that a caller may see."""

    def __init__(self, pipeline: Pipeline, unlisted: Container[str], scripts: Scripts | None):
        self._pipeline, self._unlisted, self._scripts = pipeline, unlisted, scripts

    async def describe(self, arguments: dict[str, Json], context: RequestContext) -> Result:
        """One name gets an object, and several get a list."""
        given = arguments["name"]
        # Some clients send a list as text, and no name has a comma or a bracket.
        names = given if isinstance(given, list) else re.findall(r"""[^\s,"'\[\]]+""", given)
        if not 0 < len(names) <= MAX_TOOLS:
            raise InvalidArgumentsError(f"Give from 1 to {MAX_TOOLS} names.")
        if names == [given]:
            return Result(text_block(jsontext.dumps(self._one(given, arguments, context.caller))))
        answers, room, schemas = [], _MAX_TOTAL_CHARS, dict[str, Schema]()
        for name in dict.fromkeys(names):
            try:
                about = self._one(name, arguments, context.caller)
                if schema := about.get("inputSchema"):
                    about["inputSchema"] = without_repeats(schema, schemas)
                if len(answer := jsontext.dumps(about)) > room:
                    raise ToolError(_NO_ROOM)
                schemas[about["name"]] = schema or {}
            except ToolError as error:
                answer = jsontext.dumps({"name": name[:100], "error": str(error)[:300]})
            answers.append(answer)
            room -= len(answer)
        return Result(text_block(f"[{','.join(answers)}]"))

    def _one(self, name: str, arguments: dict[str, Json], caller: Caller) -> Json:
        registry, tool = self._pipeline.registry, tool_named(self._pipeline, name, caller)
        if not registry.shows(tool, caller):
            registry.policy.require_scopes(tool, caller)
        offers_paths = bool(self._pipeline.project.settings.files_dir)
        describer = ToolDescriber(tool, registry.definitions(tool), offers_paths)
        offset = int(arguments.get("offset", 0))
        if path := arguments.get("path"):
            return describer.part(path, offset)
        return describer.whole(self._details(tool, caller), offset)

    def _details(self, tool: Tool, caller: Caller) -> Json:
        route = route_to(tool) if tool.name in self._unlisted else tool.name
        markers = markers_of(tool, self._pipeline.registry, caller)
        return {
            "call_with": route,
            **markers,
            **(self._scripts.usage(tool) if self._scripts else {}),
        }
