"""`TOOL_MODE=list`: every tool is listed, and called by its own name."""

from __future__ import annotations

from ..calls.confirmation import ConfirmationChannel
from ..calls.pipeline import Pipeline
from ..catalog.listing import listed
from ..catalog.model import Json, Tool
from ..results.blocks import Result
from ..values.caller import Caller, RequestContext


class ListMode:
    """Lists every tool, and calls it by its own name."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, self._registry = pipeline, pipeline.registry

    def listing(self, caller: Caller) -> list[Json]:
        confirm = self._pipeline.project.settings.confirm
        return [
            listed(tool, confirm, _scope_notice(tool, caller))
            for tool in self._registry.visible(caller)
        ]

    def target(self, name: Json, given: Json, caller: Caller) -> Tool | None:
        """The tool that a call would run, if any."""
        return self._registry.lookup(name, caller)

    async def call(
        self,
        name: str,
        given: dict[str, Json],
        request_context: RequestContext,
        channel: ConfirmationChannel,
    ) -> Result:
        tool = self._registry.find(name, request_context.caller)
        return await self._pipeline.call(tool, given, request_context, channel)


def _scope_notice(tool: Tool, caller: Caller) -> str:
    if not caller.lacks_scope_for(tool):
        return ""
    return f"Needs the scope {' '.join(tool.scopes)}, which this caller lacks. "
