"""Keeps short-lived records, such as confirmations that have not been used yet."""

from __future__ import annotations

import time
from typing import Protocol

_MAX_RECORDS = 10_000


class Store(Protocol):
    """Records that expire, by key."""

    async def put(self, key: str, value: str, lifetime: float | None = None) -> None: ...

    async def take(self, key: str) -> str | None:
        """Removes the record and returns it. If several callers try, only one gets it."""


class MemoryStore:
    """The store of a server that is one process. When it is full, the oldest record goes."""

    def __init__(self) -> None:
        self._records: dict[str, tuple[str, float]] = {}

    async def put(self, key: str, value: str, lifetime: float | None = None) -> None:
        if len(self._records) >= _MAX_RECORDS:
            del self._records[next(iter(self._records))]
        self._records[key] = value, time.monotonic() + (lifetime or float("inf"))

    async def take(self, key: str) -> str | None:
        value, expiry = self._records.pop(key, ("", 0.0))
        return value if expiry > time.monotonic() else None
