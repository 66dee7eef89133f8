"""Where single-use records wait to be spent."""

from __future__ import annotations

import time
from typing import Protocol

_MOST_RECORDS = 10_000


class Store(Protocol):
    async def put(self, key: str, value: str, lifetime: float | None = None) -> None: ...

    async def take(self, key: str) -> str | None:
        """Removes the record and returns it. Of any number of takers, one gets it."""


class MemoryStore:
    """For a server that is one process. The oldest record makes way when it is full."""

    def __init__(self) -> None:
        self._records: dict[str, tuple[str, float]] = {}

    async def put(self, key: str, value: str, lifetime: float | None = None) -> None:
        if len(self._records) >= _MOST_RECORDS:
            del self._records[next(iter(self._records))]
        self._records[key] = value, time.monotonic() + (lifetime or float("inf"))

    async def take(self, key: str) -> str | None:
        value, expiry = self._records.pop(key, ("", 0.0))
        return value if expiry > time.monotonic() else None
