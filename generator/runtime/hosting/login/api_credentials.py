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
from ..auth.crypto import ServerCrypto
from ..errors import AuthUnavailableError
from ..settings import Window
from ..stores.shared import SharedStore
from .credential_check import CredentialCheck
from .grant_store import GrantStore

logger = logging.getLogger(__name__)

# Longer than a token request may take. If a replica dies while refreshing, another may try then.
_REFRESH_TURN = Window(allowance=1, seconds=30)
_WAIT_SECONDS = 20
_POLL_SECONDS = 0.1


def encrypted(tokens: Tokens, crypto: ServerCrypto) -> str:
    return crypto.encrypt(tokens.model_dump_json())


@dataclass(frozen=True)
class StoredCredential:
    """A person's API key or OAuth tokens, and the record that they were read from."""

    tokens: Tokens
    """An API key is an access token that never expires."""
    ciphertext: str = field(repr=False)
    """Differs with every write, even of the same tokens."""


class ApiCredentials:
    """Reads and refreshes the credentials of sign-ins."""

    def __init__(
        self,
        store: SharedStore,
        crypto: ServerCrypto,
        check: CredentialCheck,
        oauth_client: OAuthClient | None,
    ) -> None:
        self.check, self._oauth_client = check, oauth_client
        self.client_secret = oauth_client.registration.secret if oauth_client else None
        self._store, self._grants, self._crypto = store, GrantStore(store), crypto
        self._refreshing: dict[str, asyncio.Task[StoredCredential | None]] = {}

    async def usable(self, grant_id: str) -> StoredCredential | None:
        """The credential, refreshed if it is due. None if the sign-in has ended."""
        held = await self.read(grant_id)
        if held is None or not held.tokens.needs_refresh:
            return held
        try:
            return await self.refresh(grant_id, held)
        except AuthUnavailableError:
            if held.tokens.has_expired:
                raise
            return held

    async def read(self, grant_id: str) -> StoredCredential | None:
        ciphertext = await self._grants.credential(grant_id) or ""
        text = self._crypto.decrypt(ciphertext)
        return StoredCredential(Tokens.model_validate_json(text), ciphertext) if text else None

    async def end(self, grant_id: str) -> None:
        await self._grants.delete(grant_id)

    async def refresh(self, grant_id: str, held: StoredCredential) -> StoredCredential | None:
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
        current = await self.read(grant_id)
        if is_our_turn and current == held:
            await self._ask_api(grant_id, held.tokens)
            current = await self.read(grant_id)
        give_up = time.monotonic() + _WAIT_SECONDS
        while current == held and time.monotonic() < give_up:
            await asyncio.sleep(_POLL_SECONDS)
            current = await self.read(grant_id)
        if current and current.tokens == held.tokens:
            raise AuthUnavailableError("The API's token can't be refreshed now. Try again later.")
        return current

    async def _ask_api(self, grant_id: str, tokens: Tokens) -> None:
        if self._oauth_client is None:
            return await self.end(grant_id)
        try:
            tokens = await self._oauth_client.refresh(tokens)
        except GrantRefusedError:
            return await self.end(grant_id)
        except TokenEndpointError as error:
            # The old tokens are written again, which tells those who wait that this turn is over.
            logger.error("A person's API token was not refreshed. %s", error.reason)
        ciphertext = encrypted(tokens, self._crypto)
        # This is the only copy of the new tokens, so a store that fails gets more chances.
        for pause in (1, 2, 4):
            with suppress(StoreUnavailableError):
                return await self._grants.replace_credential(grant_id, ciphertext)
            await asyncio.sleep(pause)
        raise StoreUnavailableError


class ApiSignIn:
    """The `SignIn` of one request, which judges the API's refusals of the person's credential."""

    def __init__(self, credentials: ApiCredentials, grant_id: str, held: StoredCredential) -> None:
        self._credentials, self._grant_id, self._held = credentials, grant_id, held
        self.has_ended = False

    async def token(self) -> Token:
        tokens = self._held.tokens
        return Token(tokens.access_token, (tokens.refresh_token, self._credentials.client_secret))

    def adapt(self, tool: Tool) -> Tool:
        return self._credentials.check.adapt(tool)

    async def recover(self, sent: str, reply: Reply, tool: Tool) -> bool:
        if not self.has_ended and not self._credentials.check.casts_doubt(reply, tool):
            return False
        try:
            held = None if self.has_ended else await self._replacement_for(sent, tool)
        except (AuthUnavailableError, StoreUnavailableError):
            return False
        if held is None:
            self.has_ended = True
            raise NotSentError("The person's sign-in has ended: they must connect again.")
        self._held = held
        return held.tokens.access_token != sent

    async def _replacement_for(self, sent: str, tool: Tool) -> StoredCredential | None:
        """The credential to go on with, which may be the same. None if the sign-in has ended."""
        credentials, check, grant_id = self._credentials, self._credentials.check, self._grant_id
        is_dead = await check.is_dead(sent, tool)
        # Read only now: another request may have replaced the token during the check.
        held = await credentials.read(grant_id)
        if held is None or held.tokens.access_token != sent or not is_dead:
            return held
        held = await credentials.refresh(grant_id, held)
        # The API may go on issuing tokens for an account that it has locked.
        if held and check.witness_for(tool) and await check.is_dead(held.tokens.access_token, tool):
            await credentials.end(grant_id)
            return None
        return held
