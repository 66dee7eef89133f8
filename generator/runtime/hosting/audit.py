"""The audit log: one JSON line for each call, without secrets or argument values."""

from __future__ import annotations

import asyncio
import json
import logging
import time
from datetime import UTC, datetime
from pathlib import Path

from starlette.requests import Request

from ..errors import SettingsError
from ..server.line_writer import STDOUT, LineWriter, append_line
from ..values.caller import RequestContext

logger = logging.getLogger(__name__)

_FLUSH_SECONDS = 5


class AuditLog:
    """Appends lines to AUDIT_LOG or stdout in the background, so that no call waits."""

    def __init__(self, path: str | None, prefix: str) -> None:
        self._destination = path or STDOUT
        self._writer = LineWriter("audit log", self._append)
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
        outcome: str,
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
        self._writer.write(json.dumps(line))

    async def flush(self) -> None:
        await asyncio.to_thread(self._writer.finish, _FLUSH_SECONDS)

    def _append(self, line: str) -> None:
        try:
            append_line(self._destination, line)
        except OSError as error:
            logger.error("Can't write the audit log (%s): %s", error.strerror, line)
