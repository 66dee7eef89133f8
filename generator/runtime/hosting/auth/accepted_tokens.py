"""Tells a forwarded token that has expired from a guess, since the API refuses both alike."""

from __future__ import annotations

import time
from collections.abc import Awaitable

from ...values.caller import Caller
from ...values.hashing import sha256_hex
from ..errors import InvalidTokenError, UnknownTokenError
from ..stores.shared import SharedStore

_DAY_SECONDS = 86_400
_REMEMBERED_SECONDS = 30 * _DAY_SECONDS
_MAX_NOTED = 10_000


class AcceptedTokens:
    """Keeps the hashes of accepted tokens in the store, so that every replica knows them."""

    def __init__(self, store: SharedStore) -> None:
        self._store = store
        self._noted_until: dict[str, float] = {}

    async def track(self, token: str, verifying: Awaitable[Caller]) -> Caller:
        """Raises `UnknownTokenError` for a rejected token, unless it was once accepted."""
        key = f"accepted:{sha256_hex(token)[:24]}"
        try:
            caller = await verifying
        except InvalidTokenError as rejection:
            if await self._store.get(key):
                raise
            raise UnknownTokenError(str(rejection)) from None
        if self._noted_until.get(key, 0) <= time.monotonic():
            await self._store.put(key, "accepted", _REMEMBERED_SECONDS)
            if len(self._noted_until) >= _MAX_NOTED:
                self._noted_until.clear()
            self._noted_until[key] = time.monotonic() + _DAY_SECONDS
        return caller
