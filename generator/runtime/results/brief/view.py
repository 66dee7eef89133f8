"""Decides whether a reply is shown in brief, and says what that leaves out."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import msgspec

from ...catalog.model import Json, Tool
from ...values.raw_json import RawJson
from .decoding import Mask, decode_fields
from .trimming import Trimmer

LEAST_CHARS = 2000
MAX_BYTES = 4 * 1024 * 1024
"""The reply is parsed whole, which takes ten times its size."""
# To save less than this share isn't worth a note, or a model's doubt about what is missing.
_LEAST_SAVING = 0.2
_MAX_NAMES = 8
_DECODER = msgspec.json.Decoder(float_hook=msgspec.Raw)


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


def brief_of(reply: RawJson, tool: Tool, origins: tuple[str, ...], mask: Mask) -> Brief | None:
    """None if the reply is best shown as it is. `origins` are how the API's own links start."""
    if len(reply.data) > MAX_BYTES:
        return None
    text = reply.text
    may_decode = tool.base64_fields or '"encoding":"base64"' in text
    if len(text) <= LEAST_CHARS and not may_decode:
        return None
    try:
        value = _DECODER.decode(reply.data)
        decoded = decode_fields(value, tool.base64_fields, mask) if may_decode else {}
        whole, notes = RawJson.of(value), _on_decoding(decoded)
        if len(text) > LEAST_CHARS:
            # An output schema describes a list as a list.
            trimmer = Trimmer(tool.written_back, origins, makes_tables=not tool.output_schema)
            shown = RawJson.of(_trimmed(value, tool, trimmer))
            share = 1 if trimmer.only else 1 - _LEAST_SAVING
            if len(shown.data) < share * len(whole.data):
                left_out = _on_trimming(trimmer)
                return Brief(shown, [*left_out, *notes], bool(left_out))
    except (msgspec.DecodeError, RecursionError):
        return None
    return Brief(whole, notes, False) if decoded else None


def _trimmed(value: Json, tool: Tool, trimmer: Trimmer) -> Json:
    picked = trimmer.picked(value, tool.brief) if isinstance(tool.brief, tuple) else None
    return trimmer.trimmed(value) if picked is None else picked


def _on_trimming(trimmer: Trimmer) -> list[str]:
    if trimmer.only:
        return [f"Brief: only {_listed(trimmer.only)}."]
    left_out = [
        *["empty values"] * (trimmer.drops_empties or trimmer.has_gaps),
        *["API links"] * trimmer.drops_links,
        *[f"details of {_listed(trimmer.references)}"] * bool(trimmer.references),
    ]
    gaps = " A null cell is empty or absent." * trimmer.has_gaps
    return [f"Brief: without {'; '.join(left_out)}.{gaps}"] if left_out else []


def _on_decoding(decoded: dict[str, bool]) -> list[str]:
    masked = [name for name, is_masked in decoded.items() if is_masked]
    return [
        *[f'Base64 is shown as {{"text": ...}} in: {_listed(decoded)}.'] * bool(decoded),
        *[f"Secrets are masked in: {_listed(masked)}."] * bool(masked),
    ]


def _listed(names: Iterable[str]) -> str:
    shown = [name[:60] for name in names]
    return ", ".join(shown[:_MAX_NAMES]) + " and more" * (len(shown) > _MAX_NAMES)
