"""The audit log: one JSON line for each call, without secrets or argument values."""

from __future__ import annotations

import asyncio
import json
import logging
import time
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from starlette.requests import Request

from ..errors import Outcome, SettingsError
from ..extend import AuditHook
from ..logs import STDOUT, LineWriter, append_line
from ..values.caller import RequestContext

logger = logging.getLogger(__name__)

_FLUSH_SECONDS = 5
_HOOK_SECONDS = 10


class AuditLog:
    """Appends lines to AUDIT_LOG or stdout in the background, so that no call waits."""

    def __init__(self, path: str | None, prefix: str, hooks: Sequence[AuditHook]) -> None:
        self._destination = path or STDOUT
        self._writers = [LineWriter("audit log", self._append), *map(_writer_to_hook, hooks)]
        try:
            # Fail at start if the file is unwritable. Opening a named pipe would block.
            if path and not Path(path).is_fifo():
                open(path, "ab").close()
        except OSError as error:
            raise SettingsError(
                f"{prefix}AUDIT_LOG: can't write {path}: {error.strerror}"
            ) from None

    def record(
        self,
        request: Request,
        request_context: RequestContext | None,
        tool: str | None,
        outcome: Outcome,
        started: float,
    ) -> None:
        line = {
            "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "caller": request_context and request_context.caller.identity,
            "client": request_context and request_context.caller.client,
            "tool": tool,
            "outcome": outcome,
            "duration_ms": round((time.monotonic() - started) * 1000, 1),
            "user_agent": request.headers.get("user-agent", "")[:200],
            "request_id": request_context and request_context.api_request_id,
        }
        text = json.dumps(line)
        for writer in self._writers:
            writer.write(text)

    async def flush(self) -> None:
        await asyncio.gather(
            *(asyncio.to_thread(writer.finish, _FLUSH_SECONDS) for writer in self._writers)
        )

    def _append(self, line: str) -> None:
        try:
            append_line(self._destination, line)
        except OSError as error:
            logger.error("Can't write the audit log (%s): %s", error.strerror, line)


def _writer_to_hook(hook: AuditHook) -> LineWriter:
    """The hook gets a thread and an event loop, so that even blocking code holds up no call."""
    runner = asyncio.Runner()

    def deliver(line: str) -> None:
        try:
            runner.run(asyncio.wait_for(hook(json.loads(line)), _HOOK_SECONDS))
        except BaseException:
            logger.exception("The on_audit hook %s failed", hook.__name__)

    return LineWriter(f"audit queue of {hook.__name__}", deliver)
