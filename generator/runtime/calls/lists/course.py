"""Decides whether a list goes on after a page. Any one sign of its end may be false."""

from __future__ import annotations

from .evidence import Evidence
from .positions import Page, PageRequest, Style
from .tally import Tally

# Pages in a row that bring nothing new. Some APIs send them in mid-list, and others for ever.
MAX_BARREN = 5
_BARREN_AT_THE_END = 2
# APIs that refuse to page deeply stop at a multiple of this.
_WINDOW = 1000


class Course:
    """Where a walk has been, and what the pages so far say about the one that would follow."""

    def __init__(self, style: Style, tally: Tally) -> None:
        self.style, self._tally = style, tally
        self.latest = Evidence(None)
        self.remains: bool | None = None
        """Whether the API has said that more is to come. If False, we only make sure."""
        self.barren = 0
        self.untried: PageRequest | None = None
        """The way on that was left, after too many empty pages."""
        self._asked: set[str] = set()

    def visit(self, request: PageRequest) -> None:
        self._asked.add(repr(self.style.position(request)))

    def is_new(self, request: PageRequest | None) -> bool:
        return request is not None and repr(self.style.position(request)) not in self._asked

    def way_on(self, page: Page) -> PageRequest | None:
        """A short page is not the end: an API may cap the size, or filter what it has taken."""
        style, found = self.style, page.found
        following, by_counts = style.after(page), style.remains_after(page)
        self.barren = 0 if page.new_items else self.barren + 1
        self.remains = found.more or by_counts
        if self.remains is None and self._has_last_link:
            self.remains = False
        if found.more is False and not by_counts:
            return None
        if not self.is_new(following):
            self._doubt_dead_end(page, is_repeat=following is not None)
            return None
        if self.remains is False:
            return None if self._is_end_confirmed else following
        patience = MAX_BARREN if self._has_reason_to_go_on else _BARREN_AT_THE_END
        if found.size or self.barren < patience:
            return following
        if found.more or style.follows_token:
            reason = f"The API sent {self.barren} empty pages in a row, and points to more."
            self._tally.doubt(reason)
            self.untried = following
        return None

    @property
    def promises_items(self) -> bool | None:
        """None if only reading the following page can tell."""
        if self.remains is False:
            return None if self._total_may_mislead else False
        if self.style.must_read_ahead(self.latest):
            return None
        if self.latest.size or self.latest.more:
            return True
        return None if self._has_reason_to_go_on else False

    @property
    def explains_repeat(self) -> bool:
        """Past the end, an API may send its last page again."""
        if self.remains is False:
            return not self._total_may_mislead
        return self._tally.ends_short and not self._tally.has_gaps and not self.remains

    def explains_failure(self, status: int) -> bool:
        """Whether the list had surely ended before a page failed."""
        if self.remains is False and self._tally.ends_short:
            return True
        # The total may count more than the API will serve, as its last link had shown.
        return self.latest.points_on is False and not self.latest.more and status in (400, 422)

    def may_explain_failure(self, status: int, held_items: int) -> bool:
        """Whether the page that failed may lie past the end."""
        latest, tally = self.latest, self._tally
        if self.remains is False:
            return True
        is_promised = self.remains or (latest.points_on and latest.size > 0)
        if held_items:
            is_promised = latest.more or tally.items + held_items < (tally.total or 0)
        is_window = status == 400 and tally.items > 0 and tally.items % _WINDOW == 0
        return (self.style.is_numbered or tally.ends_short) and not (is_promised or is_window)

    def _doubt_dead_end(self, page: Page, is_repeat: bool) -> None:
        found = page.found
        if is_repeat and (found.size or not self._tally.items):
            self._tally.doubt("The API repeated a cursor.", unless_counted=not found.more)
        elif found.more or (found.points_on and found.size):
            reason = "The API says that there is more, but not how to get it."
            self._tally.doubt(reason, unless_counted=not found.more)
        elif own_reason := self.style.dead_end(page):
            self._tally.doubt(own_reason, unless_counted=True)

    @property
    def _is_end_confirmed(self) -> bool:
        """A total may be too low, or count one page, so it takes a second sign to end the list."""
        latest, tally = self.latest, self._tally
        if latest.size:
            return self._has_last_link and tally.ends_short
        lost_total = tally.total_may_count_one_page and tally.total not in latest.totals.values()
        return not (latest.points_on or lost_total) or self.barren >= _BARREN_AT_THE_END

    @property
    def _has_last_link(self) -> bool:
        """The page has a place for a next link, which we don't page by, and leaves it empty."""
        return self.latest.points_on is False and not self.style.follows_token

    @property
    def _has_reason_to_go_on(self) -> bool:
        says_so = self.remains or self.latest.points_on or self.style.follows_token
        return says_so or self._tally.has_gaps

    @property
    def _total_may_mislead(self) -> bool:
        """It may count one page, and something else says that the list goes on."""
        looks_full = self._tally.last_with_items.looks_full(self.style.limit)
        may_go_on = looks_full or self.latest.points_on or self.style.follows_token
        return self._tally.total_may_count_one_page and may_go_on
