"""One HTTP exchange, bounded in size and time. Nothing is retried, followed or remembered here."""

from __future__ import annotations

import asyncio
import re
import ssl
import zlib
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any

import aiohttp
from yarl import URL

from ..errors import TransportError
from ..values.reply import Reply
from ..values.request import Request
from .proxies import describe_proxy, proxy_for
from .tls import handshake_failure, trusting_context
from .workload import LARGE_REPLY_BYTES, ReplySlot

MAX_REPLY_BYTES = 32 * 1024 * 1024
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
_PROXY_STATUSES = (403, 407, 500, 502, 503, 504)
_STREAM = re.compile(r"event-stream|ndjson|jsonl|json-seq|stream\+json|json-stream|;\s*stream=")


class Transport:
    """A pool of HTTP connections."""

    def __init__(
        self,
        user_agent: str,
        resolver: aiohttp.abc.AbstractResolver | None = None,
        *,
        tls: ssl.SSLContext | None = None,
        prefix: str = "",
    ) -> None:
        """With a `resolver`, proxies are not used. `prefix` is that of the settings' names."""
        self._user_agent, self._direct, self._prefix = user_agent, resolver is not None, prefix
        self._connector_options: dict[str, Any] = {
            "limit": 0,
            # Common servers close after 5 s, and a write must not be sent just as they do.
            "keepalive_timeout": 4,
            "ssl": tls or trusting_context() or True,
            "resolver": resolver,
        }
        self._sessions: dict[URL | None, aiohttp.ClientSession] = {}

    def _session(self, socks_proxy: URL | None) -> aiohttp.ClientSession:
        """aiohttp takes an HTTP proxy for each request, but a SOCKS proxy only for a whole pool."""
        if socks_proxy in self._sessions:
            return self._sessions[socks_proxy]
        if socks_proxy is None:
            connector = aiohttp.TCPConnector(**self._connector_options)
        else:
            from .socks import SocksConnector

            connector = SocksConnector(socks_proxy, **self._connector_options)
        session = self._sessions[socks_proxy] = aiohttp.ClientSession(
            connector=connector,
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": self._user_agent, "Accept-Encoding": "gzip"},
            # aiohttp takes half of a gzip stream for the whole.
            auto_decompress=False,
            skip_auto_headers=["Content-Type"],
            timeout=aiohttp.ClientTimeout(),
            max_field_size=65_536,
        )
        # aiohttp would resend a PUT or DELETE after a reset, and has no public switch for it.
        session._retry_connection = False
        return session

    async def close(self) -> None:
        for session in self._sessions.values():
            await session.close()

    async def exchange(
        self,
        request: Request,
        limit: int = MAX_REPLY_BYTES,
        *,
        slot: ReplySlot | None = None,
        until: float | None = None,
    ) -> Reply:
        """At the time `until` it raises TimeoutError, or returns what a stream has sent.

        The TimeoutError's text names the proxy, if there is one.
        """
        url, head, chunks = URL(request.url, encoded=True), Reply(0), list[bytes]()
        # aiohttp's own `trust_env` would also send passwords from ~/.netrc.
        proxy = None if self._direct else proxy_for(url.scheme, url.raw_host or "", url.port)
        is_socks = proxy is not None and proxy.scheme.startswith("socks")
        try:
            async with (
                asyncio.timeout_at(until) as timer,
                self._session(proxy if is_socks else None).request(
                    request.method,
                    url,
                    headers=request.all_headers(),
                    data=request.body,
                    allow_redirects=False,
                    proxy=None if is_socks else proxy,
                ) as response,
            ):
                head = Reply(response.status, headers=_headers(response))
                if slot and slot.download and _is_file(head) and request.method != "HEAD":
                    body = _decompressed(response)
                    reply = await slot.download.receive(head, body, timer, slot.make_room)
                else:
                    await _read(response, chunks, limit, slot)
                    reply = Reply(head.status, b"".join(chunks), head.headers)
        except TimeoutError:
            if events := _whole_events(head, b"".join(chunks)):
                return replace(head, body=events, still_streaming=True)
            raise TimeoutError(_route(proxy)) from None
        except (
            aiohttp.ClientError,
            aiohttp.http.HttpProcessingError,
            OSError,
            zlib.error,
        ) as error:
            raise self._failure(error, url, proxy) from None
        # Without a tunnel, an HTTP proxy's own errors look like the API's.
        if proxy and not is_socks and url.scheme == "http" and reply.status in _PROXY_STATUSES:
            return reply.with_note(f"This answer may be from {describe_proxy(proxy)}, not the API.")
        return reply

    def _failure(self, error: Exception, url: URL, proxy: URL | None) -> TransportError:
        cause, route = handshake_failure(error, self._prefix), _route(proxy)
        if cause or isinstance(error, aiohttp.ClientSSLError):
            reason = f"TLS with {url.host}{route} failed: {cause or error.__cause__}"
            return TransportError(reason, sent=False, permanent=True)
        if proxy and isinstance(error, aiohttp.ClientProxyConnectionError):
            return TransportError(f"can't connect to {describe_proxy(proxy)}", sent=False)
        if proxy and isinstance(error, aiohttp.ClientHttpProxyError):
            reason = f"{describe_proxy(proxy)} answered HTTP {error.status} for {url.host}"
            return TransportError(reason, sent=False)
        if isinstance(error, aiohttp.ClientConnectorError | aiohttp.InvalidURL):
            return TransportError(f"can't connect to {url.host}:{url.port}{route}", sent=False)
        return TransportError(f"the connection{route} broke ({type(error).__name__})")


