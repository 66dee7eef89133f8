"""The interface that every `AUTH` method implements."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

from ...catalog.model import Json
from ...values.caller import Caller


class AuthMethod(Protocol):
    """One value of the `AUTH` setting: a way to turn a token into a `Caller`."""

    def recognises(self, token: str) -> bool:
        """Whether this method handles the token. If so, no later method is tried."""

    async def verify(self, token: str, is_throttled: Callable[[], bool]) -> Caller:
        """Returns the token's caller, or raises `InvalidTokenError` or `AuthUnavailableError`.

        `is_throttled` tells whether the caller's address is over its limit of bad tokens.
        """


def parse_scopes(value: Json) -> list[str]:
    """Reads scopes given as a list, or as a string separated by spaces or commas."""
    if isinstance(value, str):
        return value.replace(",", " ").split()
    return [each for each in value if isinstance(each, str)] if isinstance(value, list) else []
