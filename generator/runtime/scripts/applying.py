"""`apply_plan`: asks once, sends a plan's calls in order until one doesn't succeed, and reports."""

from __future__ import annotations

import asyncio
import base64
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial

import msgspec

from ..calls.confirmation import Confirmation
from ..calls.lists.repeats import ID_NAMES
from ..calls.merging import after_agreement, explained
from ..calls.operations import PreparedCall
from ..calls.pipeline import Pipeline
from ..catalog.built_ins import APPLY_PLAN
from ..catalog.model import CONFIRMATION_TOKEN, Json, Tool
from ..errors import (
    MergeError,
    NotSentError,
    Outcome,
    OverRateLimitError,
    StoreUnavailableError,
    ToolError,
)
from ..results.blocks import Result, text_block
from ..results.kept import Kept
from ..results.notes import notes_on
from ..upstream.delivery import Deadline, retry_after
from ..values import jsontext
from ..values.caller import Caller, RequestContext
from ..values.raw_json import RawJson
from ..values.reply import Reply
from . import limits
from .plan_text import counts_of, in_brief, question_about
from .plans import Plan, keep_plan

_MAX_IDS_CHARS = 1500
_MAX_FAILURE_CHARS = 1500


async def apply_plan(
    pipeline: Pipeline, arguments: dict[str, Json], context: RequestContext
) -> Result:
    caller, token = context.caller, arguments.pop(CONFIRMATION_TOKEN, None)
    plan = Plan(pipeline, arguments["plan"], caller)
    calls = await plan.calls()
    # A handle names calls that never change, so an agreement to it covers exactly those.
    asked = PreparedCall(APPLY_PLAN, caller, arguments, arguments, [])
    question = partial(question_about, calls, pipeline.operations, context)
    mode = pipeline.project.settings.confirm
    await Confirmation(pipeline.store, asked, question).obtain(mode, context.channel, token)
    await plan.spend()
    report = await _Sending(pipeline, context).send_all(plan, calls)
    with suppress(StoreUnavailableError):
        await plan.record(report.summary)
    return await report.result(pipeline, caller)


class _Sending:
    """One run of a plan. Its hooks have run already, so what is sent is what was agreed to."""

    def __init__(self, pipeline: Pipeline, context: RequestContext) -> None:
        self._pipeline, self._request = pipeline, context
        self._context = RequestContext(context.caller, meter=self._meter)
        timeout = pipeline.project.settings.timeout
        self._deadline = Deadline.after(max(limits.APPLY_SECONDS, timeout or 0))

    async def send_all(self, plan: Plan, calls: list[PreparedCall]) -> _Report:
        report = _Report(calls)
        for done, call in enumerate(calls):
            self._request.progress = progress = f"{done} of {len(calls)} calls are done"
            try:
                # A call that has begun gets its own time: to cut it off would hide its outcome.
                if not self._deadline.leaves_time_for(0):
                    raise NotSentError(f"The plan's {self._deadline.seconds:g} s are up.")
                cut_off = "the outcome of the next is unknown, and the rest were not sent"
                await plan.record(f"Unless it is still running, {progress}, {cut_off}.")
                report.add(await self._send(call))
            except ToolError as error:
                is_unsent = isinstance(error, NotSentError) and error.outcome is Outcome.ERROR
                # A call that can never be sent must not block the rest.
                stays = is_unsent and not isinstance(error, MergeError)
                report.stop(error.reason if stays else str(error), error.outcome, stays)
            if report.outcome is not Outcome.OK:
                break
        return report

    async def _send(self, planned: PreparedCall) -> Reply:
        pipeline, pause = self._pipeline, 0.5
        while True:
            # The record is read now, so that it has what the plan's earlier calls changed.
            call = await after_agreement(pipeline.operations, planned, self._context)
            with pipeline.upstream.reply_slot() as slot:
                reply, _ = await pipeline.reply_to(call, {}, self._context, slot)
            if reply.as_sent.status != 429 or reply.outcome_unknown:
                return explained(call, reply)
            pause = retry_after(reply.as_sent) or 2 * pause
            if not await self._waited(pause):
                raise NotSentError(f"The API answered HTTP 429. Try again in {pause:.0f} s.")

    @asynccontextmanager
    async def _meter(self, tool: Tool) -> AsyncIterator[RequestContext]:
        """Every request passes here, and waits for this server's own rate limit."""
        async with AsyncExitStack() as stack:
            own = None
            while own is None:
                try:
                    own = await stack.enter_async_context(self._request.follow_up(tool))
                except OverRateLimitError as error:
                    if not await self._waited(error.seconds):
                        raise
            try:
                yield own
            finally:
                self._request.writes += own.writes

    async def _waited(self, seconds: float) -> bool:
        if has_time := self._deadline.leaves_time_for(seconds := max(seconds, 0.1)):
            await asyncio.sleep(seconds)
        return has_time


