"""A sign-in in progress, as it is signed into pages and kept in the store."""

from __future__ import annotations

import time

from pydantic import BaseModel, Field

from ...values.hashing import sha256_hex
from ..errors import OAuthError

_DECLINED = OAuthError("access_denied", "The person declined.").fields


class AuthorizationRequest(BaseModel):
    """A client's authorization request, kept from the consent page until the callback."""

    client: str
    client_name: str = ""
    redirect_uri: str
    state: str | None
    challenge: str
    scopes: list[str]
    browser: str
    """A hash of the cookie of the browser that saw the consent page."""
    read_only: bool = False
    nonce: str = ""
    verifier: str = ""
    expires: float | None = Field(default=None, alias="exp")
    """None in a record of version 0.2, which the store drops in time."""
    access: str = ""
    """The choice that the person last sent."""
    problem: str = ""
    """Why the consent page is shown again."""
    failure: dict[str, str] = _DECLINED
    """What the client is told if the person leaves now."""

    @property
    def id(self) -> str:
        """The same each time that one browser loads the client's request."""
        parts = (self.client, self.redirect_uri, self.state, self.challenge, self.browser)
        return sha256_hex(repr(parts))

    @property
    def has_expired(self) -> bool:
        return self.expires is not None and self.expires <= time.time()
