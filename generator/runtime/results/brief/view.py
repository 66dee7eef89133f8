"""Decides whether a reply is shown in brief, and says what that leaves out."""

from __future__ import annotations

from dataclasses import dataclass

import msgspec

from ...catalog.model import Tool
from ...values.base64_text import SAYS_BASE64
from ...values.raw_json import RawJson
from ..notes import listed
from .decoding import decode_fields
from .trimming import Trimmer

LEAST_CHARS = 2000
MAX_BYTES = 4 * 1024 * 1024
"""The reply is parsed whole, which takes ten times its size."""
# To save less than this share isn't worth a note, or a model's doubt about what is missing.
_LEAST_SAVING = 0.2


@dataclass(frozen=True)
class Brief:
    """What is shown in place of a reply."""

    content: RawJson
    notes: list[str]
    is_partial: bool
    """Something is left out, so the whole reply must be kept."""


def may_be_brief(body: bytes, tool: Tool) -> bool:
    """A quick test, which spares a short reply all further work."""
    return len(body) > LEAST_CHARS or bool(tool.base64_fields) or b'"base64"' in body


def brief_of(reply: RawJson, tool: Tool, origins: tuple[str, ...]) -> Brief | None:
    """None if the reply is best shown as it is. `origins` are how the API's own links start."""
    if len(reply.data) > MAX_BYTES:
        return None
    text = reply.text
    may_decode = tool.base64_fields or SAYS_BASE64 in text
    if len(text) <= LEAST_CHARS and not may_decode:
        return None
    try:
        value = reply.editable()
        decoded = decode_fields(value, tool.base64_fields) if may_decode else []
        whole = RawJson.of(value)
        notes = [f'Base64 is shown as {{"text": ...}} in: {listed(decoded)}.'] if decoded else []
        if len(text) > LEAST_CHARS:
            trimmer = Trimmer(tool, origins)
            shown = RawJson.of(trimmer.trimmed(value))
            share = 1 if trimmer.only else 1 - _LEAST_SAVING
            if len(shown.data) < share * len(whole.data):
                return Brief(shown, [*trimmer.notes, *notes], bool(trimmer.notes))
    except (msgspec.DecodeError, RecursionError):
        return None
    return Brief(whole, notes, False) if decoded else None
