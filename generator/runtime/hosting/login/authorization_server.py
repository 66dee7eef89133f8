"""The built-in sign-in as an `AUTH` method, with its routes and RFC 8414 metadata."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from ...errors import StoreUnavailableError
from ...server.service import Service
from ...values.caller import Caller
from ..auth.crypto import ServerCrypto
from ..auth.discovery import cors_route, document_route
from ..auth.provider import require_https, unverified_issuer
from ..errors import AuthUnavailableError, InvalidTokenError, OAuthError
from ..limits import RateLimiter
from ..settings import HostingSettings, require_settings
from ..stores.shared import SharedStore
from .answers import Answers
from .api_credentials import ApiCredentials, ApiSignIn
from .authorization_flow import AuthorizationFlow
from .client_assertions import ALGORITHMS
from .clients import AUTH_METHODS, ClientRegistry
from .forms import NO_STORE
from .pages import Pages, unavailable
from .sign_in_methods import ApiKeyMethod, ApiOAuthMethod, ProviderMethod, SignInMethod
from .tokens import TokenService

Handler = Callable[[Request], Awaitable[Response]]
_METADATA_PATH = "/.well-known/oauth-authorization-server"
# Checked together, so that one message names all that is missing.
_NEEDED = {
    "provider": ("login_issuer", "login_client_id", "login_client_secret"),
    "api_key": (),
    "api_oauth": ("login_client_id",),
}
_UNKNOWN_TOKEN = "The token is unknown, expired or revoked."


class AuthorizationServer:
    """Serves the /oauth endpoints, and verifies the access tokens that they issue."""

    def __init__(
        self, service: Service, settings: HostingSettings, store: SharedStore, limits: RateLimiter
    ) -> None:
        project, prefix = service.pipeline.project, service.catalog.prefix
        public_url = service.settings.public_url
        needed = {name: getattr(settings, name) for name in _NEEDED[settings.login_with]}
        require_settings(prefix, "login", public_url=public_url, secret=settings.secret, **needed)
        require_https(prefix, public_url=public_url)
        self.issuer, crypto = service.settings.public_base, ServerCrypto(settings.secret or "")
        method = self._method = _method(service, settings, crypto, f"{self.issuer}/oauth/callback")
        self._credentials = None
        if not isinstance(method, ProviderMethod):
            oauth_client = method.client if isinstance(method, ApiOAuthMethod) else None
            self._credentials = ApiCredentials(store, crypto, method.check, oauth_client)
        clients = ClientRegistry(crypto, settings.login_redirect_hosts, self.issuer, store)
        tokens = self._tokens = TokenService(self.issuer, store, crypto, clients, method)
        pages = Pages(service.catalog.title, settings)
        flow = AuthorizationFlow(
            project, store, crypto, limits, clients, tokens, method, pages, Answers(store, crypto)
        )
        metadata = self._metadata(project.scopes)
        self.routes = [
            Route("/oauth/authorize", _as_page(flow.authorize, pages)),
            Route("/oauth/consent", _as_page(flow.consent, pages), methods=["GET", "POST"]),
            Route("/oauth/callback", _as_page(flow.callback, pages)),
            Route("/oauth/return", _as_page(flow.leave, pages)),
            cors_route("/oauth/register", "POST", _as_json(clients.register)),
            cors_route("/oauth/token", "POST", _as_json(tokens.exchange)),
            cors_route("/oauth/revoke", "POST", _as_json(tokens.revoke)),
            document_route(_METADATA_PATH, metadata),
            # If the server is mounted under a path prefix, this is the only metadata URL that
            # clients try inside the prefix.
            document_route("/.well-known/openid-configuration", metadata | self._openid_fields()),
            document_route("/oauth/jwks", {"keys": []}),
        ]
        self.root_routes = [document_route(_METADATA_PATH + urlsplit(self.issuer).path, metadata)]

    def _metadata(self, scopes: list[str]) -> dict[str, object]:
        return {
            "issuer": self.issuer,
            "authorization_endpoint": f"{self.issuer}/oauth/authorize",
            "token_endpoint": f"{self.issuer}/oauth/token",
            "registration_endpoint": f"{self.issuer}/oauth/register",
            "revocation_endpoint": f"{self.issuer}/oauth/revoke",
            "scopes_supported": scopes,
            "response_types_supported": ["code"],
            "grant_types_supported": ["authorization_code", "refresh_token"],
            "code_challenge_methods_supported": ["S256"],
            "token_endpoint_auth_methods_supported": AUTH_METHODS,
            "token_endpoint_auth_signing_alg_values_supported": ALGORITHMS,
            "revocation_endpoint_auth_methods_supported": AUTH_METHODS,
            "revocation_endpoint_auth_signing_alg_values_supported": ALGORITHMS,
            "authorization_response_iss_parameter_supported": True,
            "client_id_metadata_document_supported": True,
        }

    def _openid_fields(self) -> dict[str, object]:
        """No ID token is ever issued, but the TypeScript SDKs refuse the document without these."""
        return {
            "jwks_uri": f"{self.issuer}/oauth/jwks",
            "subject_types_supported": ["public"],
            "id_token_signing_alg_values_supported": ["RS256"],
        }

    def recognises(self, token: str) -> bool:
        return unverified_issuer(token) == self.issuer

    async def verify(self, token: str, is_throttled: Callable[[], bool]) -> Caller:
        if (found := await self._tokens.grant_for_access_token(token)) is None:
            raise InvalidTokenError(_UNKNOWN_TOKEN)
        grant_id, grant = found
        if not (scopes := self._method.scopes_of(grant).intersection(grant.scopes)):
            raise InvalidTokenError(_UNKNOWN_TOKEN)
        sign_in = credential = None
        if self._credentials:
            if (held := await self._credentials.usable(grant_id)) is None:
                await self._credentials.end(grant_id)
                raise InvalidTokenError("The API no longer accepts this sign-in.")
            sign_in = ApiSignIn(self._credentials, grant_id, held)
            credential = held.tokens.access_token
        return Caller(
            # Unlike an email, an account's name at the API may be case-sensitive.
            identity=f"login:{grant.email if sign_in else grant.email.lower()}",
            scopes=scopes,
            context=self._method.context_of(grant),
            credential=credential,
            client=grant.client,
            read_only=grant.read_only,
            sign_in=sign_in,
        )


def _method(
    service: Service, settings: HostingSettings, crypto: ServerCrypto, callback_url: str
) -> SignInMethod:
    match settings.login_with:
        case "provider":
            return ProviderMethod(service, settings, callback_url)
        case "api_key":
            return ApiKeyMethod(service, settings, crypto)
        case "api_oauth":
            return ApiOAuthMethod(service, settings, callback_url)


def _as_page(handler: Handler, pages: Pages) -> Handler:
    """Wraps a handler so that its errors become pages."""

    async def handle(request: Request) -> Response:
        try:
            return await handler(request)
        except OAuthError as error:
            return pages.error(error)
        except (AuthUnavailableError, StoreUnavailableError) as outage:
            return pages.error(unavailable(outage))

    return handle


def _as_json(handler: Handler) -> Handler:
    """Wraps a handler so that its errors become OAuth error responses."""

    async def handle(request: Request) -> Response:
        try:
            return await handler(request)
        except OAuthError as refusal:
            error = refusal
        except (AuthUnavailableError, StoreUnavailableError) as outage:
            error = OAuthError("temporarily_unavailable", str(outage), 503)
        challenge = {"WWW-Authenticate": 'Basic realm="clients"'} if error.status == 401 else {}
        return JSONResponse(error.fields, error.status, {**NO_STORE, **challenge})

    return handle
