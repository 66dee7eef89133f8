"""The values of `LOGIN_WITH`: how a person proves who they are, and what they then may do."""

from __future__ import annotations

import logging
import secrets
from dataclasses import dataclass
from typing import get_args

from ...errors import NotSentError, SettingsError
from ...upstream.oauth_client import OAuthClient, Registration
from ...upstream.redaction import MASK
from ...upstream.token_client import GrantRefusedError, TokenEndpointError, Tokens
from ...values.caller import Caller, with_implied_scopes
from ...values.request import Request
from ..auth.provider import IdentityProvider
from ..context import Hosting
from ..errors import AuthUnavailableError, InvalidTokenError
from ..settings import Algorithm, parse_scopes
from .allowlist import Account, Allowlist
from .api_credentials import ApiCredentials
from .authorization_request import AuthorizationRequest

logger = logging.getLogger(__name__)

# Microsoft Entra sends only the second: the owner of the address's domain has been verified.
_VERIFIED_CLAIMS = ("email_verified", "xms_edov")


@dataclass(frozen=True)
class Person:
    """Someone who has just proved who they are."""

    account: Account
    scopes: frozenset[str]
    """The most that they may grant."""
    tokens: Tokens | None = None
    """Their own API credential."""


class ProviderMethod:
    """`provider`: an OpenID Connect provider vouches for an email, and LOGIN_ALLOW admits it."""

    def __init__(self, hosting: Hosting) -> None:
        project = hosting.project
        settings = hosting.settings
        prefix = hosting.prefix
        self.allowlist = Allowlist(settings, project.scopes, prefix)
        if self.allowlist.admits_anyone and not project.extensions.admit:
            raise SettingsError(
                f"{prefix}LOGIN_ALLOW: * admits every account at the provider, so it needs an "
                "@admit hook in custom.py to decide who is let in."
            )
        if project.extensions.admit and not settings.login_allow:
            logger.warning(
                "%sLOGIN_ALLOW is empty, so nobody can sign in. To let the admit hook decide, "
                "set it to *=read or *=write.",
                prefix,
            )
        self._upstream = hosting.upstream
        self._callback_url = hosting.callback_url
        self._provider = IdentityProvider(self._upstream, settings.login_issuer or "")
        self._client_id = settings.login_client_id or ""
        self._secret = settings.login_client_secret

    def scopes_of(self, account: Account) -> frozenset[str]:
        return self.allowlist.scopes_of(account)

    async def sign_in_url(self, state: str, agreed: AuthorizationRequest) -> str:
        client = await self._oauth_client()
        scopes = ("openid", "email")
        return client.authorization_url(
            self._callback_url, state, agreed.verifier, scopes, agreed.nonce
        )

    async def person_from(self, callback: dict[str, str], agreed: AuthorizationRequest) -> Person:
        """Exchanges the callback's code for an ID token, which names the person."""
        provider = self._provider
        client_id = self._client_id
        issuer = callback.get("iss", provider.issuer)
        if "code" not in callback or issuer not in provider.issuer_aliases:
            raise InvalidTokenError("The sign-in was not completed.")
        client = await self._oauth_client()
        try:
            tokens = await client.exchange(callback["code"], self._callback_url, agreed.verifier)
        except NotSentError as error:
            logger.error("%s gave no tokens. %s", provider.issuer, error.reason)
            raise AuthUnavailableError("The identity provider gave no tokens.") from None
        claims = await provider.verify(tokens.id_token, [client_id], get_args(Algorithm))
        if claims.get("nonce") != agreed.nonce or claims.get("azp", client_id) != client_id:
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
        account = Account(email=claims["email"], hosted_domain=str(claims.get("hd") or ""))
        return Person(account, self.scopes_of(account))

    async def _oauth_client(self) -> OAuthClient:
        page = await self._provider.endpoint("authorization_endpoint")
        url = await self._provider.endpoint("token_endpoint")
        if not (page and url):
            raise AuthUnavailableError("The identity provider names no sign-in or token endpoint.")
        registration = Registration(
            client_id=self._client_id, secret=self._secret, authorization_url=page, token_url=url
        )
        return OAuthClient(registration, self._upstream.exchange)


class _OwnCredentialMethod:
    """The person brings their own API credential, so the API decides what they may do."""

    def __init__(self, hosting: Hosting, client: OAuthClient | None = None) -> None:
        self._hosting = hosting
        self._all_scopes = frozenset(hosting.project.scopes)
        self.credentials = ApiCredentials(hosting, client)

    def scopes_of(self, account: Account) -> frozenset[str]:
        return self._all_scopes

    async def _person_with(self, tokens: Tokens, default_name: str) -> Person:
        reply = await self.credentials.check.verify(tokens.access_token)
        name, scopes = default_name, self._all_scopes
        check = self._hosting.catalog.token_check
        if reply and check and check.scopes_field:
            scopes = with_implied_scopes(parse_scopes(reply.field(check.scopes_field)))
        if reply and (account_field := self._hosting.settings.login_account_field):
            found = reply.field(account_field)
            name = str(found) if type(found) in (str, int) else ""
            # A masked name could be the same for several accounts.
            if not name or not name.isprintable() or MASK in name:
                logger.error("The reply of token_check has no name at %s.", account_field)
                raise AuthUnavailableError("The API didn't say whose account this is.")
        return Person(Account(email=name), scopes, tokens)


class ApiKeyMethod(_OwnCredentialMethod):
    """`api_key`: the person pastes their key into the consent page."""

    async def person_with_key(self, key: str) -> Person:
        # The same key always gets the same name, so that signing in again resets no limit.
        name = f"key-{self._hosting.crypto.digest('account name', key)[:24]}"
        return await self._person_with(Tokens(access_token=key), name)


class ApiOAuthMethod(_OwnCredentialMethod):
    """`api_oauth`: the person agrees at the API's own OAuth page."""

    def __init__(self, hosting: Hosting) -> None:
        client_id, secret = hosting.settings.login_client_id, hosting.settings.login_client_secret
        self._client = hosting.upstream.oauth_client(client_id or "", secret)
        self._callback_url = hosting.callback_url
        super().__init__(hosting, self._client)

    async def sign_in_url(self, state: str, agreed: AuthorizationRequest) -> str:
        """Asks the API only for the scopes that the chosen level of access can use."""
        catalog = self._hosting.catalog
        policy = self._hosting.service.pipeline.registry.policy
        caller = Caller("", frozenset(agreed.scopes), read_only=agreed.read_only)
        check = catalog.token_check and catalog.token_check.tool
        tools = [
            tool
            for tool in catalog.tools
            if tool.name == check
            or not (policy.is_removed(tool, caller) or caller.lacks_scope_for(tool))
        ]
        scopes = self._client.scopes_for(tools)
        return self._client.authorization_url(self._callback_url, state, agreed.verifier, scopes)

    async def person_from(self, callback: dict[str, str], agreed: AuthorizationRequest) -> Person:
        if "code" not in callback:
            raise InvalidTokenError("The sign-in was not completed.")
        try:
            code = callback["code"]
            tokens = await self._client.exchange(code, self._callback_url, agreed.verifier)
        except (GrantRefusedError, TokenEndpointError) as error:
            raise AuthUnavailableError(error.reason) from None
        return await self._person_with(tokens, f"account-{secrets.token_hex(12)}")


SignInMethod = ProviderMethod | ApiKeyMethod | ApiOAuthMethod
