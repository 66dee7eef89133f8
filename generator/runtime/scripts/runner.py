"""Takes a script from its text to its result, within the limits."""

from __future__ import annotations

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor

from ..calls.pipeline import Pipeline
from ..catalog.built_ins import script_tool
from ..catalog.python_names import method_names
from ..errors import InvalidArgumentsError, RefusedError, ToolError
from ..masks.replies import masked
from ..results.blocks import Result, error_result, text_block
from ..results.kept import Kept
from ..results.notes import masks_note
from ..upstream.workload import off_loop
from ..values.caller import Caller, RequestContext
from ..values.masked_values import MaskedValues
from ..values.raw_json import RawJson
from ..values.reply import Reply
from . import limits
from .host import ScriptHost
from .limits import LimitError
from .plan_text import overview_of
from .plans import keep_plan
from .sandbox import Sandbox, check_installation
from .source import refuse_misused_writes

_SCRIPT = script_tool(plans=False, files=False)
_DECODES = re.compile("base64|binascii")
_MAX_WARNINGS = 10
_NO_PLAN = (
    "No plan was made, and no write was sent. In a script a write returns None, so one that needs "
    "another's reply takes a second script, after apply_plan."
)


class ScriptRunner:
    """Runs the scripts of all callers."""

    def __init__(self, pipeline: Pipeline) -> None:
        check_installation()
        self._pipeline, self._running = pipeline, 0
        self._names = method_names(pipeline.project.catalog.tools)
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
        host = ScriptHost(self._pipeline, self._names, context)
        sandbox = Sandbox(code, host)
        try:
            writes = {method for method, tool in host.methods.items() if not tool.read_only}
            await off_loop(100 * len(code), lambda: refuse_misused_writes(code, writes))
            result = await self._result_of(sandbox, context.caller)
        except LimitError as error:
            result = error_result(f"The script was stopped: {error}.")
        except ToolError as error:
            result = error_result(str(error))
        if result.is_error and host.plan.has_calls:
            result.notes.append(_NO_PLAN)
        printed = _printed(await self._masked(sandbox, sandbox.printed, "text/plain"))
        warnings = list(host.warnings)[:_MAX_WARNINGS]
        result.notes[:0] = [*printed, *warnings, *(host.files.notes if host.files else ())]
        result.sources = sorted(host.sources)
        return result

    async def _result_of(self, sandbox: Sandbox, caller: Caller) -> Result:
        """Runs the script. The result has its value, and tells of the plan that it leaves."""
        result = Result(None)
        if (text := await self._value_of(sandbox)) is not None:
            media_type = "application/json" if sandbox.gave_json else "text/plain"
            text = await self._masked(sandbox, text, media_type)
            content = RawJson(text.encode(errors="replace")) if sandbox.gave_json else text
            # Shown as a result that has no handle yet. It can be read while its sources may be.
            kept = Kept(content, sorted(sandbox.host.sources))
            result = await self._pipeline.presenter(caller).read(kept, {"result": ""}, None)
            result.first = result.first or text_block('""')
        if planned := sandbox.host.plan.calls():
            result.notes += filter(None, [result.way_on, overview_of(planned)])
            result.way_on = await keep_plan(self._pipeline, planned, caller)
        elif text is None:
            result.first = text_block("The script ran, and its last line has no value.")
        return result

    async def _value_of(self, sandbox: Sandbox) -> str | None:
        self._running += 1
        try:
            async with asyncio.timeout(limits.TOTAL_SECONDS):
                return await asyncio.get_running_loop().run_in_executor(self._threads, sandbox.run)
        except TimeoutError:
            raise LimitError(f"a script may take at most {limits.TOTAL_SECONDS:g} s") from None
        finally:
            self._running -= 1
            sandbox.stop()

    async def _masked(self, sandbox: Sandbox, text: str, media_type: str) -> str:
        """The masks miss base64 that nothing declares, so they see what a script made of it."""
        sources = (self._pipeline.registry.by_name[name] for name in sandbox.host.sources)
        if not _DECODES.search(sandbox.code) or all(tool.unmasked for tool in sources):
            return text
        true = Reply(200, headers={"content-type": media_type}).with_text(text)
        shown = await off_loop(len(text), lambda: masked(true, _SCRIPT, MaskedValues()))
        if note := masks_note(shown):
            sandbox.host.warnings[note] = None
        return shown.text


def _printed(text: str) -> list[str]:
    limit = limits.MAX_PRINTED_CHARS
    notes = [f"Printed:\n{text[:limit].rstrip()}"] if text else []
    if len(text) > limit:
        notes.append(f"What was printed is cut at {limit:,} characters. Return a long value.")
    return notes
