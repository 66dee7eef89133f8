"""Keeps credentials out of results: APIs echo them in links and error messages."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import quote, quote_plus

from .credentials import basic_text

MASK = "[redacted]"
# Masking anything shorter would garble replies that merely contain the same letters.
_SHORTEST = 6
_SHORTEST_PART = 8


@lru_cache(maxsize=1024)
def _spellings(secret: str) -> tuple[str, ...]:
    parts = [part for part in re.split(r"[: ]", secret, maxsplit=1)[1:] if part]
    plain = [part for part in parts if len(part) >= _SHORTEST_PART]
    plain += [secret.removesuffix(":")] if len(secret) >= _SHORTEST else []
    found = {basic_text(secret)} if len(secret) >= 3 else set()
    for text in plain:
        escaped = json.dumps(text)[1:-1]
        found |= {text, escaped, escaped.replace("/", "\\/")}
        found |= {quote(text), quote(text, safe=""), quote_plus(text)}
    return tuple(sorted(found, key=len, reverse=True))


def redact(data: bytes, secrets: Iterable[str]) -> bytes:
    for secret in secrets:
        for spelling in _spellings(secret):
            data = data.replace(spelling.encode(), MASK.encode())
    return data


def redact_header(text: str, secrets: Iterable[str], query_keys: Iterable[str]) -> str:
    for key in query_keys:
        text = re.sub(rf"([?&]{re.escape(key)}=)[^&>\s]*", rf"\1{MASK}", text)
    return redact(text.encode(errors="replace"), secrets).decode()
