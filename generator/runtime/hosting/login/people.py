"""Who may sign in, and with what. It is asked on every request, so a removal holds at once."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TypeVar

from ...errors import SettingsError
from ..settings import HostingSettings

Value = TypeVar("Value")
_ENTRY = re.compile(r"((?:[^\s@=*]+@)?[a-z0-9-]+(?:\.[a-z0-9-]+)+)(?:\s*=(.+))?")


class People:
    def __init__(self, settings: HostingSettings, scopes: Sequence[str], prefix: str) -> None:
        self._scopes: dict[str, frozenset[str]] = {}
        self._context = {_plain(who): given for who, given in settings.login_context.items()}
        for entry in settings.login_allow:
            who, mark, granted = entry.partition("=")
            match = _ENTRY.fullmatch(_plain(who) + mark + granted)
            wanted = frozenset((match[2] or "read").split()) if match else frozenset()
            if not match or not wanted.issubset(scopes):
                raise SettingsError(
                    f'{prefix}LOGIN_ALLOW: "{entry}" must be an email or a domain, then = and some '
                    f"of these scopes, with spaces: {' '.join(scopes)}."
                )
            self._scopes[match[1]] = wanted | {"read"} if "write" in wanted else wanted

    def scopes_of(self, email: str) -> frozenset[str]:
        return _entry_for(email, self._scopes) or frozenset()

    def context_of(self, email: str) -> Mapping[str, tuple[str, ...]]:
        return _entry_for(email, self._context) or {}


def _plain(who: str) -> str:
    return who.strip().lower().removeprefix("*").removeprefix("@")


def _entry_for(email: str, entries: Mapping[str, Value]) -> Value | None:
    """A person's own entry replaces their domain's."""
    # Lower-casing maps some other letters onto ASCII ones.
    if email.count("@") != 1 or not email.isascii():
        return None
    return entries.get(email.lower(), entries.get(email.lower().partition("@")[2]))
