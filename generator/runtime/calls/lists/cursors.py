"""Paging by a place that each page gives: a token or URL beside the items, or the last one's id."""

from __future__ import annotations

from ...catalog.model import Json, Pagination, Tool
from ...values import jsontext
from ...values.reply import Reply
from .evidence import SMALLEST_DEFAULT_SIZE, Evidence, evidence_in, is_url, whole_number
from .positions import Page, PageRequest, Style, at_url
from .tally import CHANGED, REPEATED, Tally

# Beside this argument `starting_after` is refused, and the list is read backwards.
_BACKWARDS = "ending_before"


class _Cursors(Style):
    def check_overlap(self, page: Page) -> None:
        if page.sifted.repeats and not self._repeats_only_its_cursor(page):
            self._tally.doubt(CHANGED, unless_counted=True)

    def _repeats_only_its_cursor(self, page: Page) -> bool:
        """Some APIs start a page with the item that the cursor names."""
        if page.sifted.repeats != {0} or not page.sifted.ids:
            return False
        own = page.sifted.ids[0].rpartition(b" ")[2].strip(b'"').decode()
        return own == str(self.position(page.request))


class Tokens(_Cursors):
    """`cursor=abc`, or a next URL. A rule that names one may get the other."""

    follows_token = True

    def after(self, page: Page) -> PageRequest | None:
        """By the cursor or URL that the rule names, or else by any that the reply shows."""
        found, is_cursor = page.found, self._rule.style == "cursor"
        named = self._token_in(page.reply.as_sent)
        # A cursor of 0 is the end, unless it follows a full page and names the next item's place.
        is_place = found.size == found.limit and not found.field_names.isdisjoint(self._argument)
        if is_place and jsontext.same(named, 0):
            return self.at(page.request, 0)
        if not (token := named or found.next_url or (is_cursor and found.next_cursor)):
            return None
        if is_cursor and not self._is_address(token):
            return self.at(page.request, token)
        return at_url(page.request, token if isinstance(token, str) else found.next_url)

    def is_shown(self, request: PageRequest, masked: Reply) -> bool:
        if self.at(request, self._token_in(masked)) == request:
            return True
        return self.at(request, evidence_in(masked, self._rule).next_cursor) == request

    def dead_end(self, page: Page) -> str | None:
        """A rule may be a wrong guess, if a full first page lacks even the place of its cursor."""
        found, sent = page.found, page.reply.as_sent
        if header := self._rule.next_header:
            place, is_missing = f"{header} header", header.lower() not in sent.headers
        else:
            place, token = f'"{self._rule.next}"', sent.field(self._rule.next or "")
            is_missing = found.points_on is None and token is jsontext.MISSING
        is_large = found.size >= SMALLEST_DEFAULT_SIZE
        is_full = found.size == self.limit or (is_large and found.looks_full(self.limit))
        if self._tally.pages == 1 and is_full and is_missing:
            return f"The page is full, and has no {place}."
        return None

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


class LastIds(_Cursors):
    """`after=17`. In a list that runs from the newest, `after` may mean newer."""

    def __init__(self, tool: Tool, rule: Pagination, first: PageRequest, tally: Tally) -> None:
        super().__init__(tool, rule, first, tally)
        self._id_name = rule.next or "id"
        if _BACKWARDS in first.arguments:
            self.runs_backwards, self._argument = True, (_BACKWARDS,)

    def after(self, page: Page) -> PageRequest | None:
        if (cursor := self._cursor_in(page.found)) is None:
            return None
        if (opposite := self._opposite) and self._counts_down_from(opposite, page):
            self._argument, self._tally.starts_midway = (opposite,), True
        return self.at(page.request, cursor)

    def is_shown(self, request: PageRequest, masked: Reply) -> bool:
        return self.at(request, self._cursor_in(evidence_in(masked, self._rule))) == request

    def must_read_ahead(self, latest: Evidence) -> bool:
        """If the ids count down, `after` may lead back over the same items."""
        first, last = map(whole_number, self._ids_at_the_ends(latest))
        return self._opposite is not None and first is not None and first > (last or first)

    def is_misstep(self, page: Page) -> bool:
        """All that comes `after` the last item was read before."""
        return page.found.size > 0 and not page.new_items

    def after_misstep(self, page: Page) -> PageRequest | None:
        """The same request by `before` in place of `after`, if this is the second page."""
        if self._repeats_only_its_cursor(page) and not page.found.more:
            return None
        if self._tally.pages > 1 or (opposite := self._opposite) is None:
            self._tally.doubt(REPEATED, unless_counted=not self._tally.total_may_count_one_page)
            return None
        cursor = self.position(page.request)
        others = jsontext.without_member(page.request.arguments, self._argument)
        self._argument = (opposite,)
        return self.at(PageRequest(others), cursor)

    def dead_end(self, page: Page) -> str | None:
        return f'The last item has no "{self._id_name}" of its own.' if page.found.size else None

    @property
    def _opposite(self) -> str | None:
        """The tool's `before`, while we page by its `after`."""
        name = ".".join(self._argument)
        opposite = name.replace("after", "before")
        is_taken = opposite != name and opposite in self._tool.exact_schema["properties"]
        return opposite if is_taken else None

    def _counts_down_from(self, opposite: str, page: Page) -> bool:
        """The page counts down from the caller's `before`, as one that we offered does."""
        bound = whole_number(page.request.arguments.get(opposite))
        first, last = map(whole_number, self._ids_at_the_ends(page.found))
        if bound is None or first is None or last is None:
            return False
        return bound > first >= last and self.limit != 1 and self.position(page.request) is None

    def _cursor_in(self, found: Evidence) -> Json:
        first, last = self._ids_at_the_ends(found)
        if last is None or (found.size > 1 and first == last):
            return None
        return first if self.runs_backwards else last

    def _ids_at_the_ends(self, found: Evidence) -> tuple[Json, Json]:
        if not found.items or not found.size:
            return None, None
        first, last = (found.items[n].field(self._id_name) for n in (0, found.size - 1))
        return first and first.value, last and last.value
