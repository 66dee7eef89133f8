"""Reads the bodies and parameters of OAuth requests, within a size limit."""

from __future__ import annotations

from urllib.parse import parse_qs

from starlette.requests import ClientDisconnect, Request

from ..errors import OAuthError
from ..request_body import read_limited_body

MAX_BYTES = 16_384
NO_STORE = {"Cache-Control": "no-store"}


async def read_body(request: Request) -> bytes:
    try:
        body = await read_limited_body(request, MAX_BYTES)
    except ClientDisconnect:
        raise OAuthError("invalid_request", "The request broke off.") from None
    if body is None:
        raise OAuthError("invalid_request", f"The request is over {MAX_BYTES} bytes.", 413)
    return body


async def read_form(request: Request) -> dict[str, str]:
    return parse_parameters(await read_body(request))


def parse_parameters(encoded: bytes) -> dict[str, str]:
    """Only `resource` may be repeated (RFC 8707). Its values are joined with spaces."""
    given = parse_qs(encoded.decode(errors="replace"))
    repeated = {name for name, values in given.items() if len(values) > 1}
    if len(encoded) > MAX_BYTES or repeated - {"resource"}:
        raise OAuthError("invalid_request", "A parameter is repeated, or too long.")
    return {name: " ".join(values) for name, values in given.items()}
