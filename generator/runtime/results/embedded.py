"""Finds a file that came inside JSON, as base64. Few documents say where that is."""

from __future__ import annotations

import re
from contextlib import suppress

from ..values.jsontext import Path, walk
from ..values.raw_json import RawJson

_BASE64 = re.compile(r"(?:[\w+/-]{4})*+(?:[\w+/-]{2}==|[\w+/-]{3}=)?", re.ASCII)
_DATA_URL = re.compile(r"data:[^,]{0,200};base64,")
_WORD_OR_HEX = re.compile(r"[A-Z]?[a-z0-9_/-]*|[A-Z0-9_-]*")
_FILE_FIELD = re.compile(r"(?i)content|data|64|bytes|file|body|blob|image|pdf")
_OPAQUE_FIELD = re.compile(r"(?i)(id|cursor|token|key|hash|md5|sum|digest|tag|name|path|type)s?$")
_LONG = 64


def base64_path(content: RawJson) -> Path | None:
    """Where the first such file is."""
    with suppress(RecursionError, ValueError):
        # Inside a list, so that a reply that is one string is looked at too.
        for path, value in walk([content.value]):
            if isinstance(value, str) and (_DATA_URL.match(value) or _is_base64(value, path)):
                return path[1:]
    return None


def _is_base64(text: str, path: Path) -> bool:
    """Any word of four letters is valid base64, so there must be another sign too."""
    field = next((step for step in reversed(path) if isinstance(step, str)), "body")
    text = text.replace("\r", "").replace("\n", "")
    is_likely = text.endswith("=") or len(text) >= _LONG or _FILE_FIELD.search(field)
    if not is_likely or _OPAQUE_FIELD.search(field) or _WORD_OR_HEX.fullmatch(text):
        return False
    return bool(_BASE64.fullmatch(text))
