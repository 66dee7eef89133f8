"""Tells the links that only say where the API keeps a record from those that may be an answer."""

from __future__ import annotations

import re
from collections.abc import Iterable
from urllib.parse import unquote

from ...catalog.model import Json
from .tables import Record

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


def own_link(record: Record, origins: tuple[str, ...]) -> str | None:
    """The record's address in the API, if its other fields tell that too."""
    if not record.keys().isdisjoint(_FILE_FIELDS):
        return None
    maps = (each for key in _LINK_MAPS if type(each := record.get(key)) is dict)
    for link in (*map(record.get, _SELF), *(_target(each.get("self")) for each in maps)):
        if type(link) is not str or not link:
            continue
        if has_web_page(record):
            return link
        if link.startswith(origins):
            last = unquote(_stem(link).rpartition("/")[2])
            if any(last == str(record[key]) for key in _ADDRESSED_BY if key in record):
                return link
    return None


def has_web_page(record: Record) -> bool:
    return any(map(record.get, _WEB_PAGES))


def without_links(record: Record, link: str) -> Record:
    """Drops the record's own link and those under it, unless one may lead to a file or a page."""
    texts = ((key, each) for key, each in record.items() if type(each) is str and "/" in each)
    dropped = _derived(((key, each) for key, each in texts if _IS_LINK_NAME(key)), link)
    kept = {key: each for key, each in record.items() if key not in dropped}
    for name in _LINK_MAPS:
        if type(links := kept.get(name)) is dict:
            dropped = _derived(((key, _target(each)) for key, each in links.items()), link)
            kept[name] = {key: each for key, each in links.items() if key not in dropped}
    return kept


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
