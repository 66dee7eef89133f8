"""Masks text that a reply holds as base64, such as a file's content."""

from __future__ import annotations

import base64
import csv
import json
import re
from collections.abc import Callable
from dataclasses import replace

from ..upstream.redaction import MASK
from ..values.base64_text import text_in_base64
from ..values.reply import Reply
from .fields import field_at

# Twelve or more characters of base64, after a quote or a space. JSON may escape `+/=` and newlines.
_BASE64 = re.compile(rb'([\s"])((?=[\w+/=\\-]{12})(?:[\w+/=\r\n-]++|\\[nr/]|\\u00[23][bBdD])++)')
# A cursor must go back to the API unchanged. `names.POSITION` is too wide: `before` may be a file.
_CURSOR = re.compile(r"(?i)(?:cursor|continu(?:e|ation)|marker|(?:page|next|sync)[-_]?token)$")
_ROWS_COMPARED = 5
_unquoted = json.JSONDecoder(strict=False).decode


def with_base64_masked(reply: Reply, mask: Callable[[Reply], Reply]) -> Reply:
    """Base64 stays base64, and changes only if its text holds a secret.

    It is found by its form, not its path, since a custom tool may have moved it.
    """
    # The space lets a reply that is nothing but base64 match too.
    data = b" " + (reply.raw_json.as_bytes if reply.raw_json else reply.utf8)
    changed: dict[str, None] = {}

    def masked_run(run: re.Match[bytes]) -> bytes:
        text = text_in_base64(_unquoted(f'"{run[2].decode()}"'))
        if not text or _CURSOR.search(name := field_at(data, run.start(2))):
            return run[0]
        headers = {"content-type": "text/csv" if _is_table(text) else "text/plain"}
        true = Reply(200, headers=headers, credentials=reply.credentials).with_text(text)
        if (shown := mask(true)).body == true.body:
            return run[0]
        changed[name] = None
        # A note says that the whole text is withheld.
        return run[1] + (MASK.encode() if shown.notes else base64.b64encode(shown.body))

    body = _BASE64.sub(masked_run, data)[1:]
    if not changed:
        return reply
    fields = tuple(dict.fromkeys(reply.masked_fields) | changed)
    return replace(reply.with_text(body.decode(errors="replace")), masked_fields=fields)


def _is_table(text: str) -> bool:
    """Its first rows are equally wide. A reply needn't give the file's name."""
    lines = text[:10_000].splitlines()[:_ROWS_COMPARED]
    widths = ({*map(len, filter(None, csv.reader(lines, delimiter=each)))} for each in ",;\t")
    return len(lines) > 1 and any(len(each) == 1 and each != {1} for each in widths)
