"""The one client of OAuth token endpoints, and the client credentials grant.

It is not an OAuth library's, so that token requests use the same proxies, certificates and limits
as every other request to the API.
"""

from __future__ import annotations

import asyncio
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import quote_plus, urlencode

from pydantic import BaseModel, Field

from ..catalog.model import Json, Tool
from ..errors import NotSentError, TransportError
from ..values.reply import Reply
from ..values.request import Request
from ..values.token import Token
from .redirects import Exchange
from .styles import basic_text

_TIMEOUT = 15
_FORM = {"Content-Type": "application/x-www-form-urlencoded", "Accept": "application/json"}
# After these, presenting the client in another way would only hide the real error.
_NOT_ABOUT_CLIENT = re.compile(rb"invalid_(grant|scope|target)|unsupported_grant_type")
_UNSTATED_RENEWAL_SECONDS = 48 * 60
_MAX_RENEWAL_MARGIN_SECONDS = 60
# What GitHub, Slack, Gitea and Atlassian say in place of the standard `invalid_grant`.
_DEAD_REFRESH_TOKEN = re.compile(
    r"(invalid|bad|parse).refresh.token|token.(is |was |has )?(invalid|expired|revoked|already)"
)


class GrantRefusedError(NotSentError):
    """Raised when the API refuses a code or a refresh token: the person must sign in again."""


class TokenEndpointError(NotSentError):
    """Raised when no token came for any other reason, such as an outage. The sign-in stands."""


class Tokens(BaseModel):
    """What a token endpoint granted."""

    access_token: str = Field(repr=False)
    refresh_token: str | None = Field(default=None, repr=False)
    renew_at: float | None = None
    """A little before the access token expires, in Unix time. None if the API didn't say when."""
    expires_at: float | None = None
    id_token: str = Field(default="", repr=False, exclude=True)

    @property
    def needs_refresh(self) -> bool:
        return bool(self.refresh_token and self.renew_at and self.renew_at <= time.time())

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= time.time()


@dataclass(frozen=True, repr=False)
class TokenClient:
    """Makes requests to a provider as one OAuth client."""

    exchange: Exchange
    client_id: str
    secret: str | None
    """A public client has none, and only names itself."""
    extra_fields: Mapping[str, str] = field(default_factory=dict)

    async def post(self, url: str, form: dict[str, str]) -> Reply:
        """Providers take the client by Basic or in the form, not both, so each is tried."""

        async def post(fields: dict[str, str], **headers: str) -> Reply:
            body = urlencode({**self.extra_fields, **form, **fields}).encode()
            request = Request("POST", url, headers=_FORM | headers, body=body)
            return await self.exchange(request)

        try:
            async with asyncio.timeout(_TIMEOUT):
                if not self.secret:
                    return await post({"client_id": self.client_id})
                basic = basic_text(f"{quote_plus(self.client_id)}:{quote_plus(self.secret)}")
                reply = await post({}, Authorization=f"Basic {basic}")
                if reply.status in (400, 401) and not _NOT_ABOUT_CLIENT.search(reply.body):
                    return await post({"client_id": self.client_id, "client_secret": self.secret})
                return reply
        except TimeoutError:
            raise TransportError(f"no answer within {_TIMEOUT} s") from None

    async def request_tokens(self, url: str, form: dict[str, str]) -> Tokens:
        """Raises `GrantRefusedError` or `TokenEndpointError`."""
        try:
            reply = await self.post(url, form)
        except TransportError as error:
            raise TokenEndpointError(f"The token endpoint failed: {error}.") from None
        answer = reply.raw_json.value if reply.raw_json and reply.raw_json.kind == "object" else {}
        if 200 <= reply.status < 300 and _is_token(answer.get("access_token")):
            return _tokens_in(answer)
        raise _failure(reply.status, answer)


class ClientCredentialsGrant:
    """The `TokenSource` of the server's own client, for one token URL and set of scopes."""

    def __init__(self, client: TokenClient, url: str, scopes: tuple[str, ...], remedy: str) -> None:
        self._client, self._url, self._remedy = client, url, remedy
        asked = {"scope": " ".join(scopes)} if scopes else {}
        self._form = {"grant_type": "client_credentials", **asked, **client.extra_fields}
        self._token, self._renew_at = Token(""), 0.0
        self._fetching = asyncio.Lock()

    async def token(self) -> Token:
        async with self._fetching:
            if time.time() >= self._renew_at:
                try:
                    tokens = await self._client.request_tokens(self._url, self._form)
                except NotSentError as error:
                    raise NotSentError(f"{error.reason} {self._remedy}") from None
                self._token = Token(tokens.access_token, (tokens.refresh_token,))
                self._renew_at = tokens.renew_at or time.time() + _UNSTATED_RENEWAL_SECONDS
            return self._token

    async def recover(self, sent: str, reply: Reply, tool: Tool) -> bool:
        if reply.status == 401 and sent == self._token.value:
            self._renew_at = 0
        return reply.status == 401


def _is_token(value: Json) -> bool:
    return isinstance(value, str) and bool(value) and value.isprintable()


def _tokens_in(answer: dict[str, Json]) -> Tokens:
    tokens = Tokens(access_token=answer["access_token"], id_token=str(answer.get("id_token") or ""))
    if _is_token(answer.get("refresh_token")):
        tokens.refresh_token = answer["refresh_token"]
    # Some providers send the number as text.
    seconds = str(answer.get("expires_in"))
    if re.fullmatch(r"[0-9]{1,12}(\.[0-9]+)?", seconds) and (lifetime := float(seconds)):
        tokens.expires_at = time.time() + lifetime
        tokens.renew_at = tokens.expires_at - min(lifetime / 5, _MAX_RENEWAL_MARGIN_SECONDS)
    return tokens


def _failure(status: int, answer: dict[str, Json]) -> NotSentError:
    """Only the error's code is quoted: its description may repeat a token."""
    error = answer.get("error")
    code = error if isinstance(error, str) and re.fullmatch(r"[A-Za-z_]{1,40}", error) else ""
    said = f"HTTP {status}, {code}" if code else f"HTTP {status}"
    if status in (200, 400, 401, 403) and _is_dead_grant(code, answer.get("error_description")):
        return GrantRefusedError(f"The API refused the sign-in ({said}).")
    if "client" in code:
        return TokenEndpointError(f"The client's id or secret is refused ({said}).")
    return TokenEndpointError(f"The token endpoint gave no access token ({said}).")


def _is_dead_grant(code: str, description: Json) -> bool:
    """In doubt it is not: a wrong client secret would end everybody's sign-in."""
    said = str(description).lower()
    blames_client = code == "invalid_client" or "client" in said
    blames_token = bool(_DEAD_REFRESH_TOKEN.search(f"{code} {said}"))
    return code == "invalid_grant" or (blames_token and not blames_client)
