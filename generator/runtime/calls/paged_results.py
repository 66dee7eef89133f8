"""What a paged tool returns: the arguments for the next page, or all the pages as one."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

from ..catalog.model import ALL_PAGES, PAGE, Json
from ..errors import StoreUnavailableError
from ..upstream.delivery import Deadline
from ..upstream.workload import ReplySlot, off_loop
from ..values import jsontext
from ..values.caller import RequestContext
from ..values.reply import Reply
from .lists.evidence import items_in
from .lists.joining import Joiner
from .lists.positions import PageRequest
from .lists.tally import MIDWAY
from .lists.walk import PagingError
from .operations import Operations, PreparedCall
from .page_tokens import PageTokens
from .paging import PageReader, numbered

MAX_PAGES = 200
MAX_JOINED_BYTES = 32 * 1024 * 1024


async def read_paged(
    operations: Operations,
    tokens: PageTokens,
    call: PreparedCall,
    options: dict[str, Json],
    context: RequestContext,
    slot: ReplySlot,
) -> tuple[Reply, bool]:
    """The reply, and whether it is a list. `options` are the server's own arguments."""
    deadline, url = Deadline.after(call.tool.timeout), None
    if PAGE in options:
        request = await tokens.request_for(str(options[PAGE]), call)
        if (url := request.url) is None:
            given = request.arguments
            call = await operations.prepare(call.tool, given, context, loads_files=False)
    sent = call if url else numbered(call)
    first = await operations.send(sent, context, slot, url=url, deadline=deadline)
    reader = PageReader(operations, call, context, slot, deadline)
    if (first := await reader.start(first, url)).failure:
        return first, False
    result = _PagedResult(reader, tokens, {k: v for k, v in options.items() if k != PAGE})
    if ALL_PAGES in options:
        return await result.joined(first, slot), reader.walk.tally.pages > 0
    return await result.one(first), True


@dataclass(frozen=True)
class _PagedResult:
    """Adds the way on to a page's reply, or joins the pages."""

    reader: PageReader
    tokens: PageTokens
    options: dict[str, Json]
    """The server's own arguments that the next call repeats."""

    async def one(self, reply: Reply) -> Reply:
        reader, walk = self.reader, self.reader.walk
        try:
            await reader.take(reply)
        except PagingError:
            return reply
        following, has_items = walk.next, walk.next_has_items
        if has_items is None:
            following = await _next_with_items(reader)
        if following is None or has_items is False:
            doubts = " ".join(
                each for each in walk.tally.doubts if each != MIDWAY and not walk.next
            )
            return reply.with_note(f"The list may be incomplete. {doubts}") if doubts else reply
        # A caller can't follow a URL, so the arguments take the place of `Link`.
        headers = {name: text for name, text in reply.headers.items() if name != "link"}
        offer = f'There may be more: "{ALL_PAGES}": true gets every page.'
        if arguments := await self._arguments(following, reply):
            offer += f" The arguments for the next page of {reader.call.tool.name} are {arguments}"
        return replace(reply, headers=headers, next_page=offer)

    async def joined(self, reply: Reply, slot: ReplySlot) -> Reply:
        reader, walk, stop = self.reader, self.reader.walk, None
        joiner, latest = Joiner(walk.rule, reply), reply
        try:
            for number in range(1, MAX_PAGES + 1):
                for page in await reader.take(reply):
                    latest = page.reply
                    await off_loop(len(latest.body), partial(joiner.add, latest, page.goes_first))
                    if page.found.size and items_in(latest, walk.rule) is None:
                        raise PagingError("A hook or a mask has removed a page's list.")
                await slot.make_room(joiner.size)
                if walk.next is None:
                    break
                if number == MAX_PAGES or joiner.size >= MAX_JOINED_BYTES:
                    cap = f"{MAX_PAGES} pages or {MAX_JOINED_BYTES >> 20} MiB"
                    raise PagingError(f"One call reads at most {cap}.", walk.next)
                reply = await reader.fetch()
        except PagingError as error:
            stop = error
        joined = await off_loop(joiner.size, partial(joiner.joined, walk.tally.total))
        if stop:
            joined = replace(joined, failure=walk.tally.warning(joiner.count, stop))
        elif walk.tally.doubts:
            joined = joined.with_note(walk.tally.warning(joiner.count))
        else:
            joined = joined.with_note(f"These are all {joiner.count} items.")
        resume = stop.resume if stop else walk.course.untried
        if resume and (arguments := await self._arguments(resume, latest)):
            return replace(joined, next_page=f"The arguments to go on with are {arguments}")
        return joined

    async def _arguments(self, request: PageRequest, source: Reply) -> str | None:
        """As JSON. `source` is the page that led to the request."""
        reader, call, options = self.reader, self.reader.call, self.options
        if request.url is None and reader.walk.style.is_shown(request, source):
            return jsontext.dumps({**request.arguments, **options})
        with suppress(StoreUnavailableError):
            if arguments := await self.tokens.arguments_for(request, call, source.credentials):
                return jsontext.dumps({**arguments, **options})
        return None


async def _next_with_items(reader: PageReader) -> PageRequest | None:
    """Reads ahead, so that a page is offered only if it may have items."""
    walk, count = reader.walk, reader.walk.tally.items
    while (request := walk.next) and walk.next_has_items is not False:
        try:
            await reader.take(await reader.fetch())
        except PagingError:
            return request
        if walk.tally.items > count or walk.course.latest.more:
            return request
    return None
