"""Follows the redirects that are safe to follow."""

from __future__ import annotations

import string
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from urllib.parse import quote, urljoin, urlsplit

from ..errors import TransportError
from ..values.reply import Reply
from ..values.request import Request
from .addresses import origin_of
from .outcome import is_unwanted_page

Exchange = Callable[[Request], Awaitable[Reply]]

MAX_REDIRECTS = 5
# Only these two say that the request was not acted on, and is to be sent again as it is.
_REPEATING = (307, 308)
_REDIRECTS = (301, 302, 303, *_REPEATING)


@dataclass(frozen=True)
class RedirectFollower:
    """Sends a request, and then those that its redirects call for."""

    to_api: Exchange
    to_public_host: Exchange
    writes: bool
    key_pairs: list[str]
    """The credentials in the query, which a redirect within the origin keeps."""

    async def exchange(self, request: Request) -> Reply:
        reply = await self.to_api(request)
        for _ in range(MAX_REDIRECTS):
            following = _next_request(request, reply, _REPEATING if self.writes else _REDIRECTS)
            if following is None:
                break
            if origin_of(following.url) != origin_of(request.url):
                return reply if self.writes else await self._download(following) or reply
            following.query += [pair for pair in self.key_pairs if pair not in following.query]
            request, reply = following, await self.to_api(following)
        return reply

    async def _download(self, redirected: Request) -> Reply | None:
        """A read at another origin, which gets no credentials, cookies or fixed headers."""
        if redirected.body is not None or redirected.method not in ("GET", "HEAD"):
            return None
        accept = redirected.headers.get("Accept", "*/*")
        request: Request | None = replace(redirected, headers={"Accept": accept}, cookies=[])
        for _ in range(MAX_REDIRECTS):
            assert request is not None
            try:
                reply = await self.to_public_host(request)
            except TransportError as error:
                if error.sent:
                    raise
                return None
            host = urlsplit(request.url).hostname
            if (request := _next_request(request, reply, _REDIRECTS)) is None:
                # A web page in place of the data is a sign-in page, and must not pass as success.
                if is_unwanted_page(reply, accept, label_suffices=True):
                    return replace(reply, failure=f"The API redirected to a web page at {host}.")
                return reply.with_note(f"The API redirected to {host}, and this is its reply.")
        return None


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


def _next_request(request: Request, reply: Reply, statuses: tuple[int, ...]) -> Request | None:
    location = reply.headers.get("location") if reply.status in statuses else None
    if location is None or (following := request_for(request, location)) is None:
        return None
    if reply.status == 303 and request.method != "HEAD":
        headers = {name: each for name, each in request.headers.items() if name != "Content-Type"}
        return replace(following, method="GET", headers=headers, body=None)
    return following
