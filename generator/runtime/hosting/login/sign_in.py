"""A person's way through: the consent page, the provider's sign-in, and back to the client."""

from __future__ import annotations

import hmac
import re
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime

from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from ...config.project import Project
from ..auth.methods import InvalidTokenError, fingerprint
from ..auth.sealing import Seals
from ..limits import Limits
from ..stores.shared import SharedStore
from .clients import Clients, short_id
from .consent import choices_for
from .forms import NO_STORE, OAuthError, form_of, parameters_in
from .grants import Grants
from .identity import Identity
from .pages import consent_page
from .people import People
from .redirects import is_registered, with_query
from .sign_ins import Grant

SIGN_IN_SECONDS = 600
_AGAIN = "This sign-in has expired, or was started in another browser. Connect again."


class Pending(BaseModel):
    client: str
    redirect_uri: str
    state: str | None
    challenge: str
    scopes: list[str]
    browser: str
    """A hash of the cookie of the browser that saw the consent page."""
    read_only: bool = False
    nonce: str = ""
    verifier: str = ""


@dataclass
class SignIn:
    project: Project
    store: SharedStore
    seals: Seals
    limits: Limits
    clients: Clients
    grants: Grants
    identity: Identity
    people: People

    @property
    def _issuer(self) -> str:
        return self.project.settings.public_base

    @property
    def _cookie(self) -> str:
        # The prefix stops a sibling subdomain from planting the cookie.
        prefix = "__Host-" if self._issuer.startswith("https") else ""
        return f"{prefix}{self.project.catalog.package}_sign_in"

    async def authorize(self, request: Request) -> Response:
        given = parameters_in(request.scope["query_string"])
        client = await self.clients.find(given.get("client_id", ""))
        only = client.redirects[0] if len(client.redirects) == 1 else ""
        redirect_uri = given.get("redirect_uri", only)
        if not is_registered(redirect_uri, client.redirects):
            raise OAuthError("invalid_request", "The redirect URI is not one of this client's.")
        try:
            self._check(given)
        except OAuthError as error:
            return self._back(redirect_uri, given.get("state"), error.fields)
        known = self.project.scopes
        scopes = [each for each in known if each in given.get("scope", "").split()] or known
        scopes = ["read", *scopes] if "write" in scopes and "read" not in scopes else scopes
        cookie = request.cookies.get(self._cookie, "")
        cookie = cookie if re.fullmatch(r"[0-9a-f]{64}", cookie) else secrets.token_hex(32)
        pending = Pending(
            client=short_id(client.id),
            redirect_uri=redirect_uri,
            state=given.get("state"),
            challenge=given["code_challenge"],
            scopes=scopes,
            browser=fingerprint(cookie),
        )
        choices = choices_for(scopes, self.project.tools)
        sealed = self.seals.sign("consent", pending.model_dump(), SIGN_IN_SECONDS)
        title, action = self.project.catalog.title, f"{self._issuer}/oauth/consent"
        page = consent_page(title, client, redirect_uri, choices, action, sealed)
        secure = self._issuer.startswith("https")
        page.set_cookie(self._cookie, cookie, 2 * SIGN_IN_SECONDS, secure=secure, httponly=True)
        return page

    def _check(self, given: dict[str, str]) -> None:
        if given.get("response_type") != "code":
            raise OAuthError("unsupported_response_type", "The response_type must be code.")
        challenge = re.fullmatch(r"[A-Za-z0-9_-]{43}", given.get("code_challenge", ""))
        if not challenge or given.get("code_challenge_method") != "S256":
            raise OAuthError("invalid_request", "PKCE with S256 is required.")
        self.grants.demand_own_resource(given.get("resource"))

    async def consent(self, request: Request) -> Response:
        form = await form_of(request)
        claims = self.seals.verify("consent", form.get("request", ""))
        pending = self._in_this_browser(Pending.model_validate(claims) if claims else None, request)
        if form.get("decision") != "allow":
            return self._denied(pending, "The person declined.")
        if await self.limits.spend_sign_in(request):
            raise OAuthError("slow_down", "Too many sign-ins from here. Wait a minute.", 429)
        choices = choices_for(pending.scopes, self.project.tools)
        chosen = next((each for each in choices if each.value == form.get("access")), None)
        pending.scopes = chosen.scopes if chosen else ["read"]
        pending.read_only = chosen is None or chosen.read_only
        pending.nonce, pending.verifier, state = (secrets.token_urlsafe(32) for _ in range(3))
        url = await self.identity.sign_in_url(state, pending.nonce, pending.verifier)
        await self.store.put(
            f"sign-in:{fingerprint(state)}", pending.model_dump_json(), SIGN_IN_SECONDS
        )
        return RedirectResponse(url, 303, NO_STORE)

    async def callback(self, request: Request) -> Response:
        answer = parameters_in(request.scope["query_string"])
        record = await self.store.take(f"sign-in:{fingerprint(answer.get('state', ''))}")
        found = Pending.model_validate_json(record) if record else None
        pending = self._in_this_browser(found, request)
        try:
            account = await self.identity.verified_account(answer, pending.nonce, pending.verifier)
        except InvalidTokenError as rejection:
            return self._denied(pending, str(rejection))
        scopes = [each for each in pending.scopes if each in self.people.scopes_of(account)]
        if not scopes:
            return self._denied(pending, "This account is not allowed that access here.")
        grant = Grant(
            **account.model_dump(),
            client=pending.client,
            scopes=scopes,
            read_only=pending.read_only,
            signed_in=datetime.now(UTC),
        )
        code = await self.grants.code_for(grant, pending.redirect_uri, pending.challenge)
        return self._back(pending.redirect_uri, pending.state, {"code": code})

    def _in_this_browser(self, pending: Pending | None, request: Request) -> Pending:
        cookie = fingerprint(request.cookies.get(self._cookie, ""))
        if pending is None or not hmac.compare_digest(pending.browser, cookie):
            raise OAuthError("invalid_request", _AGAIN, 403)
        return pending

    def _denied(self, pending: Pending, reason: str) -> Response:
        fields = OAuthError("access_denied", reason).fields
        return self._back(pending.redirect_uri, pending.state, fields)

    def _back(self, redirect_uri: str, state: str | None, fields: dict[str, str]) -> Response:
        url = with_query(redirect_uri, {**fields, "state": state, "iss": self._issuer})
        return RedirectResponse(url, 303, NO_STORE)
