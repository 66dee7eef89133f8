"""The arguments of `read_result`, which choose what to read or save of a kept result."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import msgspec

from ..catalog.model import SELECT, Json
from ..catalog.portable import shorten_prose
from ..errors import ToolError
from ..values.base64_text import from_base64
from ..values.jsontext import Path, path_text
from ..values.raw_json import RawJson, Step
from .kept import Content, Kept, bytes_of, text_of
from .shorten import Position, value_at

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


def narrowed(
    kept: Kept,
    arguments: dict[str, Json],
    pick: Callable[[Content, list[str]], RawJson] | None,
    notes: list[str],
) -> tuple[Kept, Position]:
    """Applies `path`, then `_select`, then `find`, then `offset`."""
    path = resolve_path(kept.content, arguments.get("path", ""))
    value, offset = value_at(kept.content, path), int(arguments.get("offset", 0))
    if pick:
        try:
            value = pick(value, notes)
        except ValueError as error:
            raise ToolError("\n".join([f"{SELECT} failed: {error}", *notes])) from None
        if arguments.keys() & {"find", "offset", "save"}:
            value = _unquoted(value)
    if wanted := arguments.get("find"):
        value = _matching(value, wanted, notes)
    offset = _start_of(value, offset)
    if pick or wanted:
        # What was selected or found is a result of its own, and is kept in turn if it is long.
        return Kept(value, kept.tools, next_page=kept.next_page), Position(offset=offset)
    if path and "offset" not in arguments:
        # A look at one field is not the page's last part.
        kept = replace(kept, next_page=None)
    return kept, Position(path, offset).with_bookmarks_of(arguments["result"])


def file_of(kept: Kept, path: Path, decodes_base64: bool) -> bytes:
    """What `save` writes."""
    value = value_at(kept.content, path)
    if not decodes_base64:
        return kept.reply.body if kept.reply and not path else bytes_of(value)
    with suppress(ValueError):
        if isinstance(text := _unquoted(value), str):
            return from_base64(text.rpartition("base64,")[2])
    raise ToolError("That part is not base64 text. Give the `path` of a string that is.")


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


def _start_of(value: Content, offset: int) -> int:
    """A negative offset counts from the end."""
    if isinstance(value, str) or value.kind == "string":
        total, is_object = len(text_of(value)), False
        outline = f"It has {total} characters."
    else:
        total, is_object = len(value.items or value.members), value.kind == "object"
        outline = _outline(value)
    if offset > max(total - 1, 0) or (is_object and -offset > total):
        hint = " Give the `path` of the list or text to read." if is_object else ""
        raise ToolError(f"The offset {offset} is out of range. {outline}{hint}")
    return max(total + offset, 0) if offset < 0 else offset


def _matching(content: Content, wanted: str, notes: list[str]) -> Content:
    """The lines or items that hold a text, in any case. Notes where they are.

    Matches in several places come as one object, by their paths.
    """
    pattern = re.compile(re.escape(wanted), re.IGNORECASE)
    places = [each for each in _search(content, pattern) if each.offsets]
    if not places:
        notes.append("Found 0 lines or items.")
        return "" if isinstance(content, str) else RawJson(b"[]")
    named = "; ".join(map(str, places[:_MAX_PLACES_NAMED]))
    others = len(places) - _MAX_PLACES_NAMED
    more = f"; and more in {others} other places" if others > 0 else ""
    notes.append(f"Found {named}{more}.")
    if len(places) == 1:
        return places[0].found
    by_path = {
        path_text(path) or "@": found if isinstance(found, str) else msgspec.Raw(found.data)
        for path, found, _ in places
    }
    return RawJson.of(by_path)


def _search(content: Content, pattern: re.Pattern[str]) -> Iterator[_Matches]:
    pending: list[tuple[Path, Content]] = [((), content)]
    while pending:
        path, value = pending.pop()
        if isinstance(value := _unquoted(value), str):
            yield _lines(path, value, pattern)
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


def _unquoted(value: Content) -> Content:
    return value.value if isinstance(value, RawJson) and value.kind == "string" else value


def _outline(value: RawJson) -> str:
    if value.kind == "array":
        return f"It is a list of {len(value.items)} items."
    names = shorten_prose(", ".join(list(value.members)[:100]), 600)
    return f"Its fields are: {names}." if names else "It has no fields."
