"""The values of `LOGIN_WITH`: how a person proves who they are, and what they then may do."""

from __future__ import annotations

import logging
import secrets
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass

from ...errors import NotSentError, SettingsError
from ...server.service import Service
from ...upstream.redaction import MASK
from ...upstream.token_client import GrantRefusedError, TokenEndpointError, Tokens
from ...values.caller import ANY_CONTEXT, Caller, with_implied_scopes
from ..auth.crypto import ServerCrypto
from ..auth.methods import parse_scopes
from ..auth.provider import require_https
from ..errors import AuthUnavailableError, InvalidTokenError
from ..settings import HostingSettings, require_settings
from .allowlist import Account, Allowlist
from .credential_check import CredentialCheck
from .oidc_client import OidcClient

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Person:
    """Someone who has just proved who they are."""

    account: Account
    scopes: frozenset[str]
    """The most that they may grant."""
    tokens: Tokens | None = None
    """Their own API credential."""


@dataclass(frozen=True)
class Attempt:
    """What ties a visit to another site's sign-in page to the answer that comes back."""

    nonce: str
    verifier: str


class ProviderMethod:
    """`provider`: an OpenID Connect provider vouches for an email, and LOGIN_ALLOW admits it."""

    name = "provider"

    def __init__(self, service: Service, settings: HostingSettings, callback_url: str) -> None:
        project, upstream = service.pipeline.project, service.pipeline.upstream
        prefix = service.catalog.prefix
        credential = upstream.credentials.secrets or project.extensions.credential
        require_settings(prefix, "login", token=credential)
        require_https(prefix, login_issuer=settings.login_issuer)
        self._allowlist = Allowlist(settings, project.scopes, prefix)
        if self._allowlist.admits_anyone and not project.extensions.admit:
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
        self._client = OidcClient(upstream, settings, callback_url)

    def scopes_of(self, account: Account) -> frozenset[str]:
        return self._allowlist.scopes_of(account)

    def context_of(self, account: Account) -> Mapping[str, tuple[str, ...]]:
        return self._allowlist.context_of(account)

    async def sign_in_url(self, state: str, attempt: Attempt, caller: Caller) -> str:
        return await self._client.sign_in_url(state, attempt.nonce, attempt.verifier)

    async def person_from(self, callback_query: dict[str, str], attempt: Attempt) -> Person:
        account = await self._client.verified_account(
            callback_query, attempt.nonce, attempt.verifier
        )
        return Person(account, self.scopes_of(account))


class _OwnCredentialMethod:
    """The person brings their own API credential, so the API decides what they may do."""

    def __init__(self, service: Service, settings: HostingSettings) -> None:
        _check_own_credential_settings(service, settings)
        self.check = CredentialCheck(service.pipeline, of_keys=settings.login_with == "api_key")
        self._all_scopes = frozenset(service.pipeline.project.scopes)
        self._account_field = settings.login_account_field
        self._scopes_field = (check := service.catalog.token_check) and check.scopes_field

    def scopes_of(self, account: Account) -> frozenset[str]:
        return self._all_scopes

    def context_of(self, account: Account) -> Mapping[str, tuple[str, ...]]:
        return ANY_CONTEXT

    async def _person_with(self, tokens: Tokens, default_name: str) -> Person:
        reply = await self.check.verify(tokens.access_token)
        name, scopes = default_name, self._all_scopes
        if reply and self._scopes_field:
            scopes = with_implied_scopes(parse_scopes(reply.field(self._scopes_field)))
        if reply and self._account_field:
            found = reply.field(self._account_field)
            name = str(found) if type(found) in (str, int) else ""
            # A masked name could be the same for several accounts.
            if not name or not name.isprintable() or MASK in name:
                logger.error("The reply of token_check has no name at %s.", self._account_field)
                raise AuthUnavailableError("The API didn't say whose account this is.")
        return Person(Account(email=name), scopes, tokens)


class ApiKeyMethod(_OwnCredentialMethod):
    """`api_key`: the person pastes their key into the consent page."""

    name = "api_key"

    def __init__(self, service: Service, settings: HostingSettings, crypto: ServerCrypto) -> None:
        super().__init__(service, settings)
        self._crypto = crypto

    async def person_with_key(self, key: str) -> Person:
        # The same key always gets the same name, so that signing in again resets no limit.
        name = f"key-{self._crypto.digest('account name', key)[:24]}"
        return await self._person_with(Tokens(access_token=key), name)


class ApiOAuthMethod(_OwnCredentialMethod):
    """`api_oauth`: the person agrees at the API's own OAuth page."""

    name = "api_oauth"

    def __init__(self, service: Service, settings: HostingSettings, callback_url: str) -> None:
        super().__init__(service, settings)
        client_id, secret = settings.login_client_id, settings.login_client_secret
        self.client = service.pipeline.upstream.oauth_client(client_id or "", secret)
        self._service, self._callback_url = service, callback_url

    async def sign_in_url(self, state: str, attempt: Attempt, caller: Caller) -> str:
        """Asks the API only for the scopes that the chosen level of access can use."""
        catalog, policy = self._service.catalog, self._service.pipeline.registry.policy
        check = catalog.token_check and catalog.token_check.tool
        tools = [
            tool
            for tool in catalog.tools
            if tool.name == check
            or not (policy.is_removed(tool, caller) or caller.lacks_scope_for(tool))
        ]
        scopes = self.client.scopes_for(tools)
        return self.client.authorization_url(self._callback_url, state, attempt.verifier, scopes)

    async def person_from(self, callback_query: dict[str, str], attempt: Attempt) -> Person:
        if "code" not in callback_query:
            raise InvalidTokenError("The sign-in was not completed.")
        try:
            code = callback_query["code"]
            tokens = await self.client.exchange(code, self._callback_url, attempt.verifier)
        except (GrantRefusedError, TokenEndpointError) as error:
            raise AuthUnavailableError(error.reason) from None
        return await self._person_with(tokens, f"account-{secrets.token_hex(12)}")


SignInMethod = ProviderMethod | ApiKeyMethod | ApiOAuthMethod


def _check_own_credential_settings(service: Service, settings: HostingSettings) -> None:
    catalog, credentials = service.catalog, service.pipeline.upstream.credentials
    prefix = catalog.prefix
    method = f"{prefix}LOGIN_WITH={settings.login_with}"
    if not catalog.token_check and (
        settings.login_with == "api_key" or settings.login_account_field
    ):
        needing = method if settings.login_with == "api_key" else f"{prefix}LOGIN_ACCOUNT_FIELD"
        raise SettingsError(
            f"{needing} needs `token_check` in the document's root x-mcp block: the read that "
            "verifies a credential."
        )
    if settings.login_allow or settings.login_context:
        raise SettingsError(
            f"{method} admits everyone whom the API accepts, so {prefix}LOGIN_ALLOW and "
            f"{prefix}LOGIN_CONTEXT would not apply. Unset them, and use an @admit hook."
        )
    # The server's credential, sent beside a person's own, could let them do more than they may.
    of_schemes = {"authorization", *(each.key.lower() for each in catalog.schemes.values())}
    shared = [f"{prefix}HEADERS" for name in service.settings.headers if name.lower() in of_schemes]
    for endpoint in filter(None, (tool.endpoint for tool in catalog.tools)):
        with suppress(NotSentError):
            chosen = credentials.choose(endpoint, own := secrets.token_hex())
            shared += [each.source for each in chosen if each.value != own]
    if shared:
        raise SettingsError(
            f"{method} sends the API only each person's own credential, but the one in "
            f"{shared[0]} would be sent with it. Remove that one."
        )
