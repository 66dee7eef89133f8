"""Checks and builds redirect URIs, which receive authorization codes."""

from __future__ import annotations

import re
from collections.abc import Sequence
from urllib.parse import urlencode, urlsplit

from ...server.request_checks import LOOPBACK_NAMES

# Deliberately strict, so that a browser can't parse a different host from the URI than we do.
_URI = re.compile(
    r"(?P<scheme>[a-z][a-z0-9+.-]*)://(?P<host>[A-Za-z0-9.-]+|\[::1\])(?P<port>:\d{1,5})?"
    r"(?P<rest>[/?][A-Za-z0-9._~%!$&'()*+,;=:@/?-]{0,500})?"
)
_FORBIDDEN_SCHEMES = ("javascript", "data", "vbscript", "file", "blob")


def is_allowed(uri: object, hosts: Sequence[str], application_type: object = None) -> bool:
    """Whether a client may register this redirect URI."""
    match = _URI.fullmatch(uri) if isinstance(uri, str) else None
    if match is None or match["scheme"] in _FORBIDDEN_SCHEMES:
        return False
    scheme, host = match["scheme"], match["host"].lower()
    if host in LOOPBACK_NAMES:
        return scheme in ("http", "https") and application_type != "web"
    listed = [each.lower() if "://" in each else f"https://{each.lower()}" for each in hosts]
    if scheme == "http" or (scheme != "https" and application_type == "web"):
        return False
    return f"{scheme}://{host}{match['port'] or ''}" in listed


def is_registered(uri: str, registered: Sequence[str]) -> bool:
    """Requires an exact match, except for a loopback port, which native clients pick each time."""
    return _URI.fullmatch(uri) is not None and _without_loopback_port(uri) in map(
        _without_loopback_port, registered
    )


def _without_loopback_port(uri: str) -> str:
    match = _URI.fullmatch(uri)
    if match and match["host"] in LOOPBACK_NAMES:
        return f"{match['scheme']}://{match['host']}{match['rest'] or ''}"
    return uri


def destination_of(uri: str) -> tuple[str, bool]:
    """The host to show a person, and whether it is their own computer."""
    parts = urlsplit(uri)
    on_web = parts.scheme in ("http", "https")
    local = not on_web or home_of(uri) is None
    return parts.netloc if on_web else f"{parts.scheme}://{parts.netloc}", local


def home_of(uri: str) -> str | None:
    """Where the client itself can be opened. A program's loopback port has no such page."""
    parts = urlsplit(uri)
    is_loopback = parts.hostname in ("127.0.0.1", "localhost", "::1")
    return None if is_loopback else f"{parts.scheme}://{parts.netloc}"


def with_query(uri: str, fields: dict[str, str | None]) -> str:
    given = {key: value for key, value in fields.items() if value is not None}
    return f"{uri}{'&' if '?' in uri else '?'}{urlencode(given)}"
