"""Offers `run_script` where the server can have it, and tells how a script calls a tool."""

from __future__ import annotations

import logging
from functools import cached_property
from importlib.util import find_spec
from typing import TYPE_CHECKING

from ..calls.confirmation import ConfirmationChannel
from ..calls.pipeline import Pipeline
from ..catalog.built_ins import RUN_SCRIPT
from ..catalog.model import Json, Tool
from ..catalog.python_names import method_names
from ..config.project import Project
from ..errors import SettingsError, ToolError
from ..results.blocks import Result
from ..scripts.signatures import signature
from ..values.caller import RequestContext
from .handlers import Handler

if TYPE_CHECKING:
    from ..scripts.runner import ScriptRunner

_log = logging.getLogger(__name__)
_REMEDY = "In the project's folder, run: pip install '.[code]'"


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
        return [Handler(RUN_SCRIPT, self._run)]

    def usage(self, tool: Tool) -> Json:
        """What `describe_tool` adds for scripts."""
        method = self._methods.get(tool.name)
        if method is None or not tool.is_plain_read:
            return {"python": "Scripts can't call this tool."}
        usage = {"python": signature(method, tool)}
        if rule := tool.pagination:
            items = "".join(f"[{key!r}]" for key in rule.items.split(".") if key)[:200]
            usage["pages"] = f"async for page in api.pages(api.{method}, ...): page{items}"
        return usage

    @cached_property
    def _methods(self) -> dict[str, str]:
        names = method_names(self._pipeline.project.catalog.tools)
        return {name: method for method, name in names.items()}

    async def _run(
        self, arguments: dict[str, Json], context: RequestContext, _: ConfirmationChannel
    ) -> Result:
        return await self._load().run(arguments["code"], context)

    def _load(self) -> ScriptRunner:
        if self._runner is None:
            try:
                from ..scripts.runner import ScriptRunner

                self._runner = ScriptRunner(self._pipeline)
            except (ImportError, OSError) as error:
                raise ToolError(f"The sandbox can't start ({error}). {_REMEDY}") from None
        return self._runner
