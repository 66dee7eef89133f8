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
from ..auth.discovery import document_route, open_route
from ..auth.methods import AuthUnavailableError, InvalidTokenError
from ..auth.provider import demand_tls, unverified_issuer
from ..auth.sealing import Seals
from ..limits import Limits
from ..settings import HostingSettings, demand
from ..stores.shared import SharedStore
from .clients import AUTH_METHODS, Clients
from .forms import NO_STORE, OAuthError
from .grants import Grants
from .identity import Identity
from .pages import error_page
from .people import People
from .sign_in import SignIn

Handler = Callable[[Request], Awaitable[Response]]
_METADATA = "/.well-known/oauth-authorization-server"


class Login:
    def __init__(
        self, service: Service, settings: HostingSettings, store: SharedStore, limits: Limits
    ) -> None:
        project, upstream = service.pipeline.project, service.pipeline.upstream
        prefix, public_url = service.catalog.prefix, service.settings.public_url
        demand(
            prefix,
            "login",
            public_url=public_url,
            secret=settings.secret,
            login_issuer=settings.login_issuer,
            login_client_id=settings.login_client_id,
            login_client_secret=settings.login_client_secret,
            token=upstream.credentials.secrets or project.extensions.credential,
        )
        demand_tls(prefix, public_url=public_url, login_issuer=settings.login_issuer)
        self.issuer, seals = service.settings.public_base, Seals(settings.secret or "")
        self._people = People(settings, project.scopes, prefix)
        clients = Clients(seals, settings.login_redirect_hosts)
        grants = self._grants = Grants(self.issuer, store, seals, clients, self._people)
        identity = Identity(upstream, settings, f"{self.issuer}/oauth/callback")
        sign_in = SignIn(project, store, seals, limits, clients, grants, identity, self._people)
        metadata = self._metadata(project.scopes)
        self.routes = [
            Route("/oauth/authorize", _guarded(sign_in.authorize, _as_page)),
            Route("/oauth/consent", _guarded(sign_in.consent, _as_page), methods=["POST"]),
            Route("/oauth/callback", _guarded(sign_in.callback, _as_page)),
            open_route("/oauth/register", "POST", _guarded(clients.register, _as_json)),
            open_route("/oauth/token", "POST", _guarded(grants.exchange, _as_json)),
            open_route("/oauth/revoke", "POST", _guarded(grants.revoke, _as_json)),
            document_route(_METADATA, metadata),
            # Under a path prefix, this is the one place below it where clients look.
            document_route("/.well-known/openid-configuration", metadata),
        ]
        self.root_routes = [document_route(_METADATA + urlsplit(self.issuer).path, metadata)]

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

    async def verify(self, token: str, suspect: Callable[[], bool]) -> Caller:
        grant = await self._grants.behind(token)
        scopes = self._people.scopes_of(grant).intersection(grant.scopes) if grant else None
        if not grant or not scopes:
            raise InvalidTokenError("The token is unknown, expired or revoked.")
        return Caller(
            identity=f"login:{grant.email.lower()}",
            scopes=scopes,
            context=self._people.context_of(grant),
            client=grant.client,
            read_only=grant.read_only,
        )


def _guarded(handler: Handler, answer: Callable[[OAuthError], Response]) -> Handler:
    async def guarded(request: Request) -> Response:
        try:
            return await handler(request)
        except OAuthError as error:
            return answer(error)
        except (AuthUnavailableError, StoreUnavailableError) as outage:
            return answer(OAuthError("temporarily_unavailable", str(outage), 503))

    return guarded


def _as_page(error: OAuthError) -> Response:
    return error_page(str(error), error.status)


def _as_json(error: OAuthError) -> Response:
    challenge = {"WWW-Authenticate": 'Basic realm="clients"'} if error.status == 401 else {}
    return JSONResponse(error.fields, error.status, {**NO_STORE, **challenge})
