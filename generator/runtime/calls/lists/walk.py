"""Decides, page by page, which items are new, what to ask for next, and what is in doubt."""

from __future__ import annotations

from ...catalog.model import Pagination, Tool
from ...errors import ToolError
from ...values.reply import Reply
from .course import MAX_BARREN, Course
from .cursors import LastIds, Tokens
from .evidence import evidence_in, leaves_list_out
from .numbers import Offsets, PageNumbers
from .positions import Page, PageRequest, Style, at_url
from .repeats import Repeats
from .tally import MAY_REPEAT, REPEATED, Tally

_STYLES: dict[str, type[Style]] = {
    "page": PageNumbers,
    "offset": Offsets,
    "cursor": Tokens,
    "next_url": Tokens,
    "last_id": LastIds,
}
_PAST_THE_END = (400, 404, 416)
_UNCONFIRMED = "Its end could not be confirmed."


class PagingError(ToolError):
    """Raised when a further page can't be had. `resume` asks for it again, if that may help."""

    def __init__(self, reason: str, resume: PageRequest | None = None) -> None:
        super().__init__(reason)
        self.resume = resume


class Walk:
    """One reading of a list. It sends nothing: give `take` the reply to each `next`.

    The `Style` knows how to ask for a page, the `Tally` what has come, and the `Course` whether to
    go on. The walk sorts each reply: a page, a misstep, a repeat, or a failure.
    """

    def __init__(self, tool: Tool, rule: Pagination, first: PageRequest) -> None:
        self._tool, self.rule, self.tally = tool, rule, Tally()
        kind = Tokens if first.url else _STYLES[rule.style]
        self.style = kind(tool, rule, first, self.tally)
        self.tally.starts_midway = self.style.starts_midway()
        self.course = Course(self.style, self.tally)
        self.repeats = Repeats(rule.next if rule.style == "last_id" else None)
        self.next: PageRequest | None = first
        self._held: list[Page] = []
        """Pages without ids that equal an earlier one. They count once the API shows an end."""
        self.has_ended = False
        """Any further request is only a last look, from which nobody should go on."""

    def take(self, reply: Reply) -> list[Page]:
        """The pages that this reply adds to the list. Raises `PagingError` if it breaks off."""
        request, self.next = self.next, None
        assert request is not None
        if self.has_ended:
            if reply.failure and reply.status not in _PAST_THE_END and not self.tally.doubts:
                self.tally.doubt(f"{_UNCONFIRMED} {reply.failure}")
            return self.style.take_last_look(self._read(request, reply))
        if request.url and self.course.style.is_numbered:
            # The API has ignored our numbers. `self.style` still draws the conclusions.
            self.course.style = Tokens(self._tool, self.rule, request, self.tally)
        self.course.visit(request)
        if reply.failure:
            pages = self._take_failure(request, reply.status, reply.failure)
        else:
            pages = self._take_page(self._read(request, reply))
        if self.next is None:
            pages += self.style.finish()
            self.next, self.has_ended = self.style.last_look(), True
        return pages

    @property
    def next_has_items(self) -> bool | None:
        """Whether `next` is worth offering. None if only reading it can tell."""
        return False if self.next is None or self.has_ended else self.course.promises_items

    def _read(self, request: PageRequest, reply: Reply) -> Page:
        found = evidence_in(reply.as_sent, self.rule)
        sifted = self.repeats.sift(found.items)
        return Page(request, reply, found, sifted, goes_first=self.style.runs_backwards)

    def _take_page(self, page: Page) -> list[Page]:
        style, tally, found = self.course.style, self.tally, page.found
        before = self.course.latest if tally.pages else None
        self.course.latest = found
        if found.items is None and not leaves_list_out(page.reply.as_sent, self.rule, before):
            where = f'"{self.rule.items}"' if self.rule.items else "its top level"
            raise PagingError(f"A page has no list at {where}.", page.request if before else None)
        if found.fault:
            tally.doubt(f'A page reports a fault in "{found.fault}".')
        if style.is_misstep(page):
            self.next = style.after_misstep(page)
            return []
        is_stuck = style.is_numbered and before is not None and found.echoes_place_of(before)
        if page.sifted.is_same_page or (is_stuck and page.sifted.ids is None):
            self.course.barren += 1
            if is_stuck:
                return self._stop_at_repeat(page)
            return self._take_repeat(page) if page.sifted.ids else self._take_twin(page)
        pages = [*self._release_held(), page]
        style.check_overlap(page)
        tally.add(found, page.new_items)
        self.next = self.course.way_on(page)
        return pages

    def _take_repeat(self, page: Page) -> list[Page]:
        """A page with the ids of an earlier one. A step into a filtered range may give that."""
        may_go_on = self.course.remains is not False and self.course.barren < MAX_BARREN
        if self.rule.style == "offset" and may_go_on:
            self.tally.has_gaps = True
            if self.course.is_new(following := self.course.style.after(page)):
                self.next = following
                return []
        return self._stop_at_repeat(page)

    def _take_twin(self, page: Page) -> list[Page]:
        """A page without ids that equals an earlier one. The list may truly hold it twice."""
        self._held.append(page)
        following = self.course.style.after(page)
        if page.found.more is False or following is None:
            had_ended = self.course.remains is False or self.tally.last_with_items.more is False
            is_past_the_end = self.course.style.is_numbered and had_ended
            return [] if is_past_the_end else self._release_held()
        fits_total = self.tally.items + self._held_items <= (self.tally.total or 0)
        if self.course.is_new(following) and (self.course.barren < MAX_BARREN or fits_total):
            self.next = following
            return []
        return self._stop_at_repeat(page)

    def _stop_at_repeat(self, page: Page) -> list[Page]:
        """An API that ignores our numbers may still be read by its own next URL."""
        self._held = []
        if self.course.style.is_numbered and self.course.remains is not False:
            self.next = at_url(page.request, page.found.next_url)
        if self.next is None and not self.course.explains_repeat:
            self.tally.doubt(REPEATED, unless_counted=not self.tally.total_may_count_one_page)
        return []

    @property
    def _held_items(self) -> int:
        return sum(each.found.size for each in self._held)

    def _release_held(self) -> list[Page]:
        held, self._held = self._held, []
        for page in held:
            self.tally.add(page.found, page.found.size)
            if page.sifted.may_overlap and self.course.style.is_numbered:
                self.tally.doubt(MAY_REPEAT, unless_counted=True)
        return held

    def _take_failure(self, request: PageRequest, status: int, failure: str) -> list[Page]:
        """Many APIs answer 400 or 404 to the page after the last."""
        may_be_past = self.course.may_explain_failure(status, self._held_items)
        if self.course.explains_failure(status) or (may_be_past and status in _PAST_THE_END):
            return self._release_held()
        if self.course.remains is False or (may_be_past and not self.course.latest.size):
            self.tally.doubt(f"{_UNCONFIRMED} {failure}")
            return []
        raise PagingError(failure, request)
