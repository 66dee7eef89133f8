"""What every way of authenticating has in common."""

from __future__ import annotations

import asyncio
import hashlib
import time
from collections.abc import Awaitable, Callable
from typing import Protocol

from ...catalog.model import Json
from ...values.caller import Caller

_MOST_CACHED = 10_000
_REJECTION_SECONDS = 5
_SLOW_LANE_PAUSE = 0.1
_SLOW_LANE_PATIENCE = 10


class InvalidTokenError(Exception):
    """The token is bad. The message goes into a header, so it is our own, with no quotes."""


class AuthUnavailableError(Exception):
    """Whether the token is good can't be told now."""


class Method(Protocol):
    def recognises(self, token: str) -> bool:
        """The first method that does has the last word on the token."""

    async def verify(self, token: str, suspect: Callable[[], bool]) -> Caller:
        """`suspect` tells whether the caller's address has been sending bad tokens."""


def fingerprint(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def words_of(value: Json) -> list[str]:
    """APIs and operators give scopes as a list, or as one text with spaces or commas."""
    if isinstance(value, str):
        return value.replace(",", " ").split()
    return [each for each in value if isinstance(each, str)] if isinstance(value, list) else []


class RemoteChecks:
    """Asks another server about a token: once at a time, and not again for a while."""

    def __init__(
        self, check: Callable[[str], Awaitable[tuple[Caller, float]]], cache_seconds: float
    ) -> None:
        """`check` gives the caller and the seconds that the token has left."""
        self._check, self._cache_seconds = check, cache_seconds
        self._verdicts: dict[str, tuple[Caller | str, float]] = {}
        self._running: dict[str, asyncio.Task[Caller | str | AuthUnavailableError]] = {}
        self._slow_lane = asyncio.Lock()

    async def verify(self, token: str, suspect: Callable[[], bool]) -> Caller:
        key = fingerprint(token)
        verdict: Caller | str | AuthUnavailableError
        verdict, expiry = self._verdicts.get(key, ("", 0.0))
        if expiry <= time.monotonic():
            if key not in self._running:
                # A good caller may share an address with a guesser, so it is slowed, not refused.
                slowly = suspect() and not isinstance(verdict, Caller)
                self._running[key] = asyncio.create_task(self._ask(key, token, slowly))
            verdict = await asyncio.shield(self._running[key])
        if isinstance(verdict, Caller):
            return verdict
        raise (
            InvalidTokenError(verdict)
            if isinstance(verdict, str)
            else AuthUnavailableError(str(verdict))
        )

    async def _ask(self, key: str, token: str, slowly: bool) -> Caller | str | AuthUnavailableError:
        verdict: Caller | str
        try:
            if slowly:
                async with asyncio.timeout(_SLOW_LANE_PATIENCE), self._slow_lane:
                    await asyncio.sleep(_SLOW_LANE_PAUSE)
            verdict, lifetime = await self._check(token)
        except InvalidTokenError as rejection:
            verdict, lifetime = str(rejection), _REJECTION_SECONDS
        except AuthUnavailableError as outage:
            return outage
        except TimeoutError:
            return AuthUnavailableError("Too many bad tokens are coming from this address.")
        finally:
            del self._running[key]
        self._verdicts.pop(key, None)
        if len(self._verdicts) >= _MOST_CACHED:
            del self._verdicts[next(iter(self._verdicts))]
        self._verdicts[key] = verdict, time.monotonic() + min(lifetime, self._cache_seconds)
        return verdict
