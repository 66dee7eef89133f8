"""Takes a script from its text to its result, within the limits."""

from __future__ import annotations

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor

from ..calls.pipeline import Pipeline
from ..catalog.built_ins import script_tool
from ..catalog.model import Tool
from ..catalog.python_names import method_names
from ..errors import InvalidArgumentsError, RefusedError, ToolError
from ..masks.replies import masked
from ..results.blocks import Result, error_result, text_block
from ..results.kept import Kept
from ..results.notes import masks_note
from ..upstream.workload import off_loop
from ..values.caller import RequestContext
from ..values.masked_values import MaskedValues
from ..values.raw_json import RawJson
from ..values.reply import Reply
from . import limits
from .calls import ScriptCalls
from .files import ScriptFiles
from .limits import LimitError
from .misused_writes import refuse_misused_writes
from .plan_text import overview_of
from .plans import keep_plan
from .sandbox import Sandbox, check_installation

_SCRIPT = script_tool(plans=False, files=False)
_DECODES = re.compile("base64|binascii")
_MAX_WARNINGS = 10
_MAX_NAMED_FILES = 20
_NO_PLAN = (
    "No plan was made, and no write was sent. In a script a write returns None, so one that needs "
    "another's reply takes a second script, after apply_plan."
)


class ScriptRunner:
    """Runs the scripts of all callers."""

    def __init__(self, pipeline: Pipeline) -> None:
        check_installation()
        self._pipeline, self._running = pipeline, 0
        names, by_name = method_names(pipeline.project.catalog.tools), pipeline.registry.by_name
        self.methods: dict[str, Tool] = {method: by_name[name] for method, name in names.items()}
        self._threads = ThreadPoolExecutor(limits.MAX_SCRIPTS_AT_ONCE, "script")

    async def run(self, code: str, context: RequestContext) -> Result:
        if len(code) > limits.MAX_CODE_CHARS:
            raise InvalidArgumentsError(
                f"A script may have at most {limits.MAX_CODE_CHARS:,} characters."
            )
        if self._running >= limits.MAX_SCRIPTS_AT_ONCE:
            raise RefusedError(
                f"The server runs at most {limits.MAX_SCRIPTS_AT_ONCE} scripts at once. Try again."
            )
        pipeline, caller = self._pipeline, context.caller
        known = {k: t for k, t in self.methods.items() if pipeline.registry.lookup(t.name, caller)}
        calls = ScriptCalls(pipeline, known, context)
        files = ScriptFiles(pipeline.files) if pipeline.files else None
        sandbox = Sandbox(code, calls, files)
        try:
            writes = {method for method, tool in known.items() if not tool.read_only}
            await off_loop(100 * len(code), lambda: refuse_misused_writes(code, writes))
            value = await self._value_of(sandbox)
            value = value and (await self._masked(*value, code, calls), value[1])
            result = await self._presented(value, calls, context)
            if planned := calls.writes.calls():
                how_to_apply = await keep_plan(pipeline, planned, caller)
                result.notes += filter(None, [result.way_on, overview_of(planned)])
                result.first, result.way_on = value and result.first, how_to_apply
        except LimitError as error:
            result = error_result(f"The script was stopped: {error}.")
        except ToolError as error:
            result = error_result(str(error))
        if result.is_error and calls.writes.has_calls:
            result.notes.append(_NO_PLAN)
        result.notes[:0] = _saved(files.saved if files else [])
        result.sources = sorted(calls.sources)
        printed = await self._masked(sandbox.printed, False, code, calls)
        result.notes[:0] = [*_printed(printed), *list(calls.warnings)[:_MAX_WARNINGS]]
        return result

    async def _value_of(self, sandbox: Sandbox) -> tuple[str, bool] | None:
        self._running += 1
        try:
            async with asyncio.timeout(limits.TOTAL_SECONDS):
                return await asyncio.get_running_loop().run_in_executor(self._threads, sandbox.run)
        except TimeoutError:
            raise LimitError(f"a script may take at most {limits.TOTAL_SECONDS:g} s") from None
        finally:
            self._running -= 1
            sandbox.stop()

    async def _masked(self, text: str, is_json: bool, code: str, calls: ScriptCalls) -> str:
        """The masks could not see into a reply's base64, so they see what a script made of it."""
        sources = (self._pipeline.registry.by_name[name] for name in calls.sources)
        if not _DECODES.search(code) or all(tool.unmasked for tool in sources):
            return text
        headers = {"content-type": "application/json" if is_json else "text/plain"}
        true = Reply(200, headers=headers).with_text(text)
        shown = await off_loop(len(text), lambda: masked(true, _SCRIPT, MaskedValues()))
        if note := masks_note(shown):
            calls.warnings[note] = None
        return shown.text

    async def _presented(
        self, value: tuple[str, bool] | None, calls: ScriptCalls, context: RequestContext
    ) -> Result:
        if value is None:
            return Result(text_block("The script ran, and its last line has no value."))
        text, is_json = value
        content = RawJson(text.encode(errors="replace")) if is_json else text
        # Shown as a result that has no handle yet. It can be read while its sources may be.
        kept = Kept(content, sorted(calls.sources))
        result = await self._pipeline.presenter(context.caller).read(kept, {"result": ""}, None)
        result.first = result.first or text_block('""')
        return result


def _saved(notes: list[str]) -> list[str]:
    more = len(notes) - _MAX_NAMED_FILES
    return notes[:_MAX_NAMED_FILES] + [f"And {more} more files were saved."] * (more > 0)


def _printed(text: str) -> list[str]:
    limit = limits.MAX_PRINTED_CHARS
    notes = [f"Printed:\n{text[:limit].rstrip()}"] if text else []
    if len(text) > limit:
        notes.append(f"What was printed is cut at {limit:,} characters. Return a long value.")
    return notes
