"""A client of an OAuth authorization code flow: the API's own, or an OpenID provider's."""

from __future__ import annotations

from collections.abc import Iterable
from urllib.parse import quote, urlencode, urlsplit

from pydantic import BaseModel, Field

from ..catalog.model import AuthorizationCode, Catalog, Tool
from ..config.settings import Settings
from ..errors import NotSentError, SettingsError
from ..values.hashing import s256
from .addresses import Addresses, is_complete
from .redirects import Exchange
from .token_client import GrantRefusedError, TokenClient, Tokens


def declared_flow(catalog: Catalog) -> AuthorizationCode | None:
    """The authorization code flow of the first scheme that has one."""
    return next(filter(None, (each.authorization_code for each in catalog.schemes.values())), None)


class Registration(BaseModel):
    """An OAuth client, and where it sends people and token requests."""

    client_id: str
    secret: str | None = Field(repr=False)
    """None for a public client."""
    authorization_url: str
    token_url: str
    refresh_url: str = ""
    token_fields: dict[str, str] = Field(default={}, repr=False)
    scopes: tuple[str, ...] = ()
    """CLIENT_SCOPES, as it was typed."""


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
    """Sends a person to the sign-in page, and gets and refreshes their tokens. It keeps none."""

    def __init__(self, registration: Registration, exchange: Exchange) -> None:
        self.registration = registration
        self._token_client = TokenClient(
            exchange, registration.client_id, registration.secret, registration.token_fields
        )

    def scopes_for(self, tools: Iterable[Tool]) -> list[str]:
        """The API's scopes that these tools need, as CLIENT_SCOPES replaces or adds to them."""
        given = self.registration.scopes
        # Alone, `offline_access` would open nothing.
        replaces = any(not each.startswith("+") and each != "offline_access" for each in given)
        needed: list[str] = []
        endpoints = [] if replaces else [tool.endpoint for tool in tools if tool.endpoint]
        # The tools that need the most come first, since their scopes may serve the others too.
        for endpoint in sorted(endpoints, key=lambda each: len(each.broader_scopes)):
            if not any(scope in needed for scope in endpoint.broader_scopes):
                needed += [scope for scope in endpoint.user_scopes if scope not in needed]
        return list(dict.fromkeys([*needed, *(each.removeprefix("+") for each in given)]))

    def authorization_url(
        self, redirect_uri: str, state: str, verifier: str, scopes: Iterable[str], nonce: str = ""
    ) -> str:
        fields = {
            "response_type": "code",
            "client_id": self.registration.client_id,
            "redirect_uri": redirect_uri,
            "scope": " ".join(scopes),
            "state": state,
            "nonce": nonce,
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
        return await self._token_client.request_tokens(self.registration.token_url, form)

    async def refresh(self, tokens: Tokens) -> Tokens:
        """Many APIs take a refresh token only once: store the result before anything else."""
        if not tokens.refresh_token:
            raise GrantRefusedError("The API gave no refresh token.")
        form = {"grant_type": "refresh_token", "refresh_token": tokens.refresh_token}
        fresh = await self._token_client.request_tokens(self.registration.refresh_url, form)
        fresh.refresh_token = fresh.refresh_token or tokens.refresh_token
        return fresh
