"""Runs a tool from `custom.py`, and makes the API calls that it asks for."""

from __future__ import annotations

import json
from collections.abc import AsyncIterator, Awaitable
from dataclasses import replace
from typing import Any

from pydantic_core import to_json

from ..catalog.model import Json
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
from .operations import Operations, PreparedCall
from .paging import PageReader, numbered
from .user_code import UserCode


class CustomCall:
    """One run of a custom tool, and the `Sender` of its `api`, which gives it true values."""

    def __init__(self, operations: Operations, call: PreparedCall, context: RequestContext) -> None:
        self._operations, self._call, self._context = operations, call, context
        self._code = UserCode(operations.upstream, context.caller, context.masked_values)
        self._writes: list[str] = []
        # Notes on the lists that may not be whole.
        self._doubts: list[str] = []

    async def run(self) -> Reply:
        operations, call, tool = self._operations, self._call, self._call.tool
        api = operations.extensions.api(self._context.caller, self)
        running = operations.registry.custom[tool.name].run(api, call.arguments)
        try:
            reply = (await self._code.run(_as_reply(running), tool, tool.name)).unmasked
        except ToolError as error:
            if not self._writes:
                raise
            raise UnknownOutcomeError(
                f"{error.reason}\nBefore that, {tool.name} had started these writes, which may "
                f"have taken effect: {', '.join(dict.fromkeys(self._writes))}."
            ) from None
        credentials = self._code.credentials | operations.upstream.credentials.secrets
        notes = (*reply.notes, *dict.fromkeys(self._doubts))
        reply = replace(reply, credentials=credentials, notes=notes)
        # A key that is shown once must not be lost, whichever tool asked for it.
        if any(operations.registry.by_name[name].issues_credential for name in self._writes):
            call = replace(call, tool=tool.model_copy(update={"issues_credential": True}))
        return await operations.finish(call, reply, self._context)

    async def send(self, name: str, given: dict[str, Any]) -> Reply:
        _, reply = await self._send(name, given, is_paged=False)
        return self._for_tool(reply)

    async def pages(self, name: str, given: dict[str, Any]) -> AsyncIterator[Reply]:
        call, first = await self._send(name, given, is_paged=True)
        reader = PageReader(self._operations, call, self._context, None)
        async for reply in reader.pages(first, lambda text: self._doubts.append(f"{name}: {text}")):
            yield self._for_tool(reply)

    def _for_tool(self, reply: Reply) -> Reply:
        self._code.note_seen(reply)
        # A failure that the tool doesn't catch is shown to the model.
        return reply if reply.failure else reply.unmasked

    async def _send(self, name: str, given: Json, is_paged: bool) -> tuple[PreparedCall, Reply]:
        operations, tool = self._operations, self._call.tool
        operation, refusal = operations.registry.by_name[name], f"{tool.name} can't call {name}"
        async with operations.counted(operation, self._context) as own:
            if tool.read_only and not operation.read_only:
                raise RefusedError(f"{refusal}: it writes, and {tool.name} is read-only.")
            call = await operations.prepare(operation, _as_json(given), own)
            if operations.needs_agreement(call) and not tool.requires_confirmation:
                raise RefusedError(
                    f"{refusal}: it needs confirmation, and {tool.name} asks for none."
                )
            call = await with_record(operations, call, self._context)
            if call.lost:
                lost = ", ".join(call.lost)
                raise RefusedError(f"{refusal} without these fields, which may be reset: {lost}.")
            if not operation.read_only:
                self._writes.append(name)
            try:
                with operations.upstream.reply_slot() as slot:
                    reply = await operations.send(numbered(call) if is_paged else call, own, slot)
            except NotSentError:
                if not operation.read_only:
                    self._writes.remove(name)
                raise
        return call, reply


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


def _as_json(given: dict[str, Any]) -> Json:
    try:
        return json.loads(to_json(given))
    except ValueError as error:
        raise InvalidArgumentsError(f"An argument is not JSON: {error}") from None
