"""One HTTP exchange, bounded in size and time. Nothing is retried, followed or remembered here."""

from __future__ import annotations

import asyncio
import re
import ssl
import urllib.request
import zlib
from collections.abc import AsyncIterator
from dataclasses import replace
from functools import lru_cache

import aiohttp
from yarl import URL

from ..errors import TransportError
from ..values.reply import Reply
from ..values.request import Request
from .tls import handshake_failure, trusting_context
from .workload import LARGE_REPLY_BYTES, ReplySlot

MAX_REPLY_BYTES = 32 * 1024 * 1024
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS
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
        connector = aiohttp.TCPConnector(
            limit=0,
            # Common servers close after 5 s, and a write must not be sent just as they do.
            keepalive_timeout=4,
            ssl=tls or trusting_context() or True,
            resolver=resolver,
        )
        self._session = aiohttp.ClientSession(
            connector=connector,
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"User-Agent": user_agent, "Accept-Encoding": "gzip"},
            # aiohttp takes half of a gzip stream for the whole.
            auto_decompress=False,
            skip_auto_headers=["Content-Type"],
            timeout=aiohttp.ClientTimeout(),
            max_field_size=65_536,
        )
        # aiohttp would resend a PUT or DELETE after a reset, and has no public switch for it.
        self._session._retry_connection = False
        self._direct, self._prefix = resolver is not None, prefix

    async def close(self) -> None:
        await self._session.close()

    async def exchange(
        self,
        request: Request,
        limit: int = MAX_REPLY_BYTES,
        *,
        slot: ReplySlot | None = None,
        until: float | None = None,
    ) -> Reply:
        """At the time `until` it raises TimeoutError, or returns what a stream has sent."""
        url, head, chunks = URL(request.url, encoded=True), Reply(0), list[bytes]()
        try:
            async with (
                asyncio.timeout_at(until),
                self._session.request(
                    request.method,
                    url,
                    headers=request.all_headers(),
                    data=request.body,
                    allow_redirects=False,
                    # `trust_env` would also send passwords from ~/.netrc.
                    proxy=None if self._direct else _proxy_for(url.scheme, url.raw_authority),
                ) as response,
            ):
                head = Reply(response.status, headers=_headers(response))
                await _read(response, chunks, limit, slot)
                return Reply(head.status, b"".join(chunks), head.headers)
        except TimeoutError:
            if events := _whole_events(head, b"".join(chunks)):
                return replace(head, body=events, still_streaming=True)
            raise
        except (
            aiohttp.ClientError,
            aiohttp.http.HttpProcessingError,
            OSError,
            zlib.error,
        ) as error:
            raise self._failure(error, url) from None

    def _failure(self, error: Exception, url: URL) -> TransportError:
        cause = handshake_failure(error, self._prefix)
        if cause or isinstance(error, aiohttp.ClientSSLError):
            reason = f"TLS with {url.host} failed: {cause or error.__cause__}"
            return TransportError(reason, sent=False, permanent=True)
        unconnected = (
            aiohttp.ClientConnectorError | aiohttp.ClientHttpProxyError | aiohttp.InvalidURL
        )
        if isinstance(error, unconnected):
            return TransportError(f"can't connect to {url.host}:{url.port}", sent=False)
        return TransportError(f"the connection broke ({type(error).__name__})")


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


@lru_cache(maxsize=256)
def _proxy_for(scheme: str, host: str) -> str | None:
    proxies = urllib.request.getproxies()
    proxy = proxies.get(scheme) or proxies.get("all")
    if not proxy or urllib.request.proxy_bypass(host):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
