"""Authorization codes, access tokens and refresh tokens.

Each is a signed JWT that is valid only while its grant is in the store. So a restart signs nobody
out, and nobody gets in while the store is lost or down.
"""

from __future__ import annotations

import hmac
import re
import secrets
from datetime import UTC, datetime
from typing import Literal

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from ...values.hashing import s256, sha256_hex
from ..context import Hosting
from ..crypto import Claims
from ..endpoints import NO_STORE, read_form
from ..errors import OAuthError
from ..stores.shared import SharedStore
from .authorization_request import AuthorizationRequest
from .clients import ClientRegistry
from .grant_store import LIFETIME, Grant, GrantStore
from .sign_in_methods import Person, SignInMethod

CODE_SECONDS = 120
ACCESS_SECONDS = 3600
REFRESH_SECONDS = int(LIFETIME.total_seconds())
GRACE_SECONDS = 30
_MAX_STEPS_BEHIND = 50
# By grant type: the kind of token that is exchanged, and the form's field that holds it.
_EXCHANGED = {"authorization_code": ("code", "code"), "refresh_token": ("refresh", "refresh_token")}


class TokenService:
    """Issues and checks codes and tokens, and serves /oauth/token and /oauth/revoke."""

    def __init__(self, hosting: Hosting, clients: ClientRegistry, method: SignInMethod) -> None:
        self._issuer = hosting.base_url
        self._resource = f"{hosting.base_url}/mcp"
        self._store = hosting.store
        self._crypto = hosting.crypto
        self._clients, self._method = clients, method
        self._login_with = hosting.settings.login_with
        self._grants = GrantStore(self._store)
        self._refresh_tokens = RefreshTokens(self._store)

    def require_own_resource(self, resources: str) -> None:
        """A query is ignored: clients repeat the URL that they were given, as in /mcp?org_id=7."""
        named = {each.partition("?")[0].rstrip("/") for each in resources.split()}
        if not named <= {self._resource, self._issuer}:
            raise OAuthError("invalid_target", f"The only resource here is {self._resource}.")

    async def issue_code(
        self, agreed: AuthorizationRequest, person: Person, scopes: list[str]
    ) -> str:
        grant = Grant(
            **person.account.model_dump(),
            method=self._login_with,
            client=agreed.client,
            scopes=scopes,
            read_only=agreed.read_only,
            signed_in=datetime.now(UTC),
        )
        credential = None
        if person.tokens:
            credential = self._crypto.encrypt(person.tokens.model_dump_json())
        grant_id = await self._grants.create(grant, CODE_SECONDS, credential)
        bound = {"redirect": s256(agreed.redirect_uri), "challenge": agreed.challenge}
        claims = {**self._common_claims(grant_id), **bound}
        await self._store.put(f"code:{claims['jti']}", "unspent", CODE_SECONDS)
        return self._crypto.sign("code", claims, CODE_SECONDS)

    async def progress_of(self, code: str) -> Literal["waiting", "connected", "ended"]:
        """Whether the client has yet to use a code, has used it, or no longer can."""
        claims = self._crypto.verify("code", code, self._resource, even_expired=True)
        # The grant is read last: an unused code's grant expires just before the code does.
        is_unspent = claims and await self._store.get(f"code:{claims['jti']}")
        if not claims or not await self._grant_for_claims(claims):
            return "ended"
        return "waiting" if is_unspent else "connected"

    async def verify(self, kind: str, token: str) -> tuple[Claims, Grant | None]:
        """The token's claims and its grant. With no grant, the token is not valid."""
        claims = self._crypto.verify(kind, token, self._resource)
        if not claims:
            return {}, None
        return claims, await self._grant_for_claims(claims)

    async def exchange(self, request: Request) -> Response:
        form = await read_form(request)
        client = await self._clients.authenticate(request, form)
        self.require_own_resource(form.get("resource", ""))
        if form.get("grant_type") not in _EXCHANGED:
            raise OAuthError("unsupported_grant_type", "Use authorization_code or refresh_token.")
        kind, field = _EXCHANGED[form["grant_type"]]
        claims, grant = await self.verify(kind, form.get(field, ""))
        if grant is None or grant.client != client:
            raise OAuthError("invalid_grant", f"The {field} is unknown, expired or revoked.")
        if kind == "code":
            _verify_code_binding(claims, form)
        scopes = [each for each in grant.scopes if each in self._method.scopes_of(grant)]
        if not scopes:
            raise OAuthError("invalid_grant", "This person is no longer allowed in.")
        if kind == "refresh" and "scope" in form:
            scopes = [each for each in scopes if each in form["scope"].split()]
        if not scopes:
            raise OAuthError("invalid_scope", "None of those scopes was granted.")
        if (refresh_id := await self._spend(kind, claims["jti"])) is None:
            # Reuse suggests theft. We can't tell which holder is the thief, so revoke the grant.
            await self._grants.delete(claims["sid"])
            raise OAuthError("invalid_grant", f"The {field} was used before; sign in again.")
        # Only the code starts the grant's lifetime. A refresh must not extend it, because a
        # refresh doesn't check the account with the provider.
        if kind == "code":
            await self._grants.activate(claims["sid"])
        return JSONResponse(self._tokens(claims["sid"], refresh_id, scopes), headers=NO_STORE)

    async def revoke(self, request: Request) -> Response:
        form = await read_form(request)
        client = await self._clients.authenticate(request, form)
        for kind in ("access", "refresh"):
            claims, grant = await self.verify(kind, form.get("token", ""))
            if grant and grant.client == client:
                await self._grants.delete(claims["sid"])
        return JSONResponse({}, headers=NO_STORE)

    async def _grant_for_claims(self, claims: Claims) -> Grant | None:
        grant = await self._grants.get(claims["sid"])
        # After LOGIN_WITH has changed, an earlier sign-in must not get the server's own TOKEN.
        return grant if grant and grant.method == self._login_with else None

    async def _spend(self, kind: str, token_id: str) -> str | None:
        """Spends a code or refresh token. Gives the next refresh token's id, or None on reuse."""
        if kind == "refresh":
            return await self._refresh_tokens.rotate(token_id)
        is_unspent = await self._store.take(f"code:{token_id}")
        return await self._refresh_tokens.start_chain() if is_unspent else None

    def _common_claims(self, grant_id: str) -> Claims:
        token_id = secrets.token_urlsafe(16)
        return {"iss": self._issuer, "aud": self._resource, "jti": token_id, "sid": grant_id}

    def _tokens(self, grant_id: str, refresh_id: str, scopes: list[str]) -> dict[str, object]:
        access = {**self._common_claims(grant_id), "scope": " ".join(scopes)}
        refresh = {**self._common_claims(grant_id), "jti": refresh_id}
        return {
            "token_type": "Bearer",
            "access_token": self._crypto.sign("access", access, ACCESS_SECONDS),
            "expires_in": ACCESS_SECONDS,
            "refresh_token": self._crypto.sign("refresh", refresh, REFRESH_SECONDS),
            "scope": access["scope"],
        }


