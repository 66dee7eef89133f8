"""The built-in sign-in as an `AUTH` method, with its routes and RFC 8414 metadata."""

from __future__ import annotations

from urllib.parse import urlsplit

from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from ...catalog.model import Json
from ...values.caller import ANY_CONTEXT, Caller
from ..auth.methods import AuthMethod
from ..context import Hosting
from ..crypto import unverified_claim
from ..endpoints import NO_STORE, Handler, cors_route
from ..errors import OUTAGES, InvalidTokenError, OAuthError
from .authorization_flow import AuthorizationFlow
from .clients import AUTH_METHODS, ClientRegistry
from .metadata_documents import ALGORITHMS
from .pages import Pages, unavailable
from .sign_in_methods import ApiKeyMethod, ApiOAuthMethod, ProviderMethod, SignInMethod
from .tokens import TokenService

_METADATA_PATH = "/.well-known/oauth-authorization-server"
_METHODS: dict[str, type[SignInMethod]] = {
    "provider": ProviderMethod,
    "api_key": ApiKeyMethod,
    "api_oauth": ApiOAuthMethod,
}


class AuthorizationServer(AuthMethod):
    """Serves the /oauth endpoints, and verifies the access tokens that they issue."""

    def __init__(self, hosting: Hosting) -> None:
        self.issuer = hosting.base_url
        clients = ClientRegistry(hosting)
        method = self._method = _METHODS[hosting.settings.login_with](hosting)
        tokens = self._tokens = TokenService(hosting, clients, method)
        flow = AuthorizationFlow(hosting, clients, tokens, method)
        pages = flow.pages
        metadata = self._metadata(hosting.project.scopes)
        self.routes = [
            Route("/oauth/authorize", _as_page(flow.authorize, pages)),
            Route("/oauth/consent", _as_page(flow.consent, pages), methods=["GET", "POST"]),
            Route("/oauth/callback", _as_page(flow.callback, pages)),
            Route("/oauth/return", _as_page(flow.leave, pages)),
            cors_route("/oauth/register", "POST", _as_json(clients.register)),
            cors_route("/oauth/token", "POST", _as_json(tokens.exchange)),
            cors_route("/oauth/revoke", "POST", _as_json(tokens.revoke)),
            _document_route(_METADATA_PATH, metadata),
            # If the server is mounted under a path prefix, this is the only metadata URL that
            # clients try inside the prefix.
            _document_route("/.well-known/openid-configuration", metadata | self._openid_fields()),
            _document_route("/oauth/jwks", {"keys": []}),
        ]
        self.root_routes = [_document_route(_METADATA_PATH + urlsplit(self.issuer).path, metadata)]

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

    async def authorization_server(self) -> str:
        return self.issuer

    def recognises(self, token: str) -> bool:
        return unverified_claim(token, "iss") == self.issuer

    async def verify(self, token: str, request: Request) -> Caller:
        method = self._method
        claims, grant = await self._tokens.verify("access", token)
        scopes = method.scopes_of(grant).intersection(claims["scope"].split()) if grant else None
        if not grant or not scopes:
            raise InvalidTokenError("The token is unknown, expired or revoked.")
        if isinstance(method, ProviderMethod):
            name = grant.email.lower()
            context = method.allowlist.context_of(grant)
            sign_in = credential = None
        else:
            # Unlike an email, an account's name at the API may be case-sensitive.
            name = grant.email
            context = ANY_CONTEXT
            sign_in = await method.credentials.sign_in(claims["sid"])
            credential = (await sign_in.token()).value
        return Caller(
            identity=f"login:{name}",
            scopes=scopes,
            context=context,
            credential=credential,
            client=grant.client,
            read_only=grant.read_only,
            sign_in=sign_in,
        )


def _document_route(path: str, document: Json) -> Route:
    """A route that serves a fixed JSON document to any origin."""

    async def serve(_: Request) -> Response:
        return JSONResponse(document)

    return cors_route(path, "GET", serve)


def _as_page(handler: Handler, pages: Pages) -> Handler:
    """Wraps a handler so that its errors become pages."""

    async def handle(request: Request) -> Response:
        try:
            return await handler(request)
        except OAuthError as error:
            return pages.error(error)
        except OUTAGES as outage:
            return pages.error(unavailable(outage))

    return handle


def _as_json(handler: Handler) -> Handler:
    """Wraps a handler so that its errors become OAuth error responses."""

    async def handle(request: Request) -> Response:
        try:
            return await handler(request)
        except OAuthError as refusal:
            error = refusal
        except OUTAGES as outage:
            error = OAuthError("temporarily_unavailable", str(outage), 503)
        challenge = {"WWW-Authenticate": 'Basic realm="clients"'} if error.status == 401 else {}
        return JSONResponse(error.fields, error.status, {**NO_STORE, **challenge})

    return handle
