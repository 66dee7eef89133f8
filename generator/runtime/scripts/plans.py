"""A plan: the writes that a script asked for, kept until their caller applies them, once."""

from __future__ import annotations

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from ..calls.merging import with_record
from ..calls.operations import PreparedCall
from ..calls.pipeline import Pipeline
from ..catalog.model import Json, Tool
from ..errors import InvalidArgumentsError, RefusedError, ToolError
from ..results.kept import LIFETIME_SECONDS, Kept, size_of
from ..upstream.workload import off_loop
from ..values import jsontext
from ..values.caller import Caller, RequestContext
from ..values.hashing import sha256_hex
from ..values.raw_json import RawJson
from . import limits
from .limits import LimitError

# A plan is stored as a kept result. No tool has this name, so `read_result` never shows one:
# it holds what hooks added to the arguments.
_SOURCE = "a plan"


class PlanDraft:
    """Collects a script's writes, in order. Each is checked like any call, and none is sent."""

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
        call = await operations.prepare(tool, given, self._context)
        path = [call.given.get(each.name) for each in tool.arguments if each.location == "path"]
        if "None" in path and len(self._places) > 1:
            raise InvalidArgumentsError(f'The path of {tool.name} holds "None" in place of an id.')
        # Only what would be lost is kept. The record is read again just before the write.
        call = replace(await with_record(operations, call, self._context), merged=None)
        # Raises now whatever would stop it being sent, such as a missing credential.
        await operations.preview(call)
        client_confirms = pipeline.project.settings.confirm == "client"
        if client_confirms and operations.needs_agreement(call):
            raise RefusedError(
                "This call needs confirmation, and under CONFIRM=client the user would not see it "
                f"inside a plan. Call {tool.name} directly."
            )
        return call


async def keep_plan(pipeline: Pipeline, calls: Sequence[PreparedCall], caller: Caller) -> str:
    """Tells how to apply the plan. It holds nothing of the records that its calls merge with."""
    tools = {call.tool.name: call.tool for call in calls}
    versions = {name: _version_of(tool) for name, tool in tools.items()}
    rows = [(c.tool.name, c.given, c.arguments, c.lost) for c in calls]
    text = await off_loop(1000 * len(rows), lambda: jsontext.dumps([versions, rows]))
    if (handle := await pipeline.kept.keep(Kept(text, [_SOURCE]), caller)) is None:
        raise ToolError("The plan is too large to keep.")
    await pipeline.store.put(_key("ticket", handle, caller), "unused", LIFETIME_SECONDS)
    return f"To send them, call apply_plan with {jsontext.dumps({'plan': handle})}"


class Plan:
    """A kept plan. It has a ticket in the store, and whoever takes that may send its calls."""

    def __init__(self, pipeline: Pipeline, handle: str, caller: Caller) -> None:
        self._pipeline, self._handle, self._caller = pipeline, handle, caller
        self._ticket, self._progress = (_key(k, handle, caller) for k in ("ticket", "progress"))

    async def calls(self) -> list[PreparedCall]:
        """Raises unless the plan is unused, and its caller may still make every call in it."""
        kept = None
        if await self._pipeline.store.get(self._ticket):
            with self._pipeline.upstream.reply_slot() as slot:
                kept = await self._pipeline.kept.find(self._handle, self._caller, slot)
        if kept is None:
            raise await self._unusable()
        text = kept.content.text if isinstance(kept.content, RawJson) else kept.content
        versions, rows = await off_loop(size_of(text), lambda: jsontext.loads(text))
        tools = {name: self._tool(name, version) for name, version in versions.items()}
        return [
            PreparedCall(tools[name], self._caller, given, arguments, [], lost=tuple(lost))
            for name, given, arguments, lost in rows
        ]

    async def spend(self) -> None:
        """Raises for all but one request, on whichever replica. Nothing gives a ticket back."""
        if await self._pipeline.store.take(self._ticket) is None:
            raise await self._unusable()

    async def record(self, progress: str) -> None:
        """For a caller who never gets the result, and so tries again."""
        await self._pipeline.store.put(self._progress, progress, LIFETIME_SECONDS)

    def _tool(self, name: str, version: str) -> Tool:
        registry = self._pipeline.registry
        tool = registry.lookup(name, self._caller)
        if tool is None or _version_of(tool) != version:
            raise RefusedError(f"Since the plan was made, {name} has changed or been switched off.")
        registry.policy.require_scopes(tool, self._caller)
        return tool

    async def _unusable(self) -> ToolError:
        if progress := await self._pipeline.store.get(self._progress):
            return ToolError(f"This plan was applied before, and is not sent again. {progress}")
        return ToolError(
            f"No such plan is waiting for this caller. A plan lasts {LIFETIME_SECONDS // 60} "
            "minutes, and is applied once. If you tried it before, check what it did."
        )


def _version_of(tool: Tool) -> str:
    return sha256_hex(tool.model_dump_json())


def _key(kind: str, handle: str, caller: Caller) -> str:
    return f"plan-{kind}:{sha256_hex(handle + caller.binding)}"
