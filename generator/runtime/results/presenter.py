"""Turns a reply into a result within the limit, and serves the rest through `read_result`."""

from __future__ import annotations

import asyncio
from collections.abc import Callable

from ..catalog.model import SELECT, Json, Tool
from ..catalog.portable import shorten_prose
from ..errors import StoreUnavailableError, ToolError
from ..upstream.bodies import from_base64
from ..upstream.workload import off_loop
from ..values import jsontext
from ..values.caller import Caller
from ..values.raw_json import RawJson
from ..values.reply import Reply
from .blocks import MAX_BINARY_BYTES, Result, binary_block, structured_content, text_block
from .files import FilesFolder, file_name_for
from .kept import LIFETIME_SECONDS, Content, Kept, KeptResults, size_of
from .narrowing import matching, resolve_path, start_of
from .notes import notes_on
from .parts import Part, Position, as_readable, part_at

Selection = Callable[[RawJson], RawJson]


class Presenter:
    """Decides what a model is shown of a reply, and what becomes of the rest."""

    def __init__(
        self, limit: int, kept: KeptResults, files: FilesFolder | None, reader: str
    ) -> None:
        """`reader` is the name of the tool that reads kept results."""
        self._limit, self.kept, self._files, self._reader = limit, kept, files, reader

    async def present(
        self, reply: Reply, tool: Tool, caller: Caller, pick: Selection | None, *, saves: bool
    ) -> Result:
        """With `saves`, a binary reply goes to the files folder, if there is one."""
        result = Result(None, notes_on(reply, tool), reply.failure is not None, status=reply.status)
        result.media_type, text = reply.image_type or reply.media_type, None
        if reply.body and reply.is_text:
            size, notes = len(reply.body), result.notes
            content = await off_loop(size, lambda: self._content_of(reply, pick, notes))
            sources = [tool.name, *([tool.wait.tool] if tool.wait else [])]
            text = await self._show(Kept(content, sources), Position(), None, caller, notes)
            result.first = text_block(text)
        elif reply.body:
            await self._add_binary(result, reply, tool, saves)
        if tool.output_schema and not result.is_error:
            result.structured = structured_content(text)
        return result

    def _content_of(self, reply: Reply, pick: Selection | None, notes: list[str]) -> Content:
        if pick:
            try:
                return _picked(reply.raw_json or reply.text, pick, notes)
            except ValueError as error:
                # The call itself succeeded; an error here would invite a second write.
                reason = shorten_prose(str(error), 200)
                notes.append(f"{SELECT} failed, so this is the whole reply: {reason}")
        # No character takes more than four bytes, so a longer body needn't be decoded to measure.
        if not self._limit or (
            len(reply.body) <= 4 * self._limit and len(reply.text) <= self._limit
        ):
            return reply.text
        return reply.raw_json or reply.text

    async def _add_binary(self, result: Result, reply: Reply, tool: Tool, saves: bool) -> None:
        saved = False
        if self._files and saves and not reply.failure:
            try:
                name = file_name_for(reply, tool.name)
                result.notes.insert(0, await asyncio.to_thread(self._files.save, name, reply.body))
                saved = True
            except ToolError as error:
                result.notes.append(str(error))
        if len(reply.body) <= MAX_BINARY_BYTES and (reply.image_type or not saved):
            result.first = await off_loop(len(reply.body), lambda: binary_block(tool, reply))
        elif not saved:
            result.is_error = result.is_error or tool.read_only
            result.notes.append(
                f"HTTP {reply.status}. The reply is a file of {len(reply.body)} bytes, which is "
                f"left out: the limit is {MAX_BINARY_BYTES}."
            )

    async def read(
        self, kept: Kept, arguments: dict[str, Json], pick: Selection | None, caller: Caller
    ) -> Result:
        """The part of a kept result that the arguments of `read_result` ask for."""
        notes: list[str] = []
        content, position = await off_loop(
            size_of(kept.content), lambda: _narrowed(kept.content, arguments, pick, notes)
        )
        if self._files and (name := arguments.get("save")):
            value = as_readable(content, position.path) or ""
            data = await off_loop(size_of(value), lambda: _file_of(value, arguments))
            return Result(text_block(await asyncio.to_thread(self._files.save, name, data)), notes)
        # What was selected or found is a result of its own, and is kept in turn if it is long.
        handle = arguments["result"].partition(".")[0] if content is kept.content else None
        text = await self._show(Kept(content, kept.tools), position, handle, caller, notes)
        return Result(text_block(text) if text else None, notes)

    async def _show(
        self, kept: Kept, position: Position, handle: str | None, caller: Caller, notes: list[str]
    ) -> str:
        content, limit = kept.content, self._limit or size_of(kept.content)
        if position == Position() and size_of(content) <= limit:
            return content if isinstance(content, str) else content.text
        try:
            part = await off_loop(size_of(content), lambda: part_at(content, position, limit))
        except RecursionError:
            text = content if isinstance(content, str) else content.text
            return await self._show(Kept(text, kept.tools), Position(), None, caller, notes)
        if part.next:
            handle = handle or await self._keep(kept, caller)
            notes.append(self._how_to_go_on(part, position, handle))
        return part.text

    async def _keep(self, kept: Kept, caller: Caller) -> str | None:
        try:
            return await self.kept.keep(kept, caller)
        except StoreUnavailableError:
            return None

    def _how_to_go_on(self, part: Part, position: Position, handle: str | None) -> str:
        cut = (
            f"The result is cut: {part.describe_cuts(position)}."
            if part.cuts
            else "This part is whole, but an earlier one was cut in another place too."
        )
        if handle is None or part.next is None:
            return f"{cut} The rest could not be kept; ask for less."
        minutes, arguments = LIFETIME_SECONDS // 60, jsontext.dumps(part.next.arguments(handle))
        kept = "" if position != Position() else f" All of it is kept for {minutes} minutes."
        return f"{cut}{kept} For the next part, call {self._reader} with {arguments}"


