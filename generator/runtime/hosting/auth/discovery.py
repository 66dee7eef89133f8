"""How clients learn to authenticate: challenges, and the metadata of RFC 9728."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Sequence
from urllib.parse import urlsplit

from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route

from ...catalog.model import Json
from ...config.project import Project
from .methods import parse_scopes
from .provider import IdentityProvider

Issuer = str | IdentityProvider
"""This server's own address, or an outside provider, which is asked how it spells its own."""

_METADATA_PATH = "/.well-known/oauth-protected-resource"


def cors_route(path: str, method: str, handler: Callable[[Request], Awaitable[Response]]) -> Route:
    """A route open to any origin, for clients in a browser. It must not rely on cookies."""
    cors = Middleware(CORSMiddleware, allow_origins=["*"], allow_methods=["*"], allow_headers=["*"])
    return Route(path, handler, methods=[method, "OPTIONS"], middleware=[cors])


def document_route(path: str, document: Json) -> Route:
    """A route that serves a fixed JSON document to any origin."""

    async def serve(_: Request) -> Response:
        return JSONResponse(document)

    return cors_route(path, "GET", serve)


class Discovery:
    """Serves the protected resource metadata, and builds the challenges that point to it."""

    def __init__(
        self, project: Project, issuers: Sequence[Issuer], scope_map: dict[str, str]
    ) -> None:
        base = project.settings.public_base
        self._scope_map, self._realm = scope_map, project.catalog.command
        self._metadata_url = f"{base}{_METADATA_PATH}/mcp" if issuers else None
        self._all_scopes = self._provider_scopes(project.scopes)
        document = {
            "resource": f"{base}/mcp",
            "resource_name": project.catalog.title,
            "scopes_supported": self._all_scopes,
            "bearer_methods_supported": ["header"],
        }

        async def serve(_: Request) -> Response:
            spelt = [i if isinstance(i, str) else await i.spelt_issuer() for i in issuers]
            return JSONResponse({**document, "authorization_servers": spelt})

        paths = (_METADATA_PATH, f"{_METADATA_PATH}/mcp") if issuers else ()
        self.routes = [cors_route(path, "GET", serve) for path in paths]
        at_root = f"{_METADATA_PATH}{urlsplit(base).path}/mcp"
        self.root_routes = [cors_route(at_root, "GET", serve)] if issuers else []

    def challenge(self, error: str = "", description: str = "", scopes: Sequence[str] = ()) -> str:
        """The value of a `WWW-Authenticate` header."""
        wanted = (
            self._provider_scopes(scopes) if scopes else self._metadata_url and self._all_scopes
        )
        parts = {
            "realm": self._realm,
            "error": error,
            "error_description": description,
            "scope": " ".join(wanted or ()),
            "resource_metadata": self._metadata_url,
        }
        return "Bearer " + ", ".join(f'{key}="{value}"' for key, value in parts.items() if value)

    def _provider_scopes(self, scopes: Sequence[str]) -> list[str]:
        """Translates our scopes into the provider's names, which are what a client requests."""
        if not self._scope_map:
            return list(scopes)
        return [
            next(iter(theirs))
            for scope in scopes
            if (theirs := [k for k, ours in self._scope_map.items() if scope in parse_scopes(ours)])
        ]
