"""An outside OAuth or OpenID Connect provider: its metadata, its keys and its signatures."""

from __future__ import annotations

import asyncio
import logging
import re
import time
from collections.abc import Sequence
from contextlib import suppress
from urllib.parse import urlsplit

import jwt

from ...catalog.model import Json
from ...errors import TransportError
from ...upstream.client import Upstream
from ...values.reply import Reply
from ...values.request import Request
from ..crypto import Claims
from ..errors import AuthUnavailableError, InvalidTokenError, UnknownTokenError

logger = logging.getLogger(__name__)

CLOCK_SKEW_SECONDS = 5
_TIMEOUT_SECONDS = 10
_KEYS_FRESH_SECONDS = 300
_KEYS_USABLE_SECONDS = 3600
# Tokens with made-up key ids must not turn into a flood of fetches.
_MIN_FETCH_INTERVAL_SECONDS = 2
_MAX_DOCUMENT_BYTES = 1024 * 1024
_SPELLING_SECONDS, _SPELLING_RETRY_SECONDS = 3, 10
_ENTRA_ISSUER = re.compile(r"https://login\.microsoftonline\.com/([0-9a-f-]{36})/v2\.0")
_REASONS: dict[type[Exception], str] = {
    jwt.ExpiredSignatureError: "The token has expired.",
    jwt.InvalidAudienceError: "The token's audience is not this server.",
    jwt.InvalidIssuerError: "The token is from another issuer.",
    jwt.MissingRequiredClaimError: "The token lacks an issuer, an audience or an expiry.",
}


class IdentityProvider:
    """Fetches and caches a provider's metadata and signing keys, and verifies its JWTs."""

    def __init__(self, upstream: Upstream, issuer: str, jwks_url: str | None = None) -> None:
        self._upstream, self._jwks_url = upstream, jwks_url
        self.issuer = issuer
        # Accept the issuer with or without a trailing slash, and without a scheme (as Google does).
        bare = issuer.rstrip("/")
        self.issuer_aliases = [bare, f"{bare}/", bare.removeprefix("https://")]
        if entra := _ENTRA_ISSUER.fullmatch(bare):
            # Unless an app asks for version 2, its access tokens name the tenant's older issuer.
            self.issuer_aliases.append(f"https://sts.windows.net/{entra[1]}/")
        self._metadata: Json = None
        self._next_spelling_attempt = -float("inf")
        self._asking_spelling = asyncio.Lock()
        self._keys: list[Json] = []
        self._fetched_at = self._tried_at = -float("inf")
        self._fetching = asyncio.Lock()

    async def spelt_issuer(self) -> str:
        """The issuer as the provider spells it, since clients compare the two letter by letter.

        While the provider can't be reached, it is the issuer as it was typed.
        """
        async with self._asking_spelling:
            if self._metadata is None and time.monotonic() >= self._next_spelling_attempt:
                self._next_spelling_attempt = time.monotonic() + _SPELLING_RETRY_SECONDS
                with suppress(AuthUnavailableError, TimeoutError):
                    await asyncio.wait_for(self.endpoint("issuer"), _SPELLING_SECONDS)
        return str(self._metadata["issuer"]) if self._metadata else self.issuer

    async def endpoint(self, name: str) -> str | None:
        """A URL from the provider's metadata, such as `jwks_uri`."""
        parts = urlsplit(self.issuer.rstrip("/"))
        origin = f"{parts.scheme}://{parts.netloc}"
        for url in (
            f"{origin}{parts.path}/.well-known/openid-configuration",
            f"{origin}/.well-known/oauth-authorization-server{parts.path}",
        ):
            if self._metadata is None:
                found = await self.fetch(Request("GET", url))
                self._metadata = found if found.get("issuer") in self.issuer_aliases else None
        if self._metadata is None:
            logger.error("%s publishes no metadata under that issuer.", self.issuer)
            raise AuthUnavailableError("The identity provider's metadata can't be read.")
        value = self._metadata.get(name)
        return value if isinstance(value, str) else None

    async def fetch(self, request: Request) -> dict[str, Json]:
        """The JSON object in a 200 reply. Any other reply gives an empty dict."""
        try:
            async with asyncio.timeout(_TIMEOUT_SECONDS):
                reply = await self._upstream.transport.exchange(request, _MAX_DOCUMENT_BYTES)
        except (TransportError, TimeoutError, ValueError):
            raise AuthUnavailableError("The identity provider can't be reached.") from None
        return json_object(reply)

    async def verify(
        self, token: str, audience: Sequence[str], algorithms: Sequence[str]
    ) -> Claims:
        try:
            header = jwt.get_unverified_header(token)
            if header.get("alg") not in algorithms:
                raise InvalidTokenError("The token is unsigned, or its algorithm is not accepted.")
            *earlier, last = await self._keys_for(header.get("kid"), header["alg"])

            def decoded(key: jwt.PyJWK) -> Claims:
                return jwt.decode(
                    token,
                    key,
                    algorithms,
                    audience=audience,
                    issuer=self.issuer_aliases,
                    leeway=CLOCK_SKEW_SECONDS,
                    options={"require": ["exp", "iss", "aud"], "verify_iat": False},
                )

            for key in earlier:
                with suppress(jwt.InvalidSignatureError):
                    return decoded(key)
            return decoded(last)
        except jwt.DecodeError:
            raise UnknownTokenError("The token is not valid.") from None
        except jwt.PyJWTError as error:
            raise InvalidTokenError(_REASONS.get(type(error), "The token is not valid.")) from None

    async def _keys_for(self, key_id: str | None, algorithm: str) -> list[jwt.PyJWK]:
        def matching() -> list[jwt.PyJWK]:
            keys = []
            for key in self._keys:
                if key_id in (None, key.get("kid")) and key.get("alg", algorithm) == algorithm:
                    with suppress(jwt.PyJWTError, ValueError, TypeError):
                        keys.append(jwt.PyJWK(key, algorithm))
            return keys

        keys = matching()
        stale = time.monotonic() - self._fetched_at > _KEYS_FRESH_SECONDS
        if not keys or (stale and not self._fetching.locked()):
            await self._refresh(wait=not keys)
            keys = matching()
        if time.monotonic() - self._fetched_at > _KEYS_USABLE_SECONDS:
            raise AuthUnavailableError("The identity provider's keys can't be fetched.")
        if not keys:
            raise InvalidTokenError("The token is signed with an unknown key.")
        return keys

    async def _refresh(self, wait: bool) -> None:
        """Fetches the signing keys, unless another fetch has started since this call began.

        Soon after a fetch, `wait` chooses between waiting out the interval and skipping the fetch.
        """
        asked_at = time.monotonic()
        async with self._fetching:
            pause = self._tried_at + _MIN_FETCH_INTERVAL_SECONDS - time.monotonic()
            if self._tried_at >= asked_at or (pause > 0 and not wait):
                return
            await asyncio.sleep(max(pause, 0))
            self._tried_at = time.monotonic()
            with suppress(AuthUnavailableError):
                url = self._jwks_url or await self.endpoint("jwks_uri")
                keys = (await self.fetch(Request("GET", url))).get("keys") if url else None
                if isinstance(keys, list):
                    self._keys = [k for k in keys if isinstance(k, dict) and k.get("use") != "enc"]
                    self._fetched_at = time.monotonic()


def json_object(reply: Reply) -> dict[str, Json]:
    with suppress(ValueError, RecursionError):
        if reply.status == 200 and isinstance(value := reply.json(), dict):
            return value
    return {}
