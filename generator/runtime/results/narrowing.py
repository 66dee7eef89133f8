"""The arguments of `read_result` that choose what to read: `path`, `find` and `offset`."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from ..catalog.portable import shorten_prose
from ..errors import ToolError
from ..values.jsontext import Path
from ..values.raw_json import RawJson, Step
from .kept import Content
from .shorten import path_text

_STEP = re.compile(r'\[(-?\d{1,9})\]|("(?:[^"\\]|\\.)*")|([^.\[\]]+)')
_MAX_PLACES_NAMED = 5
_MAX_FIELD_BYTES = 200
_MAX_ENVELOPE_FIELDS = 20


class _Matches(NamedTuple):
    """The lines, items or fields of one place that hold the wanted text."""

    path: Path
    found: Content
    offsets: list[int]

    def __str__(self) -> str:
        unit = "line" if isinstance(self.found, str) else "item"
        place = f" in {path_text(self.path)[-200:]}" if self.path else ""
        shown = ", ".join(map(str, self.offsets[:10])) + (", …" if len(self.offsets) > 10 else "")
        return f"{len(self.offsets)} {unit}(s){place}, at offset {shown}"


def resolve_path(content: Content, written: str) -> Path:
    """The steps of a path such as `items[3].name`. It must lead somewhere."""
    path: Path = ()
    for index, quoted, plain in _STEP.findall(written.removeprefix("$.")):
        if isinstance(content, str):
            raise ToolError("This result is text, so it has no `path`. Use `offset` or `find`.")
        step: Step = plain or index or (RawJson.parse(quoted.encode()) or RawJson(b'""')).value
        if content.kind == "array" and re.fullmatch(r"-?\d{1,9}", str(step)):
            step = int(step) + (len(content.items) if int(step) < 0 else 0)
        if (inner := content.at([step])) is None or (isinstance(step, int) and step < 0):
            raise ToolError(f"There is no {path_text((*path, step))[-200:]}. {_outline(content)}")
        content, path = inner, (*path, step)
    return path


def start_of(content: Content, offset: int) -> int:
    """A negative offset counts from the end."""
    is_text = isinstance(content, str)
    total = len(content) if isinstance(content, str) else len(content.items or content.members)
    is_object = not is_text and isinstance(content, RawJson) and content.kind == "object"
    if offset > max(total - 1, 0) or (is_object and -offset > total):
        outline = f"It has {total} characters." if isinstance(content, str) else _outline(content)
        hint = " Give the `path` of the list or text to read." if is_object else ""
        raise ToolError(f"The offset {offset} is out of range. {outline}{hint}")
    return max(total + offset, 0) if offset < 0 else offset


def matching(content: Content, wanted: str) -> tuple[Content, str]:
    """The lines or items that hold a text, in any case, and a sentence on where they are.

    Matches in several places come as one object, by their paths.
    """
    pattern = re.compile(re.escape(wanted), re.IGNORECASE)
    places = [each for each in _search(content, pattern) if each.offsets]
    if not places:
        return "" if isinstance(content, str) else RawJson(b"[]"), "Found 0 lines or items."
    named = "; ".join(map(str, places[:_MAX_PLACES_NAMED]))
    others = len(places) - _MAX_PLACES_NAMED
    note = f"Found {named}; and more in {others} other places." if others > 0 else f"Found {named}."
    if len(places) == 1:
        return places[0].found, note
    by_path = {
        path_text(path) or "@": found if isinstance(found, str) else msgspec.Raw(found.data)
        for path, found, _ in places
    }
    return RawJson.of(by_path), note


def _search(content: Content, pattern: re.Pattern[str]) -> Iterator[_Matches]:
    pending: list[tuple[Path, Content]] = [((), content)]
    while pending:
        path, value = pending.pop()
        if isinstance(value, str) or value.kind == "string":
            yield _lines(path, value if isinstance(value, str) else value.value, pattern)
        elif value.kind == "object":
            fields, offsets, inner = {}, [], []
            for at, (key, raw) in enumerate(value.members.items()):
                is_named = pattern.search(key)
                if not is_named and _has_parts(RawJson(raw), value):
                    inner.append(((*path, key), value[key]))
                elif is_named or pattern.search(_searchable(raw)):
                    fields[key] = raw
                    offsets.append(at)
            yield _Matches(path, RawJson.of(fields), offsets)
            pending += reversed(inner)
        else:
            raws = value.items if value.kind == "array" else [msgspec.Raw(value.data)]
            offsets = [at for at, raw in enumerate(raws) if pattern.search(_searchable(raw))]
            yield _Matches(path, RawJson.of([raws[at] for at in offsets]), offsets)


def _has_parts(member: RawJson, parent: RawJson) -> bool:
    """Whether a member is searched inside. A record that is one of many in a map is given whole."""
    size = len(member.data)
    if member.kind == "object":
        is_large = 10 * size >= len(parent.data) or len(parent.members) <= _MAX_ENVELOPE_FIELDS
        return size > _MAX_FIELD_BYTES and is_large
    return member.kind == "array" or (member.kind == "string" and size > _MAX_FIELD_BYTES)


def _lines(path: Path, text: str, pattern: re.Pattern[str]) -> _Matches:
    lines, offsets, start = [], [], 0
    while match := pattern.search(text, start):
        offsets.append(max(text.rfind("\n", start, match.start()) + 1, start))
        start = text.find("\n", match.end()) + 1 or len(text)
        lines.append(text[offsets[-1] : start])
    return _Matches(path, "".join(lines), offsets)


def _searchable(raw: msgspec.Raw) -> str:
    text = bytes(raw).decode()
    return f"{text} {json.dumps(json.loads(text), ensure_ascii=False)}" if "\\" in text else text


def _outline(value: RawJson) -> str:
    if value.kind == "array":
        return f"It is a list of {len(value.items)} items."
    names = shorten_prose(", ".join(list(value.members)[:100]), 600)
    return f"Its fields are: {names}." if names else "It has no fields."
