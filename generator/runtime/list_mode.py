"""`TOOL_MODE=list`: every tool is listed, and called by its own name."""

from __future__ import annotations

from .callers import Caller, Visit
from .calls import Calls
from .catalog import Json, Tool
from .confirmation import Person
from .listing import listed
from .results import Result


class ListMode:
    def __init__(self, calls: Calls) -> None:
        self._calls, self._registry = calls, calls.registry

    def listing(self, caller: Caller) -> list[Json]:
        takes_token = self._calls.project.settings.confirm == "ask"
        return [
            listed(tool, takes_token, _scope_notice(tool, caller))
            for tool in self._registry.visible(caller)
        ]

    def target(self, name: Json, given: Json, caller: Caller) -> Tool | None:
        """The tool that a call would run, if any."""
        return self._registry.lookup(name, caller)

    async def call(self, name: str, given: dict[str, Json], visit: Visit, person: Person) -> Result:
        tool = self._registry.find(name, visit.caller)
        return await self._calls.call(tool, given, visit, person)


def _scope_notice(tool: Tool, caller: Caller) -> str:
    if not caller.lacks_scope_for(tool):
        return ""
    return f"Needs the scope {' '.join(tool.scopes)}, which this caller lacks. "
