"""The writes of one script. Each is checked like any call, and then added to a plan."""

from __future__ import annotations

import asyncio
from dataclasses import replace

from ..calls.merging import with_record
from ..calls.operations import PreparedCall
from ..calls.pipeline import Pipeline
from ..catalog.model import Json, Tool
from ..errors import InvalidArgumentsError, RefusedError, ToolError
from ..values import jsontext
from ..values.caller import RequestContext
from . import limits
from .limits import LimitError


class ScriptWrites:
    """Collects a script's writes, in the order in which it asked for them. It sends none."""

    def __init__(self, pipeline: Pipeline, context: RequestContext) -> None:
        self._pipeline, self._context = pipeline, context
        self._turns = asyncio.Semaphore(limits.MAX_CALLS_AT_ONCE)
        # A call has its place before it is checked, since checks end in any order.
        self._places: dict[object, PreparedCall | None] = {}
        self._chars = 0

    @property
    def has_calls(self) -> bool:
        return bool(self._places)

    def calls(self) -> list[PreparedCall]:
        calls = list(filter(None, self._places.values()))
        if len(calls) < len(self._places):
            raise ToolError("The script ended while a write was being checked. Await every call.")
        return calls

    async def add(self, tool: Tool, given: dict[str, Json]) -> PreparedCall:
        if len(self._places) >= limits.MAX_PLAN_CALLS:
            raise LimitError(f"a plan may have at most {limits.MAX_PLAN_CALLS:,} calls")
        self._places[place := object()] = None
        try:
            async with self._turns:
                self._places[place] = call = await self._checked(tool, given)
        except ToolError:
            del self._places[place]
            raise
        self._chars += len(jsontext.dumps(call.arguments))
        if self._chars > limits.MAX_PLAN_CHARS:
            raise LimitError(f"a plan may have at most {limits.MAX_PLAN_CHARS:,} characters")
        return call

    async def _checked(self, tool: Tool, given: dict[str, Json]) -> PreparedCall:
        pipeline, operations = self._pipeline, self._pipeline.operations
        call = await operations.prepare(tool, given, self._context.caller)
        path = [call.given.get(each.name) for each in tool.arguments if each.location == "path"]
        if "None" in path and len(self._places) > 1:
            raise InvalidArgumentsError(f'The path of {tool.name} holds "None" in place of an id.')
        # Only what would be lost is kept. The record is read again just before the write.
        call = replace(await with_record(operations, call, self._context), merged=None)
        await operations.check_sendable(call)
        client_confirms = pipeline.project.settings.confirm == "client"
        if client_confirms and operations.needs_agreement(call):
            raise RefusedError(
                "This call needs confirmation, and under CONFIRM=client the user would not see it "
                f"inside a plan. Call {tool.name} directly."
            )
        return call
