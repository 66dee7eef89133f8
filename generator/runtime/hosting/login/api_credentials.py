"""Each person's own API credential: kept encrypted, refreshed once, and dropped when it is dead."""

from __future__ import annotations

import asyncio
import logging
import time
from contextlib import suppress
from dataclasses import dataclass, field

from ...catalog.model import Tool
from ...errors import NotSentError, StoreUnavailableError
from ...upstream.oauth_client import OAuthClient
from ...upstream.token_client import GrantRefusedError, TokenEndpointError, Tokens
from ...values.hashing import sha256_hex
from ...values.reply import Reply
from ...values.token import Token
from ..context import Hosting
from ..errors import OUTAGES, AuthUnavailableError, InvalidTokenError
from ..settings import Window
from .credential_check import CredentialCheck
from .grant_store import GrantStore

logger = logging.getLogger(__name__)

# Longer than a token request may take. If a replica dies while refreshing, another may try then.
_REFRESH_TURN = Window(allowance=1, seconds=30)
_WAIT_SECONDS = 20
_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class StoredCredential:
    """A person's API key or OAuth tokens, and the record that they were read from."""

    tokens: Tokens
    """An API key is an access token that never expires."""
    ciphertext: str = field(repr=False)
    """Differs with every write, even of the same tokens."""


class ApiCredentials:
    """Reads and refreshes the credentials of sign-ins. Without an OAuth client, they are keys."""

    def __init__(self, hosting: Hosting, oauth_client: OAuthClient | None) -> None:
        self.check = CredentialCheck(hosting.service.pipeline, of_keys=oauth_client is None)
        self.client_secret = oauth_client.registration.secret if oauth_client else None
        self._store = hosting.store
        self._crypto = hosting.crypto
        self._oauth_client = oauth_client
        self._grants = GrantStore(hosting.store)
        self._refreshing: dict[str, asyncio.Task[StoredCredential | None]] = {}

    async def sign_in(self, grant_id: str) -> ApiSignIn:
        """Refreshes the credential if that is due. Raises `InvalidTokenError` if there is none."""
        held = await self._read(grant_id)
        if held and (tokens := held.tokens).needs_refresh:
            try:
                held = await self._refresh(grant_id, held)
            except AuthUnavailableError:
                if tokens.has_expired:
                    raise
        if held is None:
            await self._grants.delete(grant_id)
            raise InvalidTokenError("The API no longer accepts this sign-in.")
        return ApiSignIn(self, grant_id, held.tokens)

    async def replacement(self, grant_id: str, sent: str, tool: Tool) -> StoredCredential | None:
        """The credential to go on with, which may be the same. None if the sign-in has ended."""
        check = self.check
        is_dead = await check.is_dead(sent, tool)
        # Read only now: another request may have replaced the token during the check.
        held = await self._read(grant_id)
        if held is None or held.tokens.access_token != sent or not is_dead:
            return held
        held = await self._refresh(grant_id, held)
        # The API may go on issuing tokens for an account that it has locked.
        if held and check.witness_for(tool) and await check.is_dead(held.tokens.access_token, tool):
            await self._grants.delete(grant_id)
            return None
        return held

    async def _read(self, grant_id: str) -> StoredCredential | None:
        ciphertext = await self._grants.credential(grant_id) or ""
        text = self._crypto.decrypt(ciphertext)
        return StoredCredential(Tokens.model_validate_json(text), ciphertext) if text else None

    async def _refresh(self, grant_id: str, held: StoredCredential) -> StoredCredential | None:
        """Ends the sign-in and returns None if the API refuses. An outage raises instead."""
        if held.ciphertext not in self._refreshing:
            task = asyncio.create_task(self._refresh_once(grant_id, held))
            task.add_done_callback(lambda _: self._refreshing.pop(held.ciphertext))
            self._refreshing[held.ciphertext] = task
        # A cancelled call must not lose a refresh token that the API has already replaced.
        return await asyncio.shield(self._refreshing[held.ciphertext])

    async def _refresh_once(self, grant_id: str, held: StoredCredential) -> StoredCredential | None:
        """For each version of the record, one replica asks the API, and the others wait."""
        turn = f"refreshing:{sha256_hex(held.ciphertext)}"
        is_our_turn = not await self._store.charge(turn, 1, [_REFRESH_TURN])
        current = await self._read(grant_id)
        if is_our_turn and current == held:
            await self._ask_api(grant_id, held.tokens)
            current = await self._read(grant_id)
        give_up = time.monotonic() + _WAIT_SECONDS
        while current == held and time.monotonic() < give_up:
            await asyncio.sleep(_POLL_SECONDS)
            current = await self._read(grant_id)
        if current and current.tokens == held.tokens:
            raise AuthUnavailableError("The API's token can't be refreshed now. Try again later.")
        return current

    async def _ask_api(self, grant_id: str, tokens: Tokens) -> None:
        if self._oauth_client is None:
            return await self._grants.delete(grant_id)
        try:
            tokens = await self._oauth_client.refresh(tokens)
        except GrantRefusedError:
            return await self._grants.delete(grant_id)
        except TokenEndpointError as error:
            # The old tokens are written again, which tells those who wait that this turn is over.
            logger.error("A person's API token was not refreshed. %s", error.reason)
        ciphertext = self._crypto.encrypt(tokens.model_dump_json())
        # This is the only copy of the new tokens, so a store that fails gets more chances.
        for pause in (1, 2, 4):
            with suppress(StoreUnavailableError):
                return await self._grants.replace_credential(grant_id, ciphertext)
            await asyncio.sleep(pause)
        raise StoreUnavailableError


class ApiSignIn:
    """The `SignIn` of one request, which judges the API's refusals of the person's credential."""

    def __init__(self, credentials: ApiCredentials, grant_id: str, tokens: Tokens) -> None:
        self._credentials = credentials
        self._grant_id = grant_id
        self._tokens = tokens
        self.has_ended = False

    async def token(self) -> Token:
        related = (self._tokens.refresh_token, self._credentials.client_secret)
        return Token(self._tokens.access_token, related)

    def adapt(self, tool: Tool) -> Tool:
        return self._credentials.check.adapt(tool)

    async def recover(self, sent: str, reply: Reply, tool: Tool) -> bool:
        if not self.has_ended:
            if not self._credentials.check.casts_doubt(reply, tool):
                return False
            try:
                held = await self._credentials.replacement(self._grant_id, sent, tool)
            except OUTAGES:
                return False
            if held:
                self._tokens = held.tokens
                return self._tokens.access_token != sent
        self.has_ended = True
        raise NotSentError("The person's sign-in has ended: they must connect again.")
