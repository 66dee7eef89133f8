"""Decides, page by page, which items are new, what to ask for next, and what is in doubt."""

from __future__ import annotations

from dataclasses import dataclass, replace

from ...catalog.model import Pagination, Tool
from ...errors import ToolError
from ...values.jsontext import MISSING
from ...values.reply import Reply
from .counts import Counts
from .evidence import Evidence, evidence_in, leaves_list_out
from .positions import PageRequest, Positions, at_url
from .repeats import Repeats, Sifted

# Pages in a row that bring nothing new. Some APIs send them in mid-list, and others for ever.
_MAX_BARREN = 5
_BARREN_AT_THE_END = 2
_PAST_THE_END = (400, 404, 416)
# APIs that refuse to page deeply stop at a multiple of this.
_WINDOW = 1000
_SMALLEST_DEFAULT_SIZE = 20
MIDWAY = "It starts in the middle: earlier items are left out."
_CHANGED = "The list changed while it was read."
_REPEATED = "The API repeated a page."
_MAY_REPEAT = "The items have no ids, and some may have come twice."


class PagingError(ToolError):
    """Raised when a further page can't be had. `resume` asks for it again, if that may help."""

    def __init__(self, reason: str, resume: PageRequest | None = None) -> None:
        super().__init__(reason)
        self.resume = resume


@dataclass(frozen=True)
class Page:
    """A page that belongs in the list, apart from its repeats."""

    reply: Reply
    found: Evidence
    sifted: Sifted
    goes_first: bool = False
    """It belongs before the pages that were read earlier."""


