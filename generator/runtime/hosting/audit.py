"""One JSON line for each call. It holds no secrets and no argument values."""

from __future__ import annotations

import json
import logging
import sys
import time
from datetime import UTC, datetime

from starlette.requests import Request

from ..callers import Visit
from ..errors import SettingsError

logger = logging.getLogger(__name__)


class Audit:
    def __init__(self, path: str | None, prefix: str) -> None:
        self._path = path
        try:
            self._append("")
        except OSError as error:
            raise SettingsError(
                f"{prefix}AUDIT_LOG: can't write {path}: {error.strerror}"
            ) from None

    def record(
        self, request: Request, visit: Visit | None, tool: str | None, outcome: str, started: float
    ) -> None:
        line = {
            "time": datetime.now(UTC).isoformat(timespec="milliseconds"),
            "caller": visit and visit.caller.identity,
            "client": visit and visit.caller.client,
            "tool": tool,
            "outcome": outcome,
            "duration_ms": round((time.monotonic() - started) * 1000, 1),
            "user_agent": request.headers.get("user-agent", "")[:200],
            "request_id": visit and visit.api_request_id,
        }
        try:
            self._append(json.dumps(line) + "\n")
        except OSError as error:
            # The call has been made, and its caller must still learn the result.
            logger.error("Can't write the audit log (%s): %s", error.strerror, json.dumps(line))

    def _append(self, text: str) -> None:
        if self._path is None:
            sys.stdout.write(text)
            sys.stdout.flush()
            return
        # Opened each time, so that the file can be rotated.
        with open(self._path, "a", encoding="utf-8") as file:
            file.write(text)
