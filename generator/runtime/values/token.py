"""An access token, and where it comes from."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Protocol

from ..catalog.model import Tool
from .reply import Reply


@dataclass(frozen=True, repr=False)
class Token:
    """An access token for the API."""

    value: str
    related_secrets: tuple[str | None, ...] = ()
    """What could get another token, and so is masked with this one."""


class TokenSource(Protocol):
    """Keeps a token that can run out: a person's sign-in, or the client credentials grant."""

    async def token(self) -> Token:
        """The token to send now. Raises `NotSentError` if there is none."""

    async def recover(self, sent: str, reply: Reply, tool: Tool) -> bool:
        """Looks at a failed call. Returns True if `sent` was at fault, and is given up.

        Raises `NotSentError` to say why no other token can be had.
        """
