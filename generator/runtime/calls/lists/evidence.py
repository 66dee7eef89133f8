"""What one reply shows about its list, whether or not the rule declares it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Set
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache

from ...catalog.model import Json, Pagination
from ...values.raw_json import RawJson
from ...values.reply import Reply

_THINGS = "(element|item|result|entry|entrie|record|hit|row|object)s?"
# What a field or a header is for, by its name in lower case and without separators.
_ROLES = {
    "total": f"total({_THINGS})?(count|size)?|(odata|overall)count|nbhits|numfound",
    "count": f"({_THINGS})?count|num{_THINGS}",
    "pages": "(total|num|nb|numberof)?pages|(total)?pages?count|lastpage",
    "more": f"(has)?more({_THINGS}|pages|available)?|hasnext(page)?|(is)?truncated",
    "last": "(is)?last|islastpage",
    "next": "(odata|hydra)?next(page)?(ur[il]|link|cursor|token|marker|offset)?",
    "offset": "offset|skip|startat|startindex",
    "page": "(current)?page(number|num|no|index)?",
    "limit": f"limit|({_THINGS})?perpage|page(size|len|limit)|max{_THINGS}",
    "fault": "errors?|incompleteresults|timedout",
    "place": "(has)?prev(ious)?(page)?(ur[il]|link|cursor|token)?|(first|last)(id|pageur[il])?"
    "|(start|end)cursor|cursor|self|href|size|number(ofelements)?|from|to|start|end|empty",
}
_ROLE = re.compile("|".join(f"(?P<{role}>{names})" for role, names in _ROLES.items()))
_HEADER_PREFIX = re.compile(r"^(x-)?(wp-|pagination-|paging-)?")
_ABOUT_THE_PAGE = re.compile(r"meta|pag|link|cursor|view|info$", re.IGNORECASE)
_OTHER_LINKS = re.compile(r"""rel=["']?(prev|first|last)""")
_URL = re.compile(r"https?://|[\w./~%:@-]*\?[^=]+=")
_USUAL_LISTS = ("data", "items", "results", "entries", "records", "value", "content", "Resources")
_SIDE_LISTS = {"errors", "warnings", "links", "_links", "included", "order", "sort", "schemas"}
_MAX_FIELDS = 200
_MAX_FIELD_BYTES = 16_000
_USUAL_PAGE_SIZES = (10, 15, 20, 25, 30, 40, 50, 60, 100, 200, 250, 500, 1000)
SMALLEST_DEFAULT_SIZE = 20


@dataclass
class Evidence:
    """One page, as the API sent it."""

    items: RawJson | None
    """None if the reply has no list where the rule expects one."""
    totals: dict[str, int] = field(default_factory=dict)
    """Each number that may count the whole list, by where it stands."""
    pages: int | None = None
    more: bool | None = None
    points_on: bool | None = None
    """Whether it has a next link or cursor. None if it has no place for one."""
    next_url: str | None = None
    next_cursor: str | None = None
    offset: int | None = None
    page: int | None = None
    limit: int | None = None
    fault: str | None = None
    """The field that reports an error, or a partial result."""
    field_names: Set[str] = frozenset()

    @property
    def size(self) -> int:
        return len(self.items.items) if self.items else 0

    def echoes_place_of(self, other: Evidence) -> bool:
        place = self.page, self.offset
        return self.size > 0 and any(place) and place == (other.page, other.offset)

    def looks_full(self, asked_limit: int | None) -> bool:
        """Whether its size is more likely the API's choice than the list's length."""
        return self.size in (self.limit, asked_limit, *_USUAL_PAGE_SIZES)


@lru_cache(maxsize=4096)
def role_of(name: str) -> str | None:
    found = _ROLE.fullmatch(re.sub("[^a-z]", "", name.lower()))
    return found and found.lastgroup


@lru_cache(maxsize=1024)
def header_role(name: str) -> str | None:
    return role_of(_HEADER_PREFIX.sub("", name))


def is_about_the_page(name: str) -> bool:
    return bool(_ABOUT_THE_PAGE.search(name))


def is_url(value: Json) -> bool:
    return isinstance(value, str) and bool(_URL.match(value))


def whole_number(value: Json) -> int | None:
    """Headers, .NET and clients write a whole number as "3" or as 3.0."""
    if isinstance(value, bool) or not isinstance(value, int | float | Decimal | str):
        return None
    found = re.fullmatch(r"([0-9]{1,20})(\.0*)?", str(value))
    return int(found[1]) if found else None


