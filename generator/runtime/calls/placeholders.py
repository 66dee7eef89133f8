"""Keeps what stands for a value, a mask or a brief table, from being stored in its place."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator
from itertools import islice

from ..catalog.model import Json, Tool
from ..errors import InvalidArgumentsError
from ..upstream.redaction import MASK
from ..values.jsontext import dotted_path, walk

_WORD = MASK[1:-1]
# In a link, the brackets may be percent-encoded, and more than once.
_PLACEHOLDER = re.compile(rf"(?:\[|%(?:25)*5[Bb]){_WORD}(?:\]|%(?:25)*5[Dd])")
# In base64, such as an uploaded file's: the letters that it fixes, at each of its three alignments.
_ENCODED = [
    base64.b64encode(bytes(shift) + MASK.encode()).decode()[start : (shift + len(MASK)) * 4 // 3]
    for shift, start in enumerate((0, 2, 3))
]
_TABLE_KEYS = {"_columns", "_rows"}
_MAX_NAMED = 8


def refuse_placeholders(tool: Tool, arguments: dict[str, Json]) -> None:
    if tool.read_only:
        return
    for path, value in walk(arguments):
        if type(value) is dict and ("_every_item" in value or value.keys() >= _TABLE_KEYS):
            raise InvalidArgumentsError(
                f"{dotted_path(path)[-200:]}: this is a table from a brief "
                "result, not the API's own data. Read the whole reply, and send that."
            )
    if tool.unmasked or not (places := list(islice(_places(arguments), _MAX_NAMED))):
        return
    remedy = "Leave it out, or ask the user for the true value."
    if tool.merge:
        remedy = "Leave it out: this tool keeps the true value of a field that isn't given."
    elif tool.replaces_record:
        remedy = (
            "Leaving it out may reset it, so ask the user for the true value. With `merge: true` "
            "on this tool, the server would keep it."
        )
    switch = ", or have `mask: []` set on this tool" if tool.endpoint else ""
    raise InvalidArgumentsError(
        f"{MASK} stands for a value that was hidden from you, and {tool.name} would store it in "
        f"place of that value. It is in: {', '.join(places)}. {remedy} If the user means these "
        f"very words, write {MASK.upper()}{switch}."
    )


def _places(arguments: dict[str, Json]) -> Iterator[str]:
    for path, value in walk(arguments):
        for text in (path[-1], value):
            if isinstance(text, str) and _holds_placeholder(text):
                yield dotted_path(path)[-200:]


def _holds_placeholder(text: str) -> bool:
    is_plain = _WORD in text and _PLACEHOLDER.search(text) is not None
    unwrapped = text.replace("\n", "").replace("\r", "")  # Base64 is often broken into lines.
    return is_plain or any(each in unwrapped for each in _ENCODED)
