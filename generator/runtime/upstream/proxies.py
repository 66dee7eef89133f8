"""Chooses the proxy for a request, by the usual variables or the system's settings."""

from __future__ import annotations

import ipaddress
import urllib.request
from contextlib import suppress
from functools import lru_cache

from yarl import URL

from ..errors import TransportError

_SCHEMES = ("http", "https", "socks", "socks4", "socks4a", "socks5", "socks5h")


@lru_cache(maxsize=256)
def proxy_for(scheme: str, host: str, port: int | None) -> URL | None:
    """Raises `TransportError` for a proxy that can't be used: nothing may go around it."""
    proxies = urllib.request.getproxies()
    kind = scheme if proxies.get(scheme) else "all"
    if not (written := proxies.get(kind)) or _is_exempt(host, port, proxies.get("no", "")):
        return None
    with suppress(ValueError):
        proxy = URL(written if "://" in written else f"http://{written}")
        if proxy.scheme in _SCHEMES and proxy.host:
            return proxy
    # The value stays out of the message: it may hold a password.
    reason = f"{kind.upper()}_PROXY is not the URL of an HTTP or SOCKS proxy"
    raise TransportError(reason, sent=False, permanent=True)


def describe_proxy(proxy: URL) -> str:
    return f"the proxy {proxy.origin()}"


def _is_exempt(host: str, port: int | None, no_proxy: str) -> bool:
    """urllib matches names, but not ranges. As in curl, a name is not resolved to test a range."""
    for entry in no_proxy.split(","):
        with suppress(ValueError):
            if ipaddress.ip_address(host) in ipaddress.ip_network(entry.strip(), strict=False):
                return True
    authority = f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
    return bool(urllib.request.proxy_bypass(authority))
