"""Caches the answers of a remote server that verifies tokens."""

from __future__ import annotations

import asyncio
import time
from collections.abc import Awaitable, Callable

from ...values.caller import Caller
from ...values.hashing import sha256_hex
from ..errors import AuthUnavailableError, InvalidTokenError

_MAX_CACHED = 10_000
_REJECTION_CACHE_SECONDS = 5
_THROTTLE_PAUSE_SECONDS = 0.1
_THROTTLE_TIMEOUT_SECONDS = 10


class CachedVerifier:
    """Caches each token's result. Concurrent requests with the same token share one check."""

    def __init__(
        self, check: Callable[[str], Awaitable[tuple[Caller, float]]], cache_seconds: float
    ) -> None:
        """`check` returns the caller, and the seconds until the token expires."""
        self._check, self._cache_seconds = check, cache_seconds
        # By token hash: the caller or the reason for rejection, and when that result expires.
        self._results: dict[str, tuple[Caller | str, float]] = {}
        self._in_flight: dict[str, asyncio.Task[Caller | str | AuthUnavailableError]] = {}
        self._throttle_lock = asyncio.Lock()

    async def verify(self, token: str, is_throttled: Callable[[], bool]) -> Caller:
        key = sha256_hex(token)
        result: Caller | str | AuthUnavailableError
        result, expiry = self._results.get(key, ("", 0.0))
        if expiry <= time.monotonic():
            if key not in self._in_flight:
                # A valid caller may share an address with someone who guesses tokens, so new
                # tokens from a throttled address are checked slowly instead of being refused.
                throttle = is_throttled() and not isinstance(result, Caller)
                self._in_flight[key] = asyncio.create_task(
                    self._check_and_cache(key, token, throttle)
                )
            result = await asyncio.shield(self._in_flight[key])
        if isinstance(result, Caller):
            return result
        raise (
            InvalidTokenError(result)
            if isinstance(result, str)
            else AuthUnavailableError(str(result))
        )

    async def _check_and_cache(
        self, key: str, token: str, throttle: bool
    ) -> Caller | str | AuthUnavailableError:
        result: Caller | str
        try:
            if throttle:
                async with asyncio.timeout(_THROTTLE_TIMEOUT_SECONDS), self._throttle_lock:
                    await asyncio.sleep(_THROTTLE_PAUSE_SECONDS)
            result, lifetime = await self._check(token)
        except InvalidTokenError as rejection:
            result, lifetime = str(rejection), _REJECTION_CACHE_SECONDS
        except AuthUnavailableError as outage:
            return outage
        except TimeoutError:
            return AuthUnavailableError("Too many bad tokens are coming from this address.")
        finally:
            del self._in_flight[key]
        self._results.pop(key, None)
        if len(self._results) >= _MAX_CACHED:
            del self._results[next(iter(self._results))]
        self._results[key] = result, time.monotonic() + min(lifetime, self._cache_seconds)
        return result
