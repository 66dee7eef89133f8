"""Manages a hosted server's keys and sign-ins from Python. The commands use it too."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime

from ..calls.policy import matches
from ..config.project import Project
from ..extend import as_tuple
from ..values.hashing import sha256_hex
from .auth.keys import KeyRecord, Keys
from .context import Hosting
from .login.grant_store import GrantStore
from .settings import parse_rate


@dataclass(frozen=True)
class SignInRecord:
    """The access that one person gave to one client. It holds no token or credential."""

    id: str
    person: str
    """Their email, or their name at the API."""
    client: str
    scopes: tuple[str, ...]
    ends: datetime | None
    """None for a sign-in made with version 0.1, which ends within 30 days."""


class Admin:
    """Works on the server's store, and takes effect at once. Use it with `async with`.

    Methods raise `ValueError` for a wrong argument, and `StoreUnavailableError` in an outage.
    """

    def __init__(self, project: Project) -> None:
        self._project = project
        self._hosting = Hosting(project)
        self._keys = Keys(self._hosting)
        self._grants = GrantStore(self._hosting.store)
        self.location = self._hosting.store.location
        """Where the store is, for messages."""

    async def __aenter__(self) -> Admin:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._hosting.store.close()

    async def add_key(
        self,
        name: str,
        *,
        scopes: Iterable[str] = ("read",),
        tools: Iterable[str] | None = None,
        context: Mapping[str, Iterable[str]] | None = None,
        credential: str | None = None,
        credential_variable: str | None = None,
        expires: datetime | None = None,
        rate_limit: str | None = None,
    ) -> str:
        """Returns the key, which can't be shown again. `tools` are patterns; None allows all."""
        if not re.fullmatch(r"[\w.@+-]{1,100}", name):
            raise ValueError("A key's name is letters, digits and . @ + _ - only.")
        if credential_variable is not None:
            if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", credential_variable):
                raise ValueError("Give the NAME of the credential's variable, not the credential.")
            if credential is not None:
                raise ValueError("Give a credential or its variable, not both.")
        if expires and (expires.tzinfo is None or expires <= datetime.now(UTC)):
            raise ValueError("A key's expiry must be in the future, and have a time zone.")
        key = KeyRecord(
            name=name,
            created=datetime.now(UTC).date().isoformat(),
            scopes=self._checked_scopes(as_tuple(scopes)),
            tools=() if tools is None else self._checked_tools(as_tuple(tools)),
            context=self._checked_context(context or {}),
            credential_variable=credential_variable,
            encrypted_credential=None if credential is None else self._encrypted(credential),
            expires=expires and expires.astimezone(UTC),
            rate_limit=rate_limit,
        )
        self._check_rate(key)
        if (text := await self._keys.add(key)) is None:
            raise ValueError(f"A key is named {name} already. Revoke it first.")
        return text

    async def list_keys(self) -> list[KeyRecord]:
        """By name, expired keys included."""
        return await self._keys.all()

    async def revoke_key(self, name: str) -> bool:
        """Whether there was such a key."""
        return await self._keys.revoke(name)

    async def list_sign_ins(self) -> list[SignInRecord]:
        return list((await self._sign_ins()).values())

    async def revoke_sign_ins(self, who: str) -> list[SignInRecord]:
        """Ends a person's sign-ins, or the one with that id. Returns those that it ended."""
        who = (who or "").strip().lower()
        return await self._revoke(lambda sign_in: who in (sign_in.person.lower(), sign_in.id))

    async def revoke_all_sign_ins(self) -> list[SignInRecord]:
        return await self._revoke(lambda sign_in: True)

    async def _sign_ins(self) -> dict[str, SignInRecord]:
        """By the id that their tokens carry. Operators see only a short hash of that id."""
        return {
            grant_id: SignInRecord(
                id=sha256_hex(grant_id)[:12],
                person=grant.email,
                client=grant.client,
                scopes=tuple(grant.scopes),
                ends=grant.ends,
            )
            for grant_id, grant in await self._grants.all()
        }

    async def _revoke(self, is_meant: Callable[[SignInRecord], bool]) -> list[SignInRecord]:
        revoked = []
        for grant_id, sign_in in (await self._sign_ins()).items():
            if is_meant(sign_in):
                await self._grants.delete(grant_id)
                revoked.append(sign_in)
        return revoked

    def _checked_scopes(self, scopes: tuple[str, ...]) -> tuple[str, ...]:
        known = self._project.scopes
        if unknown := set(scopes) - set(known):
            raise ValueError(f"No scope is named {min(unknown)}. Use: {', '.join(known)}.")
        return scopes

    def _checked_tools(self, patterns: tuple[str, ...]) -> tuple[str, ...]:
        if not patterns:
            raise ValueError("Name at least one tool, or leave `tools` out to allow them all.")
        for pattern in patterns:
            if not any(matches(tool, [pattern]) for tool in self._project.tools):
                raise ValueError(f'No tool matches "{pattern}".')
        return patterns

    def _checked_context(self, given: Mapping[str, Iterable[str]]) -> dict[str, tuple[str, ...]]:
        names = self._project.catalog.context
        if unknown := given.keys() - set(names):
            raise ValueError(
                f"No context is named {min(unknown)}. The names: {', '.join(names) or 'none'}."
            )
        return {name: as_tuple(values) for name, values in given.items()}

    def _check_rate(self, key: KeyRecord) -> None:
        try:
            windows = [] if key.rate_limit is None else parse_rate(key.rate_limit)
        except ValueError as error:
            raise ValueError(f"A rate limit {error}.") from None
        cost = self._hosting.settings.write_cost
        if set(key.scopes) - {"read"} and any(each.allowance < cost for each in windows):
            raise ValueError(f"A write counts as {cost} calls, so none would fit that rate limit.")

    def _encrypted(self, credential: str) -> str:
        crypto = self._hosting.crypto
        credential = credential.strip()
        if not credential or not credential.isprintable():
            raise ValueError("The credential must be one line of text.")
        return crypto.encrypt(credential)
