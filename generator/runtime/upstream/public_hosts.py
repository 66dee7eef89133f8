"""Requests to addresses that others choose, which must never reach a private network."""

from __future__ import annotations

import ipaddress
import re
import socket

import aiohttp
from aiohttp.abc import ResolveResult

from .transport import Transport

# The host is a name that ends in letters: an address, in any spelling, would bypass the resolver.
_NAMED_HTTPS = re.compile(r"https://([a-z0-9_-]+\.)*[a-z][a-z0-9-]*(:\d{1,5})?([/?]|$)", re.I)
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


def is_named_https(url: str) -> bool:
    return bool(_NAMED_HTTPS.match(url))


def is_public(address: str) -> bool:
    parsed = ipaddress.ip_address(address)
    if isinstance(parsed, ipaddress.IPv6Address):
        translated = ipaddress.IPv4Address(int(parsed) % 2**32) if parsed in _NAT64 else None
        parsed = parsed.ipv4_mapped or parsed.sixtofour or translated or parsed
    return parsed.is_global and not parsed.is_multicast and not parsed.is_reserved


def public_transport(user_agent: str) -> Transport:
    """For URLs that pass `is_named_https`. It connects only to public addresses."""
    return Transport(user_agent, _PublicOnly())


class _PublicOnly(aiohttp.ThreadedResolver):
    """Checks the very addresses that are connected to, so DNS can't give others afterwards."""

    async def resolve(
        self, host: str, port: int = 0, family: socket.AddressFamily = socket.AF_INET
    ) -> list[ResolveResult]:
        found = await super().resolve(host, port, family)
        if not all(is_public(each["host"]) for each in found):
            raise OSError("not a public address")
        return found
