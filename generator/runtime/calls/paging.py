"""Fetches the pages of a list, for `_all_pages`, `custom.py` and scripts alike."""

from __future__ import annotations

from collections.abc import AsyncIterator, Callable
from dataclasses import replace
from functools import partial

from ..catalog.model import Pagination
from ..errors import Outcome, ToolError
from ..upstream.delivery import Deadline
from ..upstream.workload import ReplySlot, off_loop
from ..values.caller import RequestContext
from ..values.jsontext import member, with_member
from ..values.reply import Reply
from .lists.evidence import evidence_in, fitted, items_in
from .lists.joining import with_items
from .lists.numbers import has_rival
from .lists.positions import Page, PageRequest, published_schema
from .lists.repeats import ids_of
from .lists.walk import PagingError, Walk
from .operations import Operations, PreparedCall

_BAD_NUMBER = (400, 404, 422)


def numbered(call: PreparedCall) -> PreparedCall:
    """The call with the first page's number, since without one an API may not page at all."""
    rule = call.tool.pagination
    if rule is None or rule.style != "page":
        return call
    is_given = member(call.tool.defaults | call.arguments, rule.argument) is not None
    schema = published_schema(call.tool, rule.argument)
    # A 0 that the document doesn't state may be a guess, and page 0 can be the last page.
    is_guess = rule.first == 0 and 0 not in (schema.get("minimum"), schema.get("default"))
    if is_given or is_guess or has_rival(call.tool, rule, call.arguments):
        return call
    return replace(call, arguments=with_member(call.arguments, rule.argument, rule.first))


def _misses_first_page(reply: Reply, rule: Pagination) -> bool:
    if reply.failure:
        return reply.status in _BAD_NUMBER or (reply.status == 500 and rule.first == 0)
    items = items_in(reply.as_sent, fitted(rule, reply.as_sent))
    if items and items.items:
        return False
    return rule.first == 0 or any(evidence_in(reply.as_sent, rule).totals.values())


class PageReader:
    """The pages of one list. `first` is the reply to `numbered(call)`, or to `url`."""

    walk: Walk
    """Set by `start`."""

    def __init__(
        self,
        operations: Operations,
        call: PreparedCall,
        context: RequestContext,
        slot: ReplySlot | None,
        deadline: Deadline | None = None,
    ) -> None:
        self.call, self._deadline = call, deadline
        self._send = partial(
            operations.follow_up, call.tool, context=context, slot=slot, deadline=deadline
        )

    async def start(self, first: Reply, url: str | None = None) -> Reply:
        """Returns the first page. If the number that we chose gives none, it asks without."""
        call, rule = self.call, self.call.tool.pagination
        assert rule is not None
        is_refused = False
        may_retry = rule.style == "page" and url is None and numbered(call) is not call
        if may_retry and _misses_first_page(first, rule):
            retried = await self._send(call.given)
            has_items = evidence_in(retried.as_sent, fitted(rule, retried.as_sent)).size > 0
            # The API counts from the other number, unless it only failed for a moment.
            is_refused = has_items and rule.first > 0
            if has_items and first.status < 500:
                rule = rule.model_copy(update={"first": int(rule.first == 0)})
            # A success with no body must not hide the counts of an empty page.
            if retried.body or retried.failure or first.failure:
                first = retried
        self.walk = Walk(call.tool, fitted(rule, first.as_sent), PageRequest(call.given, url))
        if is_refused:
            self.walk.tally.doubt("The API has no page by the first number.", unless_counted=True)
        return first

    async def take(self, reply: Reply) -> list[Page]:
        """What the reply to `walk.next` adds to the list."""
        return await off_loop(len(reply.body), lambda: self._new_pages(reply))

    async def fetch(self) -> Reply:
        """Sends `walk.next`."""
        request, deadline = self.walk.next, self._deadline
        assert request is not None
        resume = None if self.walk.has_ended else request
        if deadline and not deadline.leaves_time_for(0):
            raise PagingError(f"One call reads for at most {deadline.seconds:g} s.", resume)
        try:
            return await self._send(request.arguments, url=request.url)
        except ToolError as error:
            resume = None if error.outcome in (Outcome.REFUSED, Outcome.INVALID) else resume
            raise PagingError(error.reason, resume) from None

    async def pages(self, first: Reply, warn: Callable[[str], None]) -> AsyncIterator[Reply]:
        """Each page as it is asked for, without repeats. A failed first page is the only one.

        `warn` hears, once the list has ended, if it may not be whole.
        """
        reply = await self.start(first) if self.call.tool.pagination else first
        if reply.failure or not self.call.tool.pagination:
            yield reply
            return
        while True:
            for page in await self.take(reply):
                yield page.reply
            if self.walk.next is None:
                break
            reply = await self.fetch()
        tally = self.walk.tally
        if tally.doubts:
            warn(tally.warning(tally.items))

    def _new_pages(self, reply: Reply) -> list[Page]:
        return [self._without_repeats(page) for page in self.walk.take(reply)]

    def _without_repeats(self, page: Page) -> Page:
        reply, repeats, rule = page.reply, page.sifted.repeats, self.walk.rule
        if not repeats:
            return page
        true, shown = items_in(reply.unmasked, rule), items_in(reply, rule)
        if true is None or shown is None:
            return page
        if reply.unmasked.before_hooks:
            # A hook may have filtered or sorted the items, so their places have to be found anew.
            old = {each for n, each in enumerate(page.sifted.ids or ()) if n in repeats}
            if ids := ids_of(true, self.walk.repeats.id_name):
                repeats = frozenset(n for n, each in enumerate(ids) if each in old)
            elif true.items:
                self.walk.tally.doubt("Some items came twice, and a hook has removed their ids.")
                return page
        unmasked, masked = (
            with_items(each, rule, [item for n, item in enumerate(items.items) if n not in repeats])
            for each, items in ((reply.unmasked, true), (reply, shown))
        )
        return replace(page, reply=replace(masked, before_masks=unmasked))
