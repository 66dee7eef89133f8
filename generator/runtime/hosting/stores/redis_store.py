"""The store in Redis, which any number of replicas can share."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from redis import Redis as BlockingRedis
from redis.asyncio import BlockingConnectionPool
from redis.exceptions import ReadOnlyError, RedisError, ResponseError

from ...errors import StoreUnavailableError
from ..settings import Window

logger = logging.getLogger(__name__)

FORMAT = 1
_TIMEOUT_SECONDS = 5
# A script, so that checking and counting are atomic. KEYS has one counter for each window.
# ARGV holds the cost, then each window's allowance and milliseconds.
_CHARGE_SCRIPT = """
local cost, wait = tonumber(ARGV[1]), 0
for at, key in ipairs(KEYS) do
  if tonumber(redis.call('GET', key) or 0) + cost > tonumber(ARGV[2 * at]) then
    wait = math.max(wait, redis.call('PTTL', key), 1)
  end
end
if wait > 0 then return wait end
for at, key in ipairs(KEYS) do
  if redis.call('INCRBY', key, cost) == cost then redis.call('PEXPIRE', key, ARGV[2 * at + 1]) end
end
return 0
"""


class RedisStore:
    """A `SharedStore` in Redis. Every key starts with the server's name and the format version."""

    location = "Redis"

    def __init__(self, url: str, server: str) -> None:
        self._url = url
        self._pool: Any = BlockingConnectionPool.from_url(
            url,
            decode_responses=True,
            timeout=_TIMEOUT_SECONDS,
            socket_timeout=_TIMEOUT_SECONDS,
            socket_connect_timeout=_TIMEOUT_SECONDS,
        )
        self._namespace = f"{server}:{FORMAT}:"

    def is_cluster(self) -> bool:
        """False too if Redis is down or won't say: the server then starts, and waits for it."""
        timeouts = dict.fromkeys(("socket_timeout", "socket_connect_timeout"), _TIMEOUT_SECONDS)
        with suppress(RedisError, OSError), BlockingRedis.from_url(self._url, **timeouts) as redis:
            info: Any = redis.info("cluster")
            return bool(info.get("cluster_enabled"))
        return False

    async def put(self, key: str, value: str, lifetime: float | None = None) -> None:
        expiry = ("PX", int(lifetime * 1000)) if lifetime else ()
        await self._command("SET", self._namespace + key, value, *expiry)

    async def add(self, key: str, value: str) -> bool:
        return bool(await self._command("SETNX", self._namespace + key, value))

    async def get(self, key: str) -> str | None:
        value: str | None = await self._command("GET", self._namespace + key)
        return value

    async def take(self, key: str) -> str | None:
        value: str | None = await self._command("GETDEL", self._namespace + key)
        return value

    async def extend(self, key: str, lifetime: float) -> bool:
        return bool(await self._command("PEXPIRE", self._namespace + key, int(lifetime * 1000)))

    async def find(self, prefix: str) -> dict[str, str]:
        start, cursor, records = self._namespace + prefix, None, dict[str, str]()
        while cursor != "0":
            cursor, keys = await self._command(
                "SCAN", cursor or 0, "MATCH", f"{start}*", "COUNT", 1000
            )
            values = await self._command("MGET", *keys) if keys else []
            records.update(zip(keys, values, strict=True))
        return {key.removeprefix(start): value for key, value in records.items() if value}

    async def charge(self, key: str, cost: int, windows: Sequence[Window]) -> float:
        keys = [f"{self._namespace}{key}:{window.seconds}" for window in windows]
        limits = [n for window in windows for n in (window.allowance, window.seconds * 1000)]
        return (
            float(await self._command("EVAL", _CHARGE_SCRIPT, len(keys), *keys, cost, *limits))
            / 1000
        )

    async def close(self) -> None:
        await self._pool.disconnect()

    async def _command(self, *arguments: object) -> Any:
        try:
            connection = await self._pool.get_connection()
            try:
                return await _send(connection, arguments)
            finally:
                await self._pool.release(connection)
        except (RedisError, OSError) as error:
            logger.error("Redis failed: %s", type(error).__name__)
            raise StoreUnavailableError from None


async def _send(connection: Any, arguments: Sequence[object]) -> Any:
    try:
        await connection.send_command(*arguments)
        return await connection.read_response()
    except ResponseError as error:
        # After a failover, an open connection stays with the demoted primary, while a new one
        # reaches its successor.
        await connection.disconnect()
        # Redis 6 wraps the error if it arises in a script.
        if not isinstance(error, ReadOnlyError) and "READONLY" not in str(error):
            raise
    # Nothing was written, so this is the one failure after which a command is safe to repeat.
    await connection.send_command(*arguments)
    return await connection.read_response()
