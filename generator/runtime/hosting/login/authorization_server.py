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
from .allowlist import Allowlist
from .authorization_flow import AuthorizationFlow
from .clients import AUTH_METHODS, ClientRegistry
from .forms import NO_STORE
from .oidc_client import OidcClient
from .pages import error_page
from .tokens import TokenService

Handler = Callable[[Request], Awaitable[Response]]
_METADATA_PATH = "/.well-known/oauth-authorization-server"


class AuthorizationServer:
    """Serves the /oauth endpoints, and verifies the access tokens that they issue."""

    def __init__(
        self, service: Service, settings: HostingSettings, store: SharedStore, limits: RateLimiter
    ) -> None:
        project, upstream = service.pipeline.project, service.pipeline.upstream
        prefix, public_url = service.catalog.prefix, service.settings.public_url
        require_settings(
            prefix,
            "login",
            public_url=public_url,
            secret=settings.secret,
            login_issuer=settings.login_issuer,
            login_client_id=settings.login_client_id,
            login_client_secret=settings.login_client_secret,
            token=upstream.credentials.secrets or project.extensions.credential,
        )
        require_https(prefix, public_url=public_url, login_issuer=settings.login_issuer)
        self.issuer, crypto = service.settings.public_base, ServerCrypto(settings.secret or "")
        self._allowlist = Allowlist(settings, project.scopes, prefix)
        clients = ClientRegistry(crypto, settings.login_redirect_hosts)
        tokens = self._tokens = TokenService(self.issuer, store, crypto, clients, self._allowlist)
        oidc_client = OidcClient(upstream, settings, f"{self.issuer}/oauth/callback")
        flow = AuthorizationFlow(
            project, store, crypto, limits, clients, tokens, oidc_client, self._allowlist
        )
        metadata = self._metadata(project.scopes)
        self.routes = [
            Route("/oauth/authorize", _handling_errors(flow.authorize, _as_page)),
            Route("/oauth/consent", _handling_errors(flow.consent, _as_page), methods=["POST"]),
            Route("/oauth/callback", _handling_errors(flow.callback, _as_page)),
            cors_route("/oauth/register", "POST", _handling_errors(clients.register, _as_json)),
            cors_route("/oauth/token", "POST", _handling_errors(tokens.exchange, _as_json)),
            cors_route("/oauth/revoke", "POST", _handling_errors(tokens.revoke, _as_json)),
            document_route(_METADATA_PATH, metadata),
            # If the server is mounted under a path prefix, this is the only metadata URL that
            # clients try inside the prefix.
            document_route("/.well-known/openid-configuration", metadata),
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
            "revocation_endpoint_auth_methods_supported": AUTH_METHODS,
            "authorization_response_iss_parameter_supported": True,
            "client_id_metadata_document_supported": True,
        }

    def recognises(self, token: str) -> bool:
        return unverified_issuer(token) == self.issuer

    async def verify(self, token: str, is_throttled: Callable[[], bool]) -> Caller:
        grant = await self._tokens.grant_for_access_token(token)
        scopes = self._allowlist.scopes_of(grant).intersection(grant.scopes) if grant else None
        if not grant or not scopes:
            raise InvalidTokenError("The token is unknown, expired or revoked.")
        return Caller(
            identity=f"login:{grant.email.lower()}",
            scopes=scopes,
            context=self._allowlist.context_of(grant),
            client=grant.client,
            read_only=grant.read_only,
        )


def _handling_errors(handler: Handler, render_error: Callable[[OAuthError], Response]) -> Handler:
    """Wraps a handler so that its errors become responses."""

    async def handle(request: Request) -> Response:
        try:
            return await handler(request)
        except OAuthError as error:
            return render_error(error)
        except (AuthUnavailableError, StoreUnavailableError) as outage:
            return render_error(OAuthError("temporarily_unavailable", str(outage), 503))

    return handle


def _as_page(error: OAuthError) -> Response:
    return error_page(str(error), error.status)


def _as_json(error: OAuthError) -> Response:
    challenge = {"WWW-Authenticate": 'Basic realm="clients"'} if error.status == 401 else {}
    return JSONResponse(error.fields, error.status, {**NO_STORE, **challenge})
