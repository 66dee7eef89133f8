"""The checks that every HTTP request passes first: Host, Origin and, without AUTH, loopback."""

from __future__ import annotations

import ipaddress
import re
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.responses import JSONResponse, Response
from starlette.types import Scope

from ..config.settings import Settings

LOOPBACK_NAMES = ("127.0.0.1", "localhost", "[::1]")
_PROXY_HEADERS = (b"forwarded", b"via", b"x-real-ip", b"x-forwarded-", b"cf-connecting-ip")


@lru_cache(maxsize=64)
def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


def rpc_error(
    status: int, message: str, request_id: object = None, headers: dict[str, str] | None = None
) -> Response:
    # JSON-RPC has no code for most refusals, so the HTTP status is used as the code.
    code = {400: -32600, 500: -32603}.get(status, status)
    error = {"code": code, "message": message}
    return JSONResponse({"jsonrpc": "2.0", "id": request_id, "error": error}, status, headers)


class RequestChecks:
    """Refuses HTTP requests that a web page or a stranger could have aimed at this server."""

    def __init__(self, settings: Settings, prefix: str) -> None:
        self._prefix, self._local_only = prefix, not settings.auth
        self._hosts = {*LOOPBACK_NAMES, *map(_without_port, settings.allowed_hosts)}
        self._origins = {origin.lower().rstrip("/") for origin in settings.allowed_origins}
        if settings.public_url:
            public = urlsplit(settings.public_url.lower())
            self._hosts.add(_without_port(public.netloc))
            self._origins.add(f"{public.scheme}://{public.netloc}")
        # With no public name set, Host can't be checked. The Origin check still stops rebinding.
        self._checks_host = self._local_only or len(self._hosts) > len(LOOPBACK_NAMES)

    def refusal(self, scope: Scope) -> Response | None:
        hosts, proxied = [], False
        for name, value in scope["headers"]:
            if name == b"host":
                hosts.append(_without_port(value.decode("latin-1")))
            elif name == b"origin" and not self.admits_origin(value.decode("latin-1")):
                return rpc_error(403, f"This Origin is not in {self._prefix}ALLOWED_ORIGINS.")
            elif name.startswith(_PROXY_HEADERS):
                proxied = True
        if self._checks_host and (len(hosts) != 1 or not self._admits_host(hosts[0])):
            return rpc_error(421, f"This Host is not in {self._prefix}ALLOWED_HOSTS.")
        if self._local_only and (proxied or not is_loopback((scope.get("client") or [""])[0])):
            return rpc_error(
                403, f"Only direct loopback requests are served until {self._prefix}AUTH is set."
            )
        return None

    def admits_origin(self, origin: str) -> bool:
        scheme, _, host = origin.lower().partition("://")
        local = scheme in ("http", "https") and is_loopback(_without_port(host))
        return local or origin.lower() in self._origins

    def _admits_host(self, host: str) -> bool:
        return host in self._hosts or is_loopback(host)


def _without_port(host: str) -> str:
    return re.sub(r":(\d+|\*)$", "", host.lower())
