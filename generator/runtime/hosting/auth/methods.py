"""The base of every `AUTH` method, and a cache for those that ask a remote server about tokens."""

from __future__ import annotations

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence

from starlette.requests import Request
from starlette.routing import Route

from ...values.caller import Caller
from ...values.hashing import sha256_hex
from ..context import Hosting
from ..errors import AuthUnavailableError, InvalidTokenError

_MAX_CACHED = 10_000
_REJECTION_CACHE_SECONDS = 5
_THROTTLE_PAUSE_SECONDS = 0.1
_THROTTLE_TIMEOUT_SECONDS = 10

Verdict = Caller | str
"""A token's caller, or the reason for rejecting it."""


class AuthMethod(ABC):
    """One value of the `AUTH` setting: a way to turn a token into a `Caller`."""

    routes: Sequence[Route] = ()
    root_routes: Sequence[Route] = ()

    @abstractmethod
    def recognises(self, token: str) -> bool:
        """Whether this method handles the token. If so, no later method is tried."""

    @abstractmethod
    async def verify(self, token: str, request: Request) -> Caller:
        """Returns the token's caller, or raises `InvalidTokenError` or `AuthUnavailableError`."""

    async def authorization_server(self) -> str | None:
        """The OAuth issuer at which a client gets a token for this method, if there is one."""
        return None


class CachedVerifier:
    """Caches each token's verdict. Concurrent requests with the same token share one check."""

    def __init__(
        self, hosting: Hosting, check: Callable[[str], Awaitable[tuple[Caller, float]]]
    ) -> None:
        """`check` returns the caller, and the seconds until the token expires."""
        self._check = check
        self._limits = hosting.limits
        self._cache_seconds = hosting.settings.token_cache_seconds
        # By token hash: the verdict, and when it expires.
        self._verdicts: dict[str, tuple[Verdict, float]] = {}
        self._in_flight: dict[str, asyncio.Task[Verdict]] = {}
        self._throttle_lock = asyncio.Lock()

    async def verify(self, token: str, request: Request) -> Caller:
        key = sha256_hex(token)
        verdict, expiry = self._verdicts.get(key, ("", 0.0))
        if expiry <= time.monotonic():
            if key not in self._in_flight:
                checking = self._check_and_cache(key, token, request, isinstance(verdict, Caller))
                task = self._in_flight[key] = asyncio.create_task(checking)
                # If every request has gone by then, asyncio would log an outage as a crash.
                task.add_done_callback(lambda done: done.cancelled() or done.exception())
            verdict = await asyncio.shield(self._in_flight[key])
        if isinstance(verdict, str):
            raise InvalidTokenError(verdict)
        return verdict

    async def _check_and_cache(
        self, key: str, token: str, request: Request, was_valid: bool
    ) -> Verdict:
        verdict: Verdict
        try:
            # A valid caller may share an address with someone who guesses tokens, so new
            # tokens from a throttled address are checked slowly instead of being refused.
            if not was_valid and await self._limits.is_throttled(request):
                async with asyncio.timeout(_THROTTLE_TIMEOUT_SECONDS), self._throttle_lock:
                    await asyncio.sleep(_THROTTLE_PAUSE_SECONDS)
            verdict, lifetime = await self._check(token)
        except InvalidTokenError as rejection:
            verdict, lifetime = str(rejection), _REJECTION_CACHE_SECONDS
        except TimeoutError:
            raise AuthUnavailableError(
                "Too many bad tokens are coming from this address."
            ) from None
        finally:
            del self._in_flight[key]
        self._verdicts.pop(key, None)
        if len(self._verdicts) >= _MAX_CACHED:
            del self._verdicts[next(iter(self._verdicts))]
        self._verdicts[key] = verdict, time.monotonic() + min(lifetime, self._cache_seconds)
        return verdict
