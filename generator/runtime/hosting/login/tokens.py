"""Authorization codes, access tokens and refresh tokens.

Each is a signed JWT that is valid only while its grant is in the store. So a restart signs nobody
out, and nobody gets in while the store is lost or down.
"""

from __future__ import annotations

import base64
import hashlib
import hmac
import re
import secrets

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from ..auth.crypto import Claims, ServerCrypto
from ..errors import OAuthError
from ..stores.shared import SharedStore
from .allowlist import Allowlist
from .clients import ClientRegistry
from .forms import NO_STORE, read_form
from .grant_store import LIFETIME, Grant, GrantStore

CODE_SECONDS = 120
ACCESS_SECONDS = 3600
REFRESH_SECONDS = int(LIFETIME.total_seconds())


def s256(verifier: str) -> str:
    """PKCE's S256 transform."""
    return base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")


class TokenService:
    """Issues and checks codes and tokens, and serves /oauth/token and /oauth/revoke."""

    def __init__(
        self,
        issuer: str,
        store: SharedStore,
        crypto: ServerCrypto,
        clients: ClientRegistry,
        allowlist: Allowlist,
    ) -> None:
        self._issuer, self._resource = issuer, f"{issuer}/mcp"
        self._store, self._crypto = store, crypto
        self._clients, self._allowlist = clients, allowlist
        self._grants = GrantStore(store)

    def require_own_resource(self, resource: str | None) -> None:
        if resource is not None and resource.rstrip("/") not in (self._resource, self._issuer):
            raise OAuthError("invalid_target", f"The only resource here is {self._resource}.")

    async def issue_code(self, grant: Grant, redirect_uri: str, challenge: str) -> str:
        grant_id = await self._grants.create(grant, CODE_SECONDS)
        bound = {"redirect": s256(redirect_uri), "challenge": challenge}
        return await self._issue_single_use("code", {"sid": grant_id, **bound}, CODE_SECONDS)

    async def grant_for_access_token(self, access_token: str) -> Grant | None:
        """The grant of a valid access token, narrowed to the token's scopes; otherwise None."""
        claims = self._crypto.verify("access", access_token, self._resource)
        grant = await self._grant_for_claims(claims) if claims else None
        if not claims or not grant:
            return None
        return grant.model_copy(update={"scopes": claims["scope"].split()})

    async def exchange(self, request: Request) -> Response:
        form = await read_form(request)
        client = self._clients.authenticate(request, form)
        self.require_own_resource(form.get("resource"))
        kinds = {
            "authorization_code": ("code", "code"),
            "refresh_token": ("refresh", "refresh_token"),
        }
        if form.get("grant_type") not in kinds:
            raise OAuthError("unsupported_grant_type", "Use authorization_code or refresh_token.")
        kind, field = kinds[form["grant_type"]]
        claims = self._crypto.verify(kind, form.get(field, ""), self._resource)
        grant = await self._grant_for_claims(claims) if claims else None
        if not claims or not grant or grant.client != client:
            raise OAuthError("invalid_grant", f"The {field} is unknown, expired or revoked.")
        if kind == "code":
            _verify_code_binding(claims, form)
        scopes = [each for each in grant.scopes if each in self._allowlist.scopes_of(grant)]
        if not scopes:
            raise OAuthError("invalid_grant", "This person is no longer allowed in.")
        if kind == "refresh" and "scope" in form:
            scopes = [each for each in scopes if each in form["scope"].split()]
        if not scopes:
            raise OAuthError("invalid_scope", "None of those scopes was granted.")
        if await self._store.take(f"{kind}:{claims['jti']}") is None:
            # Reuse suggests theft. We can't tell which holder is the thief, so revoke the grant.
            await self._grants.delete(claims["sid"])
            raise OAuthError("invalid_grant", f"The {field} was used before; sign in again.")
        # Only the code starts the grant's lifetime. A refresh must not extend it, because a
        # refresh doesn't check the account with the provider.
        if kind == "code":
            await self._grants.activate(claims["sid"])
        return JSONResponse(await self._issue_tokens(claims["sid"], scopes), headers=NO_STORE)

    async def revoke(self, request: Request) -> Response:
        form = await read_form(request)
        client = self._clients.authenticate(request, form)
        for kind in ("access", "refresh"):
            claims = self._crypto.verify(kind, form.get("token", ""), self._resource)
            if (
                claims
                and (grant := await self._grant_for_claims(claims))
                and grant.client == client
            ):
                await self._grants.delete(claims["sid"])
        return JSONResponse({}, headers=NO_STORE)

    async def _grant_for_claims(self, claims: Claims) -> Grant | None:
        return await self._grants.get(claims["sid"])

    async def _issue_single_use(self, kind: str, claims: Claims, lifetime: int) -> str:
        """Signs a token, and stores a record that is deleted when the token is used."""
        claims = {**claims, **self._common_claims()}
        await self._store.put(f"{kind}:{claims['jti']}", "unspent", lifetime)
        return self._crypto.sign(kind, claims, lifetime)

    def _common_claims(self) -> Claims:
        return {"iss": self._issuer, "aud": self._resource, "jti": secrets.token_urlsafe(16)}

    async def _issue_tokens(self, grant_id: str, scopes: list[str]) -> dict[str, object]:
        access = {**self._common_claims(), "sid": grant_id, "scope": " ".join(scopes)}
        return {
            "token_type": "Bearer",
            "access_token": self._crypto.sign("access", access, ACCESS_SECONDS),
            "expires_in": ACCESS_SECONDS,
            "refresh_token": await self._issue_single_use(
                "refresh", {"sid": grant_id}, REFRESH_SECONDS
            ),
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
