"""Builds the hosted server from its settings, and stops at start if any are missing."""

from __future__ import annotations

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.types import ASGIApp

from ..config.project import Project
from ..config.settings import load_settings
from ..config.variables import check_variables
from ..errors import SettingsError, StoreUnavailableError, ToolError
from ..server.service import Service
from ..server.web import Host
from .audit import AuditLog
from .auth.authentication import Authenticator
from .auth.crypto import ServerCrypto
from .auth.discovery import Discovery, Issuer
from .auth.forward import ForwardedTokenAuth
from .auth.keys import KeyAuth
from .auth.methods import AuthMethod
from .auth.oauth import OAuthResourceServer
from .gate import Gate
from .limits import RateLimiter
from .login.authorization_server import AuthorizationServer
from .result_cipher import ResultCipher
from .server_info import server_info_tool
from .settings import HostingSettings, Window
from .stores.shared import open_store

_NO_LIMIT = [Window(10**12, 60)]


class HostedServer(Host):
    """The hosted parts of an HTTP server: the store, the gate and the OAuth routes."""

    def __init__(self, project: Project) -> None:
        catalog, auth = project.catalog, set[str](project.settings.auth)
        check_variables(catalog, HostingSettings.model_fields)
        if "none" in auth and len(auth) > 1:
            raise SettingsError(f"{catalog.prefix}AUTH=none can't be combined with another method.")
        settings = self._settings = load_settings(HostingSettings, catalog.prefix)
        self._store = open_store(catalog, settings)
        self._limits = RateLimiter(self._store, settings, catalog.prefix, bool(auth - {"none"}))
        if settings.server_info:
            project.extensions.tools.append(server_info_tool(catalog, self._limits))
        super().__init__(Service(project, self._store, ResultCipher()))
        self.service.pipeline.registry.lists_out_of_scope = settings.list_out_of_scope
        if auth:
            self._require_base_url()
        self._issuers: list[Issuer] = []
        methods = self._methods(auth)
        scope_map = settings.oauth_scope_map if "login" not in auth else {}
        self._discovery = Discovery(project, self._issuers, scope_map)
        self.routes += self._discovery.routes
        self.root_routes += self._discovery.root_routes
        self._authenticator = Authenticator(project, methods, self._limits, self._discovery)
        self._audit = AuditLog(settings.audit_log, catalog.prefix, project.extensions.audit)

    def _methods(self, auth: set[str]) -> list[AuthMethod]:
        """The enabled methods in the order to try them: a method that takes any token is last."""
        service, settings, methods = self.service, self._settings, list[AuthMethod]()
        if "keys" in auth:
            crypto = ServerCrypto(settings.secret) if settings.secret else None
            methods.append(KeyAuth(service.catalog, self._store, crypto))
        if "login" in auth:
            login = AuthorizationServer(service, settings, self._store, self._limits)
            methods.append(login)
            self._issuers.append(login.issuer)
            self.routes += login.routes
            self.root_routes += login.root_routes
        if "oauth" in auth:
            oauth = OAuthResourceServer(service, settings)
            methods.append(oauth)
            self._issuers.append(oauth.provider)
        if "forward" in auth:
            methods.append(ForwardedTokenAuth(service, settings, self._store))
        return methods

    def _require_base_url(self) -> None:
        """Fails at start, not at the first call, if the API's base URL is unusable."""
        try:
            self.service.pipeline.upstream.addresses.base_url(self.service.catalog.server)
        except ToolError as error:
            raise SettingsError(error.reason) from None

    def guard(self, endpoint: ASGIApp) -> ASGIApp:
        """Wraps the SDK's endpoint in the gate."""
        return Gate(
            endpoint,
            self.service,
            self._authenticator,
            self._limits,
            self._discovery,
            self._audit,
            self._settings.enabled,
        )

    async def is_ready(self) -> bool:
        """Tries a write, which a locked file or a demoted Redis refuses though it can be read."""
        try:
            await self._store.charge("ready", 1, _NO_LIMIT)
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
            await self._store.close()
