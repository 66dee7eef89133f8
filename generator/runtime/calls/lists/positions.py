"""The request for a page, and the one for the page after it."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from ...catalog.model import Json, Pagination, Schema, Tool
from ...values import jsontext
from ...values.jsontext import member, with_member, without_member
from ...values.reply import Reply
from .evidence import Evidence, evidence_in, is_url, items_in, role_of, whole_number

# Beside this argument `starting_after` is refused, and the list is read backwards.
_BACKWARDS = "ending_before"
_TO_PAGE_2 = re.compile(r"[?&]page=2(&|$)")
_RIVAL = re.compile(r"(cursor|offset|skip|page_?token|\[start)\]?$", re.IGNORECASE)


@dataclass(frozen=True)
class PageRequest:
    """The arguments that ask for a page, and the path and query that the API gave for it."""

    arguments: dict[str, Json]
    url: str | None = None


class Positions:
    """Reads and writes the argument that chooses the page."""

    def __init__(self, tool: Tool, rule: Pagination, first: PageRequest) -> None:
        self._tool, self._rule = tool, rule
        self.runs_backwards = rule.style == "last_id" and _BACKWARDS in first.arguments
        self.argument = (_BACKWARDS,) if self.runs_backwards else rule.argument
        holder = member(tool.defaults | first.arguments, rule.argument[:-1])
        beside = holder.items() if isinstance(holder, dict) else ()
        self.limit = next((whole_number(v) for k, v in beside if role_of(k) == "limit"), None)
        """The page size that was asked for, which the API may have capped."""
        self.has_rival = rule.style == "page" and any(
            name != rule.argument[-1] and value and _RIVAL.search(name) for name, value in beside
        )
        """The caller has chosen a place by another argument, which may exclude a page number."""
        self.start = self.number(first) if self.is_numbered(first) else None
        is_later = bool(self.of(first)) if self.start is None else self.start > rule.first
        self.starts_midway = is_later or self.has_rival

    @property
    def default_limit(self) -> int | None:
        beside = published_schema(self._tool, self.argument[:-1]).get("properties", {})
        sizes = (each.get("default") for name, each in beside.items() if role_of(name) == "limit")
        return whole_number(next(sizes, None))

    def is_numbered(self, request: PageRequest) -> bool:
        return self._rule.style in ("page", "offset") and request.url is None

    def of(self, request: PageRequest) -> Json:
        if request.url or not self.argument:
            return request.url
        return member(self._tool.defaults | request.arguments, self.argument)

    def number(self, request: PageRequest) -> int:
        number = whole_number(self.of(request))
        return self._rule.first if number is None else number

    def true_number(self, request: PageRequest, page: Evidence) -> int:
        """1 for 0, where the reply shows that the API counts from 1."""
        if self._rule.style == "offset":
            return self.number(request) or int(page.offset == 1)
        return self.number(request) or int(
            page.page == 1 or bool(_TO_PAGE_2.search(page.next_url or ""))
        )

    def at(self, request: PageRequest, position: Json) -> PageRequest:
        if type(position) is int and position >= jsontext.EXACT_IN_JAVASCRIPT:
            position = str(position)
        return PageRequest(with_member(request.arguments, self.argument, position))

    def after_last_item(self, request: PageRequest, page: Evidence) -> PageRequest | None:
        first, last = self._ids_at_the_ends(page)
        if last is None or (page.size > 1 and first == last):
            return None
        if self._goes_on_by_opposite(request, whole_number(first), whole_number(last)):
            self.argument, self.starts_midway = (str(self._opposite),), True
        return self.at(request, first if self.runs_backwards else last)

    def _goes_on_by_opposite(self, request: PageRequest, first: Json, last: Json) -> bool:
        """The page counts down from the caller's `before`, as one that we offered does."""
        bound = whole_number(request.arguments.get(self._opposite or ""))
        if bound is None or None in (first, last) or self.of(request) is not None:
            return False
        return bool(bound > first >= last) and self.limit != 1

    def may_run_from_newest(self, page: Evidence) -> bool:
        """If so, `after` may mean newer, and lead back over the same items."""
        if self._opposite is None:
            return False
        first, last = map(whole_number, self._ids_at_the_ends(page))
        return first is not None and first > (last or first)

    def turned_round(self, request: PageRequest) -> PageRequest | None:
        """The same request by `before` in place of `after`."""
        if (opposite := self._opposite) is None:
            return None
        position, others = self.of(request), without_member(request.arguments, self.argument)
        self.argument = (opposite,)
        return self.at(PageRequest(others), position)

    @property
    def _opposite(self) -> str | None:
        name = ".".join(self.argument)
        opposite = name.replace("after", "before")
        is_taken = opposite != name and opposite in self._tool.exact_schema["properties"]
        return opposite if is_taken and self._rule.style == "last_id" else None

    def _ids_at_the_ends(self, page: Evidence) -> tuple[Json, Json]:
        if not page.items or not page.size:
            return None, None
        first, last = (page.items[n].field(self._rule.next or "id") for n in (0, page.size - 1))
        return first and first.value, last and last.value

    def by_token(self, request: PageRequest, reply: Reply, page: Evidence) -> PageRequest | None:
        """By the cursor or URL that the rule names, or else by any that the reply shows."""
        is_cursor = self._rule.style == "cursor"
        token = self._token_in(reply) or page.next_url or (is_cursor and page.next_cursor)
        # A cursor of 0 is the end, unless it follows a full page and names the next item's place.
        is_place = page.size == page.limit and not page.field_names.isdisjoint(self.argument)
        if is_place and jsontext.same(self._token_in(reply), 0):
            return self.at(request, 0)
        if not token:
            return None
        if is_cursor and not self._is_address(token):
            return self.at(request, token)
        return at_url(request, token if isinstance(token, str) else page.next_url)

    def is_shown(self, request: PageRequest, masked: Reply) -> bool:
        """Whether the request's position can be read from the masked page that led to it."""
        if self._rule.style in ("page", "offset"):
            return True
        if self._rule.style == "last_id":
            return self.after_last_item(request, Evidence(items_in(masked, self._rule))) == request
        if self.at(request, self._token_in(masked)) == request:
            return True
        return self.at(request, evidence_in(masked, self._rule).next_cursor) == request

    def _token_in(self, reply: Reply) -> Json:
        if header := (self._rule.next_header or "").lower():
            return reply.next_link if header == "link" else reply.headers.get(header)
        token = reply.field(self._rule.next) if self._rule.next else None
        return None if token is jsontext.MISSING else token

    def _is_address(self, token: Json) -> bool:
        """A cursor in base64 may start with a slash too, so a bare path must resemble our own."""
        if not isinstance(token, str) or not token.startswith("/") or not self._tool.endpoint:
            return is_url(token)
        own = set(self._tool.endpoint.path.split("/")) - {""}
        return is_url(token) or not own.isdisjoint(token.split("/"))


def at_url(request: PageRequest, url: str | None) -> PageRequest | None:
    """The origin is left out. Behind a proxy it is often wrong, and no other may get our key."""
    try:
        parts = urlsplit(url or "")
    except ValueError:
        return None
    path = re.sub("^/*", "/", parts.path) if parts.netloc or parts.scheme else parts.path
    target = f"{path}?{parts.query}" if parts.query else path
    return replace(request, url=target) if target else None


def published_schema(tool: Tool, path: tuple[str, ...]) -> Schema:
    schema = tool.input_schema
    for step in path:
        schema = schema.get("properties", {}).get(step, {})
    return schema
