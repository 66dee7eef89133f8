"""Leaves out of a reply what a model seldom needs. It goes by the reply, not by a schema."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterable
from functools import lru_cache
from urllib.parse import unquote

import msgspec

from ...catalog.model import Json, Tool
from ...catalog.schemas import ANY_FIELD, ANY_LIST
from ...values.jsontext import records_in
from ..notes import listed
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

# These tell the links that only say where the API keeps a record from those that may be an answer.
_LINK_MAPS = ("_links", "links", "subresource_uris")
_SELF = ("url", "self", "href", "uri", "selfLink", "self_url", "resource_uri")
_WEB_PAGES = ("html_url", "web_url")
_ADDRESSED_BY = ("id", "uuid", "uid", "gid", "sid", "number", "key", "slug", "name", "login")
_FILE_FIELDS = ("filename", "file_name", "content_type", "contentType", "mime_type", "mimeType")
_IS_LINK_NAME = re.compile(r"(?i)(url|uri|href|link|self)$").search
_MAY_BE_WANTED = re.compile(
    r"(?i)html|web|download|file|content|raw|export|pdf|media|image|photo|avatar|thumb|share"
    r"|next|prev|[?.]"
).search


class Trimmer:
    """Trims one reply, and collects what it has left out."""

    def __init__(self, tool: Tool, origins: tuple[str, ...]) -> None:
        self._tool, self._written_back, self._origins = tool, tool.written_back, origins
        self._copies = Counter[bytes]()
        self._drops_empties = self._drops_links = self._has_gaps = False
        self._references: dict[str, None] = {}
        """The fields whose records are shown by id and name."""
        self.only: dict[str, None] = {}
        """The listed fields that were found, if only those are shown."""

    def trimmed(self, reply: Json) -> Json:
        fields = self._tool.brief
        if isinstance(fields, tuple) and (shown := self._only(reply, fields)) is not None:
            return shown
        if ANY_FIELD in self._written_back:
            return reply
        named = filter(_is_named, records_in([reply], at_any_depth=True))
        self._copies.update(map(msgspec.json.encode, named))
        return self._outer(reply)

    @property
    def notes(self) -> list[str]:
        """Empty if nothing is left out."""
        if self.only:
            return [f"Brief: only {listed(self.only)}."]
        left_out = []
        if self._drops_empties or self._has_gaps:
            left_out.append("empty values")
        if self._drops_links:
            left_out.append("API links")
        if self._references:
            left_out.append(f"details of {listed(self._references)}")
        gaps = " A null cell is empty or absent." if self._has_gaps else ""
        return [f"Brief: without {'; '.join(left_out)}.{gaps}"] if left_out else []

    def _only(self, value: Json, fields: Collection[str]) -> Json:
        """Only those fields, of the reply or of what its envelope holds. None if none is there."""
        if type(value) is dict and (key := _main_member(value)):
            firsts, inner = {each.partition(".")[0] for each in fields}, value[key]
            items = inner if type(inner) is list else [inner]
            found = firsts & set[str]().union(*(each for each in items if type(each) is dict))
            is_envelope = key not in firsts and len(found) >= len(firsts & value.keys())
            if is_envelope and (shown := self._only(inner, fields)) is not None:
                return {**value, key: shown}
        whole = [each.partition(".")[0] for each in fields if type(value) is dict]
        fields = [*fields, *(each for each in whole if each in self._written_back)]
        shown = _picked(value, fields, "", self.only)
        if not self.only:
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
                self._drops_empties = True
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
            self._references[key] = None
            return short
        return self._fields(value, in_record)

    def _fields(self, value: Record, in_record: bool, is_item: bool = False) -> Record:
        is_record, shown = not _IDS.isdisjoint(value), {}
        for key, member in self._without_links(value).items():
            # Outside a record, `{}` or "" may be a setting, as in {"emptyDir": {}}.
            if member is None or ((is_record or is_item) and not member and _is_empty(member)):
                self._drops_empties = True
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
        is_linked = _has_web_page(value) or _own_link(value, self._origins) is not None
        return is_linked and in_record

    def _without_links(self, record: Record) -> Record:
        """Drops its own link and those under it, unless one may lead to a file or a page."""
        if (link := _own_link(record, self._origins)) is None:
            return record
        texts = ((key, each) for key, each in record.items() if type(each) is str and "/" in each)
        dropped = _derived(((key, each) for key, each in texts if _IS_LINK_NAME(key)), link)
        kept = {key: each for key, each in record.items() if key not in dropped}
        for name in _LINK_MAPS:
            if type(links := kept.get(name)) is dict:
                dropped = _derived(((key, _target(each)) for key, each in links.items()), link)
                kept[name] = {key: each for key, each in links.items() if key not in dropped}
        self._drops_links = self._drops_links or kept != record
        return kept

    def _table(self, value: Json) -> Json:
        # An output schema describes a list as a list.
        if type(value) is list and not self._tool.output_schema:
            value, has_gaps = as_table(value)
            self._has_gaps |= has_gaps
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


def _own_link(record: Record, origins: tuple[str, ...]) -> str | None:
    """The record's address in the API, if its other fields tell that too."""
    if not record.keys().isdisjoint(_FILE_FIELDS):
        return None
    maps = (each for key in _LINK_MAPS if type(each := record.get(key)) is dict)
    for link in (*map(record.get, _SELF), *(_target(each.get("self")) for each in maps)):
        if type(link) is not str or not link:
            continue
        if _has_web_page(record):
            return link
        if link.startswith(origins):
            last = unquote(_stem(link).rpartition("/")[2])
            if any(last == str(record[key]) for key in _ADDRESSED_BY if key in record):
                return link
    return None


def _has_web_page(record: Record) -> bool:
    return any(map(record.get, _WEB_PAGES))


def _derived(links: Iterable[tuple[str, Json]], own: str) -> set[str]:
    own = _stem(own)
    return {
        key
        for key, link in links
        if type(link) is str
        and f"{_stem(link)}/".startswith(f"{own}/")
        and key not in _WEB_PAGES
        and ("{" in link or not _MAY_BE_WANTED(key + _stem(link)[len(own) :]))
    }


def _stem(link: str) -> str:
    """Some APIs end each of their addresses with the format."""
    return link.removesuffix(".json").rstrip("/")


def _target(link: Json) -> Json:
    return link.get("href") if type(link) is dict else link
