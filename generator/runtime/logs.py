"""Writes logs from a thread, so that a pipe which nobody reads can't stop the server."""

from __future__ import annotations

import logging
import threading
from collections import deque
from collections.abc import Callable
from contextlib import suppress

logger = logging.getLogger(__name__)

STDOUT, STDERR = 1, 2
MAX_WAITING_CHARACTERS = 4 * 1024 * 1024
_LOG_WAIT_SECONDS = 0.1


def append_line(destination: str | int, line: str) -> None:
    """Appends to a path or a file descriptor.

    A file is opened each time, so that it can be rotated. `sys.stdout` and `sys.stderr` are not
    used, because a write that blocks would keep their locks, and the process could not exit.
    """
    is_path = isinstance(destination, str)
    with open(destination, "ab", closefd=is_path) as file:
        file.write(f"{line}\n".encode(errors="backslashreplace"))


class LineWriter:
    """Hands lines to `deliver` in order, and drops new ones while too many are waiting."""

    def __init__(self, name: str, deliver: Callable[[str], None]) -> None:
        self._name, self._deliver = name, deliver
        self._waiting: deque[str] = deque()
        self._characters = self._dropped = 0
        self._changed = threading.Condition()
        self._thread: threading.Thread | None = None

    @property
    def is_idle(self) -> bool:
        return not self._waiting

    def write(self, line: str) -> None:
        """Never waits for the destination."""
        with self._changed:
            if self._characters < MAX_WAITING_CHARACTERS:
                self._waiting.append(line)
                self._characters += len(line)
                self._changed.notify_all()
                # Started on first use, since an app may be built first and forked afterwards.
                if self._thread is None or not self._thread.is_alive():
                    self._thread = threading.Thread(target=self._deliver_all, daemon=True)
                    self._thread.start()
                return
            self._dropped += 1
            is_first_drop = self._dropped == 1
        if is_first_drop:
            logger.error("The %s is not being read, so its lines are being dropped.", self._name)

    def wait_until_idle(self, seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self.is_idle, seconds)

    def finish(self, seconds: float) -> None:
        """Waits that long for the remaining lines, and logs how many are lost."""
        self.wait_until_idle(seconds)
        with self._changed:
            lost, self._dropped = self._dropped + len(self._waiting), 0
        self._report(lost)

    def _deliver_all(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting)
                line = self._waiting[0]
            self._deliver(line)
            dropped = 0
            with self._changed:
                self._characters -= len(self._waiting.popleft())
                if self._characters < MAX_WAITING_CHARACTERS / 2:
                    dropped, self._dropped = self._dropped, 0
                self._changed.notify_all()
            self._report(dropped)

    def _report(self, dropped: int) -> None:
        if dropped:
            logger.error("%d lines of the %s were dropped.", dropped, self._name)


class NonBlockingLogHandler(logging.Handler):
    """Logs to stderr, which is often the same pipe as the audit log."""

    def __init__(self) -> None:
        super().__init__()
        self._writer = LineWriter("log", self._append)

    def emit(self, record: logging.LogRecord) -> None:
        keeps_up = self._writer.is_idle
        try:
            self._writer.write(self.format(record))
        except Exception:
            self.handleError(record)
        # While stderr is being read, a message is out before the process can end.
        if keeps_up:
            self._writer.wait_until_idle(_LOG_WAIT_SECONDS)

    @staticmethod
    def _append(line: str) -> None:
        with suppress(OSError):
            append_line(STDERR, line)