def main_lists(paths: Iterable[str]) -> list[str]:
    """Those of an envelope's lists that may hold its items."""
    lists = [path for path in paths if _SIDE_LISTS.isdisjoint(path.split("."))]
    usual = [path for path in lists if path.rpartition(".")[2] in _USUAL_LISTS]
    return usual if len(usual) == 1 else lists


def fitted(rule: Pagination, reply: Reply) -> Pagination:
    """The rule with the place of the items, where the document didn't know of an envelope."""
    root = reply.raw_json
    if rule.items or root is None or root.kind != "object":
        return rule
    lists = main_lists(name for name in root.members if root[name].kind == "array")
    return rule.model_copy(update={"items": lists[0]}) if len(lists) == 1 else rule


def items_in(reply: Reply, rule: Pagination) -> RawJson | None:
    root = reply.raw_json
    items = root.field(rule.items) if root and rule.items else root
    return items if items and items.kind == "array" else None


def evidence_in(reply: Reply, rule: Pagination) -> Evidence:
    found = Evidence(items_in(reply, rule))
    for name, text in reply.headers.items():
        if role := header_role(name):
            _note(found, role, f"header {name}", {"true": True, "false": False}.get(text, text))
    if span := reply.headers.get("content-range", "").removeprefix("bytes"):
        _note(found, "total", "header content-range", span.rpartition("/")[2])
    if (link := reply.headers.get("link")) and (reply.next_link or _OTHER_LINKS.search(link)):
        _note(found, "next", "header link", reply.next_link)
    root = reply.raw_json
    if root and root.kind == "object":
        found.field_names = set(root.members)
        for role, path, value in _fields(root, rule.items):
            _note(found, role, path, value)
        if rule.total and (total := root.field(rule.total)):
            _note(found, "total", rule.total, total.value)
        if rule.more and (more := root.field(rule.more)):
            found.more = bool(more.value) and more.value != "false"
    return found


def leaves_list_out(reply: Reply, rule: Pagination, before: Evidence | None) -> bool:
    """Whether a reply with no list stands for an empty one, and not for an error under 200."""
    root, was_promised = reply.raw_json, before is not None and before.more
    if not reply.body:
        return (before is None or reply.status == 204) and not was_promised
    if root is None or root.kind != "object" or not rule.items:
        return root is not None and root.text == "null" and not was_promised
    found, place = evidence_in(reply, rule), root.field(rule.items)
    if found.fault or (place is not None and place.text != "null"):
        return False
    others = [name for name in root.members if not role_of(name) and root[name].text != "null"]
    if before is None:
        has_list = main_lists(name for name in others if root[name].items)
        return not has_list and not any(name.lower() in ("message", "detail") for name in others)
    is_silent = found.more is None and not found.points_on
    return set(others) <= before.field_names and not (was_promised and is_silent)


def _fields(root: RawJson, items: str) -> Iterator[tuple[str, str, Json]]:
    """Those beside the list, and inside objects that hold facts about the page."""
    level = [("", root)]
    for prefix, holder in level:
        for name in list(holder.members)[:_MAX_FIELDS]:
            path, role, raw = prefix + name, role_of(name), holder.members[name]
            if path == items:
                continue
            is_object = memoryview(raw)[0] == ord("{")
            if is_object and role not in ("next", "fault"):
                is_near = is_about_the_page(name) or items.startswith(f"{path}.")
                if is_near and prefix.count(".") < 2:
                    level.append((f"{path}.", holder[name]))
            elif role and len(raw) < _MAX_FIELD_BYTES:
                yield role, path, holder[name].value


def _note(found: Evidence, role: str, place: str, value: Json) -> None:
    if role == "next":
        urls = filter(is_url, value.values() if isinstance(value, dict) else [value])
        found.next_url = found.next_url or next(urls, None)
        if isinstance(value, str) and place.lower().endswith(("cursor", "token", "marker")):
            found.next_cursor = found.next_cursor or value
        found.points_on = found.points_on or bool(value)
    elif role == "fault":
        found.fault = found.fault or (place if value else None)
    elif isinstance(value, bool):
        if role in ("more", "last", "pages"):
            found.more = found.more or value == (role == "more")
    elif (number := whole_number(value)) is None:
        return
    elif role in ("total", "count"):
        # A bare `count` is as often that of one page, and no total is smaller than its page.
        if number >= found.size + (role == "count"):
            found.totals[place] = number
    elif role in ("pages", "offset", "page", "limit"):
        setattr(found, role, number)
