"""Keeps results that were too long to show, so that their caller can read the rest."""

from __future__ import annotations

import asyncio
import base64
import json
import secrets
import time
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from ..store import Store
from ..upstream.workload import ReplySlot, off_loop
from ..values.caller import Caller
from ..values.hashing import sha256_hex
from ..values.raw_json import RawJson
from ..values.reply import Reply
from .escapes import readable_content, readable_text

Content = RawJson | str

LIFETIME_SECONDS = 15 * 60
MAX_FOR_CALLER = (100, 64 * 1024 * 1024)
MAX_IN_ALL = (2000, 256 * 1024 * 1024)
"""How many results, and how many bytes of them as they are stored. The oldest make way."""
_CONTENTS, _INDEX = "result:", "result-index:"
_OPEN_SECONDS = 60


class Cipher(Protocol):
    """Encrypts a result with its handle, which only the caller holds."""

    def encrypt(self, handle: str, data: bytes) -> bytes: ...

    def decrypt(self, handle: str, data: bytes) -> bytes: ...


@dataclass(frozen=True)
class Kept:
    """A whole result, and the names of the tools that it came from."""

    content: Content
    tools: Sequence[str]
    reply: Reply | None = None
    """The masked reply, if the content is all of it. Its bytes are what `save` writes."""
    next_page: str | None = None
    """The offer of the API's next page, which is held back until the last part."""
    first_limit: int = 0
    """The limit of the first part, if it was smaller. Bookmarks count that part's cuts."""


class _Entry(NamedTuple):
    kept_at: float
    size: int
    unpacked_size: int
    key: str


class KeptResults:
    """Results in the store, each under a key that only its caller can work out."""

    def __init__(self, store: Store, cipher: Cipher | None) -> None:
        self._store, self._cipher = store, cipher
        # A result is read part after part, and unpacking it for each would be slow.
        self._open: tuple[str, Kept] | None = None
        self._closing: asyncio.TimerHandle | None = None

    async def keep(self, kept: Kept, caller: Caller) -> str | None:
        """The result's handle; None if it is too large to keep."""
        handle = secrets.token_hex(12)
        size = max(size_of(kept.content), len(kept.reply.body) if kept.reply else 0)
        record = await off_loop(size, lambda: self._packed(handle, kept))
        if len(record) > MAX_FOR_CALLER[1]:
            return None
        key = _key(handle, caller)
        entry = json.dumps([time.time(), len(record), size])
        await self._store.put(_INDEX + key, entry, LIFETIME_SECONDS)
        await self._make_way(key.partition(":")[0])
        await self._store.put(_CONTENTS + key, record, LIFETIME_SECONDS)
        return handle

    async def find(self, handle: str, caller: Caller, slot: ReplySlot) -> Kept | None:
        key = _key(handle, caller)
        if (entry := await self._store.get(_INDEX + key)) is None:
            return None
        await slot.make_room(size := _Entry._make([*json.loads(entry), key]).unpacked_size)
        if self._open and self._open[0] == key:
            return self._open[1]
        if (record := await self._store.get(_CONTENTS + key)) is None:
            return None
        self._close()
        kept = await off_loop(size, lambda: self._unpacked(handle, record))
        self._open = key, kept
        self._closing = asyncio.get_running_loop().call_later(_OPEN_SECONDS, self._close)
        return kept

    def _close(self) -> None:
        if self._closing:
            self._closing.cancel()
        self._open = None

    async def _make_way(self, owner: str) -> None:
        index = await self._store.find(_INDEX)
        entries = sorted(_Entry._make([*json.loads(value), key]) for key, value in index.items())
        doomed = _beyond([each for each in entries if each.key.startswith(owner)], *MAX_FOR_CALLER)
        doomed |= _beyond([each for each in entries if each.key not in doomed], *MAX_IN_ALL)
        for key in doomed:
            await self._store.take(_CONTENTS + key)
            await self._store.take(_INDEX + key)

    def _packed(self, handle: str, kept: Kept) -> str:
        content, reply = kept.content, kept.reply
        details = {"next_page": kept.next_page, "first_limit": kept.first_limit}
        body: bytes | memoryview
        if reply:
            body, details["content_type"] = reply.body, reply.headers.get("content-type", "")
        else:
            body = content.encode(errors="replace") if isinstance(content, str) else content.data
        head = json.dumps([isinstance(content, str), kept.tools, details]).encode() + b"\n"
        data = head + zlib.compress(body, 1)
        return base64.b64encode(
            self._cipher.encrypt(handle, data) if self._cipher else data
        ).decode()

    def _unpacked(self, handle: str, record: str) -> Kept:
        data = base64.b64decode(record)
        data = self._cipher.decrypt(handle, data) if self._cipher else data
        head, _, packed = data.partition(b"\n")
        (is_text, tools, *more), body = json.loads(head), zlib.decompress(packed)
        # 0.2.0 stored no details.
        details = more[0] if more else {}
        if (content_type := details.pop("content_type", None)) is None:
            return Kept(body.decode() if is_text else RawJson(body), tools, **details)
        reply = Reply(200, body, {"content-type": content_type})
        content = readable_text(reply) if is_text else readable_content(reply)
        return Kept(content, tools, reply, **details)


def size_of(content: Content) -> int:
    return len(content if isinstance(content, str) else content.data)


def _key(handle: str, caller: Caller) -> str:
    owner, own = (sha256_hex(each)[:32] for each in (caller.identity, handle + caller.binding))
    return f"{owner}:{own}"


def _beyond(oldest_first: list[_Entry], count: int, size: int) -> set[str]:
    doomed = set()
    for entry in reversed(oldest_first):
        count, size = count - 1, size - entry.size
        if count < 0 or size < 0:
            doomed.add(entry.key)
    return doomed
