"""A plan: the writes that a script asked for, kept until their caller applies them, once."""

from __future__ import annotations

from collections.abc import Sequence

from ..calls.operations import PreparedCall
from ..calls.pipeline import Pipeline
from ..catalog.model import Tool
from ..errors import RefusedError, ToolError
from ..results.kept import LIFETIME_SECONDS, Kept, size_of
from ..upstream.workload import off_loop
from ..values import jsontext
from ..values.caller import Caller
from ..values.hashing import sha256_hex
from ..values.raw_json import RawJson

# A plan is stored as a kept result. No tool has this name, so `read_result` never shows one:
# it holds what hooks added to the arguments.
_SOURCE = "a plan"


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
