"""Shows a long result a part at a time. Each part names the next, until all has been shown once.

JSON is cut so that it stays valid.
"""

from __future__ import annotations

import json
import re
import zlib
from dataclasses import dataclass, field, replace
from typing import Literal, NamedTuple

from ..catalog.model import Json
from ..values.jsontext import Path, dumps, path_text
from ..values.raw_json import RawJson, Step
from . import sizes
from .kept import Content, size_of, text_of

_LEAST_LIMIT = 30
# What each member of a record is sure to get, so that totals and cursors stay whole.
_LEAST_ROOM = 160
_MAX_CUTS_NAMED = 4
_BASE64 = re.compile(r"(data:[^,]{0,100},)?([\w+/=-]{60,}+\r?\n)*+[\w+/=-]*", re.ASCII)
_BOOKMARKS = re.compile(r"((?:\.\d{1,9}-\d{1,9}-\d{1,9})+)\.([0-9a-f]{4})")


class Bookmark(NamedTuple):
    """An enclosing part that has more cuts to go through, once this one has been read."""

    depth: int
    offset: int
    next_cut: int


@dataclass(frozen=True)
class Position:
    """Where a part starts."""

    path: Path = ()
    offset: int = 0
    bookmarks: tuple[Bookmark, ...] = ()

    def arguments(self, handle: str) -> dict[str, Json]:
        """For `read_result`. Bookmarks travel in the handle, so that reading stores nothing."""
        if self.bookmarks:
            handle += "".join(".{}-{}-{}".format(*each) for each in self.bookmarks)
            handle += f".{self._checksum}"
        path = {"path": path_text(self.path)} if self.path else {}
        return {"result": handle, **path, "offset": self.offset}

    def offset_in(self, path: Path) -> int:
        return self.offset if path == self.path else 0

    def with_bookmarks_of(self, handle: str) -> Position:
        """They count only at the position that they were given for."""
        found = _BOOKMARKS.search(handle)
        if not found or found[2] != self._checksum:
            return self
        marks = (Bookmark(*map(int, each.split("-"))) for each in found[1].split(".")[1:])
        return replace(self, bookmarks=tuple(marks))

    @property
    def _checksum(self) -> str:
        return f"{zlib.crc32(json.dumps([self.path, self.offset]).encode()) % 65536:04x}"


START = Position()


class Cut(NamedTuple):
    """A value of which only those characters, items or fields before `end` are shown."""

    path: Path
    end: int
    total: int
    unit: Literal["characters", "items", "fields"]


@dataclass
class Part:
    """The text to show, its cuts in the order of the text, and where to go on."""

    text: str
    cuts: list[Cut] = field(default_factory=list)
    next: Position | None = None

    def describe_cuts(self, start: Position) -> str:
        def described(cut: Cut) -> str:
            first = start.offset_in(cut.path)
            shown = f"{first} up to {cut.end}" if first else f"the first {cut.end}"
            return f"{path_text(cut.path)[-200:] or 'it'} shows {shown} of {cut.total} {cut.unit}"

        if not self.cuts:
            return "This part is whole, but an earlier one was cut in another place too."
        *earlier, last = self.cuts
        named = [described(cut) for cut in (*earlier[: _MAX_CUTS_NAMED - 1], last)]
        if others := len(self.cuts) - len(named):
            named.append(f"and {others} more cuts")
        return f"The result is cut: {'; '.join(named)}."


def part_at(content: Content, position: Position, limit: int, first_limit: int = 0) -> Part:
    """A `limit` of 0 is none. `first_limit` is that of the first part, if it has a smaller one."""
    limit = limit or sizes.MAX_BYTES_PER_CHAR * size_of(content)

    def shown_at(start: Position) -> Part:
        is_first = first_limit and not start.path and not start.offset
        return _within_bytes(
            value_at(content, start.path), start, first_limit if is_first else limit
        )

    part = shown_at(position)
    cuts, at, start, bookmarks = part.cuts, 0, position, position.bookmarks
    if not cuts and bookmarks:
        depth, offset, at = bookmarks[-1]
        start, bookmarks = Position(position.path[:depth], offset), bookmarks[:-1]
        cuts = shown_at(start).cuts
    if at + 1 < len(cuts):
        bookmarks = (*bookmarks, Bookmark(len(start.path), start.offset, at + 1))
    if at < len(cuts):
        part.next = Position(cuts[at].path, cuts[at].end, bookmarks)
    return part


def value_at(content: Content, path: Path) -> Content:
    """A string inside JSON is read as the text that it holds."""
    if isinstance(content, str) or not path:
        return content
    value = content.at(path)
    return (value.value if value and value.kind == "string" else value) or ""


def _within_bytes(value: Content, start: Position, limit: int) -> Part:
    """Fewer characters are shown of a text that is not Latin, or is full of escapes."""
    room = limit
    while True:
        if isinstance(value, str) or value.kind == "string":
            part = _text_from(text_of(value), room, start)
        else:
            part = shorten(value, room, start)
        excess = sizes.sent_size(part.text) / sizes.byte_limit(limit)
        if excess <= 1 or room <= _LEAST_LIMIT:
            return part
        room = max(int(0.95 * min(room, len(part.text)) / excess), _LEAST_LIMIT)


