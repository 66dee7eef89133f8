"""`private_key_jwt` (RFC 7523): a client proves itself with a key that its metadata names."""

from __future__ import annotations

import time
from contextlib import suppress

import jwt

from ...catalog.model import Json
from ...values.hashing import sha256_hex
from ..auth.crypto import Claims
from ..auth.provider import CLOCK_SKEW_SECONDS
from ..settings import Window
from ..stores.shared import SharedStore
from .metadata_documents import MetadataDocuments

ASSERTION_TYPE = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"
ALGORITHMS = ("RS256", "PS256", "ES256", "EdDSA")
_MAX_LIFETIME_SECONDS = 3600


def claimed_client(assertion: str) -> str:
    """The client that an assertion says it is from, unchecked."""
    try:
        return str(jwt.decode(assertion, options={"verify_signature": False}).get("sub"))
    except jwt.PyJWTError:
        return ""


class ClientAssertions:
    """Verifies assertions, each of which works once."""

    def __init__(self, issuer: str, store: SharedStore, documents: MetadataDocuments) -> None:
        self._audiences = [issuer, f"{issuer}/oauth/token", f"{issuer}/oauth/revoke"]
        self._store, self._documents = store, documents

    async def proves(self, assertion: str, document: dict[str, Json]) -> bool:
        """Whether the assertion is from the client that the metadata document describes."""
        client_id, key_set = document["client_id"], document.get("jwks")
        if isinstance(url := document.get("jwks_uri"), str):
            claims = self._claims(assertion, client_id, await self._documents.key_set(url))
            if claims is None:
                # The client may have changed its keys since they were fetched.
                key_set = await self._documents.key_set(url, recent=True)
                claims = self._claims(assertion, client_id, key_set)
        else:
            claims = self._claims(assertion, client_id, key_set)
        if claims is None or float(claims["exp"]) > time.time() + _MAX_LIFETIME_SECONDS + 60:
            return False
        used = "assertion:" + sha256_hex(ascii([client_id, claims["jti"]]))
        return not await self._store.charge(used, 1, [Window(1, 2 * _MAX_LIFETIME_SECONDS)])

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
