"""The files that one script reads and writes, in FILES_DIR and under its rules."""

from __future__ import annotations

import asyncio
from contextlib import suppress

from ..results.files import FilesFolder
from . import limits
from .limits import LimitError


class ScriptFiles:
    """Answers `files.read` and `files.write`."""

    def __init__(self, folder: FilesFolder) -> None:
        self._folder, self._uses, self._bytes = folder, 0, 0
        # A taken name gets a number, but the script still knows its file by the name it chose.
        self._written: dict[str, bytes] = {}
        self.saved: list[str] = []
        """What the model is told of each file. It has another name if its own was taken."""

    async def read(self, name: str, binary: bool) -> str | bytes:
        if (data := self._written.get(name)) is None:
            data = await asyncio.to_thread(self._folder.read, name)
        self._count(len(data))
        # No other encoding is guessed, since a wrong guess would be sent to the API.
        if not binary and b"\0" not in data:
            with suppress(UnicodeDecodeError):
                return data.decode("utf-8-sig")
        return data

    async def write(self, name: str, content: str | bytes) -> None:
        self._count(len(data := content.encode() if isinstance(content, str) else content))
        self.saved.append(await asyncio.to_thread(self._folder.save, name, data))
        self._written[name] = data

    def _count(self, size: int) -> None:
        self._uses, self._bytes = self._uses + 1, self._bytes + size
        if self._uses > limits.MAX_FILES or self._bytes > limits.MAX_READ_BYTES:
            most = f"{limits.MAX_FILES} files and {limits.MAX_READ_BYTES >> 20} MiB"
            raise LimitError(f"a script may read and write at most {most}")
