"""Who may sign in, with which scopes and context.

The list is checked on every request, so removing a person also blocks their existing tokens.
"""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TypeVar
from urllib.parse import urlsplit

from pydantic import BaseModel

from ...errors import SettingsError
from ...values.caller import with_implied_scopes
from ..settings import HostingSettings

Value = TypeVar("Value")
# A leading ! or - is refused: "!ann@example.com" looks like an exclusion, but would exclude nobody.
_ENTRY = re.compile(r"(?![!-])(\*|(?:[^\s@=*]+@)?[a-z0-9-]+(?:\.[a-z0-9-]+)+)(?:\s*=(.+))?")
GOOGLE_HOST = "accounts.google.com"
_NO_ACCESS = "none"
_ANYONE = "*"


class Account(BaseModel):
    """An account that the identity provider, or the API, has verified."""

    email: str
    """For an account at the API, its name there, or a name that this server made up."""
    hosted_domain: str | None = None
    """The `hd` claim: the organisation that manages the account, or "" if it has none.

    None in a sign-in from version 0.1, which did not record it.
    """


class Allowlist:
    """Looks accounts up in LOGIN_ALLOW and LOGIN_CONTEXT."""

    def __init__(self, settings: HostingSettings, scopes: Sequence[str], prefix: str) -> None:
        self._is_google = urlsplit(settings.login_issuer or "").hostname == GOOGLE_HOST
        self._scopes: dict[str, frozenset[str]] = {}
        self._context = {
            _normalize(email_or_domain): given
            for email_or_domain, given in settings.login_context.items()
        }
        excluded = []
        for entry in settings.login_allow:
            email_or_domain, separator, granted = entry.partition("=")
            match = _ENTRY.fullmatch(_normalize(email_or_domain) + separator + granted)
            wanted = frozenset((match[2] or "read").split()) if match else frozenset()
            if match and wanted == {_NO_ACCESS}:
                excluded.append(match[1])
            elif match and wanted.issubset(scopes):
                self._scopes[match[1]] = with_implied_scopes(wanted)
            else:
                raise SettingsError(
                    f'{prefix}LOGIN_ALLOW: "{entry}" must be an email or a domain, then = and some '
                    f"of these scopes, with spaces: {' '.join(scopes)}. "
                    f"To keep one person out, write EMAIL={_NO_ACCESS}."
                )
        self._scopes |= dict.fromkeys(excluded, frozenset())

    @property
    def admits_anyone(self) -> bool:
        return bool(self._scopes.get(_ANYONE))

    def scopes_of(self, account: Account) -> frozenset[str]:
        if (listed := self._entry_for(account, self._scopes)) is not None:
            return listed
        # An excluded domain keeps out all of its addresses, whoever manages their accounts.
        is_excluded = self._scopes.get(account.email.rpartition("@")[2].lower()) == frozenset()
        if is_excluded or not _is_plain_address(account.email):
            return frozenset()
        return self._scopes.get(_ANYONE, frozenset())

    def context_of(self, account: Account) -> Mapping[str, tuple[str, ...]]:
        return self._entry_for(account, self._context) or {}

    def _entry_for(self, account: Account, entries: Mapping[str, Value]) -> Value | None:
        """The entry for the account's email address, or else the entry for its domain."""
        if not _is_plain_address(account.email):
            return None
        email = account.email.lower()
        if email in entries:
            return entries[email]
        domain = email.partition("@")[2]
        return entries.get(domain) if self._belongs_to(account, domain) else None

    def _belongs_to(self, account: Account, domain: str) -> bool:
        if account.hosted_domain:
            return account.hosted_domain.lower() == domain
        # A personal Google account can keep a work address after its owner has left the company.
        # So with Google, an account without `hd` matches no domain but gmail.com.
        return not self._is_google or domain == "gmail.com" or account.hosted_domain is None


def _is_plain_address(email: str) -> bool:
    # ASCII only: lower() turns the Kelvin sign into k, which would match another address.
    return email.count("@") == 1 and email.isascii() and not email.endswith(f"@{_ANYONE}")


def _normalize(email_or_domain: str) -> str:
    entry = email_or_domain.strip().lower()
    return entry if entry == _ANYONE else entry.removeprefix("*").removeprefix("@")
