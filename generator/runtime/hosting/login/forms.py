"""Reads the bodies and parameters of OAuth requests, within a size limit."""

from __future__ import annotations

from urllib.parse import parse_qsl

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
    pairs = parse_qsl(encoded.decode(errors="replace"))
    if len(encoded) > MAX_BYTES or len(dict(pairs)) < len(pairs):
        raise OAuthError("invalid_request", "A parameter is repeated, or too long.")
    return dict(pairs)
