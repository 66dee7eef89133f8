"""Decides where requests go."""

from __future__ import annotations

import re
from urllib.parse import quote, urljoin, urlsplit

from ..catalog.model import Catalog
from ..config.settings import Settings, web_address
from ..config.variables import host_variables, read_variable
from ..errors import NotSentError
from ..values.request import Request

# Some APIs take their key as a part of the base path.
_KEY_LIKE_SEGMENT = re.compile(r"(?<=/)(?=[^/]*\d)[^/]{20,}")


def origin_of(url: str) -> tuple[str, str | None, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)


def is_complete(server: str) -> bool:
    return server.startswith(("http://", "https://")) and "{" not in server


def base_path(server: str) -> str:
    """The path of a server's URL, which may be relative or hold variables."""
    return re.sub(r"^.*?//[^/]*", "", server).rstrip("/")


class Addresses:
    """The base URL for each server in the document, after the settings have replaced it."""

    def __init__(self, catalog: Catalog, settings: Settings) -> None:
        self._catalog, self._settings = catalog, settings
        self._by_host = {
            server: read_variable(catalog.prefix + variable, web_address)
            for server, variable in host_variables(catalog).items()
        }
        self._known: dict[str, str] = {}

    def base_url(self, server: str) -> str:
        if server not in self._known:
            chosen = self._chosen(server)
            if not is_complete(chosen):
                given = f'gives only "{server}"' if server else "names no server"
                raise NotSentError(
                    f"Set {self._catalog.prefix}BASE_URL to the API's address, base path "
                    f"included: its document {given}."
                )
            self._known[server] = quote(chosen.rstrip("/"), safe="/:@[]!$&'()*+,;=%")
        return self._known[server]

    def explain_not_found(self, server: str, request: Request) -> str:
        """For a 404 that seems to come from a web server, since the base path may be wrong."""
        base, path = urlsplit(self.base_url(server)).path, urlsplit(request.address).path
        if path.startswith(base):
            path = _KEY_LIKE_SEGMENT.sub("...", base) + path.removeprefix(base)
        declared = base_path(server)
        hint = f", which is {declared} in the document" if declared not in ("", base) else ""
        return (
            f"The request was {request.method} {path}. If that path is wrong, set "
            f"{self._catalog.prefix}BASE_URL to the API's address with its base path{hint}."
        )

    def destinations(self) -> list[str]:
        """Where requests go, which tells a sandbox from production. The main address is first."""
        servers = (self._catalog.server, *sorted(self._by_host))
        return list(dict.fromkeys(self._chosen(server).rstrip("/") for server in servers))

    def _chosen(self, server: str) -> str:
        return self._by_host.get(server) or self._settings.base_url or server

    def token_url(self, declared: str, server: str) -> str:
        return self._settings.client_token_url or self._moved(declared, server, "CLIENT_TOKEN_URL")

    def authorization_url(self, declared: str, server: str) -> str:
        chosen = self._settings.client_authorization_url
        return chosen or self._moved(declared, server, "CLIENT_AUTHORIZATION_URL")

    def _moved(self, declared: str, server: str, variable: str) -> str:
        """An OAuth URL on the API's host moves with it, so a sandbox never reaches production."""
        base = self.base_url(server)
        url = urljoin(f"{base}/", declared)
        if base == server.rstrip("/") or origin_of(url) == origin_of(base):
            return url
        if is_complete(server) and url.startswith(server.rstrip("/") + "/"):
            return base + url.removeprefix(server.rstrip("/"))
        if is_complete(server) and origin_of(url) == origin_of(server):
            return urljoin(base, urlsplit(url)._replace(scheme="", netloc="").geturl())
        raise NotSentError(
            f"The API's address is replaced, so set {self._catalog.prefix}{variable} too "
            f"(the document's is {declared})."
        )
