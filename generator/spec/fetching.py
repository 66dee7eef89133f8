"""Downloads a document, within limits of time and size."""

from __future__ import annotations

import http.client
import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote
from urllib.request import HTTPRedirectHandler, HTTPSHandler, Request, build_opener

from ..diagnostics import DiagnosticError, FilePlace
from ..runtime import VERSION
from ..runtime.errors import SettingsError
from ..runtime.upstream.addresses import origin_of
from ..runtime.upstream.tls import trusting_context
from .limits import FETCH_SECONDS


class _Redirects(HTTPRedirectHandler):
    """Follows redirects, and sends the private headers until one leaves the origin."""

    def __init__(self, any_origin: bool, private_headers: Mapping[str, str]) -> None:
        self._any_origin, self._private_headers = any_origin, private_headers

    def http_request(self, request: Request) -> Request:
        # urllib copies other headers to every redirect, whatever its origin.
        for name, value in self._private_headers.items():
            request.add_unredirected_header(name, value)
        return request

    https_request = http_request

    def redirect_request(self, *args: Any, **kwargs: Any) -> Request | None:
        request, target = args[0], args[-1]
        if not target.startswith(("http://", "https://")):
            raise OSError(f"it redirects to {target}")
        if origin_of(target) != origin_of(request.full_url):
            if not self._any_origin:
                raise OSError(f"it redirects to another origin, {target}")
            self._private_headers = {}
        return super().redirect_request(*args, **kwargs)


def fetch(
    url: str, max_bytes: int, any_origin: bool, private_headers: Mapping[str, str]
) -> tuple[str, bytes]:
    """The URL that answered, and its content. Reading stops just past `max_bytes`."""
    headers = {"User-Agent": f"xmcpgen/{VERSION}", "Accept": "application/json, */*;q=0.8"}
    deadline, content = time.monotonic() + FETCH_SECONDS, bytearray()
    try:
        request = Request(quote(url, safe="%/:=&?~#+!$,;'@()*[]"), headers=headers)
        https = HTTPSHandler(context=trusting_context())
        opener = build_opener(https, _Redirects(any_origin, private_headers))
        with opener.open(request, timeout=FETCH_SECONDS / 2) as response:
            while len(content) <= max_bytes and (chunk := response.read1(1 << 20)):
                if time.monotonic() > deadline:
                    raise OSError(f"it takes longer than {FETCH_SECONDS} s")
                content += chunk
            if response.length and len(content) <= max_bytes:
                raise OSError("the download broke off")
            return response.url, bytes(content)
    except (OSError, ValueError, SettingsError, http.client.HTTPException) as error:
        remedy = "Check the URL, or download the document and give its path."
        if getattr(error, "code", None) in (401, 403):
            remedy = "`init` and `generate` take its credential as --header 'Name: value'."
        message = f"can't fetch it: {error}"
        raise DiagnosticError("unreadable", FilePlace(url), message, remedy) from None
