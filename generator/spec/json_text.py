"""JSON, and the lines on which its keys stand."""

from __future__ import annotations

import json
import math
import re
from bisect import bisect
from collections import Counter
from functools import cache

from ..diagnostics import DiagnosticError, FilePlace
from ..runtime.catalog.model import Json
from ..runtime.values.jsontext import nests_deeper
from .limits import MAX_NESTING
from .trees import Pointer, objects_in, syntax_error, too_deep

_BETWEEN = re.compile(r"[\s,:]*")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_DECODER = json.JSONDecoder(strict=False)


def read_json(text: str, label: str) -> tuple[Json, list[Pointer]]:
    """The data, and the keys that stand twice in one object."""
    # By each object's id. The object is kept too, so that no other gets that id.
    repeated: dict[int, tuple[list[str], Json]] = {}

    def as_object(pairs: list[tuple[str, Json]]) -> Json:
        value = dict(pairs)
        if len(value) != len(pairs):
            uses = Counter(key for key, _ in pairs)
            repeated[id(value)] = [key for key in uses if uses[key] > 1], value
        return value

    try:
        data = json.loads(
            text,
            object_pairs_hook=as_object,
            parse_float=_finite,
            parse_constant=str,
            strict=False,
        )
    except json.JSONDecodeError as error:
        message = f"this is not valid JSON: {error.msg} (column {error.colno})"
        remedy = "JSON takes double quotes, and no comments or trailing commas."
        raise syntax_error(label, error.lineno, message, remedy) from None
    except ValueError:
        message = "a number has thousands of digits"
        raise DiagnosticError("limit", FilePlace(label), message) from None
    except RecursionError:
        raise too_deep(label) from None
    if nests_deeper(data, MAX_NESTING):
        raise too_deep(label)
    duplicates: list[Pointer] = []
    for pointer, value in objects_in(data) if repeated else ():
        if id(value) in repeated:
            duplicates += [(*pointer, key) for key in repeated[id(value)][0]]
    if _SURROGATE.search(text):
        # Half of a pair, as left by a description cut mid-emoji, can't be written to any file.
        data = json.loads(json.dumps(data, ensure_ascii=False).encode(errors="replace"))
    return data, duplicates


def _finite(text: str) -> float | str:
    return text if math.isinf(number := float(text)) else number


class JsonLines:
    """Finds the line of a value in JSON text."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._line_starts = [0, *(match.end() for match in re.finditer("\n", text))]
        self._members_at = cache(self._read_members)

    def line_of(self, pointer: Pointer) -> int:
        """The line of the last key that exists on the path."""
        start = offset = self._skip(0)
        for step in map(str, pointer):
            if step not in self._members_at(offset):
                break
            start, offset = self._members_at(offset)[step]
        return bisect(self._line_starts, start)

    def _read_members(self, offset: int) -> dict[str, tuple[int, int]]:
        """For each member of the value at `offset`, the offsets of its key and of its value."""
        members: dict[str, tuple[int, int]] = {}
        if self._text[offset] not in "{[":
            return members
        at = self._skip(offset + 1)
        while self._text[at] not in "}]":
            start, key = at, str(len(members))
            if self._text[offset] == "{":
                key, end = _DECODER.raw_decode(self._text, at)
                at = self._skip(end)
            members[key] = start, at
            at = self._skip(_DECODER.raw_decode(self._text, at)[1])
        return members

    def _skip(self, offset: int) -> int:
        match = _BETWEEN.match(self._text, offset)
        return match.end() if match else offset
