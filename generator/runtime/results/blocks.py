"""A tool's result, and the MCP content blocks that it is made of."""

from __future__ import annotations

import base64
import json
from dataclasses import dataclass, field

from ..catalog.model import Json, Tool
from ..values import jsontext
from ..values.reply import Reply

MAX_BINARY_BYTES = 10 * 1024 * 1024
_MAX_STRUCTURED_DEPTH = 100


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
