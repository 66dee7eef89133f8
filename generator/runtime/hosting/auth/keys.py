"""`AUTH=keys`: keys that the operator hands out. Only their hashes are stored."""

from __future__ import annotations

import hmac
import logging
import os
import secrets
from collections.abc import Callable

from pydantic import BaseModel

from ...catalog.model import Catalog
from ...values.caller import Caller
from ..errors import AuthUnavailableError, InvalidTokenError
from ..hashing import sha256_hex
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
    digest: str = ""


class KeyAuth:
    """Creates, revokes and verifies keys.

    A key's text is the server's name, then an id that locates its record, then 256 random bits.
    """

    def __init__(self, catalog: Catalog, store: SharedStore, crypto: ServerCrypto | None) -> None:
        self._store, self._crypto = store, crypto
        self._key_prefix, self._variable_prefix = f"{catalog.package}_", catalog.prefix

    async def add(self, key: KeyRecord) -> str | None:
        """Returns the new key's text, or None if a key already has that name."""
        text = self._key_prefix + _record_id(key.name) + secrets.token_hex(32)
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

    def recognises(self, token: str) -> bool:
        return token.startswith(self._key_prefix)

    async def verify(self, token: str, is_throttled: Callable[[], bool]) -> Caller:
        record = await self._store.get(
            _RECORD_PREFIX + token.removeprefix(self._key_prefix)[:_RECORD_ID_LENGTH]
        )
        key = KeyRecord.model_validate_json(record) if record else None
        if key is None or not hmac.compare_digest(key.digest, sha256_hex(token)):
            raise InvalidTokenError("This key is unknown or revoked.")
        return Caller(
            identity=f"key:{key.name}",
            scopes=frozenset(key.scopes),
            tools=key.tools,
            context=key.context,
            credential=self._credential(key),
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
