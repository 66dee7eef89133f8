"""Tells the items that have come before from those that are new."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import msgspec

from ...upstream.redaction import MASK
from ...values.raw_json import RawJson

ID_NAMES = ("id", "uuid", "uid", "_id", "gid", "sid", "guid", "Id", "ID")
_NO_ID = (b"", b"null", b'""', f'"{MASK}"'.encode())
_COMPARED_ITEMS = 20


@dataclass(frozen=True)
class Sifted:
    """What a page holds that the pages before it held too."""

    ids: list[bytes] | None
    repeats: frozenset[int] = frozenset()
    """The positions of the items whose ids came before."""
    is_same_page: bool = False
    is_in_order: bool = True
    """The repeats open the page, in the order in which they first came."""
    may_overlap: bool = False
    """It has no ids, and its first item resembles one that came before."""


@lru_cache(maxsize=64)
def _id_decoder(names: tuple[str, ...]) -> msgspec.json.Decoder[Any]:
    keys = {f"field{n}": name for n, name in enumerate(dict.fromkeys(("type", *names)))}
    fields = [(each, msgspec.Raw, msgspec.Raw()) for each in keys]
    item: Any = msgspec.defstruct("Item", fields, rename=keys, gc=False)
    return msgspec.json.Decoder(list[item])


def ids_of(items: RawJson, own_name: str | None = None) -> list[bytes] | None:
    """None unless every item has an id of its own. Items of two types may share a number."""
    try:
        rows = _id_decoder((*ID_NAMES, own_name or "id")).decode(items.data)
    except msgspec.ValidationError:
        return None
    for name in rows[0].__struct_fields__[1:] if rows else ():
        if all(bytes(getattr(row, name)) not in _NO_ID for row in rows):
            ids = [b"%b %b" % (row.field0, getattr(row, name)) for row in rows]
            return ids if len(set(ids)) == len(ids) else None
    return None


class Repeats:
    """Remembers the items so far: by id, or else only by whole pages."""

    def __init__(self, id_name: str | None) -> None:
        self.id_name = id_name
        self._order: dict[bytes, int] = {}
        self._pages: set[bytes] = set()
        self._has_ids = True
        self._first: RawJson | None = None
        self._previous: RawJson | None = None

    def sift(self, items: RawJson | None) -> Sifted:
        if items is None or not items.items:
            return Sifted([])
        ids = ids_of(items, self.id_name) if self._has_ids else None
        digest = hashlib.sha256(b",".join(ids) if ids else items.data).digest()
        is_same = digest in self._pages
        self._pages.add(digest)
        if ids is None:
            return self._sift_without_ids(items, is_same)
        earlier = {n: self._order[each] for n, each in enumerate(ids) if each in self._order}
        for each in ids:
            self._order.setdefault(each, len(self._order))
        is_in_order = all(place - n == earlier.get(0) for n, place in earlier.items())
        return Sifted(ids, frozenset(earlier), is_same, is_in_order)

    def _sift_without_ids(self, items: RawJson, is_same: bool) -> Sifted:
        first, previous = self._first, self._previous
        self._has_ids, self._first, self._previous = False, first or items, items
        if first is None or previous is None:
            return Sifted(None, is_same_page=is_same)
        head, first_head, previous_head = (
            list(map(RawJson, each.items[:_COMPARED_ITEMS])) for each in (items, first, previous)
        )
        tail = list(map(RawJson, previous.items[-_COMPARED_ITEMS:]))
        is_same = is_same or any(_are_alike(head, each) for each in (first_head, previous_head))
        may_overlap = any(_is_among(head[0], each) for each in (first_head, tail))
        # If the first page held the whole list, the second starts this far into it.
        inside = list(map(RawJson, first.items[len(items.items) :][:_COMPARED_ITEMS]))
        may_overlap = may_overlap or _are_alike(head, inside)
        return Sifted(None, is_same_page=is_same, may_overlap=may_overlap)


def _are_alike(page: list[RawJson], other: list[RawJson]) -> bool:
    """Whether two pages without ids start alike, though some fields may have changed.

    They do if a field tells the items apart, and runs the same in both. A number may be only the
    item's place on its page, so half of the fields must then be the same.
    """
    if (length := min(len(page), len(other))) < 2:
        return False
    names = list(page[0].members)
    same = [
        column
        for name in names
        if (column := _column(page[:length], name)) == _column(other[:length], name)
    ]
    keys = [column for column in same if len(set(column)) == length]
    return any(key[0].startswith(b'"') or 2 * len(same) >= len(names) for key in keys)


def _is_among(item: RawJson, others: list[RawJson]) -> bool:
    """Whether it shares half of its fields with one of the others, and a field with no other."""
    shared = [
        [n for n, cell in enumerate(_column(others, name)) if cell == bytes(value)]
        for name, value in item.members.items()
    ]
    twins = {places[0] for places in shared if len(places) == 1}
    return any(2 * sum(twin in places for places in shared) >= len(shared) for twin in twins)


def _column(items: list[RawJson], name: str) -> list[bytes]:
    return [bytes(each.members.get(name, b"")) for each in items]
