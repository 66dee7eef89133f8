"""`AUTH=keys`: keys that the operator hands out. Only their hashes are stored."""

from __future__ import annotations

import hmac
import logging
import os
import secrets
from datetime import UTC, datetime

from pydantic import BaseModel
from starlette.requests import Request

from ...values.caller import Caller
from ...values.hashing import sha256_hex
from ..context import Hosting
from ..errors import AuthUnavailableError, InvalidTokenError, UnknownTokenError
from .methods import AuthMethod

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


class Keys(AuthMethod):
    """Creates, verifies and revokes keys.

    A key's text is the server's name, then an id that locates its record, then 256 random bits.
    """

    def __init__(self, hosting: Hosting) -> None:
        self._hosting = hosting
        self._store = hosting.store
        self._key_prefix = f"{hosting.catalog.package}_"

    async def add(self, key: KeyRecord) -> str | None:
        """Returns the new key's text, or None if a key already has that name."""
        record_id = _record_id(key.name)
        text = self._key_prefix + record_id + secrets.token_hex(32)
        record = key.model_copy(update={"digest": sha256_hex(text)}).model_dump_json()
        return text if await self._store.add(_RECORD_PREFIX + record_id, record) else None

    async def all(self) -> list[KeyRecord]:
        records = (await self._store.find(_RECORD_PREFIX)).values()
        return sorted(map(KeyRecord.model_validate_json, records), key=lambda key: key.name)

    async def revoke(self, name: str) -> bool:
        return await self._store.take(_RECORD_PREFIX + _record_id(name)) is not None

    def recognises(self, token: str) -> bool:
        return token.startswith(self._key_prefix)

    async def verify(self, token: str, request: Request) -> Caller:
        record_id = token.removeprefix(self._key_prefix)[:_RECORD_ID_LENGTH]
        record = await self._store.get(_RECORD_PREFIX + record_id)
        key = KeyRecord.model_validate_json(record) if record else None
        if key is None or not hmac.compare_digest(key.digest, sha256_hex(token)):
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
            crypto = self._hosting.crypto if self._hosting.settings.secret else None
            credential = crypto.decrypt(key.encrypted_credential) if crypto else None
            needs = f"the {self._hosting.prefix}SECRET that it was added with"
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
