"""The browser's part of a sign-in: consent, proof of who it is, and back to the client."""

from __future__ import annotations

import hmac
import math
import re
import secrets
from dataclasses import dataclass
from datetime import UTC, datetime

from pydantic import BaseModel
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from ...config.project import Project
from ...values.caller import Caller, with_implied_scopes
from ...values.hashing import sha256_hex
from ..auth.crypto import ServerCrypto
from ..errors import AuthUnavailableError, InvalidTokenError, OAuthError
from ..limits import RateLimiter
from ..stores.shared import SharedStore
from .api_credentials import encrypted
from .clients import ClientRegistry, publisher_of, short_id
from .consent import Choice, choices_for, preselected
from .forms import NO_STORE, parse_parameters, read_form
from .grant_store import Grant
from .pages import Pages
from .redirects import destination_of, is_registered, with_query
from .sign_in_methods import ApiKeyMethod, Attempt, Person, SignInMethod
from .tokens import TokenService

SIGN_IN_SECONDS = 600
_API_KEY = re.compile(r"[ -~]{1,8192}")
_EXPIRED_MESSAGE = "This sign-in has expired, or was started in another browser. Connect again."


class AuthorizationRequest(BaseModel):
    """A client's authorization request, kept from the consent page until the callback."""

    client: str
    client_name: str = ""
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
class AuthorizationFlow:
    """Serves /oauth/authorize, /oauth/consent and /oauth/callback, which run in that order.

    With `api_key`, the consent page takes the key, and there is no callback.
    """

    project: Project
    store: SharedStore
    crypto: ServerCrypto
    limits: RateLimiter
    clients: ClientRegistry
    tokens: TokenService
    method: SignInMethod
    pages: Pages

    @property
    def _issuer(self) -> str:
        return self.project.settings.public_base

    @property
    def _cookie_name(self) -> str:
        # The prefix stops a sibling subdomain from planting the cookie.
        prefix = "__Host-" if self._issuer.startswith("https") else ""
        return f"{prefix}{self.project.catalog.package}_sign_in"

    async def authorize(self, request: Request) -> Response:
        query = parse_parameters(request.scope["query_string"])
        client = await self.clients.find(query.get("client_id", ""))
        default_uri = client.redirects[0] if len(client.redirects) == 1 else ""
        redirect_uri = query.get("redirect_uri", default_uri)
        if not is_registered(redirect_uri, client.redirects):
            raise OAuthError("invalid_request", "The redirect URI is not one of this client's.")
        try:
            self._validate_query(query)
        except OAuthError as error:
            return self._redirect_to_client(redirect_uri, query.get("state"), error.fields)
        known = self.project.scopes
        requested = with_implied_scopes(query.get("scope", "").split())
        scopes = [each for each in known if each in requested] or known
        cookie = request.cookies.get(self._cookie_name, "")
        cookie = cookie if re.fullmatch(r"[0-9a-f]{64}", cookie) else secrets.token_hex(32)
        pending = AuthorizationRequest(
            client=short_id(client.id),
            client_name=client.name,
            redirect_uri=redirect_uri,
            state=query.get("state"),
            challenge=query["code_challenge"],
            scopes=scopes,
            browser=sha256_hex(cookie),
        )
        signed_request = self.crypto.sign("consent", pending.model_dump(), SIGN_IN_SECONDS)
        page = self._consent_page(pending, signed_request)
        secure = self._issuer.startswith("https")
        page.set_cookie(
            self._cookie_name, cookie, 2 * SIGN_IN_SECONDS, secure=secure, httponly=True
        )
        return page

    def _validate_query(self, query: dict[str, str]) -> None:
        if query.get("response_type") != "code":
            raise OAuthError("unsupported_response_type", "The response_type must be code.")
        challenge = re.fullmatch(r"[A-Za-z0-9_-]{43}", query.get("code_challenge", ""))
        if not challenge or query.get("code_challenge_method") != "S256":
            raise OAuthError("invalid_request", "PKCE with S256 is required.")
        self.tokens.require_own_resource(query.get("resource", ""))

    async def consent(self, request: Request) -> Response:
        form = await read_form(request)
        claims = self.crypto.verify("consent", form.get("request", ""))
        pending = self._require_same_browser(
            AuthorizationRequest.model_validate(claims) if claims else None, request
        )
        if form.get("decision") != "allow":
            return self._redirect_with_denial(pending, "The person declined.")
        if await self.limits.charge_sign_in(request):
            raise OAuthError("slow_down", "Too many sign-ins from here. Wait a minute.", 429)
        choices = choices_for(pending.scopes, self.project.tools)
        chosen = next((each for each in choices if each.value == form.get("access")), None)
        agreed = pending.model_copy()
        agreed.scopes = chosen.scopes if chosen else ["read"]
        agreed.read_only = chosen is None or chosen.read_only
        if isinstance(self.method, ApiKeyMethod):
            try:
                person = await self._person_with_key(self.method, form.get("api_key", ""), request)
            except OAuthError as error:
                return self._consent_page(pending, form["request"], chosen, error)
            return await self._finish(agreed, person)
        agreed.nonce, agreed.verifier, state = (secrets.token_urlsafe(32) for _ in range(3))
        caller = Caller("", frozenset(agreed.scopes), read_only=agreed.read_only)
        url = await self.method.sign_in_url(state, Attempt(agreed.nonce, agreed.verifier), caller)
        await self.store.put(
            f"sign-in:{sha256_hex(state)}", agreed.model_dump_json(), SIGN_IN_SECONDS
        )
        return RedirectResponse(url, 303, NO_STORE)

    async def _person_with_key(self, method: ApiKeyMethod, typed: str, request: Request) -> Person:
        """Raises `OAuthError` with a message that asks the person to try again."""
        if not _API_KEY.fullmatch(key := typed.strip()):
            raise OAuthError("invalid_request", "Paste your API key, and nothing else.")
        # Counted before the API is asked, so that parallel guesses can't outrun the limit.
        if wait := await self.limits.charge_key_attempt(request):
            message = f"Too many wrong keys came from here. Try again in {math.ceil(wait)} seconds."
            raise OAuthError("slow_down", message, 429)
        try:
            person = await method.person_with_key(key)
        except InvalidTokenError:
            message = (
                f"{self.project.catalog.title} doesn't accept that key. Check it and try again."
            )
            raise OAuthError("access_denied", message) from None
        except AuthUnavailableError as outage:
            await self.limits.charge_key_attempt(request, -1)
            raise OAuthError("temporarily_unavailable", str(outage), 503) from None
        await self.limits.charge_key_attempt(request, -1)
        return person

    async def callback(self, request: Request) -> Response:
        if isinstance(self.method, ApiKeyMethod):
            raise OAuthError("invalid_request", _EXPIRED_MESSAGE, 403)
        query = parse_parameters(request.scope["query_string"])
        record = await self.store.take(f"sign-in:{sha256_hex(query.get('state', ''))}")
        found = AuthorizationRequest.model_validate_json(record) if record else None
        agreed = self._require_same_browser(found, request)
        try:
            person = await self.method.person_from(query, Attempt(agreed.nonce, agreed.verifier))
        except InvalidTokenError as rejection:
            return self._redirect_with_denial(agreed, str(rejection))
        return await self._finish(agreed, person)

    async def _finish(self, agreed: AuthorizationRequest, person: Person) -> Response:
        scopes = [each for each in agreed.scopes if each in person.scopes]
        if not scopes:
            return self._redirect_with_denial(
                agreed, "This account is not allowed that access here."
            )
        grant = Grant(
            **person.account.model_dump(),
            method=self.method.name,
            client=agreed.client,
            scopes=scopes,
            read_only=agreed.read_only,
            signed_in=datetime.now(UTC),
        )
        credential = encrypted(person.tokens, self.crypto) if person.tokens else None
        code = await self.tokens.issue_code(
            grant, credential, agreed.redirect_uri, agreed.challenge
        )
        return self._redirect_to_client(agreed.redirect_uri, agreed.state, {"code": code})

    def _consent_page(
        self,
        pending: AuthorizationRequest,
        signed_request: str,
        selected: Choice | None = None,
        problem: OAuthError | None = None,
    ) -> Response:
        choices = choices_for(pending.scopes, self.project.tools)
        destination, is_local = destination_of(pending.redirect_uri)
        return self.pages.render(
            "consent.html",
            problem.status if problem else 200,
            client_name=pending.client_name,
            publisher=publisher_of(pending.client),
            destination=destination,
            is_local=is_local,
            choices=choices,
            selected=selected or preselected(choices),
            asks_for_key=isinstance(self.method, ApiKeyMethod),
            problem=str(problem or ""),
            action=f"{self._issuer}/oauth/consent",
            request=signed_request,
        )

    def _require_same_browser(
        self, pending: AuthorizationRequest | None, request: Request
    ) -> AuthorizationRequest:
        """Refuses a request that has expired or began in another browser, to prevent CSRF."""
        cookie = sha256_hex(request.cookies.get(self._cookie_name, ""))
        if pending is None or not hmac.compare_digest(pending.browser, cookie):
            raise OAuthError("invalid_request", _EXPIRED_MESSAGE, 403)
        return pending

    def _redirect_with_denial(self, pending: AuthorizationRequest, reason: str) -> Response:
        fields = OAuthError("access_denied", reason).fields
        return self._redirect_to_client(pending.redirect_uri, pending.state, fields)

    def _redirect_to_client(
        self, redirect_uri: str, state: str | None, fields: dict[str, str]
    ) -> Response:
        url = with_query(redirect_uri, {**fields, "state": state, "iss": self._issuer})
        return RedirectResponse(url, 303, NO_STORE)
