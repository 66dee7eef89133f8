"""Reads the base64 in which JSON carries a file."""

from __future__ import annotations

import base64
import re

from ..catalog.model import Json

SAYS_BASE64 = '"encoding":"base64"'
"""How a reply itself says, in compact JSON, that it holds base64."""

_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f\x7f-\x9f]")


def from_base64(text: str) -> bytes:
    """Takes either alphabet, with or without padding and line breaks. Raises ValueError."""
    digits = "".join(text.split()).rstrip("=")
    return base64.b64decode(digits + "=" * (-len(digits) % 4), b"-_", validate=True)


def text_in_base64(value: Json) -> str | None:
    try:
        text = from_base64(value).decode() if type(value) is str else ""
    except ValueError:
        return None
    return None if _CONTROL.search(text) or text.startswith("%PDF") else text
