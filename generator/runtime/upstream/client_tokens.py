"""Access tokens from the OAuth client credentials grant, renewed before they expire."""

from __future__ import annotations

import asyncio
import time
from urllib.parse import quote_plus, urlencode

from ..config.settings import Settings
from ..errors import NotSentError, TransportError
from ..values.reply import Reply
from ..values.request import Request
from .credentials import basic_text
from .transport import Transport

_TIMEOUT = 15
_FORM = {"Content-Type": "application/x-www-form-urlencoded", "Accept": "application/json"}


async def post_as_client(
    transport: Transport, url: str, form: dict[str, str], client_id: str, secret: str | None
) -> Reply:
    """Posts a form to an OAuth endpoint. Providers take Basic or form credentials, not both.

    A public client has no secret, and only names itself.
    """

    async def post(fields: dict[str, str], **headers: str) -> Reply:
        body = urlencode({**form, **fields}).encode()
        return await transport.exchange(Request("POST", url, headers=_FORM | headers, body=body))

    try:
        async with asyncio.timeout(_TIMEOUT):
            if not secret:
                return await post({"client_id": client_id})
            basic = basic_text(f"{quote_plus(client_id)}:{quote_plus(secret)}")
            reply = await post({}, Authorization=f"Basic {basic}")
            if reply.status in (400, 401) and b"invalid_grant" not in reply.body:
                return await post({"client_id": client_id, "client_secret": secret})
            return reply
    except TimeoutError:
        raise TransportError(f"no answer within {_TIMEOUT} s") from None


class ClientTokens:
    """Fetches and keeps one access token for each token URL and set of scopes."""

    def __init__(self, transport: Transport, prefix: str, settings: Settings) -> None:
        self._transport, self._prefix = transport, prefix
        self._client_id, self._secret = settings.client_id or "", settings.client_secret or ""
        self._parameters = settings.client_token_params
        self._tokens: dict[tuple[str, tuple[str, ...]], tuple[str, float]] = {}
        self._fetching = asyncio.Lock()

    async def token(self, url: str, scopes: tuple[str, ...]) -> str:
        async with self._fetching:
            token, renew_at = self._tokens.get((url, scopes), ("", 0.0))
            if time.monotonic() >= renew_at:
                token, lifetime = await self._fetch(url, scopes)
                self._tokens[url, scopes] = token, time.monotonic() + lifetime * 0.8
            return token

    def forget(self, token: str) -> None:
        self._tokens = {key: held for key, held in self._tokens.items() if held[0] != token}

    async def _fetch(self, url: str, scopes: tuple[str, ...]) -> tuple[str, float]:
        form = {"grant_type": "client_credentials"}
        if scopes:
            form["scope"] = " ".join(scopes)
        form |= self._parameters
        try:
            reply = await post_as_client(self._transport, url, form, self._client_id, self._secret)
        except TransportError as fault:
            raise NotSentError(f"No access token: {fault}.") from None
        try:
            granted = reply.json()
            return str(granted["access_token"]), float(granted.get("expires_in") or 3600)
        except (ValueError, LookupError, TypeError):
            raise NotSentError(
                f"The token endpoint gave no access token (HTTP {reply.status}). Check "
                f"{self._prefix}CLIENT_ID and {self._prefix}CLIENT_SECRET. If the provider wants "
                f"more, such as an audience, set {self._prefix}CLIENT_TOKEN_PARAMS."
            ) from None
