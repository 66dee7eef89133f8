"""Cuts JSON down to a size so that it stays valid, and records where the rest begins."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from typing import Literal

from ..values.jsontext import Path, dumps
from ..values.raw_json import RawJson, Step

# What each member of a record is sure to get, so that totals and cursors stay whole.
_LEAST_ROOM = 160
_BASE64 = re.compile(r"(data:[^,]{0,100},)?([\w+/=-]{60,}+\r?\n)*+[\w+/=-]*", re.ASCII)


@dataclass(frozen=True)
class Cut:
    """A part of which only those characters, items or fields before `end` are shown."""

    path: Path
    end: int
    total: int
    unit: Literal["characters", "items", "fields"]


@dataclass
class Shortened:
    """JSON text, and its cuts in the order of the text."""

    text: str
    cuts: list[Cut] = field(default_factory=list)


def shorten(value: RawJson, limit: int, start: int = 0) -> Shortened:
    """The value within `limit` characters, from its item or field number `start` on."""
    whole = _Cutter(limit, longest_string=4 * limit).fit(value, limit, (), start)
    return (
        _Cutter(limit, max(limit // 10, 100)).fit(value, limit, (), start) if whole.cuts else whole
    )


def path_text(path: Path) -> str:
    """As JMESPath writes it: `items[3].name`."""

    def written(step: Step) -> str:
        if isinstance(step, int):
            return f"[{step}]"
        return f".{step if re.fullmatch('[A-Za-z_][A-Za-z0-9_]*', step) else dumps(step)}"

    return "".join(map(written, path)).removeprefix(".")


@dataclass
class _Cutter:
    limit: int
    longest_string: int

    def fit(self, value: RawJson, room: int, path: Path, start: int = 0) -> Shortened:
        if not start and (abridged := self._with_every_item(value, room, path)):
            return abridged
        if value.kind == "string":
            return _string_start(value.value, room, path)
        if value.kind == "other":
            return Shortened(value.text)
        record = None if start or value.kind == "array" else self._record(value, room, path)
        return record or self._leading(value, room, path, start)

    def _with_every_item(self, value: RawJson, room: int, path: Path) -> Shortened | None:
        """The value with only its very long strings cut, if that is enough to fit the room."""
        if len(value.data) <= self.longest_string or value.kind == "other":
            shown = Shortened(value.text)
        elif value.kind == "string":
            text = value.value
            is_long = len(text) > self.longest_string
            shown = Shortened(dumps(text[: self.longest_string]))
            shown = _string_start(text, self.longest_string // 4, path) if is_long else shown
        else:
            parts = self._parts_that_fit(value, room, path, 0)
            if len(parts) < len(value.items or value.members):
                return None
            shown = _joined(value, parts)
        return shown if len(shown.text) <= room else None

    def _parts_that_fit(
        self, value: RawJson, room: int, path: Path, start: int
    ) -> dict[Step, Shortened]:
        parts, left = {}, room - 1
        for step in value.steps[start:]:
            left -= _overhead(step)
            if left <= 0 or not (part := self._with_every_item(value[step], left, (*path, step))):
                break
            parts[step], left = part, left - len(part.text)
        return parts

    def _leading(self, value: RawJson, room: int, path: Path, start: int) -> Shortened:
        """The first items of a list, or the first members of an object that is used as a map."""
        parts, steps = self._parts_that_fit(value, room, path, start), value.steps
        if not parts and start < len(steps):
            first = steps[start]
            # An item that would fit a result of its own is left for the next one, whole.
            if not path or (len(value[first].data) > self.limit and room > _LEAST_ROOM):
                parts[first] = self.fit(value[first], room - 1 - _overhead(first), (*path, first))
        shown, end = _joined(value, parts), start + len(parts)
        if end < len(steps):
            unit: Literal["items", "fields"] = "items" if value.kind == "array" else "fields"
            shown.cuts.append(Cut(path, end, len(steps), unit))
        return shown

    def _record(self, value: RawJson, room: int, path: Path) -> Shortened | None:
        """Every member: the small ones whole, and the large ones sharing what is left."""
        if len(value.members) > room:
            return None
        least = {key: min(len(raw), _LEAST_ROOM) for key, raw in value.members.items()}
        spare = room - 1 - sum(size + _overhead(key) for key, size in least.items())
        if spare < 0:
            return None
        parts: dict[Step, Shortened] = {}
        for key in sorted(least, key=lambda key: len(value.members[key])):
            share = spare // (len(least) - len(parts))
            parts[key] = self.fit(value[key], least[key] + share, (*path, key))
            spare += least[key] - len(parts[key].text)
        return _joined(value, {key: parts[key] for key in least})


def _string_start(text: str, room: int, path: Path) -> Shortened:
    if len(text) > _LEAST_ROOM and _BASE64.fullmatch(text[:4000]):
        stub = dumps(f"[base64, {len(text)} characters]")
        return Shortened(stub, [Cut(path, 0, len(text), "characters")])
    kept = text[: max(room - 3, 0)]
    while kept and len(dumps(kept)) + 1 > room:
        kept = kept[: len(kept) * 3 // 4]
    return Shortened(dumps(f"{kept}…"), [Cut(path, len(kept), len(text), "characters")])


def _overhead(step: Step) -> int:
    """The comma after an item, and the key before a member."""
    return 1 if isinstance(step, int) else len(dumps(step)) + 2


def _joined(value: RawJson, parts: dict[Step, Shortened]) -> Shortened:
    if value.kind == "array":
        text = "[" + ",".join(part.text for part in parts.values()) + "]"
    else:
        text = "{" + ",".join(f"{dumps(key)}:{part.text}" for key, part in parts.items()) + "}"
    return Shortened(text, [cut for part in parts.values() for cut in part.cuts])
