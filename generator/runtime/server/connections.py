"""Drops HTTP connections that hold a socket and say nothing, which uvicorn would keep for ever."""

from __future__ import annotations

import asyncio

import h11
from uvicorn.protocols.http.h11_impl import H11Protocol

REQUEST_SECONDS = 20
# A large request earns more time, at the pace of a poor line.
_BYTES_PER_SECOND = 8192


class TimedConnection(H11Protocol):
    """A request must arrive, and its answer be read, in time. The call itself may take longer.

    uvicorn's other parser, httptools, is faster but holds headers of any size in memory.
    """

    _timer: asyncio.TimerHandle | None = None
    _earned = 0.0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._start_timer(REQUEST_SECONDS)

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        if self.conn.their_state in (h11.IDLE, h11.SEND_BODY):
            self._earned += len(data) / _BYTES_PER_SECOND
            self._start_timer(REQUEST_SECONDS)
        else:
            self._stop_timer()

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
