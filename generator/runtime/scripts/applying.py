"""`apply_plan`: asks once, then sends a plan's calls in order until one doesn't succeed."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial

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
from ..results.blocks import Result
from ..upstream.delivery import Deadline, retry_after
from ..values.caller import RequestContext
from ..values.reply import Reply
from . import limits
from .plan_report import PlanReport
from .plan_text import question_about
from .plans import Plan


async def apply_plan(
    pipeline: Pipeline, arguments: dict[str, Json], context: RequestContext
) -> Result:
    caller, token = context.caller, arguments.pop(CONFIRMATION_TOKEN, None)
    plan = Plan(pipeline, arguments["plan"], caller)
    calls = await plan.calls()
    # A handle names calls that never change, so an agreement to it covers exactly those.
    asked = PreparedCall(APPLY_PLAN, caller, arguments, arguments, [])
    question = partial(question_about, calls, pipeline.operations, context)
    await pipeline.confirmations.obtain(asked, context.channel, token, question)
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

    async def send_all(self, plan: Plan, calls: list[PreparedCall]) -> PlanReport:
        report = PlanReport(calls)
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
