"""The request for a page, the page that answers it, and what each style of paging must tell."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from urllib.parse import urlsplit

from ...catalog.model import Json, Pagination, Schema, Tool
from ...values.jsontext import EXACT_IN_JAVASCRIPT, member, with_member
from ...values.reply import Reply
from .evidence import Evidence, role_of, whole_number
from .repeats import Sifted
from .tally import Tally


@dataclass(frozen=True)
class PageRequest:
    """The arguments that ask for a page, and the path and query that the API gave for it."""

    arguments: dict[str, Json]
    url: str | None = None


@dataclass(frozen=True)
class Page:
    """The reply to a request, what it shows of the list, and which of its items came before."""

    request: PageRequest
    reply: Reply
    found: Evidence
    sifted: Sifted
    goes_first: bool = False
    """It belongs before the pages that were read earlier."""

    @property
    def new_items(self) -> int:
        return self.found.size - len(self.sifted.repeats)


class Style(ABC):
    """One way of paging, for one reading of a list. `numbers.py` and `cursors.py` have two each."""

    is_numbered = False
    """We work out each position, so the API may ignore it, or be asked for one past the end."""
    follows_token = False
    """The API names each position, so the list goes on for as long as it does."""
    runs_backwards = False

    def __init__(self, tool: Tool, rule: Pagination, first: PageRequest, tally: Tally) -> None:
        self._tool, self._rule, self._first, self._tally = tool, rule, first, tally
        self._argument = rule.argument
        beside = arguments_beside(tool, rule, first.arguments).items()
        self.limit = next((whole_number(v) for k, v in beside if role_of(k) == "limit"), None)
        """The page size that was asked for, which the API may have capped."""

    def position(self, request: PageRequest) -> Json:
        if request.url or not self._argument:
            return request.url
        return member(self._tool.defaults | request.arguments, self._argument)

    def at(self, request: PageRequest, position: Json) -> PageRequest:
        if type(position) is int and position >= EXACT_IN_JAVASCRIPT:
            position = str(position)
        return PageRequest(with_member(request.arguments, self._argument, position))

    def starts_midway(self) -> bool:
        return bool(self.position(self._first))

    @abstractmethod
    def after(self, page: Page) -> PageRequest | None:
        """The request for the following page, if there is a way to ask for one."""

    @abstractmethod
    def check_overlap(self, page: Page) -> None:
        """An item that comes twice may have taken the place of another, which then never comes."""

    def remains_after(self, page: Page) -> bool | None:
        """Whether the API's counts leave more to come. None if none of them hold."""
        tally = self._tally
        if tally.starts_midway:
            return None
        if tally.total is not None and tally.items <= tally.total:
            return tally.items < tally.total
        if tally.stated_pages is not None and tally.pages <= tally.stated_pages:
            return tally.pages < tally.stated_pages
        return None

    def is_shown(self, request: PageRequest, masked: Reply) -> bool:
        """Whether the request's position can be read from the masked page that led to it."""
        return True

    def must_read_ahead(self, latest: Evidence) -> bool:
        """Whether only the following page can tell if it is worth offering."""
        return False

    def is_misstep(self, page: Page) -> bool:
        """Whether the page shows that the rule is wrong. Such a page is left out."""
        return False

    def after_misstep(self, page: Page) -> PageRequest | None:
        return None

    def dead_end(self, page: Page) -> str | None:
        """Why the list may go on, though the page shows no way on and claims none."""
        return None

    def finish(self) -> list[Page]:
        """Draws the conclusions that need the whole list. Returns any page that they add."""
        tally, stated = self._tally, self._tally.stated_pages or 0
        served = max(tally.pages_to_last_item, tally.pages_to_last_repeat)
        if stated > 1 and served < stated and not tally.starts_midway:
            tally.doubt(f"The API counts {stated} pages.", unless_counted=True)
        return []

    def last_look(self) -> PageRequest | None:
        """A request for a place that the walk may have missed, once the list has ended."""
        return None

    def take_last_look(self, page: Page) -> list[Page]:
        return []


def at_url(request: PageRequest, url: str | None) -> PageRequest | None:
    """The origin is left out. Behind a proxy it is often wrong, and no other may get our key."""
    try:
        parts = urlsplit(url or "")
    except ValueError:
        return None
    path = re.sub("^/*", "/", parts.path) if parts.netloc or parts.scheme else parts.path
    target = f"{path}?{parts.query}" if parts.query else path
    return replace(request, url=target) if target else None


def arguments_beside(tool: Tool, rule: Pagination, arguments: dict[str, Json]) -> dict[str, Json]:
    """Those in the same object as the one that chooses the page."""
    holder = member(tool.defaults | arguments, rule.argument[:-1])
    return holder if isinstance(holder, dict) else {}


def published_schema(tool: Tool, path: tuple[str, ...]) -> Schema:
    schema = tool.input_schema
    for step in path:
        schema = schema.get("properties", {}).get(step, {})
    return schema
