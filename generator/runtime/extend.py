"""What `custom.py` builds with: tools written in Python, and hooks around every call."""

from __future__ import annotations

from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from .catalog.model import Tool
from .errors import ToolError
from .values.caller import Caller
from .values.reply import Reply

__all__ = [
    "ApiError",
    "BaseApi",
    "Call",
    "Caller",
    "Reply",
    "ToolError",
    "after_call",
    "api_credential",
    "before_call",
    "tool",
]

ROLE = "mcp_role"


@dataclass
class Call:
    tool: Tool
    arguments: dict[str, Any]
    caller: Caller


class ApiError(ToolError):
    """The API reported a failure. Left uncaught, it becomes the tool's error result."""

    def __init__(self, operation: str, reply: Reply) -> None:
        super().__init__(f"{operation} failed. {reply.failure}\n{reply.text[:2000]}")
        self.reply = reply


class BaseApi:
    """The generated `Api` adds a typed method for each operation."""

    def __init__(
        self, caller: Caller, send: Callable[[str, dict[str, Any]], Awaitable[Reply]]
    ) -> None:
        self.caller = caller
        self._send = send

    async def _call(self, operation: str, arguments: Mapping[str, Any]) -> Any:
        reply = await self._send(operation, dict(arguments))
        if reply.failure:
            raise ApiError(operation, reply)
        if not reply.body:
            return None
        try:
            return reply.json()
        except ValueError:
            return reply.text if reply.media_type.startswith("text/") else reply.body


@dataclass(frozen=True)
class Markers:
    """What `tool` was told. The generator reads the same from the source, for TOOLS.md."""

    tool_name: str | None = None
    title: str | None = None
    description: str | None = None
    intent_examples: Sequence[str] = ()
    read_only: bool = False
    destructive: bool = True
    requires_confirmation: bool = False
    category: str = "Custom"
    since_version: str | None = None
    aliases: Sequence[str] = ()
    scopes: Sequence[str] = ()
    timeout: float = 60

    def describe(self, function_name: str, docstring: str | None, **schemas: Any) -> Tool:
        name = self.tool_name or function_name
        title = self.title or name.replace("_", " ").capitalize()
        return Tool(
            name=name,
            title=title,
            description=self.description or docstring or title,
            category=self.category,
            read_only=self.read_only,
            destructive=self.destructive and not self.read_only,
            idempotent=self.read_only,
            requires_confirmation=self.requires_confirmation,
            intent_examples=_several(self.intent_examples),
            since_version=self.since_version,
            aliases=_several(self.aliases),
            scopes=_several(self.scopes or ("read" if self.read_only else "write")),
            timeout=self.timeout,
            **schemas,
        )


def _several(texts: Sequence[str]) -> tuple[str, ...]:
    return (texts,) if isinstance(texts, str) else tuple(texts)


ToolFunction = TypeVar("ToolFunction", bound=Callable[..., Awaitable[Any]])
BeforeHook = Callable[[Call], Awaitable[None]]
AfterHook = Callable[[Call, Reply], Awaitable[Reply | None]]
CredentialHook = Callable[[Caller], Awaitable[str | None]]
Marked = TypeVar("Marked")


def _mark(function: Marked, role: object) -> Marked:
    setattr(function, ROLE, role)
    return function


def tool(
    *,
    tool_name: str | None = None,
    title: str | None = None,
    description: str | None = None,
    intent_examples: Sequence[str] = (),
    read_only: bool = False,
    destructive: bool = True,
    requires_confirmation: bool = False,
    category: str = Markers.category,
    since_version: str | None = None,
    aliases: Sequence[str] = (),
    scopes: Sequence[str] = (),
    timeout: float = Markers.timeout,
) -> Callable[[ToolFunction], ToolFunction]:
    """Makes an async function a tool. The keywords mean what they do in an `x-mcp` block.

    A parameter named `api` receives the `Api`; the others are the tool's arguments.
    """
    markers = Markers(**locals())
    return lambda function: _mark(function, markers)


def before_call(function: BeforeHook) -> BeforeHook:
    """Runs before confirmation. It may change `call.arguments`, or raise `ToolError`."""
    return _mark(function, "before")


def after_call(function: AfterHook) -> AfterHook:
    """Runs on each reply, and may return another in its place."""
    return _mark(function, "after")


def api_credential(function: CredentialHook) -> CredentialHook:
    """Gives the API credential for a caller who brings none. None refuses the call."""
    return _mark(function, "credential")
