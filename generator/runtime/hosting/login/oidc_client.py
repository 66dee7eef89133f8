"""Signs a person in at the OpenID Connect provider, to learn their verified email."""

from __future__ import annotations

import logging
from typing import get_args

from ...errors import NotSentError
from ...upstream.client import Upstream
from ...upstream.oauth_client import OAuthClient, Registration
from ...values.request import Request
from ..auth.provider import IdentityProvider
from ..errors import AuthUnavailableError, InvalidTokenError
from ..settings import Algorithm, HostingSettings
from .allowlist import Account

logger = logging.getLogger(__name__)

# Microsoft Entra sends only the second: the owner of the address's domain has been verified.
_VERIFIED_CLAIMS = ("email_verified", "xms_edov")


class OidcClient:
    """This server as an OpenID Connect client of LOGIN_ISSUER."""

    def __init__(self, upstream: Upstream, settings: HostingSettings, callback_url: str) -> None:
        self._provider = IdentityProvider(upstream, settings.login_issuer or "")
        self._upstream, self._callback_url = upstream, callback_url
        self._client_id = settings.login_client_id or ""
        self._secret = settings.login_client_secret or ""

    async def sign_in_url(self, state: str, nonce: str, verifier: str) -> str:
        client = await self._oauth_client()
        scopes = ("openid", "email")
        return client.authorization_url(self._callback_url, state, verifier, scopes, nonce)

    async def verified_account(
        self, callback_query: dict[str, str], nonce: str, verifier: str
    ) -> Account:
        """Exchanges the callback's code for an ID token, and returns the account that it names."""
        provider = self._provider
        if (
            "code" not in callback_query
            or callback_query.get("iss", provider.issuer) not in provider.issuer_aliases
        ):
            raise InvalidTokenError("The sign-in was not completed.")
        client = await self._oauth_client()
        try:
            tokens = await client.exchange(callback_query["code"], self._callback_url, verifier)
        except NotSentError as error:
            logger.error("%s gave no tokens. %s", provider.issuer, error.reason)
            raise AuthUnavailableError("The identity provider gave no tokens.") from None
        claims = await provider.verify(tokens.id_token, [self._client_id], get_args(Algorithm))
        if claims.get("nonce") != nonce or claims.get("azp", self._client_id) != self._client_id:
            raise InvalidTokenError("The provider's answer is for another sign-in.")
        if claims.keys().isdisjoint(_VERIFIED_CLAIMS) and (
            source := await provider.endpoint("userinfo_endpoint")
        ):
            bearer = {"Authorization": f"Bearer {tokens.access_token}"}
            userinfo = await provider.fetch(Request("GET", source, headers=bearer))
            claims = userinfo if userinfo.get("sub") == claims.get("sub") else claims
        verified = next((claims[name] for name in _VERIFIED_CLAIMS if name in claims), None)
        if verified is None:
            logger.error(
                "The provider sends no email_verified claim. With Microsoft Entra, add the "
                "optional claims email and xms_edov to the ID token."
            )
        if not isinstance(claims.get("email"), str) or str(verified).lower() not in ("true", "1"):
            raise InvalidTokenError("The provider has not verified this account's email address.")
        return Account(email=claims["email"], hosted_domain=str(claims.get("hd") or ""))

    async def _oauth_client(self) -> OAuthClient:
        page = await self._provider.endpoint("authorization_endpoint")
        url = await self._provider.endpoint("token_endpoint")
        if not (page and url):
            raise AuthUnavailableError("The identity provider names no sign-in or token endpoint.")
        registration = Registration(
            client_id=self._client_id, secret=self._secret, authorization_url=page, token_url=url
        )
        return OAuthClient(registration, self._upstream.exchange)