class Walk:
    """One reading of a list. It sends nothing: give `take` the reply to each `next`."""

    def __init__(self, tool: Tool, rule: Pagination, first: PageRequest) -> None:
        self.rule, self.counts = rule, Counts()
        self.positions = Positions(tool, rule, first)
        self.repeats = Repeats(rule.next if rule.style == "last_id" else None)
        self.next: PageRequest | None = first
        self.untried: PageRequest | None = None
        """The way on that was left, after too many empty pages."""
        self.latest = Evidence(None)
        self._request, self._requests, self._barren = first, 0, 0
        self._asked: set[str] = set()
        self._remains: bool | None = None
        """Whether the API has said that more is to come. If False, `next` only makes sure."""
        self._doubts: dict[str, bool] = {}
        """Each with whether it falls away if the items add up to the total."""
        self._held: list[Page] = []
        """Pages without ids that equal an earlier one. They count once the API shows an end."""
        self._spare: Page | None = None
        """A page 0 that may be page 1 again. It counts if the total needs it."""
        self._tries_page_0 = False
        self._step = self._step_before_overlap = 0
        """How far the offset last moved, and the furthest that it moved into a repeat."""

    def take(self, reply: Reply) -> list[Page]:
        """The pages that this reply adds to the list. Raises `PagingError` if it breaks off."""
        assert self.next is not None
        self._request, self.next, self._requests = self.next, None, self._requests + 1
        self._asked.add(repr(self.positions.of(self._request)))
        if self._tries_page_0:
            return self._take_page_0(reply)
        pages = self._take_failure(reply) if reply.failure else self._take_page(reply)
        return pages if self.next else [*pages, *self._finish()]

    def doubt(self, reason: str, unless_counted: bool = False) -> None:
        self._doubts[reason] = self._doubts.get(reason, True) and unless_counted

    @property
    def doubts(self) -> list[str]:
        """Why the items may not be exactly the list, once `next` is None."""
        count, total = self.counts.items, self.counts.total
        doubts = [each for each, falls in self._doubts.items() if not (falls and count == total)]
        if self.counts.total_has_changed and _CHANGED not in doubts:
            doubts.append(_CHANGED)
        if self.positions.starts_midway:
            doubts.append(MIDWAY)
        if total is not None and count > total:
            doubts.append(f"The API counts only {total}.")
        elif total is not None and count < total and not doubts:
            doubts.append("The API counts more than it gives.")
        return doubts

    @property
    def next_has_items(self) -> bool | None:
        """Whether `next` is worth offering. None if only reading it can tell."""
        if self.next is None or self._tries_page_0:
            return False
        if self._remains is False:
            may_go_on = self._looks_full or self.latest.points_on or self._follows_token
            return None if self.counts.total_may_count_one_page and may_go_on else False
        if self.positions.may_run_from_newest(self.latest):
            return None
        if self.latest.size or self.latest.more:
            return True
        may_be_gap = self.rule.style == "offset" and self.positions.starts_midway
        return None if self._has_reason_to_go_on or may_be_gap else False

    @property
    def _is_numbered(self) -> bool:
        return self.positions.is_numbered(self._request)

    @property
    def _follows_token(self) -> bool:
        return not self._is_numbered and self.rule.style != "last_id"

    @property
    def _follows_page_0(self) -> bool:
        is_page_1 = self.rule.style == "page" and self.positions.of(self._request) == 1
        return is_page_1 and self.positions.start == 0

    @property
    def _looks_full(self) -> bool:
        return self.counts.last_with_items.looks_full(self.positions.limit)

    @property
    def _has_reason_to_go_on(self) -> bool:
        says_so = self._remains or self.latest.points_on or self._follows_token
        return says_so or self.counts.has_gaps

    def _take_page(self, reply: Reply) -> list[Page]:
        sent, before = reply.as_sent, self.latest if self._requests > 1 else None
        self.latest = found = evidence_in(sent, self.rule)
        if found.items is None and not leaves_list_out(sent, self.rule, before):
            where = f'"{self.rule.items}"' if self.rule.items else "its top level"
            raise PagingError(f"A page has no list at {where}.", self._request if before else None)
        if found.fault:
            self.doubt(f'A page reports a fault in "{found.fault}".')
        sifted = self.repeats.sift(found.items) if found.items and found.size else Sifted([])
        page = Page(reply, found, sifted, self.positions.runs_backwards)
        if self.rule.style == "last_id" and 0 < found.size == len(sifted.repeats):
            if found.more or not self._repeats_only_its_cursor(sifted):
                self._turn_round()
            return []
        if sifted.may_overlap and self._first_held_all(found):
            return []
        is_stuck = self._is_numbered and before is not None and found.echoes_place_of(before)
        is_lone_twin = sifted.may_overlap and found.size == self.counts.items == 1
        if self._follows_page_0 and (sifted.is_same_page or is_lone_twin):
            return self._take_page_1_again(page)
        if sifted.is_same_page or (is_stuck and sifted.ids is None):
            return self._take_same_page(page, is_stuck)
        pages, new = [*self._release_held(), page], found.size - len(sifted.repeats)
        self._explain_overlap(sifted, new)
        self.counts.add(found, new)
        self._barren = 0 if new else self._barren + 1
        self._go_on(sent)
        return pages

    def _first_held_all(self, second: Evidence) -> bool:
        """Without a page number, an API may send its whole list."""
        count = self.counts.items
        return self.counts.pages == 1 and second.size < count and count in second.totals.values()

    def _go_on(self, sent: Reply) -> None:
        """A short page is not the end: an API may cap the size, or filter what it has taken."""
        found, following = self.latest, self._following(sent)
        by_counts = self._remains_by_counts()
        is_last_link = found.points_on is False and not self._follows_token
        self._remains = found.more or by_counts or (False if is_last_link else by_counts)
        patience = _MAX_BARREN if self._has_reason_to_go_on else _BARREN_AT_THE_END
        if found.more is False and not by_counts:
            return
        if following is None or self._was_asked(following):
            self._end_without_a_way(sent, is_repeat=following is not None)
        elif self._remains is False:
            self.next = None if self._is_end_confirmed(is_last_link) else following
        elif found.size or self._barren < patience:
            self.next = following
        elif found.more or self._follows_token:
            self.doubt(f"The API sent {self._barren} empty pages in a row, and points to more.")
            self.untried = following

    def _is_end_confirmed(self, is_last_link: bool) -> bool:
        """A total may be too low, or count one page, so it takes a second sign to end the list."""
        found, counts = self.latest, self.counts
        if found.size:
            return is_last_link and counts.ends_short
        has_lost_total = (
            counts.total_may_count_one_page and counts.total not in found.totals.values()
        )
        return not (found.points_on or has_lost_total) or self._barren >= _BARREN_AT_THE_END

    def _following(self, sent: Reply) -> PageRequest | None:
        request, found, positions = self._request, self.latest, self.positions
        if self.rule.style == "last_id":
            return positions.after_last_item(request, found)
        if not self._is_numbered:
            return positions.by_token(request, sent, found)
        if self.rule.style == "page":
            return positions.at(request, positions.true_number(request, found) + 1)
        self._step = self._offset_step()
        offset = positions.true_number(request, found) + self._step
        return positions.at(request, offset) if self._step else None

    def _offset_step(self) -> int:
        """A step that is too small repeats items, and one that is too large loses them."""
        found, counts, asked = self.latest, self.counts, self.positions.limit
        # An API that caps the size at a round number may still echo the limit that was asked for.
        is_round = found.size > 0 and found.size % 5 == 0 and not counts.has_gaps
        if found.limit and not (found.limit == asked and is_round):
            return max(found.limit, found.size)
        if found.size and not counts.has_gaps:
            return found.size
        known = counts.largest_page or asked or self.positions.default_limit
        return known or (_SMALLEST_DEFAULT_SIZE if counts.total else 0)

    def _remains_by_counts(self) -> bool | None:
        found, counts, positions = self.latest, self.counts, self.positions
        is_whole = counts.items == counts.total and not positions.starts_midway
        if self._is_numbered and self.rule.style == "offset" and not is_whole:
            skipped = positions.number(self._request) - self.rule.first
            return counts.remain_after_range(skipped, found.size, self._step)
        if not positions.starts_midway:
            return counts.remain_from_start()
        if not self._is_numbered or self.rule.style != "page":
            return None
        number, limit = positions.number(self._request), found.limit or positions.limit or 0
        return counts.remain_after_page(number, self.rule.first, found.size, limit)

    def _was_asked(self, request: PageRequest) -> bool:
        return repr(self.positions.of(request)) in self._asked

    def _end_without_a_way(self, sent: Reply, is_repeat: bool) -> None:
        found = self.latest
        if is_repeat and (found.size or not self.counts.items):
            self.doubt("The API repeated a cursor.", unless_counted=not found.more)
        elif found.more or (found.points_on and found.size):
            self.doubt("The API says that there is more, but not how to get it.", not found.more)
        elif self.rule.style == "last_id" and found.size:
            self.doubt(f'The last item has no "{self.rule.next or "id"}" of its own.', True)
        elif self._requests == 1 and (place := self._missing_token_place(sent)):
            is_large = found.size >= _SMALLEST_DEFAULT_SIZE
            if found.size == self.positions.limit or (is_large and self._looks_full):
                self.doubt(f"The page is full, and has no {place}.", unless_counted=True)

    def _missing_token_place(self, sent: Reply) -> str | None:
        """A rule may be a wrong guess, if the reply lacks even the place of its cursor."""
        if header := self.rule.next_header:
            return None if header.lower() in sent.headers else f"{header} header"
        is_missing = self.latest.points_on is None and sent.field(self.rule.next or "") is MISSING
        return f'"{self.rule.next}"' if self._follows_token and is_missing else None

    def _explain_overlap(self, sifted: Sifted, new: int) -> None:
        """An item that comes twice may have taken the place of another, which then never comes."""
        is_offset = self._is_numbered and self.rule.style == "offset"
        if sifted.ids is None:
            follows_gap = is_offset and self._step < max(self.counts.largest_page, new)
            if self._requests > 1 and self._is_numbered and (sifted.may_overlap or follows_gap):
                self.doubt(_MAY_REPEAT, unless_counted=not is_offset)
        elif not sifted.repeats:
            return
        elif is_offset and sifted.is_in_order:
            # After a page that was filtered, the next offset falls inside the same range.
            self._step_before_overlap = max(self._step_before_overlap, self._step)
            self.counts.has_gaps = True
        elif self._is_numbered:
            first_held_all = sifted.is_in_order and not new and self.counts.pages_to_last_item == 1
            if not first_held_all:
                self.doubt(_CHANGED, unless_counted=True)
        elif not self._repeats_only_its_cursor(sifted):
            self.doubt(_CHANGED, unless_counted=True)

    def _repeats_only_its_cursor(self, sifted: Sifted) -> bool:
        """Some APIs start a page with the item that the cursor names."""
        if sifted.repeats != {0} or not sifted.ids:
            return False
        own = sifted.ids[0].rpartition(b" ")[2].strip(b'"').decode()
        return own == str(self.positions.of(self._request))

    def _turn_round(self) -> None:
        """All that comes `after` the last item was read before, so `after` may mean newer."""
        self.next = self.positions.turned_round(self._request) if self._requests == 2 else None
        if self.next is None:
            self.doubt(_REPEATED, unless_counted=not self.counts.total_may_count_one_page)

    def _take_same_page(self, page: Page, is_stuck: bool) -> list[Page]:
        found, counts, following = page.found, self.counts, self._following(page.reply.as_sent)
        self._barren += 1
        is_new_way = following is not None and not self._was_asked(following) and not is_stuck
        if page.sifted.ids is None and not is_stuck:
            self._held.append(page)
            if found.more is False or following is None:
                is_past_the_end = self._is_numbered and self._remains is False
                return [] if is_past_the_end else self._release_held()
            if is_new_way and (
                self._barren < _MAX_BARREN or self._with_held <= (counts.total or 0)
            ):
                self.next = following
                return []
        elif page.sifted.ids and self.rule.style == "offset" and is_new_way:
            # A step into a range that was filtered may give the same items.
            is_open = self._remains is not False
            if is_open and self._barren < _MAX_BARREN:
                counts.has_gaps = True
                self.next = self._following(page.reply.as_sent)
                return []
        self._held = []
        if self._is_numbered and self._remains is not False:
            self.next = at_url(self._request, found.next_url)
        if self.next is None and not self._has_shown_its_end():
            self.doubt(_REPEATED, unless_counted=not counts.total_may_count_one_page)
        return []

    def _take_page_1_again(self, page: Page) -> list[Page]:
        """Pages count from 1, and page 0 was taken for the first, or for the whole list."""
        found, following = page.found, self._following(page.reply.as_sent)
        self.next = following if found.size >= self.counts.largest_page else None
        if page.sifted.ids is None and found.items and len(set(map(bytes, found.items.items))) == 1:
            self._spare = replace(page, goes_first=True)
            self.doubt(_MAY_REPEAT, unless_counted=True)
        return []

    def _has_shown_its_end(self) -> bool:
        """Past the end, an API may send its last page again."""
        counts = self.counts
        if self._remains is False:
            return not (counts.total_may_count_one_page and self._looks_full)
        return counts.ends_short and not counts.has_gaps and not self._remains

    @property
    def _with_held(self) -> int:
        return self.counts.items + sum(each.found.size for each in self._held)

    def _release_held(self) -> list[Page]:
        held, self._held = self._held, []
        for page in held:
            self.counts.add(page.found, page.found.size)
            if page.sifted.may_overlap and self._is_numbered:
                self.doubt(_MAY_REPEAT, unless_counted=True)
        return held

    def _take_failure(self, reply: Reply) -> list[Page]:
        """Many APIs answer 400 or 404 to the page after the last."""
        counts, found = self.counts, self.latest
        assert reply.failure is not None
        is_promised = self._remains or (found.points_on and found.size > 0)
        if self._held:
            is_promised = found.more or self._with_held < (counts.total or 0)
        is_window = reply.status == 400 and counts.items > 0 and counts.items % _WINDOW == 0
        may_be_past = self._remains is False or (
            (self._is_numbered or counts.ends_short) and not (is_promised or is_window)
        )
        is_sure = self._remains is False and counts.ends_short
        # The total may count more than the API will serve, as its last link had shown.
        is_sure |= found.points_on is False and not found.more and reply.status in (400, 422)
        if is_sure or (may_be_past and reply.status in _PAST_THE_END):
            return self._release_held()
        if self._remains is not False and not (may_be_past and not found.size):
            raise PagingError(reply.failure, self._request)
        self.doubt(f"Its end could not be confirmed. {reply.failure}")
        return []

    def _finish(self) -> list[Page]:
        """Draws the conclusions that need the whole list."""
        counts, positions, stated = self.counts, self.positions, self.counts.stated_pages or 0
        if self._step_before_overlap >= counts.largest_page > 0:
            self.doubt(_CHANGED, unless_counted=True)
        counts_pages = stated > 1 and self.rule.style != "offset" and not positions.starts_midway
        if counts_pages and counts.pages_to_last_item < stated:
            self.doubt(f"The API counts {stated} pages.", unless_counted=True)
        is_from_1 = self.rule.style == "page" and positions.start == self.rule.first == 1
        if is_from_1 and counts.items < (counts.total or 0):
            self.next, self._tries_page_0 = positions.at(self._request, 0), True
        return self._spare_if_needed()

    def _take_page_0(self, reply: Reply) -> list[Page]:
        """The rule counts from 1, but the list is short: the API may count from 0."""
        found = evidence_in(reply.as_sent, self.rule)
        if found.items and found.size and self.counts.total in found.totals.values():
            sifted = self.repeats.sift(found.items)
            if not (sifted.is_same_page or sifted.repeats or sifted.may_overlap):
                self._spare = Page(reply, found, sifted, goes_first=True)
        return self._spare_if_needed()

    def _spare_if_needed(self) -> list[Page]:
        if self._spare is None or self.counts.items + self._spare.found.size != self.counts.total:
            return []
        self.counts.items += self._spare.found.size
        return [self._spare]
