"""The ways a call, or the server's start, can end early."""

from __future__ import annotations

UNKNOWN_OUTCOME = (
    "The request may have arrived, so its outcome is unknown. "
    "Check whether it took effect before you try again."
)


class SettingsError(Exception):
    """The server can't start. The message names what to set."""


class ToolError(Exception):
    """Ends a call with an error result that shows this message to the model."""

    outcome = "error"

    @property
    def reason(self) -> str:
        """The message, without any word on what was or wasn't sent."""
        return super().__str__()


class NotSentError(ToolError):
    """The call ended before its request left, so the API is as it was."""

    def __str__(self) -> str:
        separator = "\n" if "\n" in self.reason else " "
        return f"{self.reason}{separator}Nothing was sent."


class InvalidArgumentsError(NotSentError):
    outcome = "invalid"


class RefusedError(NotSentError):
    outcome = "refused"


class DeclinedError(ToolError):
    outcome = "declined"


class UnconfirmedError(ToolError):
    outcome = "unconfirmed"


class UnknownOutcomeError(ToolError):
    outcome = "unknown"


class MissingScopeError(RefusedError):
    def __init__(self, tool: str, scopes: tuple[str, ...]) -> None:
        super().__init__(f"insufficient_scope: {tool} needs the scope {' '.join(scopes)}.")
        self.scopes = scopes


class TransportError(Exception):
    """No whole reply came. The message is free of URLs, which may hold a key."""

    def __init__(self, reason: str, *, sent: bool = True, lasting: bool = False) -> None:
        super().__init__(reason)
        self.sent, self.lasting = sent, lasting


class ProtocolError(Exception):
    """The client, not the model, got it wrong: answered as a JSON-RPC error."""


class StoreUnavailableError(NotSentError):
    def __init__(self) -> None:
        super().__init__("The server's store can't be reached; try again later.")
