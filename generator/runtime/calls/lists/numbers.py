"""Paging by a number that we work out: that of a page, or an offset."""

from __future__ import annotations

import re
from dataclasses import replace

from ...catalog.model import Json, Pagination, Tool
from .evidence import SMALLEST_DEFAULT_SIZE, Evidence, role_of, whole_number
from .positions import Page, PageRequest, Style, arguments_beside, published_schema
from .tally import CHANGED, MAY_REPEAT

_TO_PAGE_2 = re.compile(r"[?&]page=2(&|$)")
_RIVAL = re.compile(r"(cursor|offset|skip|page_?token|\[start)\]?$", re.IGNORECASE)
_SMALLEST_CAP = 10
_SKIPPED = "The first page was empty, and items after it may be skipped. Ask for smaller pages."


def has_rival(tool: Tool, rule: Pagination, arguments: dict[str, Json]) -> bool:
    """The caller has chosen a place by another argument, which may exclude a page number."""
    beside = arguments_beside(tool, rule, arguments).items()
    return any(name != rule.argument[-1] and each and _RIVAL.search(name) for name, each in beside)


class _Numbers(Style):
    is_numbered = True

    def starts_midway(self) -> bool:
        return self._number(self._first) > self._rule.first

    def _number(self, request: PageRequest) -> int:
        number = whole_number(self.position(request))
        return self._rule.first if number is None else number


class PageNumbers(_Numbers):
    """`page=3`. The rule may be wrong about whether the first page is 0 or 1."""

    _spare: Page | None = None
    """Page 0 or 1, where the two may be one page. It counts if the total needs it."""

    def starts_midway(self) -> bool:
        return super().starts_midway() or has_rival(self._tool, self._rule, self._first.arguments)

    def after(self, page: Page) -> PageRequest:
        number, found = self._number(page.request), page.found
        says_page_1 = found.page == 1 or _TO_PAGE_2.search(found.next_url or "")
        if number == 0 and says_page_1 and found.size:
            number = 1
        return self.at(page.request, number + 1)

    def check_overlap(self, page: Page) -> None:
        sifted, tally = page.sifted, self._tally
        first_held_all = sifted.is_in_order and not page.new_items and tally.pages_to_last_item == 1
        if sifted.may_overlap:
            # An oversized page was the whole list, so a total that fits the two is chance.
            is_oversized = tally.largest_page > (page.found.limit or tally.largest_page)
            tally.doubt(MAY_REPEAT, unless_counted=not is_oversized)
        elif sifted.repeats and not first_held_all:
            tally.doubt(CHANGED, unless_counted=True)

    def remains_after(self, page: Page) -> bool | None:
        tally, number, size = self._tally, self._number(page.request), page.found.size
        if not tally.starts_midway:
            return super().remains_after(page)
        # `first` may be 0 by a guess, so only what holds from either number ends the list.
        limit = page.found.limit or self.limit or 0
        is_short_last = size < limit and tally.total == (number - self._rule.first) * limit + size
        is_full_last = tally.total == number * size
        is_at_page_count = tally.stated_pages is not None and number >= tally.stated_pages
        return False if is_short_last or is_full_last or is_at_page_count else None

    def is_misstep(self, page: Page) -> bool:
        sifted, found, count = page.sifted, page.found, self._tally.items
        # Without a page number, an API may send its whole list.
        is_part_of_first = self._tally.pages == 1 and sifted.may_overlap and found.size < count
        if is_part_of_first and count in found.totals.values():
            return True
        # If pages count from 1, the API may have taken page 0 for the first.
        follows_page_0 = self._number(self._first) == 0 and self.position(page.request) == 1
        is_lone_twin = sifted.may_overlap and found.size == count == 1
        return follows_page_0 and (sifted.is_same_page or is_lone_twin)

    def after_misstep(self, page: Page) -> PageRequest | None:
        items = page.found.items
        # If the items are all equal, two true pages look the same as well.
        if page.sifted.ids is None and items and len(set(map(bytes, items.items))) == 1:
            self._spare = page
            self._tally.doubt(MAY_REPEAT, unless_counted=True)
        return self.after(page) if page.found.size >= self._tally.largest_page else None

    def finish(self) -> list[Page]:
        pages = super().finish() + self._spare_if_needed()
        if self._spare and not pages:
            # A total can't rule it out if it may count one page, or the API numbered both pages.
            spare = self._spare.found
            if spare.page == 1 or (spare.size > 1 and self._tally.total_may_count_one_page):
                self._tally.doubt(MAY_REPEAT)
        return pages

    def last_look(self) -> PageRequest | None:
        """The rule counts from 1, but the list is short: the API may count from 0."""
        is_from_1 = self._number(self._first) == self._rule.first == 1
        is_short = self._tally.items < (self._tally.total or 0)
        return self.at(self._first, 0) if is_from_1 and is_short else None

    def take_last_look(self, page: Page) -> list[Page]:
        is_new = not (page.sifted.is_same_page or page.sifted.repeats or page.sifted.may_overlap)
        if page.found.size and is_new and self._tally.total in page.found.totals.values():
            self._spare = page
        return self._spare_if_needed()

    def _spare_if_needed(self) -> list[Page]:
        if self._spare is None or self._tally.items + self._spare.found.size != self._tally.total:
            return []
        self._tally.items += self._spare.found.size
        return [replace(self._spare, goes_first=True)]


