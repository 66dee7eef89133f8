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
_ENTRY = re.compile(r"(?![!-])((?:[^\s@=*]+@)?[a-z0-9-]+(?:\.[a-z0-9-]+)+)(?:\s*=(.+))?")
GOOGLE_HOST = "accounts.google.com"
_NO_ACCESS = "none"


class Account(BaseModel):
    """An account that the identity provider has verified."""

    email: str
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

    def scopes_of(self, account: Account) -> frozenset[str]:
        return self._entry_for(account, self._scopes) or frozenset()

    def context_of(self, account: Account) -> Mapping[str, tuple[str, ...]]:
        return self._entry_for(account, self._context) or {}

    def _entry_for(self, account: Account, entries: Mapping[str, Value]) -> Value | None:
        """The entry for the account's email address, or else the entry for its domain."""
        # ASCII only: lower() turns the Kelvin sign into k, which would match another address.
        if account.email.count("@") != 1 or not account.email.isascii():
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


def _normalize(email_or_domain: str) -> str:
    return email_or_domain.strip().lower().removeprefix("*").removeprefix("@")
