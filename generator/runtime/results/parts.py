"""Shows a long result a part at a time. Each part names the next, until all has been shown once."""

from __future__ import annotations

import json
import re
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from ..catalog.model import Json
from ..values.jsontext import Path
from ..values.raw_json import RawJson
from .kept import Content
from .shorten import Cut, Shortened, path_text, shorten
from .sizes import byte_limit, sent_size

_LEAST_ROOM = 30
_MAX_CUTS_NAMED = 4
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


@dataclass(frozen=True)
class Part:
    """The text to show, what it leaves out, and where to go on."""

    text: str
    cuts: Sequence[Cut]
    next: Position | None

    def describe_cuts(self, start: Position) -> str:
        def described(cut: Cut) -> str:
            first = start.offset if cut.path == start.path else 0
            shown = f"{first} up to {cut.end}" if first else f"the first {cut.end}"
            return f"{path_text(cut.path)[-200:] or 'it'} shows {shown} of {cut.total} {cut.unit}"

        if len(self.cuts) <= _MAX_CUTS_NAMED:
            return "; ".join(map(described, self.cuts))
        named = [*self.cuts[: _MAX_CUTS_NAMED - 1], self.cuts[-1]]
        return f"{'; '.join(map(described, named))}; and {len(self.cuts) - len(named)} more cuts"


def part_at(content: Content, position: Position, limit: int, first_limit: int = 0) -> Part:
    """`first_limit` is that of the first part, if it has a smaller one."""

    def shown_at(start: Position) -> Shortened:
        is_first = first_limit and not start.path and not start.offset
        return _within_bytes(content, start, first_limit if is_first else limit)

    shown = shown_at(position)
    cuts, at, start, bookmarks = shown.cuts, 0, position, position.bookmarks
    if not cuts and bookmarks:
        depth, offset, at = bookmarks[-1]
        start, bookmarks = Position(position.path[:depth], offset), bookmarks[:-1]
        cuts = shown_at(start).cuts
    if at >= len(cuts):
        return Part(shown.text, shown.cuts, None)
    if at + 1 < len(cuts):
        bookmarks = (*bookmarks, Bookmark(len(start.path), start.offset, at + 1))
    return Part(shown.text, shown.cuts, Position(cuts[at].path, cuts[at].end, bookmarks))


def as_readable(content: Content, path: Path) -> Content | None:
    """The value at a path. A string inside JSON is read as the text that it holds."""
    if isinstance(content, str):
        return None if path else content
    value = content.at(path)
    return value.value if path and value and value.kind == "string" else value


def _within_bytes(content: Content, start: Position, limit: int) -> Shortened:
    """Fewer characters are shown of a text that is not Latin, or is full of escapes."""
    room = limit
    while True:
        shown = _shown(content, start.path, start.offset, room)
        excess = sent_size(shown.text) / byte_limit(limit)
        if excess <= 1 or room <= _LEAST_ROOM:
            return shown
        room = max(int(0.95 * min(room, len(shown.text)) / excess), _LEAST_ROOM)


def _shown(content: Content, path: Path, offset: int, limit: int) -> Shortened:
    value = as_readable(content, path) or ""
    if isinstance(value, RawJson) and value.kind != "string":
        shown = shorten(value, limit, offset)
        return Shortened(shown.text, [replace(cut, path=(*path, *cut.path)) for cut in shown.cuts])
    text, end = value if isinstance(value, str) else value.text, offset + limit
    cuts = [Cut(path, end, len(text), "characters")] if end < len(text) else []
    return Shortened(text[offset:end], cuts)
