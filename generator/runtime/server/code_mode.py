"""`TOOL_MODE=code`: search mode, and a tool that runs a script over the API's reads."""

from __future__ import annotations

from ..calls.arguments import ArgumentChecker
from ..calls.confirmation import ConfirmationChannel
from ..calls.pipeline import Pipeline
from ..catalog.built_ins import built_in
from ..catalog.listing import listed
from ..catalog.model import Json, Tool
from ..catalog.outlines import outline
from ..errors import SettingsError, ToolError
from ..results.blocks import Result, error_result
from ..scripts import limits
from ..scripts.signatures import signature
from ..values import jsontext
from ..values.caller import Caller, RequestContext
from .search_mode import SearchMode

_RUN_SCRIPT = built_in(
    "run_script",
    "Run Python over this API's reads, to join, count or filter in one call. The value of the last "
    "expression is the result, and what it prints follows. describe_tool gives each method's "
    "signature and reply.\n\n"
    "item = await api.get_item(id='7')  # arguments by keyword; replies are dicts and lists\n"
    "async for page in api.pages(api.list_items, state='open'): ...  # each page's whole reply\n"
    "await asyncio.gather(*[api.get_item(id=i) for i in ids])  # after import asyncio\n\n"
    "A failed call raises ApiError. A script can't write, and has no files or network. It can "
    "import json, re, math, datetime, collections, itertools and statistics, and can't use yield "
    f"or del. Limits: {limits.MAX_CALLS} calls, {limits.CPU_SECONDS} s of computing, "
    f"{limits.TOTAL_SECONDS} s in all.",
    {"code": {"type": "string", "description": "Python, with await at the top level."}},
)
_REPLY_PATH = "_returns"
_MAX_REPLY_CHARS, _MAX_REPLY_PART_CHARS = 1800, 7000


class CodeMode(SearchMode):
    """Adds `run_script` to search mode, and tells how a script calls each read."""

    def __init__(self, pipeline: Pipeline) -> None:
        try:
            from ..scripts.runner import ScriptRunner

            self._scripts = ScriptRunner(pipeline)
        except (ImportError, OSError) as error:
            raise SettingsError(
                f"{pipeline.project.catalog.prefix}TOOL_MODE=code needs the code extra. In the "
                f"project's folder, run: pip install '.[code]' ({error})"
            ) from None
        super().__init__(pipeline)
        self._method_of = {tool.name: method for method, tool in self._scripts.methods.items()}
        self._script_checker = ArgumentChecker(_RUN_SCRIPT, {})

    def listing(self, caller: Caller) -> list[Json]:
        return [*super().listing(caller), listed(_RUN_SCRIPT)]

    async def call(
        self,
        name: str,
        given: dict[str, Json],
        request_context: RequestContext,
        channel: ConfirmationChannel,
    ) -> Result:
        if name != _RUN_SCRIPT.name:
            return await super().call(name, given, request_context, channel)
        try:
            arguments, _ = self._script_checker.check(given)
            return await self._scripts.run(arguments["code"], request_context)
        except ToolError as error:
            return error_result(str(error), error.outcome)

    def _describe(self, tool: Tool, arguments: dict[str, Json], caller: Caller) -> Json:
        if arguments.get("path") != _REPLY_PATH or not self._registry.shows(tool, caller):
            return super()._describe(tool, arguments, caller)
        offset, whole = int(arguments.get("offset", 0)), outline(tool.reply) if tool.reply else ""
        part = _start_of(whole[offset:], _MAX_REPLY_PART_CHARS)
        more = {"next_offset": end} if (end := offset + len(part)) < len(whole) else {}
        return {"name": tool.name, "returns": part, **more}

    def _details(self, tool: Tool, caller: Caller) -> Json:
        details = super()._details(tool, caller)
        method = self._method_of.get(tool.name)
        if method is None or not tool.is_plain_read:
            return {**details, "python": "Scripts can't call this tool."}
        details["python"] = signature(method, tool)
        if rule := tool.pagination:
            items = "".join(f"[{key!r}]" for key in rule.items.split(".") if key)[:200]
            details["pages"] = f"async for page in api.pages(api.{method}, ...): page{items}"
        if tool.reply:
            whole = outline(tool.reply)
            shown = _start_of(whole, _MAX_REPLY_CHARS)
            rest = "" if shown == whole else f"… (the path {_REPLY_PATH} gives all of it)"
            details["returns"] = shown + rest
        return details


def _start_of(text: str, limit: int) -> str:
    """Measured as JSON, where a character may take six."""
    text = text[:limit]
    while len(jsontext.dumps(text)) > limit:
        text = text[: len(text) * 9 // 10]
    return text
