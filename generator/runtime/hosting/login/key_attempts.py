"""Limits how many wrong API keys an address may try, so that the page is no oracle for guesses."""

from __future__ import annotations

from starlette.requests import Request

from ..hashing import sha256_hex
from ..limits import RateLimiter
from ..settings import HostingSettings, parse_rate
from ..stores.shared import SharedStore


class KeyAttempts:
    """Counts an attempt before the API is asked, so that parallel guesses can't outrun the limit.

    The count is apart from that of bad tokens, which would otherwise stop people signing in again.
    """

    def __init__(self, store: SharedStore, limits: RateLimiter, settings: HostingSettings) -> None:
        self._store, self._limits = store, limits
        self._windows = parse_rate(settings.auth_failure_limit)

    async def charge(self, request: Request, cost: int = 1) -> float:
        """Returns the seconds to wait, or 0 to go ahead."""
        key = f"limit:keys:{sha256_hex(self._limits.client_address(request))[:32]}"
        return await self._store.charge(key, cost, self._windows) if self._windows else 0

    async def refund(self, request: Request) -> None:
        """Takes back an attempt whose key turned out not to be wrong."""
        await self.charge(request, -1)
