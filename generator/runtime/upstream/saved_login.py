"""The sign-in that `login` keeps on a person's own machine, and its refreshing."""

from __future__ import annotations

import asyncio
import json
import os
import tempfile
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from pydantic import BaseModel, ValidationError

from ..catalog.model import Catalog, Tool
from ..config.settings import Settings
from ..errors import NotSentError
from ..values.hashing import sha256_hex
from ..values.reply import Reply
from ..values.token import Token
from .addresses import Addresses
from .oauth_client import OAuthClient, Registration
from .redirects import Exchange
from .token_client import GrantRefusedError, TokenEndpointError, Tokens

# Longer than a token request may take, which is what the lock's holder is waiting for.
_LOCK_SECONDS = 20


class SavedSignIn(BaseModel):
    """The file's contents. With the client in it, the server needs no settings to refresh."""

    format: int = 1
    client: Registration
    tokens: Tokens | None
    """None once the API has refused them. The file stays, so that calls don't silently go on
    as someone else: anonymously, or with the client's own credentials."""


class SavedLogin:
    """One file for each address of the API. It is read at each call, so changes apply at once."""

    def __init__(
        self, catalog: Catalog, settings: Settings, addresses: Addresses, exchange: Exchange
    ) -> None:
        self._command, self._addresses, self._exchange = catalog.command, addresses, exchange
        self._settings = settings
        self._refreshing: asyncio.Task[SavedSignIn] | None = None

    @property
    def path(self) -> Path:
        # Not under XDG_CONFIG_HOME: clients start servers without that variable.
        digest = sha256_hex(json.dumps(self._addresses.destinations()))
        return Path(os.path.expanduser("~"), f".{self._command}", f"login-{digest[:16]}.json")

    def exists(self) -> bool:
        return os.path.exists(self.path)

    async def save(self, sign_in: SavedSignIn) -> None:
        async with self._locked():
            self._write(sign_in)

    async def forget(self) -> bool:
        """Whether there was a sign-in. Takes the lock, so that no refresh brings it back."""
        if not self.exists():
            return False
        async with self._locked():
            self.path.unlink(missing_ok=True)
        return True

    async def token(self) -> Token:
        """Refreshes first, if that is due."""
        sign_in = self._read()
        if (tokens := sign_in.tokens) and (tokens.needs_refresh or tokens.has_expired):
            try:
                sign_in = await self._replace(tokens.access_token)
            except TokenEndpointError:
                if tokens.has_expired:
                    raise
        tokens = sign_in.tokens
        assert tokens is not None
        return Token(tokens.access_token, (tokens.refresh_token, sign_in.client.secret))

    async def recover(self, sent: str, reply: Reply, tool: Tool) -> bool:
        if reply.status == 401:
            await self._replace(sent)
        return reply.status == 401

    async def _replace(self, access_token: str) -> SavedSignIn:
        """Refreshes, unless another call or process has replaced that token already."""
        if self._refreshing is None or self._refreshing.done():
            self._refreshing = asyncio.create_task(self._refresh(access_token))
        # A cancelled call must not lose the new refresh token: the old one may be spent.
        return await asyncio.shield(self._refreshing)

    async def close(self) -> None:
        if self._refreshing:
            await asyncio.gather(self._refreshing, return_exceptions=True)

    async def _refresh(self, access_token: str) -> SavedSignIn:
        async with self._locked():
            sign_in = self._read()
            if sign_in.tokens is None or sign_in.tokens.access_token != access_token:
                return sign_in
            if not sign_in.tokens.refresh_token:
                raise self._must_sign_in("The sign-in can't be refreshed.")
            if self._settings.client_id == sign_in.client.client_id:
                # A secret that was rotated at the API can be mended without signing in again.
                sign_in.client.secret = self._settings.client_secret or sign_in.client.secret
            client = OAuthClient(sign_in.client, self._exchange)
            try:
                sign_in.tokens = await client.refresh(sign_in.tokens)
            except GrantRefusedError as refusal:
                self._write(SavedSignIn(client=sign_in.client, tokens=None))
                raise self._must_sign_in(refusal.reason) from None
            self._write(sign_in)
            return sign_in

    def _read(self) -> SavedSignIn:
        try:
            sign_in = SavedSignIn.model_validate_json(self.path.read_bytes())
        except (OSError, ValidationError):
            raise self._must_sign_in(f"The sign-in in {self.path} can't be read.") from None
        if sign_in.tokens is None:
            raise self._must_sign_in("The API has ended the sign-in.")
        return sign_in

    def _write(self, sign_in: SavedSignIn) -> None:
        """Replaces the file whole, with one that only this user can read."""
        descriptor, staged = tempfile.mkstemp(dir=self.path.parent)
        try:
            with open(descriptor, "wb") as file:
                file.write(sign_in.model_dump_json().encode())
                file.flush()
                os.fsync(descriptor)
            os.replace(staged, self.path)
        finally:
            Path(staged).unlink(missing_ok=True)

    @asynccontextmanager
    async def _locked(self) -> AsyncIterator[None]:
        from filelock import AsyncFileLock, Timeout

        try:
            self.path.parent.mkdir(0o700, exist_ok=True)
            async with AsyncFileLock(self.path.with_suffix(".lock"), _LOCK_SECONDS):
                yield
        except Timeout:
            raise TokenEndpointError(f"Another process keeps {self.path} locked.") from None
        except OSError as error:
            raise NotSentError(f"Can't write {self.path}: {error.strerror}.") from None

    def _must_sign_in(self, reason: str) -> NotSentError:
        return NotSentError(f"{reason} Run `{self._command} login` in a terminal.")
