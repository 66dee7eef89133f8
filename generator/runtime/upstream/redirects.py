"""The request that a redirect, or a link to the next page, calls for."""

from __future__ import annotations

import string
from collections.abc import Awaitable, Callable
from dataclasses import replace
from urllib.parse import quote, urljoin, urlsplit

from ..values.reply import Reply
from ..values.request import Request
from .addresses import origin_of

Exchange = Callable[[Request], Awaitable[Reply]]

MAX_REDIRECTS = 5
# Only these two say that the request was not acted on, and is to be sent again as it is.
_REPEATING = (307, 308)
_REDIRECTS = (301, 302, 303, *_REPEATING)


def request_for(request: Request, reference: str) -> Request | None:
    """The same request at a URL that the API gave, which may be relative. None if it is no URL."""
    try:
        target = urljoin(request.url, quote(reference, safe=string.punctuation, errors="replace"))
        if urlsplit(target).username or not origin_of(target)[1]:
            return None
    except ValueError:
        return None
    address, _, query = target.partition("#")[0].partition("?")
    return replace(request, address=address, query=query.split("&") if query else [])


def redirected(request: Request, reply: Reply, writes: bool = False) -> Request | None:
    """The request that the reply calls for, if it is a redirect that is safe to follow."""
    is_followed = reply.status in (_REPEATING if writes else _REDIRECTS)
    location = reply.headers.get("location") if is_followed else None
    if location is None or (following := request_for(request, location)) is None:
        return None
    if reply.status == 303 and request.method != "HEAD":
        headers = {name: each for name, each in request.headers.items() if name != "Content-Type"}
        return replace(following, method="GET", headers=headers, body=None)
    return following
