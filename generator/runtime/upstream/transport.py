"""One HTTP exchange, bounded in size. Nothing is retried, followed or remembered here."""

from __future__ import annotations

import asyncio
import os
import ssl
import urllib.request
import zlib
from collections.abc import AsyncIterator
from functools import lru_cache

import aiohttp
from yarl import URL

from ..errors import TransportError
from ..values.reply import Reply
from ..values.request import Request
from .workload import LARGE_REPLY_BYTES, ReplySlot

MAX_REPLY_BYTES = 32 * 1024 * 1024
_GZIP_OR_ZLIB = 32 + zlib.MAX_WBITS


class Transport:
    """A pool of HTTP connections."""

    def __init__(self, user_agent: str, resolver: aiohttp.abc.AbstractResolver | None = None):
        bundle = os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE")
        connector = aiohttp.TCPConnector(
            limit=0,
            # Common servers close after 5 s, and a write must not be sent just as they do.
            keepalive_timeout=4,
            ssl=ssl.create_default_context(cafile=bundle) if bundle else True,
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
        self._direct = resolver is not None

    async def close(self) -> None:
        await self._session.close()

    async def exchange(
        self, request: Request, limit: int = MAX_REPLY_BYTES, slot: ReplySlot | None = None
    ) -> Reply:
        url = URL(request.url, encoded=True)
        try:
            async with self._session.request(
                request.method,
                url,
                headers=request.all_headers(),
                data=request.body,
                allow_redirects=False,
                # `trust_env` would also send passwords from ~/.netrc.
                proxy=None if self._direct else _proxy_for(url.scheme, url.raw_authority),
            ) as response:
                return Reply(
                    response.status, await _read(response, limit, slot), _headers(response)
                )
        except aiohttp.ClientSSLError as error:
            reason = f"TLS with {url.host} failed ({error.os_error})"
            raise TransportError(reason, sent=False, permanent=True) from None
        except (aiohttp.ClientConnectorError, aiohttp.ClientHttpProxyError, aiohttp.InvalidURL):
            raise TransportError(f"can't connect to {url.host}:{url.port}", sent=False) from None
        except (
            aiohttp.ClientError,
            aiohttp.http.HttpProcessingError,
            OSError,
            zlib.error,
        ) as error:
            raise TransportError(f"the connection broke ({type(error).__name__})") from None


async def _read(response: aiohttp.ClientResponse, limit: int, slot: ReplySlot | None) -> bytes:
    chunks, size = [], 0
    async for chunk in _decompressed(response):
        size += len(chunk)
        if slot:
            await slot.make_room(size)
        if size > limit:
            raise TransportError(
                f"the reply (HTTP {response.status}) is larger than {limit / 2**20:g} MiB",
                permanent=True,
            )
        chunks.append(chunk)
    return b"".join(chunks)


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
    headers = {name.lower(): value for name, value in response.headers.items()}
    if "link" in headers:
        headers["link"] = ", ".join(response.headers.getall("link"))
    return headers


@lru_cache(maxsize=256)
def _proxy_for(scheme: str, host: str) -> str | None:
    proxies = urllib.request.getproxies()
    proxy = proxies.get(scheme) or proxies.get("all")
    if not proxy or urllib.request.proxy_bypass(host):
        return None
    return proxy if "://" in proxy else f"http://{proxy}"
