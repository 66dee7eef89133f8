"""Keeps results that were too long to show, so that their caller can read the rest."""

from __future__ import annotations

import asyncio
import base64
import json
import secrets
import time
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from ..store import Store
from ..upstream.workload import ReplySlot, off_loop
from ..values.caller import Caller
from ..values.hashing import sha256_hex
from ..values.raw_json import RawJson
from ..values.reply import Reply

Content = RawJson | str
_Limit = tuple[int, int]

LIFETIME_SECONDS = 15 * 60
MAX_FOR_CALLER = (100, 64 * 1024 * 1024)
MAX_IN_ALL = (2000, 256 * 1024 * 1024)
"""How many results, and how many bytes of them as they are stored. The oldest make way."""
MAX_BEHIND_BRIEF = (100, 16 * 1024 * 1024), (2000, 64 * 1024 * 1024)
"""The same two limits for the replies behind brief results, which evict only each other."""
_CONTENTS, _INDEX, _BRIEF_INDEX = "result:", "result-index:", "brief-index:"
# Evicting reads a whole index, so for brief results it runs only after this many bytes.
# Each result counts as 64 KiB more than it is, so that many small ones start it too.
_SWEEP_AFTER_BYTES, _BYTES_PER_RESULT = 1024 * 1024, 64 * 1024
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
    whole: str | None = None
    """The handle of the whole reply, if this is a brief view of it."""


class KeptResults:
    """Results in the store, each under a key that only its caller can work out."""

    def __init__(self, store: Store, cipher: Cipher | None) -> None:
        self._store, self._cipher = store, cipher
        # A result is read part after part, and unpacking it for each would be slow.
        self._last_opened: dict[str, Kept] = {}
        self._unswept_bytes = 0

    async def keep(self, kept: Kept, caller: Caller, behind_brief: bool = False) -> str | None:
        """The result's handle; None if it is too large to keep."""
        handle = secrets.token_hex(12)
        size = max(size_of(kept.content), len(kept.reply.body) if kept.reply else 0)
        record = await off_loop(size, lambda: self._packed(handle, kept))
        if len(record) > MAX_FOR_CALLER[1]:
            return None
        key = _key(handle, caller)
        entry = json.dumps([time.time(), len(record), size])
        index = _BRIEF_INDEX if behind_brief else _INDEX
        await self._store.put(index + key, entry, LIFETIME_SECONDS)
        if not behind_brief:
            await self._make_way(index, MAX_FOR_CALLER, MAX_IN_ALL)
        elif (unswept := self._unswept_bytes + len(record)) < _SWEEP_AFTER_BYTES:
            self._unswept_bytes = unswept + _BYTES_PER_RESULT
        else:
            self._unswept_bytes = 0
            await self._make_way(index, *MAX_BEHIND_BRIEF)
        await self._store.put(_CONTENTS + key, record, LIFETIME_SECONDS)
        return handle

    async def find(self, handle: str, caller: Caller, slot: ReplySlot) -> Kept | None:
        key = _key(handle, caller)
        entry = await self._store.get(_INDEX + key) or await self._store.get(_BRIEF_INDEX + key)
        if entry is None:
            return None
        _, _, unpacked_size = json.loads(entry)
        await slot.make_room(unpacked_size)
        if key in self._last_opened:
            return self._last_opened[key]
        if (record := await self._store.get(_CONTENTS + key)) is None:
            return None
        self._last_opened.clear()
        kept = await off_loop(unpacked_size, lambda: self._unpacked(handle, record))
        self._last_opened = {key: kept}
        loop = asyncio.get_running_loop()
        loop.call_later(_OPEN_SECONDS, lambda: self._last_opened.pop(key, None))
        return kept

    async def _make_way(self, index: str, for_caller: _Limit, in_all: _Limit) -> None:
        counts, sizes = Counter[str](), Counter[str]()

        def overfills(group: str, size: int, limit: _Limit) -> bool:
            """Counts one more result of the group."""
            counts[group] += 1
            sizes[group] += size
            return counts[group] > limit[0] or sizes[group] > limit[1]

        found = await self._store.find(index)
        oldest_first = sorted((*json.loads(entry), key) for key, entry in found.items())
        for _, size, _, key in reversed(oldest_first):
            owner = key.partition(":")[0]
            if overfills(owner, size, for_caller) or overfills("everyone", size, in_all):
                await self._store.take(_CONTENTS + key)
                await self._store.take(index + key)

    def _packed(self, handle: str, kept: Kept) -> str:
        content, reply = kept.content, kept.reply
        details = {
            "next_page": kept.next_page,
            "first_limit": kept.first_limit,
            "whole": kept.whole,
        }
        if reply:
            details["content_type"] = reply.headers.get("content-type", "")
        head = json.dumps([isinstance(content, str), kept.tools, details]).encode() + b"\n"
        data = head + zlib.compress(reply.body if reply else bytes_of(content), 1)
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
        content = reply.readable_text if is_text else reply.readable_content
        return Kept(content, tools, reply, **details)


def size_of(content: Content) -> int:
    return len(content if isinstance(content, str) else content.data)


def text_of(content: Content) -> str:
    return content if isinstance(content, str) else content.text


def bytes_of(content: Content) -> bytes:
    return content.encode(errors="replace") if isinstance(content, str) else content.as_bytes


def _key(handle: str, caller: Caller) -> str:
    owner, own = (sha256_hex(each)[:32] for each in (caller.identity, handle + caller.binding))
    return f"{owner}:{own}"
