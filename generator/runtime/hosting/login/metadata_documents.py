"""Client ID Metadata Documents. Anyone can supply the URL, so only public hosts are fetched."""

from __future__ import annotations

import asyncio
import math
import re
import time
from urllib.parse import urlsplit

from ... import VERSION
from ...catalog.model import Json
from ...errors import TransportError
from ...upstream.public_hosts import public_transport
from ...values.request import Request
from ..errors import OAuthError
from .forms import MAX_BYTES

_TIMEOUT_SECONDS = 5
_CACHE_SECONDS = 300
_RECENT_SECONDS = 10
_MAX_CACHED = 1000
_MAX_CONCURRENT_FETCHES = 8
# The host's last label must start with a letter. That rules out IP addresses in any notation,
# which would skip the check in `public_transport`.
_URL = re.compile(
    r"https://([a-z0-9-]+\.)*[a-z][a-z0-9-]*(:\d{1,5})?/[\w.~%/:@+-]{1,500}(\?[\w.~%/:@+=&,-]{1,500})?",
    re.ASCII,
)


class UnreadableMetadataError(OAuthError):
    """Raised when a client's document can't be fetched, which may be a passing outage."""

    def __init__(self) -> None:
        super().__init__("invalid_client", "The client's metadata can't be read.")


def _is_usable(url: str) -> bool:
    return bool(_URL.fullmatch(url)) and {".", ".."}.isdisjoint(urlsplit(url).path.split("/"))


class MetadataDocuments:
    """Fetches and caches the metadata of clients whose id is a URL."""

    def __init__(self) -> None:
        self._cache: dict[str, tuple[Json, float]] = {}
        self._fetch_slots = asyncio.Semaphore(_MAX_CONCURRENT_FETCHES)

    async def get(self, url: str) -> dict[str, Json]:
        if not _is_usable(url):
            raise OAuthError("invalid_client", "The client's id is not a usable https URL.")
        document = await self._cached(url, _CACHE_SECONDS)
        if document.get("client_id") != url:
            raise OAuthError("invalid_client", "The client's metadata names another client.")
        return document

    async def key_set(self, url: str, recent: bool = False) -> dict[str, Json]:
        """The public keys at a client's `jwks_uri`."""
        if not _is_usable(url):
            raise OAuthError("invalid_client", "The client's jwks_uri is not a usable https URL.")
        return await self._cached(url, _RECENT_SECONDS if recent else _CACHE_SECONDS)

    async def _cached(self, url: str, max_age: float) -> dict[str, Json]:
        document, fetched_at = self._cache.get(url, (None, -math.inf))
        if time.monotonic() - fetched_at > max_age:
            document = await self._fetch(url)
            if not isinstance(document, dict):
                raise UnreadableMetadataError
            if len(self._cache) >= _MAX_CACHED:
                self._cache.clear()
            self._cache[url] = document, time.monotonic()
        return dict(document)

    async def _fetch(self, url: str) -> Json:
        transport = public_transport(f"mcp-server/{VERSION}")
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS), self._fetch_slots:
                request = Request("GET", url, headers={"Accept": "application/json"})
                reply = await transport.exchange(request, MAX_BYTES)
            return reply.json() if reply.status == 200 else None
        except (TransportError, TimeoutError, ValueError, RecursionError):
            return None
        finally:
            await transport.close()
