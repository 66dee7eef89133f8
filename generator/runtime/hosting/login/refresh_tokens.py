"""Refresh token rotation, with a short grace for clients that refresh in parallel.

The tokens of a sign-in form one chain: each id follows from the one before. So every replica gives
parallel requests the same successor, and a stolen token can't start a chain of its own.
"""

from __future__ import annotations

import secrets

from ...values.hashing import sha256_hex
from ..stores.shared import SharedStore
from .grant_store import LIFETIME

GRACE_SECONDS = 30
_MAX_STEPS_BEHIND = 50


class RefreshTokens:
    """Keeps track of the one unspent refresh token of each sign-in, by the token's id."""

    def __init__(self, store: SharedStore) -> None:
        self._store = store

    async def start_chain(self) -> str:
        await self._mark_unspent(token_id := secrets.token_urlsafe(16))
        return token_id

    async def rotate(self, token_id: str) -> str | None:
        """The id of the token to hand out next, or None if this one was spent before the grace."""
        store = self._store
        if await store.get(f"refresh:{token_id}") is None:
            return await self._latest_after(token_id)
        if await store.get(f"grace:shared:{token_id}"):
            # Other answers with this token may be on their way, and the client keeps whichever
            # arrives last. So it must stay unspent for now.
            return token_id
        # In this order, a parallel request that finds the token spent also finds the other two.
        await self._mark_unspent(_successor(token_id))
        await store.put(f"grace:spent:{token_id}", "yes", GRACE_SECONDS)
        is_first = await store.take(f"refresh:{token_id}")
        return _successor(token_id) if is_first else await self._latest_after(token_id)

    async def _latest_after(self, token_id: str) -> str | None:
        for _ in range(_MAX_STEPS_BEHIND):
            if await self._store.get(f"grace:spent:{token_id}") is None:
                break
            token_id = _successor(token_id)
            await self._store.put(f"grace:shared:{token_id}", "yes", GRACE_SECONDS)
            if await self._store.get(f"refresh:{token_id}"):
                return token_id
        return None

    async def _mark_unspent(self, token_id: str) -> None:
        await self._store.put(f"refresh:{token_id}", "unspent", LIFETIME.total_seconds())


def _successor(token_id: str) -> str:
    """Anyone can work this out, but only the server can sign a token that carries it."""
    return sha256_hex(token_id)[:32]
