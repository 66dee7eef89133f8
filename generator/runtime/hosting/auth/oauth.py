"""`AUTH=oauth`: a resource server for the vendor's own OAuth provider."""

from __future__ import annotations

import time
from collections.abc import Callable

import jwt

from ...catalog.model import Json
from ...errors import SettingsError
from ...server.service import Service
from ...values.caller import ANY, Caller
from ...values.jsontext import member
from ..errors import InvalidTokenError
from ..settings import HostingSettings, require_settings
from .cached_verifier import CachedVerifier
from .crypto import Claims
from .methods import parse_scopes
from .provider import CLOCK_SKEW_SECONDS, IdentityProvider, require_https, unverified_issuer
from .token_kinds import require_bearer_access_token

_CLIENT_CLAIMS = ("client_id", "azp", "cid", "appid")


class OAuthResourceServer:
    """Verifies the provider's access tokens, by signature or by introspection."""

    def __init__(self, service: Service, settings: HostingSettings) -> None:
        _check_settings(service, settings)
        self._settings, self._context = settings, service.catalog.context
        self.issuer = settings.oauth_issuer or ""
        self.provider = IdentityProvider(
            service.pipeline.upstream, self.issuer, settings.oauth_jwks_url
        )
        self._audience = settings.oauth_audience or (f"{service.settings.public_base}/mcp",)
        self._verifier = CachedVerifier(self._introspect, settings.token_cache_seconds)
        self._takes_any_token = "forward" not in service.settings.auth

    def recognises(self, token: str) -> bool:
        return self._takes_any_token or unverified_issuer(token) in self.provider.issuer_aliases

    async def verify(self, token: str, is_throttled: Callable[[], bool]) -> Caller:
        if self._settings.oauth_introspection_url:
            return await self._verifier.verify(token, is_throttled)
        claims = await self.provider.verify(token, self._audience, self._settings.oauth_algorithms)
        require_bearer_access_token(claims, jwt.get_unverified_header(token).get("typ"))
        return self._caller(claims, token)

    async def _introspect(self, token: str) -> tuple[Caller, float]:
        settings = self._settings
        claims = await self.provider.post(
            settings.oauth_introspection_url or "",
            {"token": token, "token_type_hint": "access_token"},
            settings.oauth_client_id or "",
            settings.oauth_client_secret or "",
        )
        expiry = claims.get("exp", float("inf"))
        if claims.get("active") is not True:
            raise InvalidTokenError("The token is unknown, expired or revoked.")
        require_bearer_access_token(claims)
        if not isinstance(expiry, int | float) or expiry + CLOCK_SKEW_SECONDS < time.time():
            raise InvalidTokenError("The token has expired.")
        if claims.get("iss", self.issuer) not in self.provider.issuer_aliases:
            raise InvalidTokenError("The token is from another issuer.")
        if set(self._audience).isdisjoint(_claim_values(claims.get("aud"))):
            raise InvalidTokenError("The token's audience is not this server.")
        return self._caller(claims, token), expiry - time.time()

    def _caller(self, claims: Claims, token: str) -> Caller:
        settings = self._settings
        client = next((str(claims[key]) for key in _CLIENT_CLAIMS if key in claims), None)
        if settings.oauth_allowed_clients and client not in settings.oauth_allowed_clients:
            raise InvalidTokenError("The token's client is not allowed here.")
        if not (subject := claims.get("sub") or client):
            raise InvalidTokenError("The token names no subject.")
        scope_claim = settings.oauth_scope_claim or ("scope" if "scope" in claims else "scp")
        scopes = _scopes_in(_claim(claims, scope_claim))
        if mapping := settings.oauth_scope_map:
            if "tid" in claims:
                # Clients ask Entra for `api://app/read`, and its tokens then say only `read`.
                short = {theirs.rpartition("/")[2]: ours for theirs, ours in mapping.items()}
                mapping = short | mapping
            # Unmapped scopes are dropped: the provider's own `write` may mean something else.
            scopes = [ours for theirs in scopes for ours in parse_scopes(mapping.get(theirs))]
        claim_of = settings.oauth_context_claims
        return Caller(
            identity=f"oauth:{subject}",
            scopes=frozenset(scopes),
            context={n: _claim_values(_claim(claims, claim_of.get(n, n))) for n in self._context},
            credential=token if settings.oauth_credential == "caller" else None,
            shares_credential=settings.oauth_credential == "shared",
            client=client,
        )


def _claim(claims: Claims, dotted: str) -> Json:
    """A name that itself holds the dots, such as a URL, wins."""
    return claims.get(dotted, member(claims, dotted.split(".")))


def _scopes_in(claim: Json) -> list[str]:
    """Only a space separates scopes (RFC 6749, section 3.3): a comma is part of a name."""
    names = claim.split(" ") if isinstance(claim, str) else claim if isinstance(claim, list) else []
    return [name for name in names if name and isinstance(name, str)]


def _claim_values(claim: Json) -> tuple[str, ...]:
    listed = claim if isinstance(claim, list) else [claim]
    # Drop "*": a user who can choose a claim's value must not gain access to every tenant.
    return tuple(str(each) for each in listed if type(each) in (str, int) and each != ANY)


def _check_settings(service: Service, settings: HostingSettings) -> None:
    prefix, core = service.catalog.prefix, service.settings
    require_settings(
        prefix, "oauth", public_url=core.public_url, oauth_issuer=settings.oauth_issuer
    )
    if settings.oauth_credential is None:
        raise SettingsError(
            f"{prefix}AUTH=oauth needs {prefix}OAUTH_CREDENTIAL, to say whose credential reaches "
            "the API: caller, hook or shared."
        )
    require_https(
        prefix,
        public_url=core.public_url,
        oauth_issuer=settings.oauth_issuer,
        oauth_jwks_url=settings.oauth_jwks_url,
        oauth_introspection_url=settings.oauth_introspection_url,
    )
    if settings.oauth_credential == "hook" and not service.pipeline.project.extensions.credential:
        raise SettingsError(f"{prefix}OAUTH_CREDENTIAL=hook needs @api_credential in custom.py.")
    if settings.oauth_credential == "shared":
        require_settings(prefix, "oauth", token=service.pipeline.upstream.credentials.secrets)
    if settings.oauth_introspection_url:
        client, secret = settings.oauth_client_id, settings.oauth_client_secret
        require_settings(prefix, "oauth", oauth_client_id=client, oauth_client_secret=secret)
        if "forward" in core.auth:
            raise SettingsError(
                f"{prefix}AUTH=forward can't be combined with {prefix}OAUTH_INTROSPECTION_URL: "
                "a revoked token could not be told from an API token."
            )
    if unknown := settings.oauth_context_claims.keys() - set(service.catalog.context):
        raise SettingsError(f"{prefix}OAUTH_CONTEXT_CLAIMS: {min(unknown)} is no context name.")
