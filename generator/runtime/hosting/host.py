"""Puts the hosted server together from its settings, or says which are missing."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.routing import Route
from starlette.types import ASGIApp

from ..config.project import Project
from ..config.settings import load_settings
from ..config.variables import check_variables
from ..errors import SettingsError, ToolError
from ..server.service import Service
from .audit import Audit
from .auth.authentication import Authentication
from .auth.discovery import Discovery
from .auth.forward import Forward
from .auth.keys import Keys
from .auth.methods import Method
from .auth.oauth import OAuth
from .auth.sealing import Seals
from .gate import Gate
from .limits import Limits
from .login.method import Login
from .server_info import server_info_tool
from .settings import HostingSettings
from .stores.shared import open_store


class HostedServer:
    def __init__(self, project: Project) -> None:
        catalog, auth = project.catalog, set[str](project.settings.auth)
        check_variables(catalog, HostingSettings.model_fields)
        if "none" in auth and len(auth) > 1:
            raise SettingsError(f"{catalog.prefix}AUTH=none can't be combined with another method.")
        settings = self._settings = load_settings(HostingSettings, catalog.prefix)
        self._store = open_store(catalog, settings)
        self._limits = Limits(self._store, settings, catalog.prefix, bool(auth - {"none"}))
        if settings.server_info:
            project.extensions.tools.append(server_info_tool(catalog, self._limits))
        self.service = Service(project, self._store)
        self.service.pipeline.registry.lists_out_of_scope = settings.list_out_of_scope
        if auth:
            self._demand_addresses()
        self.routes: list[Route] = []
        self.root_routes: list[Route] = []
        self._issuers: list[str] = []
        methods = self._methods(auth)
        scope_map = settings.oauth_scope_map if "login" not in auth else {}
        self._discovery = Discovery(project, self._issuers, scope_map)
        self.routes += self._discovery.routes
        self.root_routes += self._discovery.root_routes
        self._authentication = Authentication(catalog, methods, self._limits, self._discovery)
        self._audit = Audit(settings.audit_log, catalog.prefix)

    def _methods(self, auth: set[str]) -> list[Method]:
        """From the one that recognises fewest tokens to the one that takes any."""
        service, settings, methods = self.service, self._settings, list[Method]()
        if "keys" in auth:
            seals = Seals(settings.secret) if settings.secret else None
            methods.append(Keys(service.catalog, self._store, seals))
        if "login" in auth:
            login = Login(service, settings, self._store, self._limits)
            methods.append(login)
            self._issuers.append(login.issuer)
            self.routes += login.routes
            self.root_routes += login.root_routes
        if "oauth" in auth:
            methods.append(oauth := OAuth(service, settings))
            self._issuers.append(oauth.issuer)
        if "forward" in auth:
            methods.append(Forward(service, settings))
        return methods

    def _demand_addresses(self) -> None:
        try:
            self.service.pipeline.upstream.addresses.base_url(self.service.catalog.server)
        except ToolError as error:
            raise SettingsError(error.reason) from None

    def guard(self, endpoint: ASGIApp) -> ASGIApp:
        return Gate(
            endpoint,
            self.service,
            self._authentication,
            self._limits,
            self._discovery,
            self._audit,
            self._settings.enabled,
        )

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        try:
            yield
        finally:
            await self._audit.flush()
            await self._store.close()
