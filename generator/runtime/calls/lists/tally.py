"""Holds the items that have come to the API's counts, which may count something else."""

from __future__ import annotations

from dataclasses import dataclass

from .evidence import Evidence

MIDWAY = "It starts in the middle: earlier items are left out."
CHANGED = "The list changed while it was read."
REPEATED = "The API repeated a page."
MAY_REPEAT = "The items have no ids, and some may have come twice."


@dataclass
class _Candidate:
    """One field or header, and the readings of it that the pages so far allow."""

    first: int
    largest: int
    pages: int = 0
    is_steady: bool = True
    counts_its_page: bool = True
    counts_what_is_left: bool = True


class Tally:
    """The items and pages that have come, the API's own counts of them, and what is in doubt."""

    def __init__(self) -> None:
        self.items = self.pages = self.largest_page = 0
        self.last_with_items = Evidence(None)
        self.pages_to_last_item = self.pages_to_last_repeat = 0
        self.stated_pages: int | None = None
        self.has_gaps = False
        """Items followed a short page, so the API filters each page after it has taken it."""
        self.starts_midway = False
        self._candidates: dict[str, _Candidate] = {}
        self._doubts: dict[str, bool] = {}
        """Each with whether it falls away if the items add up to the total."""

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
        if new < page.size:
            self.pages_to_last_repeat = self.pages
        if new:
            follows_gap = self.pages_to_last_item + 1 < self.pages or self.ends_short
            self.has_gaps |= self.pages > 1 and follows_gap
            self.last_with_items, self.pages_to_last_item = page, self.pages
            self.items += new

    def doubt(self, reason: str, unless_counted: bool = False) -> None:
        self._doubts[reason] = self._doubts.get(reason, True) and unless_counted

    @property
    def doubts(self) -> list[str]:
        """Why the items may not be exactly the list, once it has ended."""
        count, total = self.items, self.total
        doubts = [each for each, falls in self._doubts.items() if not (falls and count == total)]
        is_steady = all(each.is_steady or each.counts_what_is_left for each in self._credible)
        if not is_steady and CHANGED not in doubts:
            doubts.append(CHANGED)
        if self.starts_midway:
            doubts.append(MIDWAY)
        if total is not None and count > total:
            doubts.append(f"The API counts only {total}.")
        elif total is not None and count < total and not doubts:
            doubts.append("The API counts more than it gives.")
        return doubts

    def warning(self, shown: int, stop: Exception | None = None) -> str:
        """For a list that is in doubt, or that `stop` broke off. A hook may change `shown`."""
        verdict = "is incomplete" if stop else "may be incomplete"
        of_total = f" of {self.total}" if (self.total or 0) > self.items else ""
        reasons = stop or " ".join(self.doubts)
        return f"The list {verdict}: it has {shown}{of_total} items. {reasons}"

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
    def _credible(self) -> list[_Candidate]:
        every = self._candidates.values()
        return [each for each in every if each.pages == 1 or not each.counts_its_page]
