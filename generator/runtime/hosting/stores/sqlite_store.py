"""The store in a private SQLite file, which processes on one machine can share."""

from __future__ import annotations

import asyncio
import logging
import math
import sqlite3
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from ...errors import SettingsError, StoreUnavailableError
from ..settings import Window

logger = logging.getLogger(__name__)
Value = TypeVar("Value")

FORMAT = 1
_SWEEP_SECONDS = 60
_TIMEOUT_SECONDS = 3
_FIRST_PAUSE_SECONDS, _MAX_PAUSE_SECONDS = 0.001, 0.1
_TABLES = f"""
    PRAGMA journal_mode = WAL;
    CREATE TABLE IF NOT EXISTS records (key TEXT PRIMARY KEY, value NOT NULL, expiry REAL NOT NULL);
    CREATE INDEX IF NOT EXISTS by_expiry ON records (expiry);
    PRAGMA user_version = {FORMAT};
"""


class SqliteStore:
    """A `SharedStore` in SQLite. Queries run on one thread, off the event loop."""

    def __init__(self, path: Path) -> None:
        self.location = str(path.absolute())
        try:
            if not path.parent.exists():
                path.parent.mkdir(0o700, parents=True, exist_ok=True)
                path.with_name(".gitignore").write_text("*\n")
            path.touch(0o600)
            self._records = _connect(path, "FULL")
            version = self._records.execute("PRAGMA user_version").fetchone()[0]
            if version > FORMAT:
                raise SettingsError(f"{path} was written by a newer version of this server.")
            if version < FORMAT:
                self._records.executescript(_TABLES)
            # Counters skip the sync to disk: a power cut may lose a count, but never a revocation.
            self._counts = _connect(path, "NORMAL")
            for connection in (self._records, self._counts):
                connection.execute("PRAGMA busy_timeout = 0")
        except (OSError, sqlite3.Error) as error:
            raise SettingsError(f"Can't open the store {path}: {error}") from None
        self._thread = ThreadPoolExecutor(1)
        self._next_sweep = 0.0
        self._sweep()

    async def put(self, key: str, value: str, lifetime: float | None = None) -> None:
        expiry = time.time() + (lifetime or math.inf)
        await self._query("REPLACE INTO records VALUES (?, ?, ?)", key, value, expiry)

    async def add(self, key: str, value: str) -> bool:
        sql = "INSERT OR IGNORE INTO records VALUES (?, ?, ?) RETURNING 1"
        return bool(await self._query(sql, key, value, math.inf))

    async def get(self, key: str) -> str | None:
        sql = "SELECT value FROM records WHERE key = ? AND expiry > ?"
        return next(iter(await self._query(sql, key, time.time())), None)

    async def take(self, key: str) -> str | None:
        sql = "DELETE FROM records WHERE key = ? AND expiry > ? RETURNING value"
        return next(iter(await self._query(sql, key, time.time())), None)

    async def extend(self, key: str, lifetime: float) -> bool:
        sql = "UPDATE records SET expiry = ? WHERE key = ? AND expiry > ? RETURNING 1"
        return bool(await self._query(sql, time.time() + lifetime, key, time.time()))

    async def find(self, prefix: str) -> dict[str, str]:
        sql = "SELECT key, value FROM records WHERE key GLOB ? AND expiry > ?"
        values = (f"{prefix}*", time.time())
        rows = await self._run(lambda: self._records.execute(sql, values).fetchall())
        return {key.removeprefix(prefix): value for key, value in rows}

    async def charge(self, key: str, cost: int, windows: Sequence[Window]) -> float:
        def charge() -> float:
            now, counted, wait = time.time(), [], 0.0
            with self._counts as database:
                database.execute("BEGIN IMMEDIATE")
                for window in windows:
                    name = f"{key}:{window.seconds}"
                    sql = "SELECT value, expiry FROM records WHERE key = ? AND expiry > ?"
                    found = database.execute(sql, (name, now)).fetchone()
                    used, expiry = found or (0, now + window.seconds)
                    counted.append((name, used + cost, expiry))
                    if used + cost > window.allowance:
                        wait = max(wait, expiry - now)
                if not wait:
                    database.executemany("REPLACE INTO records VALUES (?, ?, ?)", counted)
            return wait

        return await self._run(charge)

    async def close(self) -> None:
        self._thread.shutdown()
        self._counts.close()
        self._records.close()

    async def _query(self, sql: str, *values: object) -> list[Any]:
        return await self._run(lambda: [row[0] for row in self._records.execute(sql, values)])

    async def _run(self, work: Callable[[], Value]) -> Value:
        if time.monotonic() >= self._next_sweep:
            self._next_sweep = time.monotonic() + _SWEEP_SECONDS
            self._thread.submit(self._sweep)
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                return await self._retry_while_locked(work)
        except TimeoutError:
            logger.error(
                "The store was locked or busy for %d s: %s", _TIMEOUT_SECONDS, self.location
            )
        except sqlite3.Error as error:
            logger.error("The store failed: %s", error)
        raise StoreUnavailableError

    async def _retry_while_locked(self, work: Callable[[], Value]) -> Value:
        """Retries while another process holds the lock.

        SQLite's own busy timeout can't be cancelled, and would block every queued query.
        """
        pause = _FIRST_PAUSE_SECONDS
        while True:
            try:
                return await asyncio.get_running_loop().run_in_executor(self._thread, work)
            except sqlite3.OperationalError as error:
                if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
                    raise
            await asyncio.sleep(pause)
            pause = min(2 * pause, _MAX_PAUSE_SECONDS)

    def _sweep(self) -> None:
        # Queries ignore expired records, so a sweep that fails can be left to the next one.
        with suppress(sqlite3.Error):
            self._counts.execute("DELETE FROM records WHERE expiry < ?", (time.time(),))


def _connect(path: Path, synchronous: str) -> sqlite3.Connection:
    connection = sqlite3.connect(path, isolation_level=None, check_same_thread=False)
    connection.execute(f"PRAGMA synchronous = {synchronous}")
    return connection
