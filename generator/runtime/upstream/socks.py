"""Connections through a SOCKS proxy. This is imported only once one is needed."""

from __future__ import annotations

import ssl
from typing import Any

from aiohttp.connector import Connection
from aiohttp_socks import (
    ProxyConnectionError,
    ProxyConnector,
    ProxyError,
    ProxyTimeoutError,
    ProxyType,
)
from yarl import URL

from ..errors import TransportError
from .proxies import describe_proxy

_DEFAULT_PORT = 1080


class SocksConnector(ProxyConnector):
    """Reports a connection that the proxy didn't make as a `TransportError` that names it."""

    def __init__(self, proxy: URL, **options: Any) -> None:
        super().__init__(
            proxy.raw_host or "",
            proxy.port or _DEFAULT_PORT,
            ProxyType.SOCKS4 if proxy.scheme.startswith("socks4") else ProxyType.SOCKS5,
            proxy.user,
            proxy.password,
            # The API's name may be known only behind the proxy. Plain SOCKS 4 can't carry a name.
            rdns=proxy.scheme != "socks4",
            **options,
        )
        self._name = describe_proxy(proxy)

    async def connect(self, *arguments: Any, **options: Any) -> Connection:
        try:
            return await super().connect(*arguments, **options)
        except ssl.SSLError:
            raise
        except (ProxyConnectionError, ProxyTimeoutError):
            raise TransportError(f"can't connect to {self._name}", sent=False) from None
        except (ProxyError, EOFError, OSError) as error:
            raise TransportError(f"{self._name} made no connection ({error})", sent=False) from None
