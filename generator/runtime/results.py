"""Turns the API's reply into a tool result: its body first, then what the body doesn't say."""

from __future__ import annotations

import base64
import json
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from . import jsontext
from .catalog import SELECT, Json, Tool
from .portable import shorten_prose
from .reply import Reply
from .shorten import shorten

MAX_BINARY_BYTES = 10 * 1024 * 1024
_DEEPEST = 100
_TEXTUAL = re.compile(r"^text/|json|[/+]xml$|yaml|javascript|x-www-form-urlencoded|toml")
_NEXT_LINK = re.compile(r"""<[^>]*>[^<]*?rel=["']?[^"'<,]*\bnext\b["']?""", re.IGNORECASE)


@dataclass
class Result:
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


def result_of(tool: Tool, reply: Reply, limit: int, pick: Callable[[str], Json] | None) -> Result:
    failed = reply.failure is not None
    result = Result(None, _notes(tool, reply), failed, None, reply.status, reply.media_type)
    text = _text_of(reply) if reply.body else None
    if text is not None:
        try:
            text = _picked(text, pick, limit, result.notes) if pick and not failed else text
            text = _within(text, limit, result.notes)
        except RecursionError:
            text = _cut_text(text, limit, result.notes)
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


def _text_of(reply: Reply) -> str | None:
    media_type = reply.media_type
    if _TEXTUAL.search(media_type):
        return reply.text
    if media_type.startswith(("image/", "audio/", "video/")) or media_type.endswith("/pdf"):
        return None
    # Files and error pages often come unlabelled, or as application/octet-stream.
    if media_type and not reply.charset and not reply.failure:
        return None
    text = reply.text
    return None if "\ufffd" in text or "\x00" in text else text


def _binary_block(tool: Tool, reply: Reply) -> Json:
    data = base64.b64encode(reply.body).decode()
    media_type = reply.media_type or "application/octet-stream"
    kind = media_type.partition("/")[0]
    if kind in ("image", "audio"):
        return {"type": kind, "data": data, "mimeType": media_type}
    resource = {"uri": f"reply:///{tool.name}", "mimeType": media_type, "blob": data}
    return {"type": "resource", "resource": resource}


def _notes(tool: Tool, reply: Reply) -> list[str]:
    notes = []
    if reply.failure:
        notes.append(reply.failure)
    elif not reply.body:
        notes.append(f"HTTP {reply.status}: it succeeded, and the reply has no body.")
    elif reply.status == 202:
        notes.append("HTTP 202: the API accepted the request, and may not have finished it yet.")
    redirected = 300 <= reply.status < 400 and "location" in reply.headers
    if redirected:
        notes.append("The redirect was not followed: only reads are, a few times, in one origin.")
    if not tool.read_only and (reply.status >= 500 or (redirected and reply.status < 307)):
        notes.append("The outcome is unknown: check whether it took effect before you try again.")
    for name in ("Location", "Retry-After"):
        if value := reply.headers.get(name.lower()):
            notes.append(f"{name}: {value[:4000]}")
    if "link" in reply.headers and (link := _NEXT_LINK.search(reply.headers["link"][:8000])):
        notes.append(f"Link: {link[0]}")
    return notes


def _picked(text: str, pick: Callable[[str], Json], limit: int, notes: list[str]) -> str:
    try:
        value = pick(text)
    except ValueError as error:
        # The call itself succeeded; an error here would invite a second write.
        notes.append(
            f"{SELECT} failed, so this is the whole reply: {shorten_prose(str(error), 200)}"
        )
        return text
    if value is None:
        notes.append(f"{SELECT} matched nothing in the reply.")
    return _cut_json(value, limit, notes) if limit else jsontext.dumps(value)


def _within(text: str, limit: int, notes: list[str]) -> str:
    if not limit or len(text) <= limit:
        return text
    value = jsontext.loads(text.removeprefix("\ufeff"))
    if value is jsontext.MISSING:
        return _cut_text(text, limit, notes)
    return _cut_json(value, limit, notes)


def _cut_text(text: str, limit: int, notes: list[str]) -> str:
    if not limit or len(text) <= limit:
        return text
    notes.append(f"The reply is cut: this is the first {limit} of {len(text)} characters.")
    return text[:limit]


def _cut_json(value: Json, limit: int, notes: list[str]) -> str:
    shortened, cuts = shorten(value, limit)
    if cuts:
        notes.append(
            f"The reply is cut to {limit} characters: {'; '.join(cuts)}. The API's next-page "
            "cursor would skip what is missing, so ask for a smaller page or a narrower filter."
        )
    # An escaped lone surrogate is valid JSON but can't be sent as text.
    return jsontext.dumps(shortened).encode(errors="backslashreplace").decode()


def _structured(text: str | None) -> Json:
    """Clients demand an object here, whatever the API sent."""
    if text is None:
        return {}
    try:
        value = json.loads(text)
        json.dumps(value, allow_nan=False, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        value = text
    if jsontext.nests_deeper(value, _DEEPEST):
        value = text
    return value if isinstance(value, dict) else {"result": value}
