"""Writes a file to disk as it arrives, since it may be too large to hold."""

from __future__ import annotations

import asyncio
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable
from dataclasses import replace
from pathlib import Path

from ..errors import TransportError
from ..values.raw_json import RawJson
from ..values.reply import Reply

MAX_DOWNLOAD_BYTES = 2 * 1024**3
MAX_LOADED_BYTES = 64 * 1024 * 1024
"""Up to this size, a download is then loaded, so that hooks and masks see all of it."""
SLOWEST_BYTES_PER_SECOND = 50_000
_BUFFER_BYTES = 1024 * 1024


def partial_file_in(folder: Path) -> Path:
    """Where a file is written until it is whole."""
    return folder / f".{secrets.token_hex(8)}.part"


class Download:
    """One call's partial file, which is deleted when the call's `ReplySlot` is left."""

    def __init__(self, folder: Path, timeout: float, has_hooks: bool) -> None:
        self._path, self._timeout = partial_file_in(folder), timeout
        # A hook may remove what nobody should see, so it must get the whole reply.
        self._limit = MAX_LOADED_BYTES if has_hooks else MAX_DOWNLOAD_BYTES

    async def receive(
        self,
        head: Reply,
        chunks: AsyncIterator[bytes],
        timer: asyncio.Timeout,
        make_room: Callable[[int], Awaitable[None]],
    ) -> Reply:
        """The call's time limit is put off for as long as the file keeps coming."""
        self.discard()
        length = head.headers.get("content-length", "")
        self._check_size(int(length) if length.isdecimal() else 0)
        pending, size, deadline = bytearray(), 0, timer.when() or 0
        async for chunk in chunks:
            pending += chunk
            self._check_size(size := size + len(chunk))
            stalled_at = asyncio.get_running_loop().time() + self._timeout
            timer.reschedule(min(stalled_at, deadline + size / SLOWEST_BYTES_PER_SECOND))
            if len(pending) > _BUFFER_BYTES:
                await self._append(pending)
        if len(pending) == size:
            return replace(head, body=bytes(pending))
        timer.reschedule(None)
        await self._append(pending)
        if size > MAX_LOADED_BYTES:
            with self._path.open("rb") as file:
                start = _whole_lines(replace(head, body=file.read(64 * 1024)))
            return replace(head, body=start, on_disk=self._path)
        await make_room(size)
        return replace(head, body=await asyncio.to_thread(self._path.read_bytes))

    def discard(self) -> None:
        self._path.unlink(missing_ok=True)

    def _check_size(self, size: int) -> None:
        if size > self._limit:
            reason = f"the file is larger than {self._limit >> 20:,} MiB"
            raise TransportError(reason, permanent=True)

    async def _append(self, pending: bytearray) -> None:
        try:
            # Opened here, since a thread that outlived a cancelled call would create it again.
            with self._path.open("ab") as file:
                await asyncio.to_thread(file.write, pending)
        except OSError as error:
            reason = f"the file can't be saved in {self._path.parent}: {error.strerror}"
            raise TransportError(reason, permanent=True) from None
        pending.clear()


def _whole_lines(start: Reply) -> bytes:
    """As much of a file's start as can be masked. The masks can't read JSON that is cut off."""
    lines = start.body[: start.body.rfind(b"\n") + 1]
    first = start.utf8.lstrip().partition(b"\n")[0]
    is_cut_json = first.startswith((b"{", b"[")) and RawJson.parse(first) is None
    return lines if start.is_text and not is_cut_json else b""