def _picked(content: Content, pick: Selection, notes: list[str]) -> RawJson:
    value = RawJson.parse(content.encode(errors="replace")) if isinstance(content, str) else content
    if value is None:
        raise ValueError("it is not JSON")
    picked = pick(value)
    if picked.kind == "other" and picked.value is None:
        notes.append(f"{SELECT} matched nothing in the reply.")
    return picked


def _narrowed(
    content: Content, arguments: dict[str, Json], pick: Selection | None, notes: list[str]
) -> tuple[Content, Position]:
    """Applies `path`, then `_select`, then `find`, then `offset`."""
    path = resolve_path(content, arguments.get("path", ""))
    value = as_readable(content, path) or ""
    if pick:
        try:
            content = value = _picked(value, pick, notes)
        except ValueError as error:
            raise ToolError(f"{SELECT} failed: {shorten_prose(str(error), 200)}") from None
        if value.kind == "string" and arguments.keys() & {"find", "offset", "save"}:
            content = value = value.value
        path = ()
    if wanted := arguments.get("find"):
        value, note = matching(value, wanted)
        content, path = value, ()
        notes.append(note)
    if isinstance(value, RawJson) and value.kind == "string":
        value = value.text
    position = Position(path, start_of(value, int(arguments.get("offset", 0))))
    is_derived = bool(pick or wanted)
    return content, position if is_derived else position.with_bookmarks_of(arguments["result"])


def _file_of(value: Content, arguments: dict[str, Json]) -> bytes:
    if not arguments.get("decode_base64"):
        return value.encode(errors="replace") if isinstance(value, str) else bytes(value.data)
    try:
        if not isinstance(value, str):
            raise ValueError
        return from_base64(value.rpartition("base64,")[2])
    except ValueError:
        raise ToolError(
            "That part is not base64 text. Give the `path` of a string that is."
        ) from None
