"""Codes and tokens. Each counts only while its grant's record is in the store.

So a restart signs nobody out, and a store that is lost or down lets nobody in.
"""

from __future__ import annotations

import base64
import hashlib
import hmac
import re
import secrets

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from ..auth.sealing import Claims, Seals
from ..stores.shared import SharedStore
from .clients import Clients
from .forms import NO_STORE, OAuthError, form_of
from .people import People
from .sign_ins import LIFETIME, Grant, SignIns

CODE_SECONDS = 120
ACCESS_SECONDS = 3600
REFRESH_SECONDS = int(LIFETIME.total_seconds())


def challenge_of(verifier: str) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")


class Grants:
    def __init__(
        self, issuer: str, store: SharedStore, seals: Seals, clients: Clients, people: People
    ) -> None:
        self._issuer, self._resource = issuer, f"{issuer}/mcp"
        self._store, self._seals, self._clients, self._people = store, seals, clients, people
        self._sign_ins = SignIns(store)

    def demand_own_resource(self, resource: str | None) -> None:
        if resource is not None and resource.rstrip("/") not in (self._resource, self._issuer):
            raise OAuthError("invalid_target", f"The only resource here is {self._resource}.")

    async def code_for(self, grant: Grant, redirect_uri: str, challenge: str) -> str:
        grant_id = await self._sign_ins.begin(grant, CODE_SECONDS)
        bound = {"redirect": challenge_of(redirect_uri), "challenge": challenge}
        return await self._single_use("code", {"sid": grant_id, **bound}, CODE_SECONDS)

    async def behind(self, access_token: str) -> Grant | None:
        claims = self._seals.verify("access", access_token, self._resource)
        grant = await self._grant(claims) if claims else None
        if not claims or not grant:
            return None
        return grant.model_copy(update={"scopes": claims["scope"].split()})

    async def exchange(self, request: Request) -> Response:
        form = await form_of(request)
        client = self._clients.authenticate(request, form)
        self.demand_own_resource(form.get("resource"))
        kinds = {
            "authorization_code": ("code", "code"),
            "refresh_token": ("refresh", "refresh_token"),
        }
        if form.get("grant_type") not in kinds:
            raise OAuthError("unsupported_grant_type", "Use authorization_code or refresh_token.")
        kind, field = kinds[form["grant_type"]]
        claims = self._seals.verify(kind, form.get(field, ""), self._resource)
        grant = await self._grant(claims) if claims else None
        if not claims or not grant or grant.client != client:
            raise OAuthError("invalid_grant", f"The {field} is unknown, expired or revoked.")
        if kind == "code":
            _demand_proof(claims, form)
        scopes = [each for each in grant.scopes if each in self._people.scopes_of(grant)]
        if not scopes:
            raise OAuthError("invalid_grant", "This person is no longer allowed in.")
        if kind == "refresh" and "scope" in form:
            scopes = [each for each in scopes if each in form["scope"].split()]
        if not scopes:
            raise OAuthError("invalid_scope", "None of those scopes was granted.")
        if await self._store.take(f"{kind}:{claims['jti']}") is None:
            # Two parties hold it, and we can't tell which is the thief.
            await self._sign_ins.end(claims["sid"])
            raise OAuthError("invalid_grant", f"The {field} was used before; sign in again.")
        # A refresh doesn't ask the provider, so it must not make the sign-in last longer.
        if kind == "code":
            await self._sign_ins.keep(claims["sid"])
        return JSONResponse(await self._tokens(claims["sid"], scopes), headers=NO_STORE)

    async def revoke(self, request: Request) -> Response:
        form = await form_of(request)
        client = self._clients.authenticate(request, form)
        for kind in ("access", "refresh"):
            claims = self._seals.verify(kind, form.get("token", ""), self._resource)
            if claims and (grant := await self._grant(claims)) and grant.client == client:
                await self._sign_ins.end(claims["sid"])
        return JSONResponse({}, headers=NO_STORE)

    async def _grant(self, claims: Claims) -> Grant | None:
        return await self._sign_ins.get(claims["sid"])

    async def _single_use(self, kind: str, claims: Claims, lifetime: int) -> str:
        claims = {**claims, **self._common_claims()}
        await self._store.put(f"{kind}:{claims['jti']}", "unspent", lifetime)
        return self._seals.sign(kind, claims, lifetime)

    def _common_claims(self) -> Claims:
        return {"iss": self._issuer, "aud": self._resource, "jti": secrets.token_urlsafe(16)}

    async def _tokens(self, grant_id: str, scopes: list[str]) -> dict[str, object]:
        access = {**self._common_claims(), "sid": grant_id, "scope": " ".join(scopes)}
        return {
            "token_type": "Bearer",
            "access_token": self._seals.sign("access", access, ACCESS_SECONDS),
            "expires_in": ACCESS_SECONDS,
            "refresh_token": await self._single_use("refresh", {"sid": grant_id}, REFRESH_SECONDS),
            "scope": access["scope"],
        }


def _demand_proof(claims: Claims, form: dict[str, str]) -> None:
    verifier = form.get("code_verifier", "")
    well_formed = re.fullmatch(r"[A-Za-z0-9._~-]{43,128}", verifier)
    if not well_formed or not hmac.compare_digest(challenge_of(verifier), claims["challenge"]):
        raise OAuthError("invalid_grant", "The code_verifier is wrong.")
    if "redirect_uri" in form and challenge_of(form["redirect_uri"]) != claims["redirect"]:
        raise OAuthError("invalid_grant", "The redirect_uri is not the one that was authorised.")
