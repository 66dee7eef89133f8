"""Keeps large replies from stalling other calls or filling the memory."""

from __future__ import annotations

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from .download import Download

Value = TypeVar("Value")

LARGE_REPLY_BYTES = 1024 * 1024
MAX_LARGE_REPLIES = 3
_QUICK_BYTES = 64 * 1024
# Work on a reply makes copies of it, so only one large reply is worked on at a time.
_WORKER = ThreadPoolExecutor(1)


async def off_loop(size: int, work: Callable[[], Value]) -> Value:
    """Runs work on `size` bytes: in a thread, unless that would cost more than the work."""
    if size <= _QUICK_BYTES:
        return work()
    executor = _WORKER if size > LARGE_REPLY_BYTES else None
    return await asyncio.get_running_loop().run_in_executor(executor, work)


class ReplySlot:
    """A call's turn to hold a large reply. It is taken only once a reply proves to be large."""

    def __init__(self, slots: asyncio.Semaphore) -> None:
        self._slots, self._held = slots, False
        self.download: Download | None = None
        """Set if the reply may go to disk."""

    async def make_room(self, size: int) -> None:
        if size > LARGE_REPLY_BYTES and not self._held:
            self._held = await self._slots.acquire()

    def __enter__(self) -> ReplySlot:
        return self

    def __exit__(self, *_: object) -> None:
        if self.download:
            self.download.discard()
        if self._held:
            self._held = False
            self._slots.release()
