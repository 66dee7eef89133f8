"""Turns a reply into a result within the limit, and serves the rest through `read_result`."""

from __future__ import annotations

import asyncio
import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from ..catalog.model import SELECT, Json, Tool
from ..errors import Outcome, StoreUnavailableError, ToolError
from ..upstream.workload import off_loop
from ..values import jsontext
from ..values.caller import Caller
from ..values.raw_json import RawJson
from ..values.reply import Reply
from . import sizes
from .blocks import MAX_BINARY_BYTES, Result, binary_block, structured_content, text_block
from .brief.view import Brief
from .embedded import base64_path
from .files import FilesFolder
from .kept import LIFETIME_SECONDS, Content, Kept, KeptResults, size_of, text_of
from .narrowing import file_of, narrowed
from .notes import masks_note, notes_on
from .shorten import START, Position, part_at

Selection = Callable[[Content, list[str]], RawJson]
Briefing = Callable[[RawJson], Brief | None]

_GAP_NOTE_BYTES = 250
_JOB_START_CHARS = 2000
_SAVED_START_CHARS = 1000
_KEPT_FOR = f"All of it is kept for {LIFETIME_SECONDS // 60} minutes."


@dataclass
class Presenter:
    """Makes one result: decides what a model is shown, and what becomes of the rest."""

    limit: int
    store: KeptResults
    files: FilesFolder | None
    reader: str
    """The name of the tool that reads kept results."""
    caller: Caller
    result: Result

    async def present(
        self,
        reply: Reply,
        tool: Tool,
        pick: Selection | None,
        briefing: Briefing | None,
        saves: bool,
    ) -> Result:
        """With `saves`, an attachment or a binary reply goes to the files folder, if any."""
        result = self.result
        result.notes, result.outcome = notes_on(reply, tool), reply.outcome
        result.status, result.media_type = reply.status, reply.image_type or reply.media_type
        result.sources = [tool.name, *([tool.wait.tool] if tool.wait and reply.started_by else [])]
        result.way_on = reply.next_page
        if (start := reply.started_by) and start.body and start.is_text:
            result.notes.insert(0, await self._start_of_job(start, reply))
        saves = saves and self.files is not None and not reply.failure
        saved = saves and _is_file(reply, pick) and await self._save(reply, tool)
        text = None
        if reply.on_disk or (saved and reply.is_text):
            text = await self._start_of_file(reply)
            result.first = text_block(text) if text else None
        elif reply.body and reply.is_text:
            limit = self._first_limit(tool, result.is_error)
            # Without a limit there is no tool to read the whole reply with.
            briefing = briefing if limit and not result.is_error else None
            kept = await self._view(reply, pick, briefing, limit)
            text = await self._show(kept)
            result.first = text_block(text)
            # A result that is cut has a handle already.
            if saves and limit and not result.is_cut:
                await self._offer_base64(kept, None if pick else reply)
        elif reply.body:
            await self._add_binary(reply, tool, saved)
        if tool.output_schema and not result.is_error:
            result.structured = structured_content(text)
            if result.first and text is None:
                result.notes.append("The reply is a file, which is in the result's content.")
        return result

    async def _start_of_job(self, reply: Reply, last: Reply) -> str:
        """Often both replies are the same record, and then only what differs is repeated."""
        own, shown = (each.raw_json.members if each.raw_json else {} for each in (reply, last))
        differing = {name: value for name, value in own.items() if shown.get(name) != value}
        verb = "was"
        if len(differing) < len(own):
            reply, verb = reply.with_text(RawJson.of(differing).text), "differed in"
        part, limit = Result(None), min(self.limit, _JOB_START_CHARS)
        kept = Kept(reply.readable_content, self.result.sources, reply, first_limit=limit)
        text = await replace(self, result=part)._show(kept)
        said = [f"The reply that started the job {verb}: {text}", masks_note(reply)]
        return " ".join(filter(None, [*said, *part.notes, part.way_on]))

    def _first_limit(self, tool: Tool, is_error: bool) -> int:
        if is_error:
            return min(self.limit, sizes.MAX_ERROR_BODY_CHARS)
        # Structured content is a second copy, and Codex may show both.
        return math.ceil(self.limit / 2) if tool.output_schema else self.limit

    async def _view(
        self, reply: Reply, pick: Selection | None, briefing: Briefing | None, limit: int
    ) -> Kept:
        """What to show: a selection, a brief view, or the reply. Notes which it is."""
        result, size = self.result, len(reply.body)
        content = await off_loop(size, lambda: _content_of(reply, limit, bool(pick or briefing)))
        whole = Kept(content, result.sources, reply, reply.next_page, limit)
        if pick:
            notes: list[str] = []
            try:
                picked = await off_loop(size, lambda: pick(content, notes))
            except ValueError as error:
                # The call itself succeeded; an error here would invite a second write.
                shown = "was not applied" if briefing else "this is the whole reply"
                result.notes += [f"{SELECT} failed, so {shown}: {error}", *notes]
            else:
                result.notes += notes
                if notes and limit:
                    # A second try must not take a second write.
                    await self._offer_whole(whole)
                return replace(whole, content=picked, reply=None)
        if not briefing or isinstance(content, str):
            return whole
        if (brief := await off_loop(size, lambda: briefing(content))) is None:
            return whole
        # A view that is cut is kept, and `_select` on its handle must find the whole reply.
        needs_whole = brief.is_partial or not sizes.fits(brief.content.text, limit)
        handle = await self._offer_whole(whole, behind_brief=True) if needs_whole else None
        if needs_whole and not handle:
            return whole
        result.notes += brief.notes
        return replace(whole, content=brief.content, reply=None, whole=handle)

    async def _offer_whole(self, whole: Kept, behind_brief: bool = False) -> str | None:
        if handle := await self._keep(whole, behind_brief):
            self.result.way_to_whole = f'Whole reply: {self.reader} {{"result":"{handle}"}}'
        return handle

    async def _save(self, reply: Reply, tool: Tool) -> bool:
        assert self.files
        result = self.result
        try:
            result.notes.insert(0, await asyncio.to_thread(self.files.save_reply, reply, tool.name))
        except ToolError as error:
            result.notes.append(str(error))
            if reply.on_disk and tool.read_only:
                result.outcome = Outcome.ERROR
            return False
        return True

    async def _start_of_file(self, reply: Reply) -> str:
        result, limit = self.result, min(self.limit, _SAVED_START_CHARS)
        if reply.on_disk:
            if reply.body:
                result.notes.append("Only the file's first lines are shown.")
            return _first_lines(reply.text, _SAVED_START_CHARS)
        content = await off_loop(len(reply.body), lambda: _content_of(reply, limit, False))
        if isinstance(content, str):
            limit = len(_first_lines(content, limit))
        return await self._show(Kept(content, result.sources, reply, reply.next_page, limit))

    async def _offer_base64(self, kept: Kept, reply: Reply | None) -> None:
        """Looks in the whole reply if that is given, and else in what is shown."""
        handle = None
        if reply:
            handle, kept = kept.whole, Kept(reply.raw_json or "", kept.tools, reply)
        if not isinstance(content := kept.content, RawJson):
            return
        path = await off_loop(size_of(content), lambda: base64_path(content))
        if path is not None and (handle := handle or await self._keep(kept)):
            place = {"result": handle, "path": jsontext.path_text(path)}
            call = jsontext.dumps({**place, "decode_base64": True, "save": "NAME"})
            self.result.notes.append(f"To save base64 as a file: {self.reader} {call}")

    async def _add_binary(self, reply: Reply, tool: Tool, saved: bool) -> None:
        result = self.result
        if len(reply.body) <= MAX_BINARY_BYTES and (reply.image_type or not saved):
            result.first = await off_loop(len(reply.body), lambda: binary_block(tool, reply))
        elif not saved:
            if tool.read_only:
                result.outcome = Outcome.ERROR
            result.notes.append(
                f"HTTP {reply.status}. The reply is a file of {len(reply.body)} bytes, which is "
                f"left out: the limit is {MAX_BINARY_BYTES}."
            )

    async def read(self, kept: Kept, arguments: dict[str, Json], pick: Selection | None) -> Result:
        """The part of a kept result that the arguments of `read_result` ask for."""
        result = self.result
        result.sources = kept.tools
        content, size = kept.content, size_of(kept.content)
        kept, position = await off_loop(size, lambda: narrowed(kept, arguments, pick, result.notes))
        handle = arguments["result"].partition(".")[0] if kept.content is content else None
        if self.files and (name := arguments.get("save")):
            decodes = bool(arguments.get("decode_base64"))
            data = await off_loop(size, lambda: file_of(kept, position.path, decodes))
            result.first = text_block(await asyncio.to_thread(self.files.save, name, data))
            result.way_on = None if position.path else kept.next_page
        elif text := await self._show(kept, position, handle):
            result.first = text_block(text)
        return result

    async def _show(self, kept: Kept, position: Position = START, handle: str | None = None) -> str:
        """The text of one part. Notes what is left out, and how to go on."""
        result, content, limit = self.result, kept.content, kept.first_limit or self.limit
        result.way_on = kept.next_page
        if position == START and (not limit or size_of(content) <= limit):
            text = text_of(content)
            if not limit or sizes.fits(text, limit):
                return text
        try:
            part = await off_loop(
                size_of(content), lambda: part_at(content, position, self.limit, kept.first_limit)
            )
        except RecursionError:
            return await self._show(replace(kept, content=text_of(content)))
        if part.next:
            handle = handle or await self._keep(kept)
            result.notes.append(part.describe_cuts(position))
            result.is_cut, result.way_on = True, self._how_to_read(part.next, handle)
            if handle and position == START:
                pages = "More pages may follow; its last part says how. " if kept.next_page else ""
                result.way_on = f"{_KEPT_FOR} {pages}{result.way_on}"
        return part.text

    async def fit(self) -> None:
        """Cuts an error's message or the notes, if a client would drop a part of them unsaid."""
        result = self.result
        if not self.limit or not (result.is_error or result.notes_text):
            return
        body, notes = (result.first or {}).get("text", ""), result.notes_text
        if result.is_error:
            total = sizes.MAX_ERROR_BYTES
            room = max(total - sizes.sent_size(notes), total - sizes.LEAST_NOTES_BYTES)
            if sizes.sent_size(body) > room:
                body = await self._without_middle(body, room)
                result.first = text_block(body)
        else:
            total = sizes.MAX_RESULT_BYTES // (1 if result.structured is None else 2)
        if len(notes) * sizes.MAX_BYTES_PER_CHAR < sizes.LEAST_NOTES_BYTES:
            return
        room = max(total - sizes.sent_size(body), sizes.LEAST_NOTES_BYTES)
        if sizes.sent_size(notes) > room:
            result.notes = [await self._without_middle(notes, room)]
            result.way_to_whole = result.way_on = None

    async def _without_middle(self, text: str, size: int) -> str:
        """The end stays, since it says what to do next."""
        start, end = sizes.ends_of(text, size - _GAP_NOTE_BYTES)
        handle = await self._keep(Kept(text, self.result.sources))
        left_out = f"{len(text) - len(start) - len(end)} characters are left out here."
        how = self._how_to_read(Position(offset=len(start)), handle)
        return f"{start}\n[{left_out} {how}]\n{end}"

    async def _keep(self, kept: Kept, behind_brief: bool = False) -> str | None:
        try:
            return await self.store.keep(kept, self.caller, behind_brief)
        except StoreUnavailableError:
            return None

    def _how_to_read(self, position: Position, handle: str | None) -> str:
        if handle is None:
            return "The rest could not be kept; ask for less."
        arguments = jsontext.dumps(position.arguments(handle))
        return f"For the next part, call {self.reader} with {arguments}"


def _is_file(reply: Reply, pick: Selection | None) -> bool:
    if reply.on_disk or not reply.body:
        return bool(reply.on_disk)
    return not reply.is_text or (reply.is_attachment and not (pick or reply.still_streaming))


def _first_lines(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: text.rfind("\n", 0, limit) + 1 or limit]


def _content_of(reply: Reply, limit: int, as_json: bool) -> Content:
    """A body that fits stays the text that it came as, unless it is needed `as_json`."""
    # No character takes more than four bytes, so a longer body needn't be decoded to measure.
    if not as_json and (not limit or len(reply.body) <= 4 * limit):
        text = reply.readable_text
        if not limit or sizes.fits(text, limit):
            return text
    return reply.readable_content
