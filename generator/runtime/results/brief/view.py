"""Decides whether a reply is shown in brief, and says what that leaves out."""

from __future__ import annotations

from dataclasses import dataclass

import msgspec

from ...values.raw_json import RawJson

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
