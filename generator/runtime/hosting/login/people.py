"""Who may sign in, and with what. It is asked on every request, so a removal holds at once."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TypeVar
from urllib.parse import urlsplit

from pydantic import BaseModel

from ...errors import SettingsError
from ..settings import HostingSettings

Value = TypeVar("Value")
# "!ann@example.com" would match nobody, and so let in the person whom it was meant to keep out.
_ENTRY = re.compile(r"(?![!-])((?:[^\s@=*]+@)?[a-z0-9-]+(?:\.[a-z0-9-]+)+)(?:\s*=(.+))?")
GOOGLE_HOST = "accounts.google.com"
_NO_ACCESS = "none"


class Account(BaseModel):
    """What the identity provider has vouched for."""

    email: str
    hosted_domain: str | None = None
    """The `hd` claim: the organisation that manages the account, or "" if it has none.

    None in a sign-in from version 0.1, which did not record it.
    """


class People:
    """Looks accounts up in LOGIN_ALLOW and LOGIN_CONTEXT."""

    def __init__(self, settings: HostingSettings, scopes: Sequence[str], prefix: str) -> None:
        self._is_google = urlsplit(settings.login_issuer or "").hostname == GOOGLE_HOST
        self._scopes: dict[str, frozenset[str]] = {}
        self._context = {_plain(who): given for who, given in settings.login_context.items()}
        excluded = []
        for entry in settings.login_allow:
            who, mark, granted = entry.partition("=")
            match = _ENTRY.fullmatch(_plain(who) + mark + granted)
            wanted = frozenset((match[2] or "read").split()) if match else frozenset()
            if match and wanted == {_NO_ACCESS}:
                excluded.append(match[1])
            elif match and wanted.issubset(scopes):
                self._scopes[match[1]] = wanted | {"read"} if "write" in wanted else wanted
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
        """A person's own entry replaces their domain's."""
        # Lower-casing maps some other letters onto ASCII ones.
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
        # Whoever could once read mail at an address can keep a private Google account under it.
        return not self._is_google or domain == "gmail.com" or account.hosted_domain is None


def _plain(who: str) -> str:
    return who.strip().lower().removeprefix("*").removeprefix("@")