class _Report:
    """Hears how each call ended, and tells what was done, what failed and what was not sent."""

    def __init__(self, calls: list[PreparedCall]) -> None:
        self._calls, self._done = calls, 0
        self._unsent: list[PreparedCall] = []
        self._replies: list[Json] = []
        self._keys: list[Json] = []
        self._ids: dict[str, list[str]] = {}
        self._bytes = self._accepted = 0
        self._stop = ""
        self.outcome = Outcome.OK

    @property
    def summary(self) -> str:
        """It holds nothing of the calls' arguments or replies."""
        counts = f": {counts_of(self._calls[: self._done])}" if self._done else ""
        unknown = " The outcome of the next is unknown." if self.outcome is Outcome.UNKNOWN else ""
        return f"{self._done} of {len(self._calls)} calls are done{counts}.{unknown}"

    def add(self, reply: Reply) -> None:
        call = self._calls[self._done]
        notes = notes_on(reply, call.tool)
        entry = {"tool": call.tool.name, "status": reply.status, "reply": self._content(reply)}
        if reply.started_by:
            entry["started_by"] = self._content(reply.started_by)
        self._replies.append({**entry, "notes": notes} if notes else entry)
        if reply.failure or reply.job_unfinished:
            body = reply.text[:_MAX_FAILURE_CHARS] if reply.is_text else ""
            outcome = reply.outcome if reply.failure else Outcome.UNKNOWN
            return self.stop(" ".join([*notes, body]).strip(), outcome, stays=False)
        self._done += 1
        self._accepted += reply.status == 202 and not reply.started_by
        if call.tool.issues_credential:
            # The API shows a new key once, so it must not expire unread.
            self._keys.append(entry)
        if new_id := _new_id(call, reply.started_by or reply):
            self._ids.setdefault(call.tool.name, []).append(new_id)

    def stop(self, reason: str, outcome: Outcome, stays: bool) -> None:
        """With `stays`, the call was not sent, and is the first of the new plan."""
        self.outcome, self._unsent = outcome, self._calls[self._done :]
        if stays:
            self._stop = f"It stopped before call {self._done + 1}. {reason}"
        else:
            failed = self._unsent.pop(0)
            self._stop = f"It stopped at call {self._done + 1}, {in_brief(failed)}\n{reason}"

    async def result(self, pipeline: Pipeline, caller: Caller) -> Result:
        lines = [self.summary]
        if self._accepted:
            lines.append(f"The API only accepted {self._accepted} (HTTP 202): they may yet fail.")
        for name, ids in self._ids.items():
            if len(shown := ",".join(ids)) > _MAX_IDS_CHARS:
                start = shown[: _MAX_IDS_CHARS + 1].rpartition(",")[0]
                shown = f"{start},… ({len(ids)} in all)"
            lines.append(f"New ids from {name}: {shown}")
        tools = dict.fromkeys(call.tool.name for call in self._calls)
        waits = {call.tool.wait.tool for call in self._calls if call.tool.wait}
        result = Result(None, outcome=self.outcome, sources=[*tools, *waits])
        if self._replies:
            result.notes += pipeline.hints_for(self._replies[-1]["status"])
            result.notes += await self._about_replies(pipeline, result, caller)
        if self._unsent:
            result.notes.append(f"Not sent: {counts_of(self._unsent)}.")
            # What was done must be told even if the store has failed.
            with suppress(ToolError):
                result.way_on = await keep_plan(pipeline, self._unsent, caller)
        result.first = text_block("\n".join(filter(None, [*lines, self._stop])))
        return result

    async def _about_replies(self, pipeline: Pipeline, result: Result, caller: Caller) -> list[str]:
        replies, handle = RawJson.of(self._replies), None
        if not pipeline.project.settings.max_result_chars:
            return [f"The replies: {replies.text}"]
        with suppress(StoreUnavailableError):
            handle = await pipeline.kept.keep(Kept(replies, result.sources), caller)
        reading = f"call {pipeline.reader.name} with {jsontext.dumps({'result': handle})}"
        note = f"For the replies, {reading}" if handle else "The replies could not be kept."
        return [f"New credentials: {RawJson.of(self._keys).text}", note] if self._keys else [note]

    def _content(self, reply: Reply) -> Json:
        if self._bytes + len(reply.body) > limits.MAX_PLAN_REPLY_BYTES:
            return f"[{len(reply.body)} bytes, which are too many to keep]"
        self._bytes += len(reply.body)
        if reply.raw_json:
            return msgspec.Raw(reply.raw_json.as_bytes)
        if reply.is_text:
            return reply.text or None
        return {"base64": base64.b64encode(reply.body).decode()}


def _new_id(call: PreparedCall, reply: Reply) -> str | None:
    """As JSON: the id in the reply or in its envelope, if the call may have created a record."""
    if reply.status != 201 and call.tool.endpoint and call.tool.endpoint.method != "POST":
        return None
    keys = list(reply.raw_json.members) if reply.raw_json else []
    places = ["", "data.", "result.", *(f"{key}." for key in keys if len(keys) == 1)]
    paths = [place + name for place in places for name in (*ID_NAMES, "key", "number")]
    found = [*map(reply.field, paths), reply.headers.get("location")]
    new = next((each for each in found if type(each) in (str, int)), None)
    # Many APIs change a record with a POST to its path, and answer with that record.
    edited = [str(call.arguments.get(a.name)) for a in call.tool.arguments if a.location == "path"]
    is_echo = reply.status != 201 and str(new) in edited
    return None if new is None or is_echo else jsontext.dumps(new)