def _verify_code_binding(claims: Claims, form: dict[str, str]) -> None:
    """Checks the PKCE verifier and the redirect URI against those bound to the code."""
    verifier = form.get("code_verifier", "")
    well_formed = re.fullmatch(r"[A-Za-z0-9._~-]{43,128}", verifier)
    if not well_formed or not hmac.compare_digest(s256(verifier), claims["challenge"]):
        raise OAuthError("invalid_grant", "The code_verifier is wrong.")
    if "redirect_uri" in form and s256(form["redirect_uri"]) != claims["redirect"]:
        raise OAuthError("invalid_grant", "The redirect_uri is not the one that was authorised.")


class RefreshTokens:
    """Rotates each sign-in's one unspent refresh token, with a grace for parallel refreshes.

    The tokens of a sign-in form one chain: each id follows from the one before. So every replica
    gives parallel requests the same successor, and a stolen token can't start a chain of its own.
    """

    def __init__(self, store: SharedStore) -> None:
        self._store = store

    async def start_chain(self) -> str:
        await self._mark_unspent(token_id := secrets.token_urlsafe(16))
        return token_id

    async def rotate(self, token_id: str) -> str | None:
        """The id of the token to hand out next, or None if this one was spent before the grace."""
        store = self._store
        if await store.get(f"refresh:{token_id}") is None:
            return await self._latest_after(token_id)
        if await store.get(f"grace:shared:{token_id}"):
            # Other answers with this token may be on their way, and the client keeps whichever
            # arrives last. So it must stay unspent for now.
            return token_id
        # In this order, a parallel request that finds the token spent also finds the other two.
        await self._mark_unspent(_successor(token_id))
        await store.put(f"grace:spent:{token_id}", "yes", GRACE_SECONDS)
        is_first = await store.take(f"refresh:{token_id}")
        return _successor(token_id) if is_first else await self._latest_after(token_id)

    async def _latest_after(self, token_id: str) -> str | None:
        for _ in range(_MAX_STEPS_BEHIND):
            if await self._store.get(f"grace:spent:{token_id}") is None:
                break
            token_id = _successor(token_id)
            await self._store.put(f"grace:shared:{token_id}", "yes", GRACE_SECONDS)
            if await self._store.get(f"refresh:{token_id}"):
                return token_id
        return None

    async def _mark_unspent(self, token_id: str) -> None:
        await self._store.put(f"refresh:{token_id}", "unspent", REFRESH_SECONDS)


def _successor(token_id: str) -> str:
    """Anyone can work this out, but only the server can sign a token that carries it."""
    return sha256_hex(token_id)[:32]
