"""Clients whose id is the URL of a Client ID Metadata Document, and how they prove themselves.

Anyone can supply the URL, so only public hosts are fetched.
"""

from __future__ import annotations

import asyncio
import math
import re
import time
from contextlib import suppress
from urllib.parse import urlsplit

import jwt

from ... import VERSION
from ...catalog.model import Json
from ...errors import TransportError
from ...upstream.public_hosts import public_transport
from ...values.hashing import sha256_hex
from ...values.request import Request
from ..auth.provider import CLOCK_SKEW_SECONDS
from ..context import Hosting
from ..crypto import Claims
from ..endpoints import MAX_OAUTH_BYTES
from ..errors import OAuthError
from ..settings import Window

ALGORITHMS = ("RS256", "PS256", "ES256", "EdDSA")
_ASSERTION_TYPE = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
_MAX_ASSERTION_SECONDS = 3600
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


class MetadataDocuments:
    """Fetches and caches clients' metadata and keys, and authenticates clients by them."""

    def __init__(self, hosting: Hosting) -> None:
        issuer = hosting.base_url
        self._store = hosting.store
        self._audiences = [issuer, f"{issuer}/oauth/token", f"{issuer}/oauth/revoke"]
        self._cache: dict[str, tuple[Json, float]] = {}
        self._fetch_slots = asyncio.Semaphore(_MAX_CONCURRENT_FETCHES)

    async def get(self, client_id: str) -> dict[str, Json]:
        document = await self._cached(client_id, "id", _CACHE_SECONDS)
        if document.get("client_id") != client_id:
            raise OAuthError("invalid_client", "The client's metadata names another client.")
        return document

    async def authenticates(self, client_id: str, form: dict[str, str]) -> bool:
        """A client that doesn't declare `none` must prove itself with its key."""
        try:
            document = await self.get(client_id)
            if assertion := form.get("client_assertion"):
                is_jwt = form.get("client_assertion_type") == _ASSERTION_TYPE
                return is_jwt and await self._proves(assertion, document)
        except UnreadableMetadataError as error:
            # `invalid_client` would make the client throw its tokens away.
            raise OAuthError("temporarily_unavailable", str(error), 503) from None
        others = document.get("token_endpoint_auth_methods_supported")
        declared = [document.get("token_endpoint_auth_method")]
        declared += others if isinstance(others, list) else []
        return "none" in declared or not any(declared)

    async def _proves(self, assertion: str, document: dict[str, Json]) -> bool:
        """Verifies a `private_key_jwt` assertion (RFC 7523), each of which works once."""
        client_id = document["client_id"]
        if isinstance(url := document.get("jwks_uri"), str):
            # The second try is for a client that has changed its keys since they were fetched.
            for max_age in (_CACHE_SECONDS, _RECENT_SECONDS):
                key_set = await self._cached(url, "jwks_uri", max_age)
                if claims := self._claims(assertion, client_id, key_set):
                    break
        else:
            claims = self._claims(assertion, client_id, document.get("jwks"))
        if claims is None or float(claims["exp"]) > time.time() + _MAX_ASSERTION_SECONDS + 60:
            return False
        used = "assertion:" + sha256_hex(ascii([client_id, claims["jti"]]))
        return not await self._store.charge(used, 1, [Window(1, 2 * _MAX_ASSERTION_SECONDS)])

    def _claims(self, assertion: str, client_id: str, key_set: Json) -> Claims | None:
        keys = key_set.get("keys") if isinstance(key_set, dict) else None
        for key in keys if isinstance(keys, list) else ():
            with suppress(jwt.PyJWTError, ValueError, TypeError, LookupError):
                algorithm = jwt.get_unverified_header(assertion).get("alg")
                if algorithm in ALGORITHMS and isinstance(key, dict):
                    return jwt.decode(
                        assertion,
                        jwt.PyJWK(key, algorithm),
                        ALGORITHMS,
                        audience=self._audiences,
                        issuer=client_id,
                        subject=client_id,
                        leeway=CLOCK_SKEW_SECONDS,
                        options={"require": ["exp", "sub", "jti"], "verify_iat": False},
                    )
        return None

    async def _cached(self, url: str, field: str, max_age: float) -> dict[str, Json]:
        """The JSON object at a URL. `field` is where the client gave the URL, for the message."""
        if not _URL.fullmatch(url) or {".", ".."} & set(urlsplit(url).path.split("/")):
            raise OAuthError("invalid_client", f"The client's {field} is not a usable https URL.")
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
                reply = await transport.exchange(request, MAX_OAUTH_BYTES)
            return reply.json() if reply.status == 200 else None
        except (TransportError, TimeoutError, ValueError, RecursionError):
            return None
        finally:
            await transport.close()
