"""What the HTTP endpoints share: routes for any origin, and reading with a size limit."""

from __future__ import annotations

from collections.abc import Awaitable, Callable
from urllib.parse import parse_qs

from starlette.middleware import Middleware
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from .errors import OAuthError

Handler = Callable[[Request], Awaitable[Response]]
MAX_OAUTH_BYTES = 16_384
NO_STORE = {"Cache-Control": "no-store"}


def cors_route(path: str, method: str, handler: Handler) -> Route:
    """A route open to any origin, for clients in a browser. It must not rely on cookies."""
    cors = Middleware(CORSMiddleware, allow_origins=["*"], allow_methods=["*"], allow_headers=["*"])
    return Route(path, handler, methods=[method, "OPTIONS"], middleware=[cors])


async def read_limited_body(request: Request, max_bytes: int) -> bytes | None:
    """The body, or None as soon as it proves larger than `max_bytes`."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > max_bytes:
            return None
    return bytes(body)


async def read_oauth_body(request: Request) -> bytes:
    try:
        body = await read_limited_body(request, MAX_OAUTH_BYTES)
    except ClientDisconnect:
        raise OAuthError("invalid_request", "The request broke off.") from None
    if body is None:
        raise OAuthError("invalid_request", f"The request is over {MAX_OAUTH_BYTES} bytes.", 413)
    return body


async def read_form(request: Request) -> dict[str, str]:
    return parse_parameters(await read_oauth_body(request))


def parse_parameters(encoded: bytes) -> dict[str, str]:
    """Only `resource` may be repeated (RFC 8707). Its values are joined with spaces."""
    given = parse_qs(encoded.decode(errors="replace"))
    repeated = {name for name, values in given.items() if len(values) > 1}
    if len(encoded) > MAX_OAUTH_BYTES or repeated - {"resource"}:
        raise OAuthError("invalid_request", "A parameter is repeated, or too long.")
    return {name: " ".join(values) for name, values in given.items()}
