"""The ASGI app: `/mcp`, `/health` and `/ready`."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp, Receive, Scope, Send

from .. import VERSION
from ..config.project import Project, has_hosting, hosting_module, load_project
from ..errors import SettingsError
from ..values.caller import SCOPE_KEY, RequestContext
from .protocol import create_server
from .request_checks import RequestChecks, rpc_error
from .service import Service


class Host:
    """Takes every caller for the local one. Hosting has the subclass for many callers."""

    def __init__(self, service: Service) -> None:
        self.service, self.routes, self.root_routes = service, list[Route](), list[Route]()

    def guard(self, endpoint: ASGIApp) -> ASGIApp:
        async def as_local(scope: Scope, receive: Receive, send: Send) -> None:
            await endpoint({**scope, SCOPE_KEY: RequestContext()}, receive, send)

        return as_local

    async def is_ready(self) -> bool:
        return True

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        yield


class App:
    """The server as an ASGI app. An app that mounts this one must run its `lifespan`."""

    def __init__(self, project: Project) -> None:
        if has_hosting():
            self._host: Host = hosting_module("host").HostedServer(project)
        elif methods := set(project.settings.auth) - {"none"}:
            raise SettingsError(
                f"{project.catalog.prefix}AUTH={min(methods)} needs the hosting code. "
                "Generate this project again with --hosting."
            )
        else:
            self._host = Host(Service(project))
        self._request_checks = RequestChecks(project.settings, project.catalog.prefix)
        self._sessions = StreamableHTTPSessionManager(
            create_server(self._host.service),
            stateless=True,
            max_request_body_size=project.settings.max_request_bytes,
        )
        self._endpoint = self._host.guard(self._sessions.handle_request)
        if project.settings.allowed_origins:
            self._endpoint = CORSMiddleware(
                self._endpoint,
                allow_origins=["*"],  # `RequestChecks` has checked the origin.
                allow_methods=["*"],
                allow_headers=["*"],
                expose_headers=["WWW-Authenticate", "Retry-After"],
            )
        self._started = False
        self._health = {"status": "ok", "name": project.catalog.command, "version": VERSION}
        self.root_routes = list(self._host.root_routes)
        """OAuth discovery at the site's root, for an app that mounts this one under a prefix."""
        probes = [Route("/health", self._report_health), Route("/ready", self._report_readiness)]
        routes = [*probes, *self._host.routes, *self.root_routes]
        self._router = Router(routes, redirect_slashes=False, lifespan=self.lifespan)

    @asynccontextmanager
    async def lifespan(self, _: object = None) -> AsyncIterator[None]:
        async with self._host.running(), self._sessions.run():
            self._started = True
            yield

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("path", "").removeprefix(scope.get("root_path", ""))
        handler: ASGIApp = self._router
        if scope["type"] == "http" and path in ("/mcp", "/mcp/"):
            handler = self._request_checks.refusal(scope) or self._endpoint
            if not self._started:
                handler = rpc_error(500, "The app that mounts this one must run its lifespan.")
        await handler(scope, receive, send)

    async def _report_health(self, _: Request) -> Response:
        return JSONResponse(self._health)

    async def _report_readiness(self, _: Request) -> Response:
        if self._started and await self._host.is_ready():
            return JSONResponse({"status": "ready"})
        return JSONResponse({"status": "unavailable"}, 503)


def create_mounted_app(package: str) -> App:
    project = load_project(package)
    if not project.settings.auth:
        raise SettingsError(
            f"Set {project.catalog.prefix}AUTH to say who may call this app. "
            "Use none only where the app that mounts it checks callers itself."
        )
    return App(project)
