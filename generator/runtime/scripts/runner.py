"""Takes a script from its text to its result, within the limits."""

from __future__ import annotations

import asyncio
from concurrent.futures import ThreadPoolExecutor

from ..calls.pipeline import Pipeline
from ..catalog.model import Tool
from ..catalog.python_names import method_names
from ..errors import InvalidArgumentsError, RefusedError, ToolError
from ..results.blocks import Result, error_result, text_block
from ..results.kept import Kept
from ..values.caller import RequestContext
from ..values.raw_json import RawJson
from . import limits
from .calls import ScriptCalls
from .files import ScriptFiles
from .limits import LimitError
from .plan_text import overview_of
from .plans import keep_plan
from .sandbox import Sandbox, check_installation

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
            value = await self._value_of(sandbox)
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
        result.notes[:0] = [*_printed(sandbox.printed), *list(calls.warnings)[:_MAX_WARNINGS]]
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
