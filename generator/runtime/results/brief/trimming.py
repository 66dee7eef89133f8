"""Leaves out of a reply what a model seldom needs. It goes by the reply, not by a schema."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection
from functools import lru_cache

import msgspec

from ...catalog.model import Json
from ...catalog.schemas import ANY_FIELD, ANY_LIST
from ...values.jsontext import records_in
from .links import has_web_page, own_link, without_links
from .tables import Record, as_table, size_of

_IDS = frozenset({"id", "_id", "Id", "ID", "uuid", "uid", "gid", "sid"})
_NAMES = frozenset(
    {"name", "Name", "login", "username", "title", "full_name", "display_name", "displayName"}
)
# A reference also keeps what kind of thing it is, its state and amounts, and where to download it.
_TELLING = re.compile(
    r"(?i)^(number|key|kind|type|state|status|conclusion|reason|body|text)$"
    r"|^(quantity|amount|price|currency|active|enabled)$|message|error|download_?url"
)
_is_telling = lru_cache(maxsize=4096)(_TELLING.search)
_LEAST_REFERENCE_BYTES = 100


class Trimmer:
    """Trims one reply, and collects what it has left out."""

    def __init__(
        self, written_back: Collection[str], origins: tuple[str, ...], makes_tables: bool
    ) -> None:
        self._written_back, self._origins = written_back, origins
        self._makes_tables = makes_tables
        self._copies = Counter[bytes]()
        self.drops_empties = self.drops_links = self.has_gaps = False
        self.references: dict[str, None] = {}
        """The fields whose records are shown by id and name."""
        self.only: list[str] = []
        """The listed fields that were found, if only those are shown."""

    def trimmed(self, reply: Json) -> Json:
        if ANY_FIELD in self._written_back:
            return reply
        named = filter(_is_named, records_in([reply], at_any_depth=True))
        self._copies.update(map(msgspec.json.encode, named))
        return self._outer(reply)

    def picked(self, value: Json, fields: Collection[str]) -> Json:
        """Only those fields, of the reply or of what its envelope holds. None if none is there."""
        if type(value) is dict and (key := _main_member(value)):
            firsts, inner = {each.partition(".")[0] for each in fields}, value[key]
            items = inner if type(inner) is list else [inner]
            found = firsts & set[str]().union(*(each for each in items if type(each) is dict))
            is_envelope = key not in firsts and len(found) >= len(firsts & value.keys())
            if is_envelope and (shown := self.picked(inner, fields)) is not None:
                return {**value, key: shown}
        whole = [each.partition(".")[0] for each in fields if type(value) is dict]
        fields = [*fields, *(each for each in whole if each in self._written_back)]
        found_paths: dict[str, None] = {}
        shown = _picked(value, fields, "", found_paths)
        self.only = list(found_paths)
        if not found_paths:
            return None
        if type(shown) is dict:
            return {k: v if k in self._written_back else self._table(v) for k, v in shown.items()}
        return self._table(shown)

    def _outer(self, value: Json) -> Json:
        """The reply itself, or a part of its envelope. Neither is ever a mere reference."""
        if type(value) is list:
            if ANY_LIST in self._written_back:
                return value
            return self._table([self._item(each) for each in value])
        if type(value) is not dict:
            return value
        is_record, shown = not _IDS.isdisjoint(value), {}
        main = _main_member(value) if is_record else None
        kept = self._without_links(value)
        for key, member in value.items():
            # At this level an empty list may be the answer: nothing was found.
            if key in self._written_back or member == []:
                shown[key] = member
            elif key not in kept:
                continue
            elif _is_empty(kept[key]) and (is_record or member is None):
                self.drops_empties = True
            elif is_record and key != main:
                shown[key] = self._table(self._inner(kept[key], key, in_record=True))
            else:
                shown[key] = self._outer(kept[key])
        return shown

    def _item(self, item: Json) -> Json:
        return self._fields(item, False, is_item=True) if type(item) is dict else item

    def _inner(self, value: Json, key: str, in_record: bool) -> Json:
        if type(value) is list:
            return [self._inner(each, key, in_record) for each in value]
        if type(value) is not dict:
            return value
        if self._is_reference(value, in_record) and len(short := _reference(value)) < len(value):
            self.references[key] = None
            return short
        return self._fields(value, in_record)

    def _fields(self, value: Record, in_record: bool, is_item: bool = False) -> Record:
        is_record, shown = not _IDS.isdisjoint(value), {}
        for key, member in self._without_links(value).items():
            # Outside a record, `{}` or "" may be a setting, as in {"emptyDir": {}}.
            if member is None or ((is_record or is_item) and not member and _is_empty(member)):
                self.drops_empties = True
            elif type(member) in (dict, list):
                shown[key] = self._inner(member, key, in_record or is_record)
            else:
                shown[key] = member
        return shown

    def _is_reference(self, value: Record, in_record: bool) -> bool:
        if not _is_named(value) or len(text := msgspec.json.encode(value)) < _LEAST_REFERENCE_BYTES:
            return False
        if self._copies[text] > 1:
            return True
        # Under an item with no id, as in {"node": ...}, a record is the item itself.
        is_linked = has_web_page(value) or own_link(value, self._origins) is not None
        return is_linked and in_record

    def _without_links(self, record: Record) -> Record:
        if (link := own_link(record, self._origins)) is None:
            return record
        kept = without_links(record, link)
        self.drops_links = self.drops_links or kept != record
        return kept

    def _table(self, value: Json) -> Json:
        if type(value) is list and self._makes_tables:
            value, has_gaps = as_table(value)
            self.has_gaps |= has_gaps
        return value


def _is_empty(value: Json) -> bool:
    return value is None or (type(value) in (str, list, dict) and not value)


def _is_named(record: Record) -> bool:
    if _IDS.isdisjoint(record):
        return False
    return any(type(record[key]) is str and record[key] for key in _NAMES.intersection(record))


def _reference(record: Record) -> Record:
    shown: Record = {}
    for key, value in record.items():
        if key in _NAMES:
            if value and value not in map(shown.get, _NAMES):
                shown[key] = value
        elif (key in _IDS or _is_telling(key)) and not _is_empty(value):
            shown[key] = value
    return shown


def _main_member(value: Record) -> str | None:
    """The list or object that is most of the value, and so is what was asked for."""
    sizes = {key: size_of(each) for key, each in value.items() if type(each) in (dict, list)}
    largest = max(sizes, key=sizes.__getitem__, default=None)
    return largest if largest is not None and 2 * sizes[largest] > size_of(value) else None


def _picked(value: Json, fields: Collection[str], prefix: str, found: dict[str, None]) -> Json:
    if type(value) is list:
        return [_picked(each, fields, prefix, found) for each in value]
    if type(value) is not dict:
        return value
    shown = {}
    for key, member in value.items():
        if (path := prefix + key) in fields:
            shown[key], found[path] = member, None
        elif any(each.startswith(f"{path}.") for each in fields):
            shown[key] = _picked(member, fields, f"{path}.", found)
    return shown
