"""What the parts of a hosted server share."""

from __future__ import annotations

from functools import cached_property
from typing import TYPE_CHECKING

from ..config.project import Project
from ..config.settings import load_settings
from ..errors import SettingsError
from .crypto import ResultCipher, ServerCrypto
from .limits import RateLimiter
from .settings import HostingSettings
from .stores.shared import open_store

if TYPE_CHECKING:
    from ..server.service import Service
    from ..upstream.client import Upstream


class Hosting:
    """A project with its hosting settings and its store. The server and `Admin` each make one."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.catalog = project.catalog
        self.prefix = project.catalog.prefix
        self.settings = load_settings(HostingSettings, self.prefix)
        self.base_url = project.settings.public_base
        """The server's public address, without /mcp. With AUTH=login, it is also the issuer."""
        self.callback_url = f"{self.base_url}/oauth/callback"
        self.store = open_store(self.catalog, self.settings)
        authenticates = any(method != "none" for method in project.settings.auth)
        self.limits = RateLimiter(self.store, self.settings, authenticates)

    @cached_property
    def crypto(self) -> ServerCrypto:
        """Only a key's credential can find SECRET missing: AUTH=login doesn't start without it."""
        if not self.settings.secret:
            raise SettingsError(f"Set {self.prefix}SECRET, which encrypts the credential.")
        return ServerCrypto(self.settings.secret)

    # This takes half a second to import, which managing keys doesn't need.
    @cached_property
    def service(self) -> Service:
        from ..server.service import Service

        return Service(self.project, self.store, ResultCipher())

    @property
    def upstream(self) -> Upstream:
        return self.service.pipeline.upstream
