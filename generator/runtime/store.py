"""Keeps short-lived records, such as confirmations that have not been used yet."""

from __future__ import annotations

import time
from typing import Protocol

_MAX_RECORDS = 20_000
_SWEEP_SECONDS = 60


class Store(Protocol):
    """Records that expire, by key."""

    async def put(self, key: str, value: str, lifetime: float | None = None) -> None: ...

    async def get(self, key: str) -> str | None: ...

    async def find(self, prefix: str) -> dict[str, str]:
        """The records whose keys start with the prefix. The returned keys omit the prefix."""

    async def take(self, key: str) -> str | None:
        """Removes the record and returns it. If several callers try, only one gets it."""


class MemoryStore:
    """The store of a server that is one process. When it is full, the oldest record goes."""

    def __init__(self) -> None:
        self._records: dict[str, tuple[str, float]] = {}
        self._next_sweep = 0.0

    async def put(self, key: str, value: str, lifetime: float | None = None) -> None:
        if time.monotonic() >= self._next_sweep:
            self._next_sweep = (now := time.monotonic()) + _SWEEP_SECONDS
            self._records = {key: each for key, each in self._records.items() if each[1] > now}
        if len(self._records) >= _MAX_RECORDS:
            del self._records[next(iter(self._records))]
        self._records[key] = value, time.monotonic() + (lifetime or float("inf"))

    async def get(self, key: str) -> str | None:
        value, expiry = self._records.get(key, ("", 0.0))
        return value if expiry > time.monotonic() else None

    async def find(self, prefix: str) -> dict[str, str]:
        now = time.monotonic()
        return {
            key.removeprefix(prefix): value
            for key, (value, expiry) in self._records.items()
            if key.startswith(prefix) and expiry > now
        }

    async def take(self, key: str) -> str | None:
        value, expiry = self._records.pop(key, ("", 0.0))
        return value if expiry > time.monotonic() else None
