"""Masks text that a reply holds as base64, such as a file's content."""

from __future__ import annotations

import base64
import csv
import io
import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from ..upstream.redaction import MASK
from ..values.base64_text import text_in_base64
from ..values.reply import Reply
from .fields import field_at

# Twelve or more characters of base64, after a quote or a space. JSON may escape `+/=` and newlines.
_BASE64 = re.compile(rb'([\s"])((?=[\w+/=\\-]{12})(?:[\w+/=\r\n-]++|\\[nr/]|\\u00[23][bBdD])++)')
# A cursor must go back to the API unchanged. `names.POSITION` is too wide: `before` may be a file.
_CURSOR = re.compile(r"(?i)(?:cursor|continu(?:e|ation)|marker|(?:page|next|sync)[-_]?token)$")
_TABLE_NAME = re.compile(rb'"(?:name|path)":"[^"]*\.(?i:[ct]sv)"')
_NEAR_BYTES = 2000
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
        is_table = _is_named_as_table(data, *run.span(2)) or _has_even_rows(text)
        headers = {"content-type": "text/csv" if is_table else "text/plain"}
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


def _is_named_as_table(data: bytes, start: int, end: int) -> bool:
    """Whether the record around this place has a `name` or `path` such as `users.csv`."""
    before = data[max(start - _NEAR_BYTES, 0) : start].rpartition(b"{")[2]
    after = data[end : end + _NEAR_BYTES].partition(b"}")[0]
    return _TABLE_NAME.search(before + after) is not None


def _has_even_rows(text: str) -> bool:
    """Whether its first rows have the same number of columns, as a table without a name does."""
    for delimiter in ",;\t":
        rows = filter(None, csv.reader(io.StringIO(text, newline=""), delimiter=delimiter))
        with suppress(csv.Error):
            widths = [len(row) for row in islice(rows, _ROWS_COMPARED)]
            if len(widths) > 1 and min(widths) == max(widths) > 1:
                return True
    return False
