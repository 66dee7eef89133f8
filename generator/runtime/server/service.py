"""Everything that the server offers, apart from the protocol that carries it."""

from __future__ import annotations

from functools import partial

from ..calls.arguments import ArgumentChecker
from ..calls.pipeline import Pipeline
from ..catalog.built_ins import (
    CALL_UNCHECKED,
    DESCRIBE_TOOL,
    FOR_FINDING,
    FOR_SCRIPTS,
    UNCHECKED_HINT,
)
from ..catalog.listing import listed
from ..catalog.model import Json, Tool
from ..config.project import Project
from ..errors import ProtocolError, SettingsError, ToolError
from ..results.blocks import Result, error_result
from ..results.kept import Cipher
from ..store import MemoryStore, Store
from ..values.caller import LOCAL, Caller, RequestContext
from .descriptions import Descriptions
from .finding import Finder, route_to
from .handlers import Handler
from .resources import Resources
from .scripting import Scripts, runs_scripts
from .unchecked import allows_unchecked_calls, call_unchecked


class Service:
    """The server's tools and resources, over one pipeline."""

    def __init__(
        self, project: Project, store: Store | None = None, cipher: Cipher | None = None
    ) -> None:
        self.catalog, self.settings = project.catalog, project.settings
        self.pipeline = Pipeline(project, store or MemoryStore(), cipher)
        self.resources = Resources(self.pipeline)
        self._registry = self.pipeline.registry
        self._reader = self.pipeline.reader if self.settings.max_result_chars else None
        scripts = Scripts(self.pipeline) if runs_scripts(project) else None
        self._unlisted = self._unlisted_names(has_scripts=scripts is not None)
        self._handlers = {each.tool.name: each for each in self._built_ins(scripts)}
        self._checkers = {k: ArgumentChecker(each.tool, {}) for k, each in self._handlers.items()}

    def _unlisted_names(self, has_scripts: bool) -> set[str]:
        """The tools that are reached only through the finding tools."""
        if (mode := self.pipeline.project.tool_mode) == "list":
            return set()
        tools = self._registry.visible(LOCAL)
        # A built-in tool keeps its name, so a namesake has to be found and called like the rest.
        taken = {each.name for each in FOR_SCRIPTS if has_scripts}
        if all(tool.listed and tool.name not in taken for tool in tools):
            return set()
        if self.settings.confirm == "client":
            prefix = self.catalog.prefix
            raise SettingsError(
                f"{prefix}CONFIRM=client relies on each tool's markers, and {prefix}TOOL_MODE="
                f"{mode} doesn't list every tool. Use ask, strict or token, or TOOL_MODE=list."
            )
        taken |= {each.name for each in FOR_FINDING}
        return {tool.name for tool in tools if not tool.listed or tool.name in taken}

    def _built_ins(self, scripts: Scripts | None) -> list[Handler]:
        """In the order in which they are listed. `read_result` follows them."""
        descriptions = Descriptions(self.pipeline, self._unlisted, scripts)
        handlers = Finder(self.pipeline, self._unlisted).handlers() if self._unlisted else []
        if self._unlisted or scripts:
            handlers.insert(1, Handler(DESCRIBE_TOOL, descriptions.describe))
        if scripts:
            handlers += scripts.handlers()
        if allows_unchecked_calls(self.pipeline):
            calling = partial(call_unchecked, self.pipeline)
            handlers.append(Handler(CALL_UNCHECKED, calling, runs_named_tool=True))
            self.pipeline.schema_hint = UNCHECKED_HINT
        return handlers

    def list_tools(self, caller: Caller) -> list[Json]:
        own = [tool for tool in self._registry.visible(caller) if tool.name not in self._unlisted]
        built_in = [each.tool for each in self._handlers.values() if each.is_listed_for(caller)]
        tools = [*own, *built_in, *filter(None, [self._reader])]
        return [listed(tool, self.settings.confirm, _scope_notice(tool, caller)) for tool in tools]

    def target(self, name: Json, given: Json, caller: Caller) -> Tool | None:
        """The API's tool that a call would run, if any. `name` and `given` are unchecked."""
        if isinstance(name, str) and (handler := self._handlers.get(name)):
            has_name = handler.runs_named_tool and isinstance(given, dict)
            return self._registry.lookup(given.get("name"), caller) if has_name else None
        tool = self._registry.lookup(name, caller)
        return tool if tool and tool.name not in self._unlisted else None

    async def call_tool(self, name: str, given: dict[str, Json], context: RequestContext) -> Result:
        if name in self._handlers:
            try:
                arguments, _ = self._checkers[name].check(given)
                result = await self._handlers[name].run(arguments, context)
            except ToolError as error:
                result = error_result(str(error), error.outcome)
        else:
            tool = self._listed_tool(name, context.caller)
            result = await self.pipeline.call(tool, given, context)
        if result.is_error and (target := self.target(name, given, context.caller)):
            result.sources = result.sources or [target.name]
        await self.pipeline.presenter(context.caller, result).fit()
        return result

    def _listed_tool(self, name: str, caller: Caller) -> Tool:
        if self._reader and name == self._reader.name:
            return self._reader
        tool = self._registry.find(name, caller)
        if tool.name in self._unlisted:
            raise ProtocolError(f'Unknown tool "{name}" here. Call it with {route_to(tool)}.')
        return tool


def _scope_notice(tool: Tool, caller: Caller) -> str:
    if not caller.lacks_scope_for(tool):
        return ""
    return f"Needs the scope {' '.join(tool.scopes)}, which this caller lacks. "
