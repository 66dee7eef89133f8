"""Bounds the time and memory that an HTTP connection can take, which uvicorn leaves open."""

from __future__ import annotations

import asyncio
import re

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

REQUEST_SECONDS = 20
MAX_HEADER_BYTES = 64 * 1024
# A large request earns more time, at the pace of a poor line.
_BYTES_PER_SECOND = 8192
_UPGRADE = re.compile(rb"\r\nupgrade:", re.IGNORECASE)


class TimedConnection(HttpToolsProtocol):
    """A request must arrive, and its answer be read, in time. The call itself may take longer."""

    _timer: asyncio.TimerHandle | None = None
    _earned = 0.0
    _header_bytes = 0
    _is_whole = False

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer(REQUEST_SECONDS)

    def data_received(self, data: bytes) -> None:
        self._is_whole, self._header_bytes = False, self._header_bytes + len(data)
        # The parser drops the body of a request that offers HTTP/2, as Java's client does.
        super().data_received(_UPGRADE.sub(b"\r\nignored:", data))
        if self._header_bytes > MAX_HEADER_BYTES and not self.transport.is_closing():
            self.send_400_response("The request's headers are too large.")
        elif self._is_whole:
            self._stop_timer()
        else:
            self._earned += len(data) / _BYTES_PER_SECOND
            self._start_timer(REQUEST_SECONDS)

    def on_message_begin(self) -> None:
        super().on_message_begin()
        self._is_whole = False

    def on_body(self, body: bytes) -> None:
        super().on_body(body)
        self._header_bytes = 0

    def on_message_complete(self) -> None:
        super().on_message_complete()
        self._is_whole, self._header_bytes = True, 0

    def pause_writing(self) -> None:
        super().pause_writing()
        self._start_timer(
            REQUEST_SECONDS + self.transport.get_write_buffer_size() / _BYTES_PER_SECOND
        )

    def resume_writing(self) -> None:
        super().resume_writing()
        self._stop_timer()

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_timer()
        super().connection_lost(exc)

    def _start_timer(self, seconds: float) -> None:
        self._timer = self._timer or self.loop.call_later(seconds, self._expire)

    def _stop_timer(self) -> None:
        if self._timer:
            self._timer.cancel()
        self._timer, self._earned = None, 0.0

    def _expire(self) -> None:
        earned = min(self._earned, REQUEST_SECONDS)
        self._stop_timer()
        if earned >= 1:
            self._start_timer(earned)
        else:
            self.transport.abort()
