"""The API calls of one script. Each read is a call of its own to the pipeline."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from functools import partial

from ..calls.arguments import SchemaMismatchError
from ..calls.operations import PreparedCall
from ..calls.paging import PageReader, numbered
from ..calls.pipeline import SCHEMA_DOUBT_STATUSES, Pipeline
from ..catalog.model import Json, Tool
from ..catalog.python_names import parameter_names
from ..errors import RefusedError, ToolError
from ..extend import ApiError, Operation
from ..masks.replies import WITHHELD
from ..results.notes import masks_note, shown_headers
from ..upstream.workload import ReplySlot, off_loop
from ..values.caller import RequestContext
from ..values.reply import Reply
from . import limits
from .limits import LimitError
from .writes import ScriptWrites


class ScriptCalls:
    """Makes a script's reads, and gives it their masked replies. Its writes go into a plan."""

    def __init__(
        self, pipeline: Pipeline, methods: Mapping[str, Tool], context: RequestContext
    ) -> None:
        """`methods` has the tools that this caller can know of, by their Python names."""
        self._operations, self.methods, self._request = pipeline.operations, methods, context
        self.writes = ScriptWrites(pipeline, context)
        self._context = RequestContext(context.caller, meter=self._meter)
        self._turns = asyncio.Semaphore(limits.MAX_CALLS_AT_ONCE)
        self._lists: list[tuple[AsyncIterator[Json], ReplySlot]] = []
        self._broken: dict[int, ToolError] = {}
        self._calls = self._bytes = 0
        self._schema_hint = pipeline.schema_hint
        self.sources: set[str] = set()
        """The names of the tools that were read."""
        self.warnings: dict[str, None] = {}
        """What the model must be told besides the result, each once."""

    async def call(self, method: str, arguments: dict[str, Json]) -> Json:
        try:
            return await self._call(method, arguments)
        except (SchemaMismatchError, ApiError) as error:
            is_doubted = (
                not isinstance(error, ApiError) or error.reply.status in SCHEMA_DOUBT_STATUSES
            )
            if self._schema_hint and is_doubted:
                self.warnings[self._schema_hint] = None
            raise

    async def _call(self, method: str, arguments: dict[str, Json]) -> Json:
        if not (tool := self.methods[method]).read_only:
            planned = await self.writes.add(tool, _tool_arguments(tool, arguments))
            if planned.unsent_note:
                self._warn(tool, planned.unsent_note)
            return {"data": None}
        with self._operations.upstream.reply_slot() as slot:
            call, reply = await self._send(method, arguments, slot)
            return await self._for_script(call.tool, reply)

    async def open_pages(self, method: str, arguments: dict[str, Json]) -> int:
        """The number by which to ask for the list's pages. Nothing is sent yet."""
        slot = self._operations.upstream.reply_slot()
        self._lists.append((self._pages(method, arguments, slot), slot))
        return len(self._lists) - 1

    def has_list(self, number: int) -> bool:
        return 0 <= number < len(self._lists)

    async def next_page(self, number: int) -> Json:
        """None after the last page."""
        if number in self._broken:
            raise self._broken[number]
        remaining, slot = self._lists[number]
        # The slot is given back after each page, since the script may never ask for another.
        with slot:
            try:
                return await anext(remaining, None)
            except ToolError as error:
                # Otherwise a second try would find the list ended, and take it for whole.
                self._broken[number] = error
                raise

    async def _pages(
        self, method: str, arguments: dict[str, Json], slot: ReplySlot
    ) -> AsyncIterator[Json]:
        call, first = await self._send(method, arguments, slot, is_paged=True)
        reader = PageReader(self._operations, call, self._context, slot)
        async for reply in reader.pages(first, partial(self._warn, call.tool)):
            page = await self._for_script(call.tool, reply)
            if call.tool.pagination is None:
                self._warn(call.tool, "It has no paging rule, so api.pages gave only one reply.")
            yield page

    async def _send(
        self, method: str, arguments: dict[str, Json], slot: ReplySlot, is_paged: bool = False
    ) -> tuple[PreparedCall, Reply]:
        tool = self.methods[method]
        async with self._operations.counted(tool, self._context) as own:
            if not tool.is_plain_read:
                why = "may ask for confirmation" if tool.read_only else "is a write"
                raise RefusedError(f"A script can't read with {tool.name}, which {why}.")
            given = _tool_arguments(tool, arguments)
            call = await self._operations.prepare(tool, given, own.caller)
            reply = await self._operations.send(numbered(call) if is_paged else call, own, slot)
        if call.unsent_note:
            self._warn(tool, call.unsent_note)
        return call, reply

    @asynccontextmanager
    async def _meter(self, tool: Tool) -> AsyncIterator[RequestContext]:
        """Every request passes here, a further page too."""
        self._calls += 1
        if self._calls > limits.MAX_CALLS:
            raise LimitError(f"a script may make at most {limits.MAX_CALLS} calls")
        async with self._turns, self._request.follow_up(tool) as own:
            yield own

    async def _for_script(self, tool: Tool, reply: Reply) -> Json:
        self.sources.add(tool.name)
        if note := masks_note(reply):
            self._warn(tool, note)
        self._bytes += len(reply.body)
        if self._bytes > limits.MAX_READ_BYTES:
            raise LimitError(f"a script may read at most {limits.MAX_READ_BYTES >> 20} MiB")
        return await off_loop(len(reply.body), partial(_as_data, tool, reply))

    def _warn(self, tool: Tool, warning: str) -> None:
        self.warnings[f"{tool.name}: {warning}"] = None


def _tool_arguments(tool: Tool, arguments: dict[str, Json]) -> dict[str, Json]:
    renamed = {python: own for python, own in parameter_names(tool).items() if python != own}
    return Operation(tool.name, renamed).tool_arguments(arguments)


def _as_data(tool: Tool, shown: Reply) -> Json:
    """What `prelude.py` makes the script's value from. Anything but whole data is raised."""
    if shown.failure:
        raise ApiError(tool.name, shown)
    if WITHHELD in shown.notes:
        raise ToolError(f"{tool.name} failed. {WITHHELD}")
    if shown.still_streaming:
        raise ToolError(f"{tool.name} failed. Its stream had not ended after {tool.timeout:g} s.")
    headers = {name: shown.headers[name] for name in map(str.lower, shown_headers(shown, tool))}
    about = {"status": shown.status, "headers": headers}
    if not shown.body:
        return {**about, "data": None}
    if shown.raw_json:
        return {**about, "json": shown.raw_json.text}
    return {**about, "data": shown.text if shown.is_text else shown.body}
