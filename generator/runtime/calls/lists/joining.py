"""Joins pages into one reply, which claims nothing that is true of only one of them."""

from __future__ import annotations

from collections import deque
from dataclasses import replace

import msgspec

from ...catalog.model import Pagination
from ...values.raw_json import RawJson
from ...values.reply import Reply
from .evidence import header_role, is_about_the_page, items_in, role_of, whole_number
from .repeats import ids_of

_MAX_DEPTH = 4
_MAX_NAMED = 10
_NOTHING = object()


class Joiner:
    """Keeps only the bytes of each page, and copies them once more at the end."""

    def __init__(self, rule: Pagination, first: Reply) -> None:
        self._rule, self._reply = rule, first
        self._runs: deque[msgspec.Raw] = deque()
        """The items of each page, without their brackets."""
        self._envelopes: list[RawJson] = []
        self._last_envelope: RawJson | None = None
        self._headers = dict(first.headers)
        self._notes, self._masked = dict.fromkeys(first.notes), dict.fromkeys(first.masked_fields)
        self._left_out: list[str] = []
        self._keys = _keys_of(first, rule)
        self.count = self.size = self.pages = 0

    def add(self, reply: Reply, goes_first: bool) -> None:
        items, root = items_in(reply, self._rule), reply.raw_json
        has_items = bool(items and items.items)
        if items and has_items:
            run = msgspec.Raw(bytes(items.data[1:-1]))
            (self._runs.appendleft if goes_first else self._runs.append)(run)
            self.count, self.size = self.count + len(items.items), self.size + len(run)
            self.pages += 1
            self._headers = {k: v for k, v in self._headers.items() if reply.headers.get(k) == v}
        if root and root.kind == "object":
            envelope = RawJson.of(_placed(root, self._keys, []))
            self._envelopes += [envelope] * has_items
            self.size += len(envelope.data)
            if not (goes_first and self._rule.style == "page"):
                self._last_envelope = envelope
        self._notes |= dict.fromkeys(reply.notes)
        self._masked |= dict.fromkeys(reply.masked_fields)

    def joined(self, total: int | None) -> Reply:
        if not self._runs and self._last_envelope is None:
            return self._reply
        value: object = list(self._runs)
        if self._keys and (last := self._last_envelope):
            merged = self._merged(self._envelopes or [last], last, "", total)
            value = _placed(RawJson.of(merged), self._keys, value)
        notes = list(self._notes)
        if names := self._left_out[:_MAX_NAMED]:
            others = len(self._left_out) - len(names)
            names += [f"{others} more"] if others else []
            notes.append(f"Left out, since they differ from page to page: {', '.join(names)}.")
        headers = {k: v for k, v in self._headers.items() if k != "link" and not header_role(k)}
        return replace(
            self._reply,
            body=msgspec.json.encode(value),
            headers={**headers, "content-type": "application/json; charset=utf-8"},
            notes=tuple(notes),
            masked_fields=tuple(self._masked),
            before_hooks=None,
            before_masks=None,
        )

    def _merged(
        self, holders: list[RawJson], last: RawJson | None, prefix: str, total: int | None
    ) -> dict[str, object]:
        """`holders` are from the pages with items, and `last` from the last page of all."""
        by_name: dict[str, list[RawJson]] = {}
        for holder in holders:
            for name in holder.members:
                by_name.setdefault(name, []).append(holder[name])
        for name in last.members if last else ():
            by_name.setdefault(name, [last[name]] if last else [])
        merged = {
            name: self._field(values, last and last.at([name]), prefix, name, total)
            for name, values in by_name.items()
        }
        return {name: value for name, value in merged.items() if value is not _NOTHING}

    def _field(
        self, values: list[RawJson], last: RawJson | None, prefix: str, name: str, total: int | None
    ) -> object:
        path, rule = prefix + name, self._rule
        is_near = not prefix or is_about_the_page(prefix) or rule.items.startswith(prefix)
        role = role_of(name) if is_near else None
        if path == rule.items:
            return []
        if role in ("next", "more", "last") or path in (rule.next, rule.more):
            return msgspec.Raw(last.data) if last else _NOTHING
        present = [each for each in values if bytes(each.data[:4]) != b"null"]
        kinds, is_same = {e.kind for e in present}, all(e.data == values[0].data for e in values)
        is_worth_opening = not is_same or is_about_the_page(name)
        if kinds == {"object"} and is_worth_opening and prefix.count(".") < _MAX_DEPTH:
            return self._merged(present, last, f"{path}.", total)
        if self.pages > 1 and role in ("total", "count") and kinds <= {"other", "string"}:
            is_total = is_same and whole_number(values[0].value) == total
            return msgspec.Raw(values[0].data) if is_total else _NOTHING
        is_place = role in ("offset", "page", "limit", "place") and kinds != {"array"}
        if not is_same and (is_place or name in ("links", "_links")):
            return _NOTHING
        if is_same:
            return msgspec.Raw(values[0].data)
        if kinds == {"array"}:
            return _joined_lists(present)
        self._left_out.append(path)
        return _NOTHING


def _joined_lists(lists: list[RawJson]) -> list[msgspec.Raw]:
    """A record that several pages refer to is kept once."""
    joined, seen = [], set[bytes]()
    for each in lists:
        if (ids := ids_of(each)) is None:
            joined += each.items
        else:
            joined += [item for item, key in zip(each.items, ids, strict=True) if key not in seen]
            seen.update(ids)
    return joined


def with_items(reply: Reply, rule: Pagination, items: list[msgspec.Raw]) -> Reply:
    return reply.with_text(RawJson.of(_placed(reply.raw_json, _keys_of(reply, rule), items)).text)


def _keys_of(reply: Reply, rule: Pagination) -> list[str]:
    """The way to the list. A key that itself holds the dots wins."""
    if reply.raw_json is not None and rule.items in reply.raw_json.members:
        return [rule.items]
    return rule.items.split(".") if rule.items else []


def _placed(envelope: RawJson | None, keys: list[str], items: object) -> object:
    if not keys:
        return items
    members = envelope.members if envelope else {}
    return {**members, keys[0]: _placed(envelope and envelope.at(keys[:1]), keys[1:], items)}
