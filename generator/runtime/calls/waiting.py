"""The `wait` key: polls a job that a call has started, until it ends or the time is up."""

from __future__ import annotations

import asyncio
from dataclasses import replace

from ..catalog.model import Json, Tool
from ..errors import ToolError
from ..upstream.delivery import Deadline
from ..upstream.workload import ReplySlot
from ..values import jsontext
from ..values.caller import RequestContext
from ..values.reply import Reply
from .operations import Operations, PreparedCall

_FIRST_PAUSE, _GROWTH, _LONGEST_PAUSE = 0.05, 2, 10.0
# For so long after a write, a read may not show it yet.
_LAG = 1.0
_TIME_FOR_LAST_POLL = 1.0


async def wait_for_job(
    operations: Operations,
    call: PreparedCall,
    first: Reply,
    deadline: Deadline,
    context: RequestContext,
    slot: ReplySlot,
) -> Reply:
    """The last reply about the job, with the write's own, which may hold a new record's id."""
    rule, reply, clock = call.tool.wait, first, asyncio.get_running_loop().time
    assert rule is not None
    read = operations.registry.by_name[rule.tool]
    arguments = {name: first.unmasked.field(path) for name, path in rule.arguments.items()}
    missing = [rule.arguments[k] for k, v in arguments.items() if v in (jsontext.MISSING, None)]
    if (rule.inherited and missing) or (rule.inherited == "if_accepted" and first.status != 202):
        return first
    if missing:
        return _unfinished(first, f"its reply has no {missing[0]}", read, None)
    # A record that was there before may still show the state that its last job left.
    is_new = arguments and not call.tool.acts_on_record_of(read)
    pause, settled_at = _FIRST_PAUSE if is_new else _LAG, clock() + _LAG
    given = call.tool.defaults | call.given
    arguments = {name: given[name] for name in rule.shared if name in given} | arguments
    shown = {name: first.field(path) for name, path in rule.arguments.items()}
    reason = f"it had not ended after {deadline.seconds:g} s"
    while (left := deadline.at - clock() - _TIME_FOR_LAST_POLL) > 0:
        await asyncio.sleep(min(pause, left))
        pause = min(pause * _GROWTH, _LONGEST_PAUSE)
        try:
            async with asyncio.timeout_at(deadline.at):
                polled = await operations.follow_up(read, arguments, context, slot)
            if polled.status == 404 and clock() < settled_at:
                continue
            if polled.failure:
                raise ToolError(polled.failure)
        except TimeoutError:
            break
        except ToolError as error:
            reason = f"checking on it failed ({error.reason})"
            break
        location = {name: first.headers[name] for name in first.headers.keys() & {"location"}}
        reply = replace(polled, headers={**polled.headers, **location}, started_by=first)
        context.progress = f"{rule.field} is {jsontext.dumps(reply.field(rule.field))[:100]}"
        # A job that has only just started may have no state yet.
        state = polled.unmasked.field(rule.field)
        if any(jsontext.same(state, each) for each in rule.failed):
            return replace(reply, failure=f"The job was started, and failed: {context.progress}.")
        if any(jsontext.same(state, each) for each in rule.done):
            return reply
    return _unfinished(reply, reason, read, arguments | shown)


def _unfinished(reply: Reply, reason: str, read: Tool, arguments: dict[str, Json] | None) -> Reply:
    how = f"call {read.name}"
    if read.internal and read.endpoint:
        how = f"ask the user to look at {read.endpoint.path}"
    given = f" with {jsontext.dumps(arguments)}" if arguments else "."
    return replace(reply, job_unfinished=True).with_note(
        f"The job was started, but {reason}, so its outcome is not known yet. "
        f"Don't start it again. To check on it, {how}{given}"
    )
