"""What a paged tool returns: the arguments for the next page, or all the pages as one."""

from __future__ import annotations

import secrets
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from dataclasses import replace

import msgspec

from ..catalog.model import ALL_PAGES, PAGE, Json, Pagination
from ..errors import InvalidArgumentsError, StoreUnavailableError
from ..store import Store
from ..upstream.workload import ReplySlot
from ..values import jsontext
from ..values.raw_json import RawJson
from ..values.reply import Reply
from .operations import PreparedCall
from .paging import Page, PageRequest, PagingError, RepeatError, items_of

MAX_PAGES = 200
MAX_JOINED_BYTES = 32 * 1024 * 1024
_URL_SECONDS = 3600


class PagedResults:
    """Adds the way on to a page's reply, or joins the pages.

    A next URL is stored, and the caller gets a token for it. A URL from the caller could reach
    any endpoint, or another tenant.
    """

    def __init__(self, store: Store) -> None:
        self._store = store

    async def url_for(self, token: Json, call: PreparedCall) -> str:
        if (url := await self._store.get(_key(str(token), call))) is None:
            raise InvalidArgumentsError(
                f"This {PAGE} has expired, or was for other arguments. Start again without it."
            )
        return url

    async def one(
        self, pages: AsyncIterator[Page], reply: Reply, call: PreparedCall, extra: Json
    ) -> Reply:
        """`extra` holds the server's own arguments, such as `_select`, to give again."""
        with suppress(PagingError, StoreUnavailableError):
            if following := (await anext(pages)).next:
                arguments = await self._arguments(following, call, extra)
                # A caller can't follow a URL, so the arguments take the place of `Link`.
                headers = {name: text for name, text in reply.headers.items() if name != "link"}
                return replace(reply, headers=headers).with_note(
                    f'There may be more: "{ALL_PAGES}": true gets every page. '
                    f"The arguments for the next page of {call.tool.name} are {arguments}"
                )
        return reply

    async def joined(
        self,
        pages: AsyncIterator[Page],
        reply: Reply,
        call: PreparedCall,
        extra: Json,
        slot: ReplySlot,
    ) -> Reply:
        rule, lists, size, count = call.tool.pagination, list[bytes](), 0, 0
        assert rule is not None
        stop_at, stopped, number = time.monotonic() + call.tool.timeout, None, 0
        try:
            async for page in pages:
                items, number = items_of(page.reply, rule), number + 1
                reply = page.reply if page.reply.body else reply
                lists += [bytes(items.data[1:-1])] if items.items else []
                size, count = size + len(items.data), count + len(items.items)
                await slot.make_room(size)
                if page.next and (cap := _cap_reached(number, size, stop_at, call)):
                    raise PagingError(f"One call reads for at most {cap}.", page.next)
            ending = f"These are all {count} items, from {number} page(s)."
        except RepeatError as error:
            ending = f"{error}, so the list stops at {count} items, and may be incomplete."
        except PagingError as error:
            stopped = (
                f"The list is incomplete: it has {count} items, from {number} page(s). {error}"
            )
            with suppress(StoreUnavailableError):
                if error.resume:
                    arguments = await self._arguments(
                        error.resume, call, {**extra, ALL_PAGES: True}
                    )
                    reply = reply.with_note(f"The arguments to go on with are {arguments}")
        if number and reply.body:
            reply = reply.with_text(_with_items(reply, rule, b"[" + b",".join(lists) + b"]"))
        if stopped:
            return replace(reply, failure=stopped)
        return reply.with_note(ending)

    async def _arguments(self, request: PageRequest, call: PreparedCall, extra: Json) -> str:
        if request.url is None:
            return jsontext.dumps({**request.arguments, **extra})
        token = secrets.token_hex(8)
        await self._store.put(_key(token, call), request.url, _URL_SECONDS)
        return jsontext.dumps({**request.arguments, **extra, PAGE: token})


def _key(token: str, call: PreparedCall) -> str:
    return f"page:{call.digest_with(token)}"


def _cap_reached(pages: int, size: int, stop_at: float, call: PreparedCall) -> str | None:
    if pages >= MAX_PAGES:
        return f"{MAX_PAGES} pages"
    if size >= MAX_JOINED_BYTES:
        return f"{MAX_JOINED_BYTES >> 20} MiB"
    return f"{call.tool.timeout:g} s" if time.monotonic() > stop_at else None


def _with_items(reply: Reply, rule: Pagination, items: bytes) -> str:
    """The last page's envelope around all the items, so that its cursor is the true next one."""

    def placed(envelope: RawJson | None, keys: list[str]) -> object:
        if not keys:
            return msgspec.Raw(items)
        members = envelope.members if envelope else {}
        return {**members, keys[0]: placed(envelope and envelope.at(keys[:1]), keys[1:])}

    root = reply.raw_json
    is_one_key = root is not None and rule.items in root.members
    keys = [rule.items] if is_one_key else rule.items.split(".") if rule.items else []
    return RawJson.of(placed(root, keys)).text
