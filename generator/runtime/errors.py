"""The ways a call, or the server's start, can end early."""

from __future__ import annotations


class SettingsError(Exception):
    """The server can't start. The message names what to set."""


class ToolError(Exception):
    """Ends a call with an error result that shows this message to the model."""

    outcome = "error"


class Invalid(ToolError):
    outcome = "invalid"


class Refused(ToolError):
    outcome = "refused"


class Declined(ToolError):
    outcome = "declined"


class Unconfirmed(ToolError):
    outcome = "unconfirmed"


class OutcomeUnknown(ToolError):
    outcome = "unknown"


class MissingScope(Refused):
    def __init__(self, tool: str, scopes: tuple[str, ...]) -> None:
        super().__init__(f"insufficient_scope: {tool} needs the scope {' '.join(scopes)}.")
        self.scopes = scopes


class Fault(Exception):
    """No whole reply came. The message is free of URLs, which may hold a key."""

    def __init__(self, reason: str, *, sent: bool = True, lasting: bool = False) -> None:
        super().__init__(reason)
        self.sent, self.lasting = sent, lasting


class BadRequest(Exception):
    """The client, not the model, got it wrong: answered as a JSON-RPC error."""


class StoreDown(ToolError):
    def __init__(self) -> None:
        super().__init__("The server's store can't be reached. Nothing was done; try again later.")
