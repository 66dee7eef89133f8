"""Turns the API's reply into a tool result: its body first, then what the body doesn't say."""

from __future__ import annotations

import base64
import json
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from ..catalog.model import SELECT, Json, Tool
from ..catalog.portable import shorten_prose
from ..values import jsontext
from ..values.raw_json import RawJson
from ..values.reply import Reply
from .notes import notes_on
from .shorten import Cut, path_text, shorten

MAX_BINARY_BYTES = 10 * 1024 * 1024
_MAX_STRUCTURED_DEPTH = 100
_MAX_CUTS_NAMED = 8

Selection = Callable[[RawJson], RawJson]


@dataclass
class Result:
    """What a call returns to the model: the reply's body, and notes about it."""

    first: Json
    """The body, as an MCP content block; None where the reply has none."""
    notes: list[str] = field(default_factory=list)
    is_error: bool = False
    structured: Json = None
    status: int | None = None
    media_type: str = ""

    @property
    def content(self) -> list[Json]:
        notes = text_block("\n".join(self.notes)) if self.notes else None
        return [block for block in (self.first, notes) if block]


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def error_result(message: str) -> Result:
    return Result(text_block(message), is_error=True)


def result_of(tool: Tool, reply: Reply, limit: int, pick: Selection | None) -> Result:
    failed = reply.failure is not None
    result = Result(
        None,
        notes_on(reply, tool),
        failed,
        None,
        reply.status,
        reply.image_type or reply.media_type,
    )
    text = None
    if reply.body and reply.is_text:
        text = _shown(reply, None if failed else pick, limit, result.notes)
        result.first = text_block(text)
    elif len(reply.body) > MAX_BINARY_BYTES:
        result.is_error = failed or tool.read_only
        result.notes.append(
            f"HTTP {reply.status}. The reply is a file of {len(reply.body)} bytes, which is left "
            f"out: the limit is {MAX_BINARY_BYTES}."
        )
    elif reply.body:
        result.first = _binary_block(tool, reply)
    if tool.output_schema and not result.is_error:
        result.structured = _structured(text)
    return result


def _binary_block(tool: Tool, reply: Reply) -> Json:
    data = base64.b64encode(reply.body).decode()
    media_type = reply.media_type or "application/octet-stream"
    if reply.image_type:
        return {"type": "image", "data": data, "mimeType": reply.image_type}
    if media_type.startswith("audio/"):
        return {"type": "audio", "data": data, "mimeType": media_type}
    if media_type in ("image/png", "image/jpeg", "image/gif", "image/webp"):
        # The label is wrong, and a client that believed it would fail on the bytes.
        media_type = "application/octet-stream"
    resource = {"uri": f"reply:///{tool.name}", "mimeType": media_type, "blob": data}
    return {"type": "resource", "resource": resource}


def _shown(reply: Reply, pick: Selection | None, limit: int, notes: list[str]) -> str:
    picked = _picked(reply, pick, notes) if pick else None
    # No character takes more than four bytes, so a longer body needn't be decoded to be measured.
    if not picked and (not limit or (len(reply.body) <= 4 * limit and len(reply.text) <= limit)):
        return reply.text
    value = picked or reply.raw_json
    if value and not limit:
        return value.text
    if value:
        with suppress(RecursionError):
            shortened = shorten(value, limit)
            notes += [_cut_note(shortened.cuts, limit)] if shortened.cuts else []
            return shortened.text
    text = picked.text if picked else reply.text
    notes.append(f"The reply is cut: this is the first {limit} of {len(text)} characters.")
    return text[:limit]


def _picked(reply: Reply, pick: Selection, notes: list[str]) -> RawJson | None:
    try:
        if reply.raw_json is None:
            raise ValueError("the reply is not JSON")
        picked = pick(reply.raw_json)
    except ValueError as error:
        # The call itself succeeded; an error here would invite a second write.
        reason = shorten_prose(str(error), 200)
        notes.append(f"{SELECT} failed, so this is the whole reply: {reason}")
        return None
    if picked.kind == "other" and picked.value is None:
        notes.append(f"{SELECT} matched nothing in the reply.")
    return picked


def _cut_note(cuts: list[Cut], limit: int) -> str:
    said = [
        f"{path_text(cut.path)[-200:] or 'it'} shows the first {cut.end} of {cut.total} {cut.unit}"
        for cut in cuts[-_MAX_CUTS_NAMED:]
    ]
    return (
        f"The reply is cut to {limit} characters: {'; '.join(said)}. The API's next-page "
        "cursor would skip what is missing, so ask for a smaller page or a narrower filter."
    )


def _structured(text: str | None) -> Json:
    """Clients demand an object here, whatever the API sent."""
    if text is None:
        return {}
    try:
        value = json.loads(text)
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        value = text
    if jsontext.nests_deeper(value, _MAX_STRUCTURED_DEPTH):
        value = text
    return value if isinstance(value, dict) else {"result": value}
