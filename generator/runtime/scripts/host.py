"""What one script reaches in the server: the API, through the pipeline, and FILES_DIR."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

from ..calls.operations import PreparedCall
from ..calls.paging import PageReader, numbered
from ..calls.pipeline import Pipeline
from ..catalog.model import Json, Tool
from ..catalog.python_names import parameter_names
from ..errors import RefusedError, ToolError
from ..extend import ApiError, Operation
from ..masks.replies import WITHHELD
from ..results.files import FilesFolder
from ..results.notes import masks_note, shown_headers
from ..upstream.workload import ReplySlot, off_loop
from ..values.caller import RequestContext
from ..values.reply import Reply
from . import limits
from .limits import LimitError
from .plans import PlanDraft

_MAX_NAMED_FILES = 20


class ScriptHost:
    """Makes a script's reads, and gives it their masked replies. Its writes go into a plan."""

    def __init__(self, pipeline: Pipeline, names: dict[str, str], context: RequestContext) -> None:
        """`names` has each tool's name by its Python name."""
        self._pipeline, self._operations, self._request = pipeline, pipeline.operations, context
        lookup = partial(pipeline.registry.lookup, caller=context.caller)
        self.methods = {method: tool for method, name in names.items() if (tool := lookup(name))}
        """The tools that this caller can know of."""
        self.plan = PlanDraft(pipeline, context)
        self.files = ScriptFiles(pipeline.files) if pipeline.files else None
        self._context = RequestContext(context.caller, meter=self._meter)
        self._turns = asyncio.Semaphore(limits.MAX_CALLS_AT_ONCE)
        self._lists: list[tuple[AsyncIterator[Json], ReplySlot]] = []
        self._broken: dict[int, ToolError] = {}
        self._calls = self._bytes = 0
        self.sources: set[str] = set()
        """The names of the tools that were read."""
        self.warnings: dict[str, None] = {}
        """What the model must be told besides the result, each once."""

    async def call(self, tool: Tool, arguments: dict[str, Json]) -> Json:
        try:
            if not tool.read_only:
                planned = await self.plan.add(tool, _tool_arguments(tool, arguments))
                self._warn(tool, planned.unsent_note)
                return {"data": None}
            with self._operations.upstream.reply_slot() as slot:
                _, reply = await self._send(tool, arguments, slot)
                return await self._for_script(tool, reply)
        except ToolError as error:
            self.warnings |= dict.fromkeys(self._pipeline.hints_for(error))
            raise

    async def open_pages(self, tool: Tool, arguments: dict[str, Json]) -> int:
        """The number by which to ask for the list's pages. Nothing is sent yet."""
        slot = self._operations.upstream.reply_slot()
        self._lists.append((self._pages(tool, arguments, slot), slot))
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

    async def _pages(self, tool: Tool, arguments: Json, slot: ReplySlot) -> AsyncIterator[Json]:
        call, first = await self._send(tool, arguments, slot, is_paged=True)
        reader = PageReader(self._operations, call, self._context, slot)
        async for reply in reader.pages(first, partial(self._warn, tool)):
            page = await self._for_script(tool, reply)
            if tool.pagination is None:
                self._warn(tool, "It has no paging rule, so api.pages gave only one reply.")
            yield page

    async def _send(
        self, tool: Tool, arguments: dict[str, Json], slot: ReplySlot, is_paged: bool = False
    ) -> tuple[PreparedCall, Reply]:
        async with self._operations.counted(tool, self._context) as own:
            if not tool.is_plain_read:
                why = "may ask for confirmation" if tool.read_only else "is a write"
                raise RefusedError(f"A script can't read with {tool.name}, which {why}.")
            given = _tool_arguments(tool, arguments)
            call = await self._operations.prepare(tool, given, own)
            reply = await self._operations.send(numbered(call) if is_paged else call, own, slot)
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
        self._warn(tool, masks_note(reply))
        self._bytes += len(reply.body)
        if self._bytes > limits.MAX_READ_BYTES:
            raise LimitError(f"a script may read at most {limits.MAX_READ_BYTES >> 20} MiB")
        return await off_loop(len(reply.body), partial(_as_data, tool, reply))

    def _warn(self, tool: Tool, warning: str | None) -> None:
        if warning:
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


class ScriptFiles:
    """Answers `files.read` and `files.write`."""

    def __init__(self, folder: FilesFolder) -> None:
        self._folder, self._uses, self._bytes = folder, 0, 0
        # A taken name gets a number, but the script still knows its file by the name it chose.
        self._written: dict[str, bytes] = {}
        self._saved: list[str] = []

    @property
    def notes(self) -> list[str]:
        """What the model is told of each file. It has another name if its own was taken."""
        named, rest = self._saved[:_MAX_NAMED_FILES], self._saved[_MAX_NAMED_FILES:]
        return [*named, f"And {len(rest)} more files were saved."] if rest else named

    async def read(self, name: str, binary: bool) -> str | bytes:
        if (data := self._written.get(name)) is None:
            data = await asyncio.to_thread(self._folder.read, name)
        self._count(len(data))
        # No other encoding is guessed, since a wrong guess would be sent to the API.
        if not binary and b"\0" not in data:
            with suppress(UnicodeDecodeError):
                return data.decode("utf-8-sig")
        return data

    async def write(self, name: str, content: str | bytes) -> None:
        self._count(len(data := content.encode() if isinstance(content, str) else content))
        self._saved.append(await asyncio.to_thread(self._folder.save, name, data))
        self._written[name] = data

    def _count(self, size: int) -> None:
        self._uses, self._bytes = self._uses + 1, self._bytes + size
        if self._uses > limits.MAX_FILES or self._bytes > limits.MAX_READ_BYTES:
            most = f"{limits.MAX_FILES} files and {limits.MAX_READ_BYTES >> 20} MiB"
            raise LimitError(f"a script may read and write at most {most}")
