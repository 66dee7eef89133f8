"""What `custom.py` builds with: tools written in Python, and hooks around every call."""

from __future__ import annotations

import functools
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ParamSpec, Protocol, TypeVar, cast

from .catalog.model import Tool
from .errors import InvalidArgumentsError, ToolError
from .values.caller import Caller
from .values.reply import File, Reply

__all__ = [
    "ApiError",
    "BaseApi",
    "Call",
    "Caller",
    "File",
    "Reply",
    "ToolError",
    "admit",
    "after_call",
    "api_credential",
    "before_call",
    "on_audit",
    "tool",
]

ROLE = "mcp_role"
"""The attribute by which a decorator marks a function as a tool or a hook."""

Parameters = ParamSpec("Parameters")
Data = TypeVar("Data")
AsyncFunction = TypeVar("AsyncFunction", bound=Callable[..., Awaitable[Any]])


@dataclass
class Call:
    """One call of a tool, as a hook sees it."""

    tool: Tool
    arguments: dict[str, Any]
    caller: Caller


class ApiError(ToolError):
    """The API reported a failure. Left uncaught, it becomes the tool's error result."""

    def __init__(self, operation: str, reply: Reply) -> None:
        super().__init__(f"{operation} failed. {reply.failure}\n{reply.text[:2000]}")
        self.reply = reply


class Sender(Protocol):
    """Takes the calls of `Api` through the pipeline, by tool name."""

    async def send(self, name: str, given: dict[str, Any]) -> Reply: ...

    def pages(self, name: str, given: dict[str, Any]) -> AsyncIterator[Reply]: ...


class BaseApi:
    """The generated `Api` adds a typed method for each operation."""

    def __init__(self, caller: Caller, sender: Sender) -> None:
        self.caller = caller
        self._sender = sender

    async def with_reply(
        self,
        method: Callable[Parameters, Awaitable[Data]],
        /,
        *positional: Parameters.args,
        **arguments: Parameters.kwargs,
    ) -> tuple[Data, Reply]:
        """Calls `method`, and gives its result and the reply, which has the status and headers.

        For example: `homes, reply = await api.with_reply(api.list_homes, city="Oslo")`.
        """
        operation = _operation_of(method, positional)
        reply = await self._sender.send(operation.name, operation.tool_arguments(arguments))
        return _data_of(operation, reply), reply

    async def pages(
        self,
        method: Callable[Parameters, Awaitable[Data]],
        /,
        *positional: Parameters.args,
        **arguments: Parameters.kwargs,
    ) -> AsyncIterator[Data]:
        """Calls `method` for each page of its list, as the tool's `pagination` describes them.

        For example: `async for page in api.pages(api.list_homes, city="Oslo")`.
        """
        operation = _operation_of(method, positional)
        async for reply in self._sender.pages(operation.name, operation.tool_arguments(arguments)):
            yield _data_of(operation, reply)


def _operation_of(method: object, positional: tuple[object, ...]) -> Operation:
    operation = getattr(method, "operation", None)
    if positional or not isinstance(operation, Operation):
        raise TypeError("give a method of `api`, then its arguments by keyword")
    return operation


def _data_of(operation: Operation, reply: Reply) -> Any:
    if reply.failure:
        raise ApiError(operation.name, reply)
    if not reply.body:
        return None
    try:
        return reply.json()
    except ValueError:
        return reply.text if reply.media_type.startswith("text/") else reply.body


