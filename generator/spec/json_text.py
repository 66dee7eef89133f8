"""JSON, and the lines on which its keys stand."""

from __future__ import annotations

import json
import math
import re
from bisect import bisect
from collections.abc import Iterator

from ..diagnostics import DiagnosticError, FilePlace
from ..runtime.catalog.model import Json
from ..runtime.values.jsontext import nests_deeper
from .limits import MAX_NESTING
from .trees import Duplicate, Pointer, objects_in

_BETWEEN = re.compile(r"[\s,:]*")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_DECODER = json.JSONDecoder(strict=False)


def read_json(text: str, label: str) -> tuple[Json, list[Duplicate]]:
    repeated: set[int] = set()
    kept_alive = []

    def as_object(pairs: list[tuple[str, Json]]) -> Json:
        value = dict(pairs)
        if len(value) != len(pairs):
            repeated.add(id(value))
            kept_alive.append(value)
        return value

    too_deep = DiagnosticError(
        "limit", FilePlace(label), f"nesting is deeper than {MAX_NESTING} levels"
    )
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
        raise DiagnosticError("syntax", FilePlace(label, error.lineno), message, remedy) from None
    except ValueError:
        raise DiagnosticError(
            "limit", FilePlace(label), "a number has thousands of digits"
        ) from None
    except RecursionError:
        raise too_deep from None
    if nests_deeper(data, MAX_NESTING):
        raise too_deep
    duplicates = list(JsonLines(text).duplicates(data, repeated)) if repeated else []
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
        self._members: dict[int, list[tuple[str, int, int]]] = {}

    def line_of(self, pointer: Pointer) -> int:
        return bisect(self._line_starts, self._find(pointer)[0])

    def duplicates(self, data: Json, repeated: set[int]) -> Iterator[Duplicate]:
        for pointer in (pointer for pointer, value in objects_in(data) if id(value) in repeated):
            seen = set()
            for key, start, _ in self._members_at(self._find(pointer)[1]):
                if key in seen:
                    yield Duplicate((*pointer, key), bisect(self._line_starts, start))
                seen.add(key)

    def _find(self, pointer: Pointer) -> tuple[int, int]:
        """Where the last key that exists on the path starts, and where its value does."""
        start = offset = self._skip(0)
        for step in pointer:
            members = [each for each in self._members_at(offset) if each[0] == str(step)]
            if not members:
                break
            _, start, offset = members[-1]
        return start, offset

    def _members_at(self, offset: int) -> list[tuple[str, int, int]]:
        if offset not in self._members and self._text[offset] in "{[":
            members: list[tuple[str, int, int]] = []
            at = self._skip(offset + 1)
            while self._text[at] not in "}]":
                start, key = at, str(len(members))
                if self._text[offset] == "{":
                    key, end = _DECODER.raw_decode(self._text, at)
                    at = self._skip(end)
                members.append((key, start, at))
                at = self._skip(_DECODER.raw_decode(self._text, at)[1])
            self._members[offset] = members
        return self._members.get(offset, [])

    def _skip(self, offset: int) -> int:
        match = _BETWEEN.match(self._text, offset)
        return match.end() if match else offset
