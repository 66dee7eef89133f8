"""A tool's result, and the MCP content blocks that it is made of."""

from __future__ import annotations

import base64
import json
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..catalog.model import Json, Tool
from ..errors import Outcome
from ..values import jsontext
from ..values.reply import Reply

MAX_BINARY_BYTES = 10 * 1024 * 1024
_MAX_STRUCTURED_DEPTH = 100
_NOTES_KEY = "_notes"


@dataclass
class Result:
    """What a call returns to the model: the reply's body, and notes about it."""

    first: Json
    """The body, as an MCP content block; None where the reply has none."""
    notes: list[str] = field(default_factory=list)
    outcome: Outcome = Outcome.OK
    structured: Json = None
    status: int | None = None
    media_type: str = ""
    is_cut: bool = False
    way_to_whole: str | None = None
    """The call that reads the whole reply, where the body is only a view of it."""
    way_on: str | None = None
    """The call that gives the next part or, after the last part, the next page."""
    sources: Sequence[str] = ()
    """The tools whose replies it holds. What is kept of it can be read while they are allowed."""

    @property
    def is_error(self) -> bool:
        return self.outcome is not Outcome.OK

    @property
    def notes_text(self) -> str:
        return "\n".join(filter(None, [*self.notes, self.way_to_whole, self.way_on]))

    @property
    def content(self) -> list[Json]:
        notes = self.notes_text
        return [block for block in (self.first, notes and text_block(notes)) if block]

    @property
    def structured_with_notes(self) -> Json:
        """Clients show the model this in place of the blocks. Output schemas allow any key."""
        if self.structured is None or not (notes := self.notes_text):
            return self.structured
        key = _NOTES_KEY
        while key in self.structured:
            key = f"_{key}"
        return {**self.structured, key: notes}


def text_block(text: str) -> Json:
    return {"type": "text", "text": text}


def error_result(message: str, outcome: Outcome = Outcome.ERROR) -> Result:
    return Result(text_block(message), outcome=outcome)


def binary_block(tool: Tool, reply: Reply) -> Json:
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


def structured_content(text: str | None) -> Json:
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
