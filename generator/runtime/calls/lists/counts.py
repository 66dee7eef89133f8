"""Works out how long a list is, from numbers that may count something else."""

from __future__ import annotations

from dataclasses import dataclass

from .evidence import Evidence


@dataclass
class _Candidate:
    """One field or header, and the readings of it that the pages so far allow."""

    first: int
    largest: int
    pages: int = 0
    is_steady: bool = True
    counts_its_page: bool = True
    counts_what_is_left: bool = True


class Counts:
    """The items and pages that have come, beside the API's own counts of them."""

    def __init__(self) -> None:
        self.items = self.pages = self.largest_page = 0
        self.last_with_items = Evidence(None)
        self.pages_to_last_item = 0
        self.stated_pages: int | None = None
        self.has_gaps = False
        """Items followed a short page, so the API filters each page after it has taken it."""
        self._candidates: dict[str, _Candidate] = {}

    def add(self, page: Evidence, new: int) -> None:
        self.pages += 1
        # Past the end, an API may report a total of 0, or none.
        for place, number in page.totals.items() if new or self.pages == 1 else ():
            each = self._candidates.setdefault(place, _Candidate(number, number))
            each.pages, each.largest = each.pages + 1, max(each.largest, number)
            each.is_steady &= number == each.first
            each.counts_its_page &= number == page.size
            each.counts_what_is_left &= number + self.items == each.first
        self.stated_pages = page.pages or self.stated_pages
        self.largest_page = max(self.largest_page, page.size)
        if new:
            follows_gap = self.pages_to_last_item + 1 < self.pages or self.ends_short
            self.has_gaps |= self.pages > 1 and follows_gap
            self.last_with_items, self.pages_to_last_item = page, self.pages
            self.items += new

    @property
    def ends_short(self) -> bool:
        return self.last_with_items.size < self.largest_page

    @property
    def total(self) -> int | None:
        return max((each.largest for each in self._credible), default=None)

    @property
    def total_may_count_one_page(self) -> bool:
        return {each.counts_its_page for each in self._credible} == {True}

    @property
    def total_has_changed(self) -> bool:
        return any(not (each.is_steady or each.counts_what_is_left) for each in self._credible)

    @property
    def _credible(self) -> list[_Candidate]:
        every = self._candidates.values()
        return [each for each in every if each.pages == 1 or not each.counts_its_page]

    # Each of these says whether the API's counts leave more to come, or None if none of them hold.

    def remain_from_start(self) -> bool | None:
        if (total := self.total) is not None and self.items <= total:
            return self.items < total
        if self.stated_pages is not None and self.pages <= self.stated_pages:
            return self.pages < self.stated_pages
        return None

    def remain_after_range(self, skipped: int, size: int, width: int) -> bool | None:
        """`size` items came from a range of `width`."""
        if (total := self.total) is None or skipped + size > total:
            return None
        return skipped + width < total

    def remain_after_page(self, number: int, first: int, size: int, limit: int) -> bool | None:
        """`first` may be 0 by a guess, so only what holds from either number ends the list."""
        is_short_and_last = size < limit and self.total == (number - first) * limit + size
        is_at_page_count = self.stated_pages is not None and number >= self.stated_pages
        return (
            False if is_short_and_last or is_at_page_count or self.total == number * size else None
        )
