"""A sign-in in progress: the client's request, and the one answer that it gets."""

from __future__ import annotations

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from pydantic import BaseModel, Field

from ...values.hashing import sha256_hex
from ..context import Hosting
from ..errors import AuthUnavailableError, OAuthError
from ..settings import Window

REMEMBERED_SECONDS = 3600
_ONE_AT_A_TIME = [Window(1, REMEMBERED_SECONDS)]
_WAIT_SECONDS = 45
_POLL_SECONDS = 0.1
_DECLINED = OAuthError("access_denied", "The person declined.").fields


class AuthorizationRequest(BaseModel):
    """A client's request, signed into the pages and then kept in the store until the callback."""

    client: str
    client_name: str = ""
    redirect_uri: str
    state: str | None
    challenge: str
    scopes: list[str]
    browser: str
    """A hash of the cookie of the browser that saw the consent page."""
    read_only: bool = False
    nonce: str = ""
    verifier: str = ""
    expires: float | None = Field(default=None, alias="exp")
    """None in a record of version 0.2, which the store drops in time."""
    access: str = ""
    """The choice that the person last sent."""
    problem: str = ""
    """Why the consent page is shown again."""
    failure: dict[str, str] = _DECLINED
    """What the client is told if the person leaves now."""

    @property
    def id(self) -> str:
        """The same each time that one browser loads the client's request."""
        parts = (self.client, self.redirect_uri, self.state, self.challenge, self.browser)
        return sha256_hex(repr(parts))

    @property
    def has_expired(self) -> bool:
        return self.expires is not None and self.expires <= time.time()


class Answer(BaseModel):
    """What the client's redirect URI gets: a code, or an error."""

    fields: dict[str, str]
    is_owed: bool = False
    """The browser had stopped waiting, as after a second click, so the client never got it."""
    lacking: list[str] = []
    """The chosen scopes that the person's API key doesn't have."""


class Answers:
    """Remembers answers, encrypted, by request id, since a client can take only one."""

    def __init__(self, hosting: Hosting) -> None:
        self._store = hosting.store
        self._crypto = hosting.crypto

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
