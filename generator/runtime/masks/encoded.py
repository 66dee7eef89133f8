"""Masks text that a JSON reply holds as base64, such as a file's content."""

from __future__ import annotations

import base64
import re
from collections.abc import Callable
from dataclasses import replace

import msgspec

from ..catalog.model import Tool
from ..catalog.schemas import ANY_FIELD
from ..upstream.redaction import MASK
from ..values.base64_text import BESIDE_ENCODING, SAYS_BASE64, text_in_base64
from ..values.reply import Reply
from .names import POSITION

_STRING = rb'"[^"\\]*+(?:\\.[^"\\]*+)*+"'


def with_base64_masked(reply: Reply, tool: Tool, mask: Callable[[Reply], Reply]) -> Reply:
    """A field stays base64, and changes only if its text holds a secret.

    Fields are found by name alone, at any depth, so that a large reply needn't be parsed.
    """
    if not (tool.base64_fields or b'"base64"' in reply.body) or not reply.raw_json:
        return reply
    data, changed = reply.raw_json.as_bytes, dict[str, None]()
    names = {path.rpartition(".")[2] for path in tool.base64_fields}
    if not (names := names.union(BESIDE_ENCODING if SAYS_BASE64.encode() in data else ())):
        return reply
    headers = {"content-type": "text/csv" if b'.csv"' in data else "text/plain"}
    empty = Reply(200, headers=headers, credentials=reply.credentials)

    def masked_member(member: re.Match[bytes]) -> bytes:
        name, text = member[1].decode(), text_in_base64(msgspec.json.decode(member[2]))
        if not text or POSITION.search(name):
            return member[0]
        true = empty.with_text(text)
        if (shown := mask(true)).body == true.body:
            return member[0]
        changed[name] = None
        # A note says that the whole text is withheld.
        value = MASK.encode() if shown.notes else base64.b64encode(shown.body)
        return b'"%b":"%b"' % (member[1], value)

    name = r'[^"\\]{1,200}' if ANY_FIELD in names else "|".join(map(re.escape, sorted(names)))
    data = re.sub(b'"(%b)":(%b)' % (name.encode(), _STRING), masked_member, data)
    if not changed:
        return reply
    fields = tuple(dict.fromkeys(reply.masked_fields) | changed)
    return replace(reply.with_text(""), body=data, masked_fields=fields)
