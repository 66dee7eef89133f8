"""Runs a tool from `custom.py`, and makes the API calls that it asks for."""

from __future__ import annotations

import json
from collections.abc import AsyncIterator, Awaitable
from dataclasses import replace
from typing import Any

from pydantic_core import to_json

from ..catalog.model import Json, Tool
from ..config.project import Project
from ..errors import (
    InvalidArgumentsError,
    NotSentError,
    RefusedError,
    ToolError,
    UnknownOutcomeError,
)
from ..values.caller import RequestContext
from ..values.reply import File, Reply
from .merging import with_record
from .operations import Operations, PreparedCall, UserCode
from .paging import PageReader, numbered


async def run_custom_tool(
    project: Project, operations: Operations, call: PreparedCall, context: RequestContext
) -> Reply:
    tool, sender = call.tool, _Sender(operations, call.tool, context)
    api = project.extensions.api(context.caller, sender)
    running = operations.registry.custom[tool.name].run(api, call.arguments)
    try:
        reply = await sender.code.run(_as_reply(running), tool.name)
    except ToolError as error:
        if not sender.writes:
            raise
        raise UnknownOutcomeError(
            f"{error.reason}\nBefore that, {tool.name} had started these writes, which may have "
            f"taken effect: {', '.join(dict.fromkeys(sender.writes))}."
        ) from None
    credentials = sender.code.credentials | operations.upstream.credentials.secrets
    reply = replace(reply.unmasked, credentials=credentials)
    reply = replace(reply, notes=(*reply.notes, *dict.fromkeys(sender.doubts)))
    # A key that is shown once must not be lost, whichever tool asked for it.
    if any(operations.registry.by_name[name].issues_credential for name in sender.writes):
        call = replace(call, tool=tool.model_copy(update={"issues_credential": True}))
    return await operations.finish(call, reply, context)


class _Sender:
    """The calls of one run of a custom tool, which sees the true values of their replies."""

    def __init__(self, operations: Operations, tool: Tool, context: RequestContext) -> None:
        self._operations, self._tool, self._context = operations, tool, context
        self.writes: list[str] = []
        self.doubts: list[str] = []
        """Notes on the lists that may not be whole."""
        self.code = UserCode(operations, tool, context.caller, context.masked_values)

    async def send(self, name: str, given: dict[str, Any]) -> Reply:
        return self._for_tool((await self._send(name, given))[1])

    async def pages(self, name: str, given: dict[str, Any]) -> AsyncIterator[Reply]:
        call, first = await self._send(name, given, is_paged=True)
        reader = PageReader(self._operations, call, self._context, None)
        async for reply in reader.pages(
            first, lambda doubt: self.doubts.append(f"{name}: {doubt}")
        ):
            yield self._for_tool(reply)

    def _for_tool(self, reply: Reply) -> Reply:
        self.code.note_seen(reply)
        # A failure that the tool doesn't catch is shown to the model.
        return reply if reply.failure else reply.unmasked

    async def _send(
        self, name: str, given: dict[str, Any], is_paged: bool = False
    ) -> tuple[PreparedCall, Reply]:
        operations, tool = self._operations, self._tool
        operation, refusal = operations.registry.by_name[name], f"{tool.name} can't call {name}"
        async with operations.counted(operation, self._context) as own:
            if tool.read_only and not operation.read_only:
                raise RefusedError(f"{refusal}: it writes, and {tool.name} is read-only.")
            call = await operations.prepare(
                operation, _as_json(given), own.caller, known=own.masked_values
            )
            if operations.needs_agreement(call) and not tool.requires_confirmation:
                raise RefusedError(
                    f"{refusal}: it needs confirmation, and {tool.name} asks for none."
                )
            call = await with_record(operations, call, self._context)
            if call.lost:
                lost = ", ".join(call.lost)
                raise RefusedError(f"{refusal} without these fields, which may be reset: {lost}.")
            started = [] if operation.read_only else [name]
            self.writes += started
            try:
                with operations.upstream.reply_slot() as slot:
                    return call, await operations.send(
                        numbered(call) if is_paged else call, own, slot
                    )
            except NotSentError:
                if started:
                    self.writes.remove(name)
                raise


async def _as_reply(running: Awaitable[Any]) -> Reply:
    match value := await running:
        case Reply():
            return value
        case File():
            return value.as_reply()
        case bytes():
            return File(value).as_reply()
        case str():
            return Reply(200, value.encode(), {"content-type": "text/plain"})
    return Reply(200) if value is None else Reply(200).with_json(value)


def _as_json(given: dict[str, Any]) -> dict[str, Json]:
    try:
        plain: dict[str, Json] = json.loads(to_json(given))
    except ValueError as error:
        raise InvalidArgumentsError(f"An argument is not JSON: {error}") from None
    return plain