def _route(proxy: URL | None) -> str:
    return f" through {describe_proxy(proxy)}" if proxy else ""


def _is_file(head: Reply) -> bool:
    content_type = head.headers.get("content-type", "").lower()
    is_data = "json" in content_type or _STREAM.search(content_type)
    return 200 <= head.status < 300 and (head.is_attachment or not is_data)


async def _read(
    response: aiohttp.ClientResponse, chunks: list[bytes], limit: int, slot: ReplySlot | None
) -> None:
    size = 0
    async for chunk in _decompressed(response):
        size += len(chunk)
        if size > limit:
            reason = f"the reply (HTTP {response.status}) is larger than {limit / 2**20:g} MiB"
            raise TransportError(reason, permanent=True)
        chunks.append(chunk)
        if slot:
            await slot.make_room(size)


def _whole_events(head: Reply, data: bytes) -> bytes:
    """What a stream has sent, without an event or line that is still unfinished."""
    if not _STREAM.search(head.headers.get("content-type", "").lower()):
        return b""
    ends = (b"\n\n", b"\r\n\r\n") if "event-stream" in head.media_type else (b"\n",)
    return data[: max((data.rfind(end) + len(end) for end in ends if end in data), default=0)]


async def _decompressed(response: aiohttp.ClientResponse) -> AsyncIterator[bytes]:
    encoding = response.headers.get("content-encoding", "").lower()
    stream = None
    async for data in response.content.iter_any():
        if encoding in ("br", "zstd", "compress"):
            raise TransportError(
                f"the reply is compressed with {encoding}, unasked", permanent=True
            )
        if encoding not in ("gzip", "x-gzip", "deflate"):
            yield data
            continue
        while data:
            # One gzip stream may follow another.
            if stream is None or stream.eof:
                stream = zlib.decompressobj(_GZIP_OR_ZLIB)
            yield stream.decompress(data, LARGE_REPLY_BYTES)
            data = stream.unused_data.lstrip(b"\0\r\n") if stream.eof else stream.unconsumed_tail
            await asyncio.sleep(0)
    if stream is not None:
        yield stream.flush()
        if not stream.eof:
            raise TransportError("the compressed reply broke off")


def _headers(response: aiohttp.ClientResponse) -> dict[str, str]:
    headers = response.headers
    return {name.lower(): ", ".join(dict.fromkeys(headers.getall(name))) for name in headers}
