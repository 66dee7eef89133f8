"""The sign-ins in the store: what each person has granted to each client."""

from __future__ import annotations

import secrets
from datetime import UTC, datetime, timedelta

from ..auth.methods import fingerprint
from ..stores.shared import SharedStore
from .people import Account

LIFETIME = timedelta(days=30)
_RECORDS = "grant:"


class Grant(Account):
    """One sign-in: an account, and what it has let one client do."""

    client: str
    scopes: list[str]
    read_only: bool
    signed_in: datetime | None = None
    """When the provider vouched for the account. None in a record written by version 0.1."""

    @property
    def ends(self) -> datetime | None:
        """None if only the record's own expiry tells, which is at most `LIFETIME` away."""
        return self.signed_in + LIFETIME if self.signed_in else None

    @property
    def has_ended(self) -> bool:
        return self.ends is not None and self.ends <= datetime.now(UTC)


class SignIns:
    """Keeps grants by the id that their tokens carry. Operators see a short form of that id."""

    def __init__(self, store: SharedStore) -> None:
        self._store = store

    async def begin(self, grant: Grant, seconds: float) -> str:
        """Stores a grant for that long, unless `keep` follows, and returns its id."""
        grant_id = secrets.token_urlsafe(16)
        await self._store.put(_RECORDS + grant_id, grant.model_dump_json(), seconds)
        return grant_id

    async def keep(self, grant_id: str) -> None:
        await self._store.extend(_RECORDS + grant_id, LIFETIME.total_seconds())

    async def get(self, grant_id: str) -> Grant | None:
        record = await self._store.get(_RECORDS + grant_id)
        grant = Grant.model_validate_json(record) if record else None
        return None if grant is None or grant.has_ended else grant

    async def end(self, grant_id: str) -> None:
        await self._store.take(_RECORDS + grant_id)

    async def all(self) -> dict[str, Grant]:
        """By short id, in the order of their emails."""
        return {_short(grant_id): grant for grant_id, grant in await self._current()}

    async def revoke(self, who: str | None) -> dict[str, Grant]:
        """Ends the sign-ins with that email or short id, or all for None, and returns them."""
        revoked = {}
        for grant_id, grant in await self._current():
            if who is None or who.strip().lower() in (grant.email.lower(), _short(grant_id)):
                await self.end(grant_id)
                revoked[_short(grant_id)] = grant
        return revoked

    async def _current(self) -> list[tuple[str, Grant]]:
        records = await self._store.find(_RECORDS)
        grants = [(key, Grant.model_validate_json(value)) for key, value in records.items()]
        current = [(grant_id, grant) for grant_id, grant in grants if not grant.has_ended]
        return sorted(current, key=lambda pair: (pair[1].email.lower(), pair[0]))


def _short(grant_id: str) -> str:
    return fingerprint(grant_id)[:12]
