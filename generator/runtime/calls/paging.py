"""Goes through the pages of a list, as the tool's `pagination` describes them."""

from __future__ import annotations

import hashlib
from collections.abc import AsyncGenerator
from dataclasses import dataclass, replace

from ..catalog.model import Json, Pagination
from ..errors import ToolError
from ..upstream.workload import ReplySlot
from ..values import jsontext
from ..values.caller import RequestContext
from ..values.raw_json import RawJson
from ..values.reply import Reply
from .operations import Operations, PreparedCall

# Some APIs send an empty page in mid-list, and others send empty pages for ever.
_MAX_EMPTY_IN_A_ROW = 3


@dataclass(frozen=True)
class PageRequest:
    """The arguments that ask for a page, and the URL that the API gave for it, if any."""

    arguments: dict[str, Json]
    url: str | None = None


@dataclass(frozen=True)
class Page:
    """A page that has been read, and the way to the next one, if there may be one."""

    reply: Reply
    next: PageRequest | None


class PagingError(ToolError):
    """Raised when a further page can't be had. `resume` asks for it again, if that may help."""

    def __init__(self, reason: str, resume: PageRequest | None = None) -> None:
        super().__init__(reason)
        self.resume = resume


class RepeatError(PagingError):
    """Raised when the API repeats a page or a cursor, which some do in place of ending the list."""


def items_of(reply: Reply, rule: Pagination) -> RawJson:
    """The page's list. An API may leave an empty list out of its envelope, or send no body."""
    root = reply.raw_json
    items = root.field(rule.items) if root and rule.items else root
    is_left_out = root and root.kind == "object" and (items is None or items.text == "null")
    if not reply.body or (rule.items and is_left_out):
        return RawJson(b"[]")
    if items is None or items.kind != "array":
        where = f'"{rule.items}"' if rule.items else "its top level"
        raise PagingError(f"The reply has no list at {where}, where `pagination` expects one.")
    return items


async def pages(
    operations: Operations,
    call: PreparedCall,
    first: Reply,
    url: str | None,
    context: RequestContext,
    slot: ReplySlot | None,
) -> AsyncGenerator[Page, None]:
    """The page that `call` has read, then each further one as it is asked for."""
    rule, request, reply = call.tool.pagination, PageRequest(call.given, url), first
    assert rule is not None
    asked: list[PageRequest] = []
    seen: set[bytes] = set()
    count = empty = 0
    while True:
        # A hook may have filtered the items, and the next page depends on what the API sent.
        sent = reply.as_sent
        items = items_of(sent, rule)
        digest = hashlib.sha256(items.data).digest()
        if items.items and digest in seen:
            if _counts_from_one(rule, asked):
                asked.append(request)
                request = PageRequest(_with_member(request.arguments, rule.argument, 2))
                reply = await _read(operations, call, request, context, slot)
                continue
            raise RepeatError("The API repeated a page")
        seen.add(digest)
        asked.append(request)
        count, empty = count + len(items.items), 0 if items.items else empty + 1
        following = _next_request(rule, request, sent, items, count)
        yield Page(reply, None if following in asked else following)
        if following is None or (following in asked and not items.items):
            return
        if following in asked:
            raise RepeatError("The API repeated a cursor")
        if empty >= _MAX_EMPTY_IN_A_ROW:
            raise PagingError(f"The API sent {empty} empty pages in a row.", following)
        request, reply = following, await _read(operations, call, following, context, slot)


def _counts_from_one(rule: Pagination, asked: list[PageRequest]) -> bool:
    """Whether a repeat only shows that the page taken for page 0 was page 1."""
    is_second = rule.style == "page" and rule.first == 0 and len(asked) == 1
    return is_second and _member(asked[0].arguments, rule.argument) in (None, 0, "0")


async def _read(
    operations: Operations,
    call: PreparedCall,
    request: PageRequest,
    context: RequestContext,
    slot: ReplySlot | None,
) -> Reply:
    try:
        reply = await operations.follow_up(
            call.tool, request.arguments, context, slot, url=request.url
        )
    except ToolError as error:
        raise PagingError(error.reason, None if error.outcome == "refused" else request) from None
    if reply.failure:
        raise PagingError(reply.failure, request)
    return reply


def _next_request(
    rule: Pagination, request: PageRequest, reply: Reply, items: RawJson, count: int
) -> PageRequest | None:
    """A short page is not the end: an API may cap the size below what was asked for."""
    more = reply.field(rule.more) if rule.more else jsontext.MISSING
    if more is not jsontext.MISSING and not more:
        return None
    if rule.style in ("cursor", "next_url"):
        token = _token_in(reply, rule)
        # Some APIs send rel="next" with every page, even an empty one.
        if not token or (not items.items and rule.next_header and more is jsontext.MISSING):
            return None
        if rule.style == "next_url":
            return replace(request, url=str(token))
    elif not items.items:
        return None
    elif rule.style == "last_id":
        last = items[len(items.items) - 1].field(rule.next or "id")
        if last is None:
            raise PagingError(f'The last item has no "{rule.next or "id"}" to go on from.')
        token = last.value
    else:
        given = _member(request.arguments, rule.argument)
        current = int(given) if str(given).isdecimal() else rule.first
        token = current + (len(items.items) if rule.style == "offset" else 1)
        total = reply.field(rule.total) if rule.total else None
        if (
            type(total) is int
            and (token - rule.first if rule.style == "offset" else count) >= total
        ):
            return None
    if type(token) is int and token >= jsontext.EXACT_IN_JAVASCRIPT:
        token = str(token)
    return PageRequest(_with_member(request.arguments, rule.argument, token))


def _token_in(reply: Reply, rule: Pagination) -> Json:
    if header := (rule.next_header or "").lower():
        return reply.next_link if header == "link" else reply.headers.get(header)
    token = reply.field(rule.next or "")
    return None if token is jsontext.MISSING else token


def _member(value: Json, path: tuple[str, ...]) -> Json:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _with_member(value: Json, path: tuple[str, ...], member: Json) -> Json:
    if not path:
        return member
    holder = value if isinstance(value, dict) else {}
    return {**holder, path[0]: _with_member(holder.get(path[0]), path[1:], member)}
