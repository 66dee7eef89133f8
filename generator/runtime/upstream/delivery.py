"""Gets a call's request answered within its time, with retries where they are safe."""

from __future__ import annotations

import asyncio
import time
from dataclasses import dataclass, field, replace
from email.utils import parsedate_to_datetime

from ..catalog.model import Endpoint, Json, Tool
from ..errors import UNKNOWN_OUTCOME, NotSentError, ToolError, TransportError, UnknownOutcomeError
from ..values.reply import Reply
from ..values.request import Request
from ..values.token import TokenSource
from .redirects import Exchange
from .workload import ReplySlot

ATTEMPTS = 3
_FIRST_PAUSE = 0.2
_TRANSIENT_STATUSES = (429, 502, 503, 504)


@dataclass(frozen=True)
class Deadline:
    """When a call's time is up, by the event loop's clock."""

    seconds: float
    at: float

    @classmethod
    def after(cls, seconds: float) -> Deadline:
        return cls(seconds, asyncio.get_running_loop().time() + seconds)

    def leaves_time_for(self, pause: float) -> bool:
        return asyncio.get_running_loop().time() + pause + _FIRST_PAUSE < self.at


@dataclass(frozen=True)
class ApiCall:
    """One use of a tool's endpoint. Renewals, retries and redirects may take more requests."""

    tool: Tool
    arguments: dict[str, Json]
    deadline: Deadline
    credential: str | TokenSource | None = field(default=None, repr=False)
    """The caller's own, in place of the server's."""
    slot: ReplySlot | None = None
    url: str | None = None
    """The next page's URL, as the API gave it."""

    @property
    def endpoint(self) -> Endpoint:
        assert self.tool.endpoint is not None
        return self.tool.endpoint


async def send_handling_retries(call: ApiCall, request: Request, exchange: Exchange) -> Reply:
    """`exchange` raises TimeoutError at the deadline."""
    deadline, writes = call.deadline, not call.tool.read_only
    repeatable = not writes or call.arguments.get(call.endpoint.idempotency_key or "")
    arrived, attempt = False, 0
    while True:
        attempt += 1
        pause = _FIRST_PAUSE * 2 ** (attempt - 1)
        again = repeatable and attempt < ATTEMPTS
        try:
            reply = await exchange(request)
        except TimeoutError as error:
            # The error's text is empty, or " through the proxy ...".
            reason = f"it timed out after {deadline.seconds:g} s{error}"
            raise _failure(reason, writes, True) from None
        except TransportError as fault:
            arrived = arrived or fault.sent
            if fault.permanent or not again or not deadline.leaves_time_for(pause):
                raise _failure(str(fault), writes, arrived) from None
        else:
            pause = max(pause, retry_after(reply))
            transient = reply.status in _TRANSIENT_STATUSES
            if not (again and transient and deadline.leaves_time_for(pause)):
                # Whatever this attempt says, an earlier one may have gone through.
                return replace(reply, outcome_unknown=True) if writes and arrived else reply
            arrived = arrived or reply.status != 429
        await asyncio.sleep(pause)


def retry_after(reply: Reply) -> float:
    value = reply.headers.get("retry-after", "0")
    try:
        if value.replace(".", "", 1).isdecimal():
            return float(value)
        return parsedate_to_datetime(value).timestamp() - time.time()
    except (ValueError, OverflowError):
        return 0


def _failure(reason: str, writes: bool, arrived: bool) -> ToolError:
    message = f"The API call failed: {reason}."
    if writes and arrived:
        return UnknownOutcomeError(f"{message} {UNKNOWN_OUTCOME}")
    return ToolError(message) if arrived else NotSentError(message)
