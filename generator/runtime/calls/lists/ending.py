"""Weighs the signs that a list has ended. Any one of them may be false."""

from __future__ import annotations

from dataclasses import dataclass

from .evidence import Evidence
from .positions import Style
from .tally import Tally

# APIs that refuse to page deeply stop at a multiple of this.
_WINDOW = 1000


@dataclass(frozen=True)
class EndSigns:
    """What the pages so far say about the one that would follow."""

    style: Style
    tally: Tally
    latest: Evidence
    remains: bool | None
    """Whether the API has said that more is to come. If False, a further page only makes sure."""

    @property
    def gives_reason_to_go_on(self) -> bool:
        says_so = self.remains or self.latest.points_on or self.style.follows_token
        return says_so or self.tally.has_gaps

    @property
    def promises_items(self) -> bool | None:
        """None if only reading the following page can tell."""
        if self.remains is False:
            return None if self._total_may_mislead else False
        if self.style.must_read_ahead(self.latest):
            return None
        if self.latest.size or self.latest.more:
            return True
        return None if self.gives_reason_to_go_on else False

    @property
    def has_last_link(self) -> bool:
        """The page has a place for a next link, which we don't page by, and leaves it empty."""
        return self.latest.points_on is False and not self.style.follows_token

    def confirms_end(self, has_waited: bool) -> bool:
        """A total may be too low, or count one page, so it takes a second sign to end the list."""
        latest, tally = self.latest, self.tally
        if latest.size:
            return self.has_last_link and tally.ends_short
        lost_total = tally.total_may_count_one_page and tally.total not in latest.totals.values()
        return has_waited or not (latest.points_on or lost_total)

    @property
    def explains_repeat(self) -> bool:
        """Past the end, an API may send its last page again."""
        if self.remains is False:
            return not self._total_may_mislead
        return self.tally.ends_short and not self.tally.has_gaps and not self.remains

    def explains_failure(self, status: int) -> bool:
        """Whether the list had surely ended before a page failed."""
        if self.remains is False and self.tally.ends_short:
            return True
        # The total may count more than the API will serve, as its last link had shown.
        return self.latest.points_on is False and not self.latest.more and status in (400, 422)

    def may_explain_failure(self, status: int, held_items: int) -> bool:
        """Whether the page that failed may lie past the end."""
        latest, tally = self.latest, self.tally
        if self.remains is False:
            return True
        is_promised = self.remains or (latest.points_on and latest.size > 0)
        if held_items:
            is_promised = latest.more or tally.items + held_items < (tally.total or 0)
        is_window = status == 400 and tally.items > 0 and tally.items % _WINDOW == 0
        return (self.style.is_numbered or tally.ends_short) and not (is_promised or is_window)

    @property
    def _total_may_mislead(self) -> bool:
        """It may count one page, and something else says that the list goes on."""
        looks_full = self.tally.last_with_items.looks_full(self.style.limit)
        may_go_on = looks_full or self.latest.points_on or self.style.follows_token
        return self.tally.total_may_count_one_page and may_go_on
