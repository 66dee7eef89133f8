"""Writes JSON's `\\uXXXX` escapes as the letters that they stand for, which are far shorter."""

from __future__ import annotations

import json
import re

from ..values.jsontext import printable
from ..values.raw_json import RawJson
from ..values.reply import Reply

_ESCAPE = rb"\\u(?!00[0-7])[0-9a-fA-F]{4}"
# An escaped backslash is matched too, so that a `u` after it starts no escape.
_RUN = re.compile(rb'\\\\|%b(?:[^"\\\x00-\x1f]*+%b)*+' % (_ESCAPE, _ESCAPE))
_has_escape = re.compile(_ESCAPE).search


def readable_text(reply: Reply) -> str:
    """The body as it came, apart from the escapes."""
    if _has_escape(reply.utf8) and (reply.raw_json or "json" in reply.media_type):
        return _RUN.sub(_as_letters, reply.utf8).decode()
    return reply.text


def readable_content(reply: Reply) -> RawJson | str:
    if (value := reply.raw_json) is None:
        return readable_text(reply)
    return RawJson(_RUN.sub(_as_letters, value.data)) if _has_escape(value.data) else value


def _as_letters(run: re.Match[bytes]) -> bytes:
    if run[0] == b"\\\\":
        return run[0]
    return printable(json.loads(b'"%b"' % run[0])).encode()
