"""The exceptions of a hosted server.

    HostingError
    ├── InvalidTokenError             a token was checked, and is bad
    │   └── UnknownTokenError         ... and can't be one that merely expired
    ├── AuthUnavailableError          a token could not be checked
    │   └── UnclearVerdictError       ... because the API's answer was neither yes nor no
    ├── OAuthError                    a request to an /oauth endpoint is refused
    └── HttpRefusalError              a request to /mcp is refused before it reaches the SDK
        └── RateLimitedError          with 429

Hosting also raises `SettingsError` and `StoreUnavailableError`, from the runtime's own `errors`.
"""

from __future__ import annotations

import math

from ..errors import Outcome, StoreUnavailableError

_OUTCOMES = {401: Outcome.UNAUTHENTICATED, 429: Outcome.LIMITED, 503: Outcome.UNAVAILABLE}


class HostingError(Exception):
    """The base of this tree. Every message is safe to show to the caller."""


class InvalidTokenError(HostingError):
    """Raised when a token is unknown, expired, revoked or not meant for this server.

    The message goes into a `WWW-Authenticate` header: use fixed text without double quotes.
    """


class UnknownTokenError(InvalidTokenError):
    """Raised for what may be a guess. Only these get 429 from an address that keeps failing."""


class AuthUnavailableError(HostingError):
    """Raised when a token can't be checked now, for example because the provider is down."""


class UnclearVerdictError(AuthUnavailableError):
    """Raised when the API answers a credential with, say, a web page: it may be down, or refuse."""


OUTAGES = (AuthUnavailableError, StoreUnavailableError)
"""The store, or whatever verifies tokens, can't be reached. Every endpoint answers with 503."""


class OAuthError(HostingError):
    """Raised when the built-in authorization server refuses a request, with an OAuth error code."""

    def __init__(self, code: str, description: str, status: int = 400) -> None:
        super().__init__(description)
        self.code, self.status = code, status

    @property
    def fields(self) -> dict[str, str]:
        """The fields of the error response (RFC 6749, section 5.2)."""
        return {"error": self.code, "error_description": str(self)}


class HttpRefusalError(HostingError):
    """Raised to answer a request to /mcp with an HTTP error, without passing it to the SDK.

    Keywords become headers, with `-` in place of `_`.
    """

    def __init__(self, status: int, message: str, **headers: str) -> None:
        super().__init__(message)
        self.status, self.outcome = status, _OUTCOMES.get(status, Outcome.REFUSED)
        self.headers = {name.replace("_", "-"): value for name, value in headers.items()}


class RateLimitedError(HttpRefusalError):
    """Raised when a caller has made too many requests, or an address sent too many bad tokens."""

    def __init__(self, counted: str, retry_after: float, **headers: str) -> None:
        seconds = str(math.ceil(retry_after))
        message = f"Too many {counted}. Try again in {seconds} s."
        super().__init__(429, message, Retry_After=seconds, **headers)
