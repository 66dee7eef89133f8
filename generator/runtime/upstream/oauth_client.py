"""A client of the API's own OAuth authorization code flow.

It builds on `post_as_client`, and not on an OAuth library, so that token requests use the same
proxies, certificates and limits as every other request to the API.
"""

from __future__ import annotations

import re
import secrets
import time
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING
from urllib.parse import quote, urlencode, urlsplit

from pydantic import BaseModel, Field

from ..catalog.model import AuthorizationCode, Catalog, Json, Tool
from ..config.settings import Settings
from ..errors import NotSentError, SettingsError, TransportError
from ..values.hashing import s256
from .addresses import Addresses, is_complete

if TYPE_CHECKING:
    from .transport import Transport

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
    """One person's tokens for the API."""

    access_token: str = Field(repr=False)
    refresh_token: str | None = Field(default=None, repr=False)
    renew_at: float | None = None
    """A little before the access token expires, in Unix time. None if the API didn't say when."""
    expires_at: float | None = None

    @property
    def needs_refresh(self) -> bool:
        return bool(self.refresh_token and self.renew_at and self.renew_at <= time.time())

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= time.time()


def declared_flow(catalog: Catalog) -> AuthorizationCode | None:
    """The authorization code flow of the first scheme that has one."""
    return next(filter(None, (each.authorization_code for each in catalog.schemes.values())), None)


def new_verifier() -> str:
    """A PKCE code verifier."""
    return secrets.token_urlsafe(48)


class Registration(BaseModel):
    """An OAuth client of the API, and where it sends people and token requests."""

    client_id: str
    secret: str | None = Field(repr=False)
    """None for a public client."""
    authorization_url: str
    token_url: str
    refresh_url: str
    token_fields: dict[str, str] = Field(repr=False)
    scopes: tuple[str, ...]
    """The scopes to ask for, in place of those that the tools need."""


def registration_for(
    catalog: Catalog, settings: Settings, addresses: Addresses, client_id: str, secret: str | None
) -> Registration:
    """Raises `SettingsError` if the API has no such flow, or its URLs can't be worked out."""
    if (flow := declared_flow(catalog)) is None:
        raise SettingsError(
            "The API's document declares no OAuth authorization code flow for these tools. "
            "If the API has one, add it to the security scheme in an overlay."
        )
    try:
        urls = {
            "authorization_url": addresses.authorization_url(
                flow.authorization_url, catalog.server
            ),
            "token_url": addresses.token_url(flow.token_url, catalog.server),
            "refresh_url": addresses.token_url(flow.refresh_url or flow.token_url, catalog.server),
        }
    except NotSentError as error:
        raise SettingsError(error.reason) from None
    for name, url in urls.items():
        if not is_complete(url):
            variable = f"{catalog.prefix}CLIENT_{name.replace('refresh', 'token').upper()}"
            raise SettingsError(f"Set {variable}: the document's {url!r} is no whole web address.")
    return Registration(
        client_id=client_id,
        secret=secret,
        token_fields=settings.client_token_params,
        scopes=tuple(scope for each in settings.client_scopes for scope in each.split()),
        **urls,
    )


class OAuthClient:
    """Sends a person to the API's page, and gets and refreshes their tokens. It keeps nothing.

    `Upstream.oauth_client` makes one.
    """

    def __init__(self, registration: Registration, transport: Callable[[], Transport]) -> None:
        self.registration, self._transport = registration, transport

    def scopes_for(self, tools: Iterable[Tool]) -> list[str]:
        """The API's scopes that these tools need, unless CLIENT_SCOPES replaces them."""
        needed = (scope for tool in tools if tool.endpoint for scope in tool.endpoint.user_scopes)
        return list(dict.fromkeys(self.registration.scopes or needed))

    def authorization_url(
        self, redirect_uri: str, state: str, verifier: str, scopes: Iterable[str]
    ) -> str:
        fields = {
            "response_type": "code",
            "client_id": self.registration.client_id,
            "redirect_uri": redirect_uri,
            "scope": " ".join(scopes),
            "state": state,
            "code_challenge": s256(verifier),
            "code_challenge_method": "S256",
        }
        page = urlsplit(self.registration.authorization_url)
        query = urlencode({name: each for name, each in fields.items() if each}, quote_via=quote)
        return page._replace(query=f"{page.query}&{query}".lstrip("&"), fragment="").geturl()

    async def exchange(self, code: str, redirect_uri: str, verifier: str) -> Tokens:
        """Raises `GrantRefusedError` or `TokenEndpointError`, as `refresh` does."""
        form = {"code": code, "redirect_uri": redirect_uri, "code_verifier": verifier}
        form["grant_type"] = "authorization_code"
        return await self._request(self.registration.token_url, form)

    async def refresh(self, tokens: Tokens) -> Tokens:
        """Many APIs take a refresh token only once: store the result before anything else."""
        if not tokens.refresh_token:
            raise GrantRefusedError("The API gave no refresh token.")
        form = {"grant_type": "refresh_token", "refresh_token": tokens.refresh_token}
        fresh = await self._request(self.registration.refresh_url, form)
        fresh.refresh_token = fresh.refresh_token or tokens.refresh_token
        return fresh

    async def _request(self, url: str, form: dict[str, str]) -> Tokens:
        from .client_tokens import post_as_client

        client = self.registration
        form = {**client.token_fields, **form}
        try:
            reply = await post_as_client(
                self._transport(), url, form, client.client_id, client.secret
            )
        except TransportError as error:
            raise TokenEndpointError(f"The API's token endpoint failed: {error}.") from None
        try:
            answer = reply.json()
        except (ValueError, RecursionError):
            answer = None
        answer = answer if isinstance(answer, dict) else {}
        if 200 <= reply.status < 300 and _is_token(answer.get("access_token")):
            return _tokens_in(answer)
        raise _failure(reply.status, answer)


def _is_token(value: Json) -> bool:
    return isinstance(value, str) and bool(value) and value.isprintable()


def _tokens_in(answer: dict[str, Json]) -> Tokens:
    tokens = Tokens(access_token=answer["access_token"])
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
        return TokenEndpointError(f"The API doesn't accept this client's id or secret ({said}).")
    return TokenEndpointError(f"The API's token endpoint gave no access token ({said}).")


def _is_dead_grant(code: str, description: Json) -> bool:
    """In doubt it is not: a wrong client secret would end everybody's sign-in."""
    said = str(description).lower()
    blames_client = code == "invalid_client" or "client" in said
    blames_token = bool(_DEAD_REFRESH_TOKEN.search(f"{code} {said}"))
    return code == "invalid_grant" or (blames_token and not blames_client)
