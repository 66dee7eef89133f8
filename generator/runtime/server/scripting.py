"""Offers `run_script` and `apply_plan` where it can, and tells how a script calls a tool."""

from __future__ import annotations

import logging
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING

from ..calls.pipeline import Pipeline
from ..catalog.built_ins import APPLY_PLAN, script_tool
from ..catalog.model import Json, Schema, Tool
from ..catalog.python_names import method_names, parameter_names
from ..config.project import Project
from ..errors import SettingsError, ToolError
from ..results.blocks import Result
from ..values.caller import LOCAL, Caller, RequestContext
from .handlers import Handler

if TYPE_CHECKING:
    from ..scripts.runner import ScriptRunner

_log = logging.getLogger(__name__)
_REMEDY = "In the project's folder, run: pip install '.[code]'"
_MAX_SIGNATURE_CHARS = 1200
_TYPES = {
    "string": "str",
    "integer": "int",
    "number": "float",
    "boolean": "bool",
    "array": "list",
    "object": "dict",
    "null": "None",
}


def runs_scripts(project: Project) -> bool:
    """Whoever sets TOOL_MODE decides. The overlay's default is for a server of one's own."""
    if chosen := project.settings.tool_mode:
        return chosen == "code"
    if project.tool_mode != "code" or project.settings.auth:
        return False
    if find_spec("pydantic_monty") is None:
        _log.info("Scripts are off, since their sandbox is not installed. %s", _REMEDY)
        return False
    return True


class Scripts:
    """Answers `run_script`. Unless TOOL_MODE asks for scripts, the first one loads the sandbox."""

    def __init__(self, pipeline: Pipeline) -> None:
        self._pipeline, project = pipeline, pipeline.project
        self._runner: ScriptRunner | None = None
        if project.settings.tool_mode:
            try:
                self._load()
            except ToolError as error:
                setting = f"{project.catalog.prefix}TOOL_MODE=code"
                raise SettingsError(f"{setting} needs the code extra. {error}") from None

    def handlers(self) -> list[Handler]:
        plans, files = self._can_plan(LOCAL), bool(self._pipeline.files)
        applying = [Handler(APPLY_PLAN, self._apply, self._can_plan)] if plans else []
        return [Handler(script_tool(plans, files), self._run), *applying]

    def usage(self, tool: Tool) -> Json:
        """What `describe_tool` adds for scripts."""
        method = self._methods.get(tool.name)
        if method is None or (tool.read_only and tool.may_ask):
            return {"python": "Scripts can't call this tool."}
        usage = {"python": _signature(method, tool)}
        if tool.read_only and (rule := tool.pagination):
            items = "".join(f"[{key!r}]" for key in rule.items.split(".") if key)[:200]
            usage["pages"] = f"async for page in api.pages(api.{method}, ...): page{items}"
        return usage

    @cached_property
    def _methods(self) -> dict[str, str]:
        names = method_names(self._pipeline.project.catalog.tools)
        return {name: method for method, name in names.items()}

    async def _run(self, arguments: dict[str, Json], context: RequestContext) -> Result:
        return await self._load().run(arguments["code"], context)

    def _can_plan(self, caller: Caller) -> bool:
        registry = self._pipeline.registry
        writes = (tool for tool in registry.exposed if tool.endpoint and not tool.read_only)
        return any(registry.allows(tool, caller) for tool in writes)

    async def _apply(self, arguments: dict[str, Json], context: RequestContext) -> Result:
        from ..scripts.applying import apply_plan

        return await apply_plan(self._pipeline, arguments, context)

    def _load(self) -> ScriptRunner:
        if self._runner is None:
            try:
                from ..scripts.runner import ScriptRunner

                self._runner = ScriptRunner(self._pipeline)
            except (ImportError, OSError) as error:
                raise ToolError(f"The sandbox can't start ({error}). {_REMEDY}") from None
        return self._runner


def _signature(method: str, tool: Tool) -> str:
    """Such as `await api.list_homes(*, city: str, from_: str = ..., …)`.

    `…` stands for optional arguments that a script passes just as the schema beside it shows them.
    """
    shown = tool.input_schema if "properties" in tool.input_schema else tool.exact_schema
    schemas = shown.get("properties", {})
    required = tool.exact_schema.get("required", ())
    names = [pair for pair in parameter_names(tool).items() if pair[1] in schemas]
    parameters, room = list[str](), _MAX_SIGNATURE_CHARS
    for python_name, name in sorted(names, key=lambda pair: pair[1] not in required):
        text = f"{python_name}: {_type_of(schemas[name])}{'' if name in required else ' = ...'}"
        if (name in required or python_name != name) and (room := room - len(text) - 2) >= 0:
            parameters.append(text)
    rest = ["…"] if len(parameters) < len(names) else []
    parameters = ["*", *parameters, *rest] if parameters else rest
    return f"await api.{method}({', '.join(parameters)})"


def _type_of(schema: Schema) -> str:
    if "anyOf" in schema and "type" not in schema:
        return " | ".join(dict.fromkeys(map(_type_of, schema["anyOf"])))
    name = _TYPES.get(str(schema.get("type")), "Any")
    items = schema.get("items")
    return f"list[{_type_of(items)}]" if name == "list" and isinstance(items, dict) else name