@dataclass(frozen=True)
class Operation:
    """The tool that a method of `Api` calls."""

    name: str
    renamed: Mapping[str, str]
    """The tool's name for each parameter that Python spells differently."""

    def tool_arguments(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """The arguments under the tool's names."""
        for parameter, argument in self.renamed.items():
            if argument in given:
                raise InvalidArgumentsError(f"{self.name} takes {argument} as {parameter}.")
        return {self.renamed.get(name, name): value for name, value in given.items()}


def api_method(name: str, /, **renamed: str) -> Callable[[AsyncFunction], AsyncFunction]:
    """Turns a signature in `api.py` into a method that calls the tool `name`.

    Only the arguments that the caller gives are passed on, so `None` differs from one left out.
    They are checked against the tool's schema, as those of any other call are.
    """
    operation = Operation(name, renamed)

    def implement(signature: AsyncFunction) -> AsyncFunction:
        @functools.wraps(signature)
        async def method(self: BaseApi, /, **arguments: Any) -> Any:
            reply = await self._sender.send(name, operation.tool_arguments(arguments))
            return _data_of(operation, reply)

        vars(method)["operation"] = operation
        return cast(AsyncFunction, method)

    return implement


@dataclass(frozen=True, kw_only=True)
class Markers:
    """`@tool(...)`: makes an async function a tool, with keywords as in an `x-mcp` block.

    A parameter named `api` receives the `Api`; the others are the tool's arguments.
    """

    tool_name: str | None = None
    title: str | None = None
    description: str | None = None
    intent_examples: Sequence[str] = ()
    read_only: bool = False
    destructive: bool = True
    requires_confirmation: bool = False
    category: str = "Custom"
    listed: bool = True
    since_version: str | None = None
    aliases: Sequence[str] = ()
    scopes: Sequence[str] = ()
    timeout: float | None = None
    mask: Sequence[str] | None = None
    select: bool = False

    def __call__(self, function: AsyncFunction) -> AsyncFunction:
        return _mark(function, self)

    def describe(self, function_name: str, docstring: str | None, **schemas: Any) -> Tool:
        name = self.tool_name or function_name
        title = self.title or name.replace("_", " ").capitalize()
        return Tool(
            name=name,
            title=title,
            description=self.description or docstring or title,
            category=self.category,
            listed=self.listed,
            read_only=self.read_only,
            destructive=self.destructive and not self.read_only,
            idempotent=self.read_only,
            requires_confirmation=self.requires_confirmation,
            intent_examples=as_tuple(self.intent_examples),
            since_version=self.since_version,
            aliases=as_tuple(self.aliases),
            scopes=as_tuple(self.scopes or ("read" if self.read_only else "write")),
            timeout=self.timeout,
            select=self.select,
            mask=as_tuple(self.mask or ()),
            unmasked=self.mask is not None and not self.mask,
            **schemas,
        )


def as_tuple(texts: Iterable[str]) -> tuple[str, ...]:
    """A lone string is one text, not its letters."""
    return (texts,) if isinstance(texts, str) else tuple(dict.fromkeys(texts))


tool = Markers

BeforeHook = Callable[[Call], Awaitable[None]]
AfterHook = Callable[[Call, Reply], Awaitable[Reply | None]]
CredentialHook = Callable[[Caller], Awaitable[str | None]]
AdmitHook = Callable[[Caller], Awaitable[Caller | None]]
AuditHook = Callable[[dict[str, Any]], Awaitable[None]]
Marked = TypeVar("Marked")


def _mark(function: Marked, role: object) -> Marked:
    setattr(function, ROLE, role)
    return function


def before_call(function: BeforeHook) -> BeforeHook:
    """Runs before confirmation. It may change `call.arguments`, or raise `ToolError`."""
    return _mark(function, "before")


def after_call(function: AfterHook) -> AfterHook:
    """Runs on each reply, and may return another in its place."""
    return _mark(function, "after")


def api_credential(function: CredentialHook) -> CredentialHook:
    """Gives the API credential for a caller who brings none. None refuses the call."""
    return _mark(function, "credential")


def admit(function: AdmitHook) -> AdmitHook:
    """Sees each authenticated request to a hosted server, and returns the caller to admit them.

    It may return `dataclasses.replace(caller, scopes=...)`, which can only take scopes away.
    None refuses the request, and so does `ToolError`, whose message the client is shown.
    """
    return _mark(function, "admit")


def on_audit(function: AuditHook) -> AuditHook:
    """Receives each line of a hosted server's audit log, after the call and apart from it."""
    return _mark(function, "audit")