class Offsets(_Numbers):
    """`offset=40`. An API that filters a range after taking it hides how wide the range was."""

    _step = 0
    """How far the offset last moved."""
    _step_into_repeat = 0
    """The furthest that it moved and still met items that had come."""
    _passed_blindly: Evidence | None = None
    """An empty page that was passed by the size asked for, before any page had shown a size."""

    def after(self, page: Page) -> PageRequest | None:
        offset = self._number(page.request)
        if offset == 0 and page.found.offset == 1:
            offset = 1
        self._step = self._width_of(page.found)
        if self._step == self.limit and not self._tally.items and page.found.more is not False:
            self._passed_blindly = self._passed_blindly or page.found
        return self.at(page.request, offset + self._step) if self._step else None

    def _width_of(self, found: Evidence) -> int:
        """A step that is too small repeats items, and one that is too large loses them."""
        tally = self._tally
        # An API that caps the size at a round number may still echo the limit that was asked for.
        is_round = found.size > 0 and found.size % 5 == 0 and not tally.has_gaps
        if found.limit and not (found.limit == self.limit and is_round):
            return max(found.limit, found.size)
        if found.size and not tally.has_gaps:
            return found.size
        known = tally.largest_page or self.limit or self._default_limit()
        return known or (SMALLEST_DEFAULT_SIZE if tally.total else 0)

    def _default_limit(self) -> int | None:
        beside = published_schema(self._tool, self._argument[:-1]).get("properties", {})
        sizes = (each.get("default") for name, each in beside.items() if role_of(name) == "limit")
        return whole_number(next(sizes, None))

    def check_overlap(self, page: Page) -> None:
        sifted, tally = page.sifted, self._tally
        if sifted.ids is None:
            # A short step, or an empty page in mid-list, shows that the API filters its pages.
            follows_gap = self._step < max(tally.largest_page, page.found.size)
            follows_gap |= 0 < tally.pages_to_last_item < tally.pages
            if tally.pages and (sifted.may_overlap or follows_gap):
                tally.doubt(MAY_REPEAT)
        elif sifted.repeats and sifted.is_in_order:
            # After a page that was filtered, the next offset falls inside the same range.
            self._step_into_repeat = max(self._step_into_repeat, self._step)
            tally.has_gaps = True
        elif sifted.repeats:
            tally.doubt(CHANGED, unless_counted=True)

    def remains_after(self, page: Page) -> bool | None:
        tally, skipped = self._tally, self._number(page.request) - self._rule.first
        if tally.items == tally.total and not tally.starts_midway:
            return False
        if tally.total is None or skipped + page.found.size > tally.total:
            return None
        return skipped + self._step < tally.total

    def must_read_ahead(self, latest: Evidence) -> bool:
        """An empty range in mid-list may be a gap."""
        return self._tally.starts_midway and not (latest.size or latest.more)

    def finish(self) -> list[Page]:
        tally, passed = self._tally, self._passed_blindly
        # No filter explains a repeat after a step of a whole page.
        if self._step_into_repeat >= tally.largest_page > 0:
            tally.doubt(CHANGED, unless_counted=True)
        if passed and (tally.items or passed.more) and tally.largest_page < (self.limit or 0):
            tally.doubt(_SKIPPED, unless_counted=True)
        return []

    def last_look(self) -> PageRequest | None:
        """The list seems empty, but if the API caps the size, we may have stepped over it."""
        tally = self._tally
        seems_empty = not tally.items and tally.total is None and not tally.doubts
        if self._passed_blindly and seems_empty and (self.limit or 0) > _SMALLEST_CAP:
            return self.at(self._first, self._rule.first + _SMALLEST_CAP)
        return None

    def take_last_look(self, page: Page) -> list[Page]:
        if page.found.size:
            self._tally.doubt(_SKIPPED)
        return []
