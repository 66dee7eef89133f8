"""Builds the hosted server from its settings, and stops at start if any are missing."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Any

from starlette.types import ASGIApp

from .. import VERSION
from ..config.custom_tools import CustomTool, custom_tool
from ..config.project import Project
from ..config.variables import check_variables
from ..errors import SettingsError, StoreUnavailableError
from ..extend import BaseApi, Markers
from ..server.web import Host
from .audit import AuditLog
from .auth.authentication import Authenticator
from .auth.forward import ForwardedTokenAuth
from .auth.keys import Keys
from .auth.methods import AuthMethod
from .auth.oauth import OAuthResourceServer
from .context import Hosting
from .gate import Gate
from .login.authorization_server import AuthorizationServer
from .requirements import check_requirements
from .settings import HostingSettings, Window

_NO_LIMIT = [Window(10**12, 60)]
# In the order to try them: a method that takes any token is last.
_METHODS: dict[str, Callable[[Hosting], AuthMethod]] = {
    "keys": Keys,
    "login": AuthorizationServer,
    "oauth": OAuthResourceServer,
    "forward": ForwardedTokenAuth,
}


class HostedServer(Host):
    """The hosted parts of an HTTP server: the store, the gate and the OAuth routes."""

    def __init__(self, project: Project) -> None:
        catalog, auth = project.catalog, set[str](project.settings.auth)
        check_variables(catalog, HostingSettings.model_fields)
        if "none" in auth and len(auth) > 1:
            raise SettingsError(f"{catalog.prefix}AUTH=none can't be combined with another method.")
        hosting = self._hosting = Hosting(project)
        # Before the service is first used, which is when it reads the project's tools.
        if hosting.settings.server_info:
            project.extensions.tools.append(_server_info_tool(hosting))
        super().__init__(hosting.service)
        self.service.pipeline.registry.lists_out_of_scope = hosting.settings.list_out_of_scope
        check_requirements(hosting)
        methods = [method(hosting) for name, method in _METHODS.items() if name in auth]
        self._authenticator = Authenticator(hosting, methods)
        self.routes = self._authenticator.routes
        self.root_routes = self._authenticator.root_routes
        self._audit = AuditLog(hosting.settings.audit_log, catalog.prefix, project.extensions.audit)

    def guard(self, endpoint: ASGIApp) -> ASGIApp:
        """Wraps the SDK's endpoint in the gate."""
        return Gate(endpoint, self._hosting, self._authenticator, self._audit)

    async def is_ready(self) -> bool:
        """Tries a write, which a locked file or a demoted Redis refuses though it can be read."""
        try:
            await self._hosting.store.charge("ready", 1, _NO_LIMIT)
        except StoreUnavailableError:
            return False
        return True

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        """The server's lifespan. At shutdown, flushes the audit log and closes the store."""
        try:
            yield
        finally:
            await self._audit.flush()
            await self._hosting.store.close()


def _server_info_tool(hosting: Hosting) -> CustomTool:
    """The optional tool that tells callers who they are."""
    catalog = hosting.catalog
    limits = hosting.limits

    async def server_info(api: BaseApi) -> dict[str, Any]:
        """Tells who you are to this server: your identity, scopes, context and rate limit."""
        caller = api.caller
        return {
            "server": catalog.command,
            "version": VERSION,
            "api_version": catalog.version,
            "identity": caller.identity,
            "scopes": None if caller.scopes is None else sorted(caller.scopes),
            "tools": caller.tools or None,
            "context": {name: caller.granted(name) for name in catalog.context},
            "rate_limit": limits.rate_of(caller),
            "write_cost": limits.write_cost,
        }

    made = custom_tool(server_info, Markers(read_only=True, category="Server"))
    return replace(made, tool=made.tool.model_copy(update={"scopes": ()}))
