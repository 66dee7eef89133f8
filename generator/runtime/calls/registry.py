"""The server's tools, generated and custom, as each caller may see them."""

from __future__ import annotations

import difflib

from ..catalog.model import Schema, Tool
from ..catalog.schemas import Definitions
from ..config.project import Project
from ..errors import ProtocolError, SettingsError
from ..values.caller import Caller
from .arguments import ArgumentChecker
from .file_arguments import offering_paths
from .policy import Policy


class Registry:
    """Finds tools by name or alias, and hides those that the policy removes."""

    def __init__(self, project: Project) -> None:
        self._definitions = project.catalog.definitions
        self.custom = {each.tool.name: each for each in project.extensions.tools}
        fixed_headers = {name.lower() for name in project.settings.headers}
        tools = [_without_headers(tool, fixed_headers) for tool in project.tools]
        if project.settings.files_dir:
            tools = [
                t.model_copy(update={"input_schema": offering_paths(t.input_schema)}) for t in tools
            ]
        self.by_name: dict[str, Tool] = {}
        for tool in tools:
            for name in (tool.name, *tool.aliases):
                if self.by_name.setdefault(name, tool) is not tool:
                    raise SettingsError(f"Two tools are named {name}. Rename the one in custom.py.")
        self.exposed = [tool for tool in tools if not tool.internal]
        self.policy = Policy(project.catalog, project.settings, tools)
        self.lists_out_of_scope = False
        self._checkers: dict[str, ArgumentChecker] = {}

    def visible(self, caller: Caller) -> list[Tool]:
        return [tool for tool in self.exposed if self.shows(tool, caller)]

    def shows(self, tool: Tool, caller: Caller) -> bool:
        in_scope = self.lists_out_of_scope or not caller.lacks_scope_for(tool)
        return in_scope and not self.policy.is_removed(tool, caller)

    def allows(self, tool: Tool, caller: Caller) -> bool:
        return not caller.lacks_scope_for(tool) and not self.policy.is_removed(tool, caller)

    def lookup(self, name: object, caller: Caller) -> Tool | None:
        """None for a removed or internal tool too, so that callers can't learn that it exists."""
        # The index of names marks a write with a star, and a model may copy it.
        tool = self.by_name.get(name.removesuffix("*")) if isinstance(name, str) else None
        if tool is None or tool.internal or self.policy.is_removed(tool, caller):
            return None
        return tool

    def find(self, name: str, caller: Caller) -> Tool:
        if tool := self.lookup(name, caller):
            return tool
        name = name[:100]
        nearest = difflib.get_close_matches(name, [t.name for t in self.visible(caller)], 1, 0.8)
        hint = f' Did you mean "{nearest[0]}"?' if nearest else ""
        raise ProtocolError(f'Unknown tool "{name}".{hint}')

    def definitions(self, tool: Tool) -> Definitions:
        return self.custom[tool.name].definitions if tool.name in self.custom else self._definitions

    def checker(self, tool: Tool) -> ArgumentChecker:
        if tool.unchecked:
            return ArgumentChecker(tool, self.definitions(tool))
        if tool.name not in self._checkers:
            self._checkers[tool.name] = ArgumentChecker(tool, self.definitions(tool))
        return self._checkers[tool.name]


def _without_headers(tool: Tool, headers: set[str]) -> Tool:
    """A header that the settings give is not asked of the model."""
    given = {a.name for a in tool.arguments if a.location == "header" and a.key.lower() in headers}
    if not given:
        return tool

    def optional(schema: Schema) -> Schema:
        required = [name for name in schema.get("required", ()) if name not in given]
        return {**schema, "required": required}

    shown = {k: v for k, v in tool.input_schema.get("properties", {}).items() if k not in given}
    published = {**optional(tool.input_schema), "properties": shown}
    return tool.model_copy(
        update={"input_schema": published, "exact_schema": optional(tool.exact_schema)}
    )
