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
from ..stores.shared import SharedStore
from .methods import AuthUnavailableError, InvalidTokenError, fingerprint
from .sealing import Seals

logger = logging.getLogger(__name__)

_RECORDS = "key:"
_HANDLE_LENGTH = 16


class Key(BaseModel):
    name: str
    created: str
    scopes: tuple[str, ...]
    tools: tuple[str, ...] = ()
    context: dict[str, tuple[str, ...]] = {}
    credential_variable: str | None = None
    encrypted_credential: str | None = None
    digest: str = ""


class Keys:
    """A key is the server's name, a handle that finds its record, and 256 random bits."""

    def __init__(self, catalog: Catalog, store: SharedStore, seals: Seals | None) -> None:
        self._store, self._seals = store, seals
        self._mark, self._prefix = f"{catalog.package}_", catalog.prefix

    async def add(self, key: Key) -> str | None:
        """The new key's text; None if the name is taken."""
        text = self._mark + _handle(key.name) + secrets.token_hex(32)
        record = key.model_copy(update={"digest": fingerprint(text)}).model_dump_json()
        return text if await self._store.add(_RECORDS + _handle(key.name), record) else None

    async def all(self) -> list[Key]:
        found = map(Key.model_validate_json, (await self._store.find(_RECORDS)).values())
        return sorted(found, key=lambda key: key.name)

    async def revoke(self, name: str) -> bool:
        return await self._store.take(_RECORDS + _handle(name)) is not None

    def recognises(self, token: str) -> bool:
        return token.startswith(self._mark)

    async def verify(self, token: str, suspect: Callable[[], bool]) -> Caller:
        record = await self._store.get(_RECORDS + token.removeprefix(self._mark)[:_HANDLE_LENGTH])
        key = Key.model_validate_json(record) if record else None
        if key is None or not hmac.compare_digest(key.digest, fingerprint(token)):
            raise InvalidTokenError("This key is unknown or revoked.")
        return Caller(
            identity=f"key:{key.name}",
            scopes=frozenset(key.scopes),
            tools=key.tools,
            context=key.context,
            credential=self._credential(key),
        )

    def _credential(self, key: Key) -> str | None:
        """A key with a credential of its own never falls back to the server's."""
        if key.credential_variable:
            credential, needs = os.environ.get(key.credential_variable), key.credential_variable
        elif key.encrypted_credential:
            credential = self._seals.decrypt(key.encrypted_credential) if self._seals else None
            needs = f"the {self._prefix}SECRET that it was added with"
        else:
            return None
        if not credential or not credential.strip():
            logger.error("The key %s needs %s.", key.name, needs)
            raise AuthUnavailableError(
                "This key's API credential can't be read; see the server's log."
            )
        return credential.strip()


def _handle(name: str) -> str:
    return fingerprint(name)[:_HANDLE_LENGTH]