def _text_from(text: str, limit: int, start: Position) -> Part:
    end = start.offset + limit
    cuts = [Cut(start.path, end, len(text), "characters")] if end < len(text) else []
    return Part(text[start.offset : end], cuts)


def shorten(value: RawJson, limit: int, start: Position = START) -> Part:
    """The value that stands at `start.path`, from `start.offset` on, within `limit` characters."""
    part = _Cutter(start, limit, longest_string=4 * limit).fit(value, limit, start.path)
    if part.cuts:
        part = _Cutter(start, limit, max(limit // 10, 100)).fit(value, limit, start.path)
    return part


@dataclass
class _Cutter:
    start: Position
    limit: int
    longest_string: int

    def fit(self, value: RawJson, room: int, path: Path) -> Part:
        offset = self.start.offset_in(path)
        if not offset and (abridged := self._with_every_item(value, room, path)):
            return abridged
        if value.kind == "string":
            return _string_start(value.value, room, path)
        if value.kind == "other":
            return Part(value.text)
        record = None if offset or value.kind == "array" else self._record(value, room, path)
        return record or self._leading(value, room, path)

    def _with_every_item(self, value: RawJson, room: int, path: Path) -> Part | None:
        """The value with only its very long strings cut, if that is enough to fit the room."""
        if len(value.data) <= self.longest_string or value.kind == "other":
            shown = Part(value.text)
        elif value.kind == "string" and len(value.value) > self.longest_string:
            shown = _string_start(value.value, self.longest_string // 4, path)
        elif value.kind == "string":
            shown = Part(dumps(value.value))
        else:
            parts = self._parts_that_fit(value, room, path)
            if len(parts) < len(value.items or value.members):
                return None
            shown = _joined(value, parts)
        return shown if len(shown.text) <= room else None

    def _parts_that_fit(self, value: RawJson, room: int, path: Path) -> dict[Step, Part]:
        parts, left = {}, room - 1
        for step in value.steps[self.start.offset_in(path) :]:
            left -= _overhead(step)
            if left <= 0 or not (part := self._with_every_item(value[step], left, (*path, step))):
                break
            parts[step], left = part, left - len(part.text)
        return parts

    def _leading(self, value: RawJson, room: int, path: Path) -> Part:
        """The first items of a list, or the first members of an object that is used as a map."""
        parts = self._parts_that_fit(value, room, path)
        steps, start = value.steps, self.start.offset_in(path)
        if not parts and start < len(steps):
            first = steps[start]
            # An item that would fit a result of its own is left for the next one, whole.
            if path == self.start.path or (
                len(value[first].data) > self.limit and room > _LEAST_ROOM
            ):
                parts[first] = self.fit(value[first], room - 1 - _overhead(first), (*path, first))
        shown, end = _joined(value, parts), start + len(parts)
        if end < len(steps):
            unit: Literal["items", "fields"] = "items" if value.kind == "array" else "fields"
            shown.cuts.append(Cut(path, end, len(steps), unit))
        return shown

    def _record(self, value: RawJson, room: int, path: Path) -> Part | None:
        """Every member: the small ones whole, and the large ones sharing what is left."""
        if len(value.members) > room:
            return None
        least = {key: min(len(raw), _LEAST_ROOM) for key, raw in value.members.items()}
        spare = room - 1 - sum(size + _overhead(key) for key, size in least.items())
        if spare < 0:
            return None
        parts: dict[Step, Part] = {}
        for key in sorted(least, key=lambda key: len(value.members[key])):
            share = spare // (len(least) - len(parts))
            parts[key] = self.fit(value[key], least[key] + share, (*path, key))
            spare += least[key] - len(parts[key].text)
        return _joined(value, {key: parts[key] for key in least})


def _string_start(text: str, room: int, path: Path) -> Part:
    if len(text) > _LEAST_ROOM and _BASE64.fullmatch(text[:4000]):
        stub = dumps(f"[base64, {len(text)} characters]")
        return Part(stub, [Cut(path, 0, len(text), "characters")])
    kept = text[: max(room - 3, 0)]
    while kept and len(dumps(kept)) + 1 > room:
        kept = kept[: len(kept) * 3 // 4]
    return Part(dumps(f"{kept}…"), [Cut(path, len(kept), len(text), "characters")])


def _overhead(step: Step) -> int:
    """The comma after an item, and the key before a member."""
    return 1 if isinstance(step, int) else len(dumps(step)) + 2


def _joined(value: RawJson, parts: dict[Step, Part]) -> Part:
    if value.kind == "array":
        text = "[" + ",".join(part.text for part in parts.values()) + "]"
    else:
        text = "{" + ",".join(f"{dumps(key)}:{part.text}" for key, part in parts.items()) + "}"
    return Part(text, [cut for part in parts.values() for cut in part.cuts])
