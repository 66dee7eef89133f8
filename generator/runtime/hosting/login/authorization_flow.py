"""The browser's part of a sign-in: consent, proof of who it is, and back to the client."""

from __future__ import annotations

import hmac
import logging
import math
import re
import secrets
import time
import unicodedata
from collections.abc import Awaitable, Callable

from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from ...values.caller import with_implied_scopes
from ...values.hashing import sha256_hex
from ..context import Hosting
from ..endpoints import NO_STORE, parse_parameters, read_form
from ..errors import AuthUnavailableError, InvalidTokenError, OAuthError, UnclearVerdictError
from .authorization_request import REMEMBERED_SECONDS, Answer, Answers, AuthorizationRequest
from .clients import ClientRegistry, publisher_of, short_id
from .consent import choices_for, preselected
from .pages import Pages, unavailable
from .redirects import destination_of, home_of, is_registered, with_query
from .sign_in_methods import ApiKeyMethod, Person, SignInMethod
from .tokens import TokenService

logger = logging.getLogger(__name__)

SIGN_IN_SECONDS = 600
_API_KEY = re.compile(r"[ -~]{1,8192}")
_REMEMBERED_PAGES = 8
_EXPIRED_MESSAGE = (
    "This sign-in has expired, or was started in another browser. "
    "Go back to the application, and connect again."
)


