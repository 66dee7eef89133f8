"""The ways in which the server's start, or a call, can end early.

SettingsError                   the server can't start
ToolError                       the model gets an error result with this message
    NotSentError                ... and the API is as it was
        InvalidArgumentsError
        RefusedError
            MissingScopeError
        MergeError
        OverRateLimitError
        StoreUnavailableError
    UnconfirmedError
    DeclinedError
    UnknownOutcomeError
    extend.ApiError
ProtocolError                   the client gets a JSON-RPC error
InputRequiredError              the client is asked to show a question
CannotConfirmError              the client can't show the question that is needed
TransportError                  one HTTP exchange failed; it may be tried again
"""

from __future__ import annotations

from enum import StrEnum, auto

UNKNOWN_OUTCOME = (
    "The request may have arrived, so its outcome is unknown. "
    "Check whether it took effect before you try again."
)


class Outcome(StrEnum):
    """How a call ended, as its audit line says it."""

    OK = auto()
    ERROR = auto()
    UNKNOWN = auto()
    UNCONFIRMED = auto()
    DECLINED = auto()
    INVALID = auto()
    REFUSED = auto()
    CANCELLED = auto()
    LIMITED = auto()
    UNAUTHENTICATED = auto()
    UNAVAILABLE = auto()


class SettingsError(Exception):
    """Raised when the server can't start. The message names what to set."""


class ToolError(Exception):
    """Ends a call with an error result that shows this message to the model."""

    outcome = Outcome.ERROR

    @property
    def reason(self) -> str:
        """The message, without any sentence on what was or wasn't sent."""
        return super().__str__()


class NotSentError(ToolError):
    """Raised when a call ends before its request has left."""

    def __str__(self) -> str:
        separator = "\n" if "\n" in self.reason else " "
        return f"{self.reason}{separator}Nothing was sent."


class InvalidArgumentsError(NotSentError):
    """Raised when the arguments fail their schema, or can't be written into a request."""

    outcome = Outcome.INVALID


class RefusedError(NotSentError):
    """Raised when the policy forbids this caller the call."""

    outcome = Outcome.REFUSED


class MissingScopeError(RefusedError):
    """Raised when the caller lacks a scope that the tool needs."""

    def __init__(self, tool: str, scopes: tuple[str, ...]) -> None:
        super().__init__(f"insufficient_scope: {tool} needs the scope {' '.join(scopes)}.")
        self.scopes = scopes


class MergeError(NotSentError):
    """Raised when a call can't be merged with its record, and trying later would not help."""


class OverRateLimitError(NotSentError):
    """Raised when a further request of a call would pass this server's rate limit."""

    def __init__(self, message: str, seconds: float) -> None:
        super().__init__(message)
        self.seconds = seconds


class StoreUnavailableError(NotSentError):
    """Raised when the store can't be reached in time."""

    def __init__(self) -> None:
        super().__init__("The server's store can't be reached; try again later.")


class UnconfirmedError(ToolError):
    """Raised to hand a confirmation token to a client that can't show a dialog."""

    outcome = Outcome.UNCONFIRMED


class DeclinedError(ToolError):
    """Raised when the person was asked, and did not agree."""

    outcome = Outcome.DECLINED


class UnknownOutcomeError(ToolError):
    """Raised when a call fails after a write may have reached the API."""

    outcome = Outcome.UNKNOWN


class ProtocolError(Exception):
    """Raised when the client, not the model, got it wrong. It is answered as a JSON-RPC error."""

    outcome = Outcome.REFUSED


class InputRequiredError(Exception):
    """Ends this round of a call: the client is to ask the person, then call again with `state`."""

    def __init__(self, message: str, state: str) -> None:
        self.message, self.state = message, state


class CannotConfirmError(Exception):
    """Raised under CONFIRM=strict when the client can't ask the person.

    It is reported as a JSON-RPC error from 2026-07-28 on, and as an error result before.
    """


class TransportError(Exception):
    """Raised when no whole reply came. The message has no URL, since a URL may hold a key."""

    def __init__(self, reason: str, *, sent: bool = True, permanent: bool = False) -> None:
        """`sent`: the request may have arrived. `permanent`: another attempt would fail too."""
        super().__init__(reason)
        self.sent, self.permanent = sent, permanent
