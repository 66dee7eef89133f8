"""Remembers the answer to each authorization request, since a client can take only one."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from pydantic import BaseModel

from ..auth.crypto import ServerCrypto
from ..errors import AuthUnavailableError
from ..settings import Window
from ..stores.shared import SharedStore

REMEMBERED_SECONDS = 3600
_ONE_AT_A_TIME = [Window(1, REMEMBERED_SECONDS)]
_WAIT_SECONDS = 45
_POLL_SECONDS = 0.1


class Answer(BaseModel):
    """What the client's redirect URI gets: a code, or an error."""

    fields: dict[str, str]
    is_owed: bool = False
    """The browser had stopped waiting, as after a second click, so the client never got it."""
    lacking: list[str] = []
    """The chosen scopes that the person's API key doesn't have."""


class Answers:
    """Stores answers, encrypted, by the id of their request."""

    def __init__(self, store: SharedStore, crypto: ServerCrypto) -> None:
        self._store, self._crypto = store, crypto

    async def get(self, request_id: str) -> Answer | None:
        record = await self._store.get(f"answer:{request_id}")
        text = record and self._crypto.decrypt(record)
        return Answer.model_validate_json(text) if text else None

    async def put(self, request_id: str, answer: Answer) -> None:
        record = self._crypto.encrypt(answer.model_dump_json())
        await self._store.put(f"answer:{request_id}", record, REMEMBERED_SECONDS)

    @asynccontextmanager
    async def lock(self, request_id: str) -> AsyncIterator[None]:
        """Makes a second click wait for the first, on any replica."""
        key, give_up = f"answering:{request_id}", time.monotonic() + _WAIT_SECONDS
        while await self._store.charge(key, 1, _ONE_AT_A_TIME):
            if time.monotonic() > give_up:
                raise AuthUnavailableError("An earlier step of this sign-in has not finished.")
            await asyncio.sleep(_POLL_SECONDS)
        try:
            yield
        finally:
            await self._store.charge(key, -1, _ONE_AT_A_TIME)