class AuthorizationFlow:
    """Serves /oauth/authorize, /oauth/consent and /oauth/callback, which run in that order.

    With `api_key`, the consent page takes the key, and there is no callback. /oauth/return
    is the way back to the client from our other pages.
    """

    def __init__(
        self, hosting: Hosting, clients: ClientRegistry, tokens: TokenService, method: SignInMethod
    ) -> None:
        self.project = hosting.project
        self.store = hosting.store
        self.limits = hosting.limits
        self.clients = clients
        self.tokens = tokens
        self.method = method
        self.crypto = hosting.crypto
        self.answers = Answers(hosting)
        self.pages = Pages(hosting.catalog.title, hosting.settings)
        self._issuer = hosting.base_url
        self._is_https = hosting.base_url.startswith("https")
        # The prefix stops a sibling subdomain from planting the cookie.
        prefix = "__Host-" if self._is_https else ""
        self._cookie_name = f"{prefix}{hosting.catalog.package}_sign_in"

    async def authorize(self, request: Request) -> Response:
        query = parse_parameters(request.scope["query_string"])
        client_id = query.get("client_id", "")
        client_name, redirects = await self.clients.find(client_id)
        default_uri = redirects[0] if len(redirects) == 1 else ""
        redirect_uri = query.get("redirect_uri", default_uri)
        if not is_registered(redirect_uri, redirects):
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
            client=short_id(client_id),
            client_name=client_name,
            redirect_uri=redirect_uri,
            state=query.get("state"),
            challenge=query["code_challenge"],
            scopes=scopes,
            browser=sha256_hex(cookie),
            exp=int(time.time()) + SIGN_IN_SECONDS,
        )
        page = await self._consent_page(pending, request)
        self._set_cookie(page, self._cookie_name, cookie)
        return page

    def _validate_query(self, query: dict[str, str]) -> None:
        if query.get("response_type") != "code":
            raise OAuthError("unsupported_response_type", "The response_type must be code.")
        challenge = re.fullmatch(r"[A-Za-z0-9_-]{43}", query.get("code_challenge", ""))
        if not challenge or query.get("code_challenge_method") != "S256":
            raise OAuthError("invalid_request", "PKCE with S256 is required.")
        self.tokens.require_own_resource(query.get("resource", ""))

    async def consent(self, request: Request) -> Response:
        if request.method != "POST":
            pending = self._signed_request(request.query_params.get("request", ""))
            self._require_same_browser(pending, request)
            return await self._consent_page(pending, request)
        form = await read_form(request)
        pending = self._signed_request(form.get("request", ""))
        if form.get("decision") != "allow":
            return await self._cancel(pending, request)
        if not pending.has_expired:
            self._require_same_browser(pending, request)
        if await self.limits.charge_sign_in(request):
            error = OAuthError("slow_down", "Too many sign-ins from here. Wait a minute.", 429)
            return self._error_page(pending, error)
        return await self._once(pending, request, lambda: self._allow(pending, form, request))

    async def callback(self, request: Request) -> Response:
        query = parse_parameters(request.scope["query_string"])
        record = await self.store.get(f"sign-in:{sha256_hex(query.get('state', ''))}")
        if record is None or isinstance(method := self.method, ApiKeyMethod):
            raise OAuthError("invalid_request", _EXPIRED_MESSAGE, 403)
        agreed = AuthorizationRequest.model_validate_json(record)
        self._require_same_browser(agreed, request)

        async def identify() -> Answer:
            _require_unexpired(agreed)
            if query.get("error", "access_denied") != "access_denied":
                said = f"{query['error'][:60]!r}, {query.get('error_description', '')[:300]!r}"
                logger.error("The provider's sign-in page answered with an error: %s", said)
                message = "The sign-in failed, through no fault of yours. If it fails again, tell "
                raise OAuthError("server_error", f"{message}whoever runs this server.", 502)
            try:
                person = await method.person_from(query, agreed)
            except InvalidTokenError as rejection:
                return _denial(str(rejection))
            return await self._grant(agreed, person)

        return await self._once(agreed, request, identify)

    async def leave(self, request: Request) -> Response:
        """Gives the client the code that it has not used yet, or else the reason for none."""
        pending = self._signed_request(request.query_params.get("request", ""))
        answer = await self.answers.get(pending.id)
        if answer and await self.tokens.progress_of(answer.fields.get("code", "")) == "waiting":
            self._require_same_browser(pending, request)
            return self._redirect_to_client(pending.redirect_uri, pending.state, answer.fields)
        return await self._cancel(pending, request)

    async def _cancel(self, pending: AuthorizationRequest, request: Request) -> Response:
        """Grants nothing, so it works even after the page and its cookie have expired."""

        async def refuse() -> Answer:
            return Answer(fields=pending.failure)

        if not pending.has_expired:
            self._require_same_browser(pending, request)
        is_same_browser = self._is_same_browser(pending, request)
        if is_same_browser and not await self.limits.charge_sign_in(request):
            return await self._once(pending, request, refuse)
        if answer := await self.answers.get(pending.id):
            return await self._answered_page(pending, answer)
        return self._redirect_to_client(pending.redirect_uri, pending.state, pending.failure)

    async def _once(
        self,
        pending: AuthorizationRequest,
        request: Request,
        step: Callable[[], Awaitable[Answer | Response]],
    ) -> Response:
        """Takes a step of the sign-in, unless the client's request has its answer already."""
        try:
            async with self.answers.lock(pending.id):
                answer = await self.answers.get(pending.id)
                if answer and not (answer.is_owed and self._is_same_browser(pending, request)):
                    return await self._answered_page(pending, answer)
                if isinstance(result := answer or await step(), Response):
                    return result
                result.is_owed = await request.is_disconnected()
                # A refusal that nobody saw must not block the click that replaced it.
                if "code" in result.fields or not result.is_owed:
                    await self.answers.put(pending.id, result)
        except OAuthError as error:
            return self._error_page(pending, error)
        except AuthUnavailableError as outage:
            return self._error_page(pending, unavailable(outage))
        if result.lacking:
            return self._redirect_to_consent(pending)
        return self._redirect_to_client(pending.redirect_uri, pending.state, result.fields)

    async def _allow(
        self, pending: AuthorizationRequest, form: dict[str, str], request: Request
    ) -> Answer | Response:
        _require_unexpired(pending)
        choices = choices_for(pending.scopes, self.project.tools)
        chosen = next((each for each in choices if each.value == form.get("access")), None)
        pending.access = chosen.value if chosen else "read"
        agreed = pending.model_copy()
        agreed.scopes = chosen.scopes if chosen else ["read"]
        agreed.read_only = chosen is None or chosen.read_only
        if isinstance(self.method, ApiKeyMethod):
            try:
                person = await self._person_with_key(self.method, form.get("api_key", ""), request)
            except OAuthError as error:
                pending.problem = str(error)
                return self._redirect_to_consent(pending)
            if person.scopes.isdisjoint(agreed.scopes):
                pending.problem = "That key doesn't allow the access that you chose. Use another."
                return self._redirect_to_consent(pending)
            answer = await self._grant(agreed, person)
            answer.lacking = [each for each in agreed.scopes if each not in person.scopes]
            return answer
        agreed.expires = int(time.time()) + SIGN_IN_SECONDS
        agreed.nonce, agreed.verifier, state = (secrets.token_urlsafe(32) for _ in range(3))
        url = await self.method.sign_in_url(state, agreed)
        record = agreed.model_dump_json(by_alias=True)
        await self.store.put(f"sign-in:{sha256_hex(state)}", record, REMEMBERED_SECONDS)
        return RedirectResponse(url, 303, NO_STORE)

    async def _person_with_key(self, method: ApiKeyMethod, typed: str, request: Request) -> Person:
        """Raises `OAuthError` with a message that asks the person to try again."""
        # Web pages and mail add zero-width characters, which no key has.
        key = "".join(each for each in typed if unicodedata.category(each) != "Cf").strip()
        if not _API_KEY.fullmatch(key):
            raise OAuthError("invalid_request", "Paste your API key, and nothing else.")
        # Counted before the API is asked, so that parallel guesses can't outrun the limit.
        if wait := await self.limits.charge_key_attempt(request):
            message = f"Too many wrong keys came from here. Try again in {math.ceil(wait)} seconds."
            raise OAuthError("slow_down", message, 429)
        api = self.project.catalog.title
        try:
            person = await method.person_with_key(key)
        except InvalidTokenError:
            message = f"{api} doesn't accept that key. Check it and try again."
            raise OAuthError("access_denied", message) from None
        except AuthUnavailableError as outage:
            logger.error("An API key could not be checked. %s", outage)
            # Some APIs answer a wrong key unclearly, so such an attempt still counts.
            if not isinstance(outage, UnclearVerdictError):
                await self.limits.charge_key_attempt(request, -1)
            message = f"{api} couldn't check your key just now. Try again in a few minutes."
            raise OAuthError("temporarily_unavailable", message, 503) from None
        await self.limits.charge_key_attempt(request, -1)
        return person

    async def _grant(self, agreed: AuthorizationRequest, person: Person) -> Answer:
        scopes = [each for each in agreed.scopes if each in person.scopes]
        if not scopes:
            return _denial("This account is not allowed that access here.")
        return Answer(fields={"code": await self.tokens.issue_code(agreed, person, scopes)})

    async def _consent_page(self, pending: AuthorizationRequest, request: Request) -> Response:
        if answer := await self.answers.get(pending.id):
            return await self._answered_page(pending, answer)
        choices = choices_for(pending.scopes, self.project.tools)
        sent = next((each for each in choices if each.value == pending.access), None)
        # A reload loses the person's choice, so a page seen before preselects the least access.
        page_id, seen_cookie = sha256_hex(request.url.query)[:12], f"{self._cookie_name}_seen"
        seen = re.findall(r"[0-9a-f]{12}", request.cookies.get(seen_cookie, ""))
        destination, is_local = destination_of(pending.redirect_uri)
        page = self.pages.render(
            "consent.html",
            200,
            client_name=pending.client_name,
            publisher=publisher_of(pending.client),
            destination=destination,
            is_local=is_local,
            choices=choices,
            selected=choices[0] if page_id in seen else sent or preselected(choices),
            asks_for_key=isinstance(self.method, ApiKeyMethod),
            problem=pending.problem,
            action=f"{self._issuer}/oauth/consent",
            request=self._sign(pending),
        )
        self._set_cookie(page, seen_cookie, "".join([page_id, *seen][:_REMEMBERED_PAGES]))
        return page

    async def _answered_page(self, pending: AuthorizationRequest, answer: Answer) -> Response:
        progress = await self.tokens.progress_of(answer.fields.get("code", ""))
        url = (
            self._url("return", pending) if progress == "waiting" else home_of(pending.redirect_uri)
        )
        return self.pages.render(
            "answered.html", 200, progress=progress, lacking=answer.lacking, return_url=url
        )

    def _error_page(self, pending: AuthorizationRequest, error: OAuthError) -> Response:
        failed = pending.model_copy(update={"failure": error.fields})
        return self.pages.error(
            error,
            retry_url=None if pending.has_expired else self._url("consent", pending),
            return_url=self._url("return", failed),
        )

    def _sign(self, pending: AuthorizationRequest) -> str:
        claims = pending.model_dump(by_alias=True, exclude={"nonce", "verifier"})
        # A random id gives each redirect a new URL, so that it isn't taken for a reload.
        claims |= {"exp": pending.expires or 0, "jti": secrets.token_hex(4)}
        return self.crypto.sign("consent", claims)

    def _url(self, endpoint: str, pending: AuthorizationRequest) -> str:
        return f"{self._issuer}/oauth/{endpoint}?request={self._sign(pending)}"

    def _signed_request(self, signed: str) -> AuthorizationRequest:
        if not (claims := self.crypto.verify("consent", signed, even_expired=True)):
            raise OAuthError("invalid_request", _EXPIRED_MESSAGE, 403)
        return AuthorizationRequest.model_validate(claims)

    def _set_cookie(self, page: Response, name: str, value: str) -> None:
        page.set_cookie(name, value, REMEMBERED_SECONDS, secure=self._is_https, httponly=True)

    def _is_same_browser(self, pending: AuthorizationRequest, request: Request) -> bool:
        cookie = sha256_hex(request.cookies.get(self._cookie_name, ""))
        return hmac.compare_digest(pending.browser, cookie)

    def _require_same_browser(self, pending: AuthorizationRequest, request: Request) -> None:
        """Prevents CSRF."""
        if not self._is_same_browser(pending, request):
            raise OAuthError("invalid_request", _EXPIRED_MESSAGE, 403)

    def _redirect_to_consent(self, pending: AuthorizationRequest) -> Response:
        """A page that answered the POST itself would break Back and reload."""
        return RedirectResponse(self._url("consent", pending), 303, NO_STORE)

    def _redirect_to_client(
        self, redirect_uri: str, state: str | None, fields: dict[str, str]
    ) -> Response:
        url = with_query(redirect_uri, {**fields, "state": state, "iss": self._issuer})
        return RedirectResponse(url, 303, NO_STORE)


def _denial(reason: str) -> Answer:
    return Answer(fields=OAuthError("access_denied", reason).fields)


def _require_unexpired(pending: AuthorizationRequest) -> None:
    if pending.has_expired:
        message = "This sign-in has expired. Go back to the application, and connect again."
        raise OAuthError("access_denied", message, 403)
