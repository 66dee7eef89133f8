"""The stored grants, which the commands and the manual call sign-ins."""

from __future__ import annotations

import secrets
from datetime import UTC, datetime, timedelta

from ..stores.shared import SharedStore
from .allowlist import Account

LIFETIME = timedelta(days=30)
_RECORD_PREFIX = "grant:"
# A record of its own, so that a refresh never writes back a grant that has just been revoked.
_CREDENTIAL_PREFIX = "credential:"


class Grant(Account):
    """One sign-in: an account, and the access that it gave to one client."""

    method: str = "provider"
    """The value of LOGIN_WITH that it was made under, and is valid under."""
    client: str
    scopes: list[str]
    read_only: bool
    signed_in: datetime | None = None
    """When the person proved who they are. None in a record written by version 0.1."""

    @property
    def ends(self) -> datetime | None:
        """None for a record from version 0.1, which expires from the store within `LIFETIME`."""
        return self.signed_in + LIFETIME if self.signed_in else None

    @property
    def has_ended(self) -> bool:
        return self.ends is not None and self.ends <= datetime.now(UTC)


class GrantStore:
    """Stores grants under the id that their tokens carry."""

    def __init__(self, store: SharedStore) -> None:
        self._store = store

    async def create(self, grant: Grant, seconds: float, credential: str | None = None) -> str:
        """Stores a grant and its encrypted API credential for `seconds`, and returns its id."""
        grant_id = secrets.token_urlsafe(16)
        await self._store.put(_RECORD_PREFIX + grant_id, grant.model_dump_json(), seconds)
        if credential:
            await self._store.put(_CREDENTIAL_PREFIX + grant_id, credential, seconds)
        return grant_id

    async def activate(self, grant_id: str) -> None:
        """Extends a new grant to its full lifetime, once its code has been exchanged."""
        for prefix in (_CREDENTIAL_PREFIX, _RECORD_PREFIX):
            await self._store.extend(prefix + grant_id, LIFETIME.total_seconds())

    async def get(self, grant_id: str) -> Grant | None:
        record = await self._store.get(_RECORD_PREFIX + grant_id)
        grant = Grant.model_validate_json(record) if record else None
        return None if grant is None or grant.has_ended else grant

    async def delete(self, grant_id: str) -> None:
        for prefix in (_RECORD_PREFIX, _CREDENTIAL_PREFIX):
            await self._store.take(prefix + grant_id)

    async def credential(self, grant_id: str) -> str | None:
        """The grant's API credential, encrypted."""
        return await self._store.get(_CREDENTIAL_PREFIX + grant_id)

    async def replace_credential(self, grant_id: str, credential: str) -> None:
        """Keeps the new credential for as long as the grant lasts, and no longer."""
        if (grant := await self.get(grant_id)) and grant.ends:
            seconds = max((grant.ends - datetime.now(UTC)).total_seconds(), 1)
            await self._store.put(_CREDENTIAL_PREFIX + grant_id, credential, seconds)
        # Checked afterwards, because the grant may have been revoked just before the write.
        if await self.get(grant_id) is None:
            await self.delete(grant_id)

    async def all(self) -> list[tuple[str, Grant]]:
        """The current grants with their ids, sorted by email."""
        records = await self._store.find(_RECORD_PREFIX)
        grants = [(key, Grant.model_validate_json(value)) for key, value in records.items()]
        current = [(grant_id, grant) for grant_id, grant in grants if not grant.has_ended]
        return sorted(current, key=lambda pair: (pair[1].email.lower(), pair[0]))
