"""`AUTH=oauth`: a resource server for the vendor's own OAuth provider."""

from __future__ import annotations

import logging
import re
import time

import jwt
from starlette.requests import Request

from ...catalog.model import Json
from ...errors import TransportError
from ...upstream.token_client import TokenClient
from ...values.caller import ANY, Caller
from ...values.jsontext import member
from ..context import Hosting
from ..crypto import Claims, unverified_claim
from ..errors import AuthUnavailableError, InvalidTokenError
from ..settings import parse_scopes
from .methods import AuthMethod, CachedVerifier
from .provider import CLOCK_SKEW_SECONDS, IdentityProvider, json_object

logger = logging.getLogger(__name__)

_CLIENT_CLAIMS = ("client_id", "azp", "cid", "appid")
_KIND_CLAIMS = ("typ", "token_use", "token_type", "tokenName")
_ACCESS = re.compile(r"access|bearer|at\+jwt")
# Keycloak calls a long-lived refresh token "Offline".
_OTHER_KIND = re.compile(r"refresh|offline|logout|secevent|\b(id|rt)(_?token)?\b")
_ID_TOKEN_HASHES = ("at_hash", "c_hash", "s_hash")


class OAuthResourceServer(AuthMethod):
    """Verifies the provider's access tokens, by signature or by introspection."""

    def __init__(self, hosting: Hosting) -> None:
        settings = hosting.settings
        upstream = hosting.upstream
        issuer = settings.oauth_issuer or ""
        self._settings = settings
        self._context = hosting.catalog.context
        self._provider = IdentityProvider(upstream, issuer, settings.oauth_jwks_url)
        self._client = TokenClient(
            upstream.exchange, settings.oauth_client_id or "", settings.oauth_client_secret
        )
        self._audience = settings.oauth_audience or (f"{hosting.base_url}/mcp",)
        self._verifier = CachedVerifier(hosting, self._introspect)
        self._takes_any_token = "forward" not in hosting.project.settings.auth

    async def authorization_server(self) -> str:
        return await self._provider.spelt_issuer()

    def recognises(self, token: str) -> bool:
        issuers = self._provider.issuer_aliases
        return self._takes_any_token or unverified_claim(token, "iss") in issuers

    async def verify(self, token: str, request: Request) -> Caller:
        if self._settings.oauth_introspection_url:
            return await self._verifier.verify(token, request)
        claims = await self._provider.verify(token, self._audience, self._settings.oauth_algorithms)
        _require_bearer_access_token(claims, jwt.get_unverified_header(token).get("typ"))
        return self._caller(claims, token)

    async def _introspect(self, token: str) -> tuple[Caller, float]:
        url = self._settings.oauth_introspection_url or ""
        provider = self._provider
        form = {"token": token, "token_type_hint": "access_token"}
        try:
            reply = await self._client.post(url, form)
        except (TransportError, ValueError):
            raise AuthUnavailableError("The identity provider can't be reached.") from None
        if reply.status != 200:
            logger.error("%s answered HTTP %d.", url, reply.status)
            raise AuthUnavailableError("The identity provider refused this server's request.")
        claims = json_object(reply)
        expiry = claims.get("exp", float("inf"))
        if claims.get("active") is not True:
            raise InvalidTokenError("The token is unknown, expired or revoked.")
        _require_bearer_access_token(claims)
        if not isinstance(expiry, int | float) or expiry + CLOCK_SKEW_SECONDS < time.time():
            raise InvalidTokenError("The token has expired.")
        if claims.get("iss", provider.issuer) not in provider.issuer_aliases:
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


def _require_bearer_access_token(claims: Claims, header_type: object = None) -> None:
    """Raises `InvalidTokenError` for a refresh token, an ID token or a sender-constrained token.

    Few providers mark access tokens with `typ: at+jwt`, so this looks for the marks of other kinds.
    """
    kind = " ".join(str(each) for each in (header_type, *map(claims.get, _KIND_CLAIMS))).lower()
    if claims.get("cnf") or "dpop" in kind:
        # We don't check proof of possession, so a stolen token would work without its key.
        raise InvalidTokenError(
            "The token is bound to a key, and this server takes only bearer tokens."
        )
    # A nonce suggests an ID token. Providers that also put it in access tokens mark those
    # with a type or with `scp`.
    has_id_nonce = "nonce" in claims and "scp" not in claims and not _ACCESS.search(kind)
    if _OTHER_KIND.search(kind) or has_id_nonce or any(name in claims for name in _ID_TOKEN_HASHES):
        raise InvalidTokenError(
            "The token is not an access token. Refresh and ID tokens are not accepted."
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
