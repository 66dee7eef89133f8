"""`AUTH=keys`: keys that the operator hands out. Only their hashes are stored."""

from __future__ import annotations

import hmac
import logging
import os
import secrets
from collections.abc import Callable
from datetime import UTC, datetime

from pydantic import BaseModel

from ...catalog.model import Catalog
from ...values.caller import Caller
from ...values.hashing import sha256_hex
from ..errors import AuthUnavailableError, InvalidTokenError, UnknownTokenError
from ..stores.shared import SharedStore
from .crypto import ServerCrypto

logger = logging.getLogger(__name__)

_RECORD_PREFIX = "key:"
_RECORD_ID_LENGTH = 16


class KeyRecord(BaseModel):
    """The stored record of a key: its hash, and what its holder may do."""

    name: str
    created: str
    scopes: tuple[str, ...]
    tools: tuple[str, ...] = ()
    context: dict[str, tuple[str, ...]] = {}
    credential_variable: str | None = None
    encrypted_credential: str | None = None
    expires: datetime | None = None
    rate_limit: str | None = None
    digest: str = ""

    @property
    def has_expired(self) -> bool:
        return self.expires is not None and self.expires <= datetime.now(UTC)


class KeyStore:
    """Creates, finds and revokes keys.

    A key's text is the server's name, then an id that locates its record, then 256 random bits.
    """

    def __init__(self, catalog: Catalog, store: SharedStore) -> None:
        self._store, self.key_prefix = store, f"{catalog.package}_"

    async def add(self, key: KeyRecord) -> str | None:
        """Returns the new key's text, or None if a key already has that name."""
        text = self.key_prefix + _record_id(key.name) + secrets.token_hex(32)
        record = key.model_copy(update={"digest": sha256_hex(text)}).model_dump_json()
        return (
            text if await self._store.add(_RECORD_PREFIX + _record_id(key.name), record) else None
        )

    async def all(self) -> list[KeyRecord]:
        found = map(
            KeyRecord.model_validate_json, (await self._store.find(_RECORD_PREFIX)).values()
        )
        return sorted(found, key=lambda key: key.name)

    async def revoke(self, name: str) -> bool:
        return await self._store.take(_RECORD_PREFIX + _record_id(name)) is not None

    async def find(self, text: str) -> KeyRecord | None:
        record_id = text.removeprefix(self.key_prefix)[:_RECORD_ID_LENGTH]
        record = await self._store.get(_RECORD_PREFIX + record_id)
        key = KeyRecord.model_validate_json(record) if record else None
        return key if key and hmac.compare_digest(key.digest, sha256_hex(text)) else None


class KeyAuth:
    """Verifies keys."""

    def __init__(self, catalog: Catalog, store: SharedStore, crypto: ServerCrypto | None) -> None:
        self._keys, self._crypto = KeyStore(catalog, store), crypto
        self._variable_prefix = catalog.prefix

    def recognises(self, token: str) -> bool:
        return token.startswith(self._keys.key_prefix)

    async def verify(self, token: str, is_throttled: Callable[[], bool]) -> Caller:
        if (key := await self._keys.find(token)) is None:
            raise UnknownTokenError("This key is unknown or revoked.")
        if key.has_expired:
            raise InvalidTokenError("This key has expired.")
        return Caller(
            identity=f"key:{key.name}",
            scopes=frozenset(key.scopes),
            tools=key.tools,
            context=key.context,
            credential=self._credential(key),
            rate_limit=key.rate_limit,
        )

    def _credential(self, key: KeyRecord) -> str | None:
        """The key's own API credential, or None if it was added without one.

        An unreadable credential is an error: the server's own might grant more than the key should.
        """
        if key.credential_variable:
            credential, needs = os.environ.get(key.credential_variable), key.credential_variable
        elif key.encrypted_credential:
            credential = self._crypto.decrypt(key.encrypted_credential) if self._crypto else None
            needs = f"the {self._variable_prefix}SECRET that it was added with"
        else:
            return None
        if not credential or not credential.strip():
            logger.error("The key %s needs %s.", key.name, needs)
            raise AuthUnavailableError(
                "This key's API credential can't be read; see the server's log."
            )
        return credential.strip()


def _record_id(name: str) -> str:
    return sha256_hex(name)[:_RECORD_ID_LENGTH]
