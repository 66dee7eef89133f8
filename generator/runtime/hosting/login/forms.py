"""Reads OAuth requests, and words their refusals."""

from __future__ import annotations

from urllib.parse import parse_qsl

from starlette.requests import ClientDisconnect, Request

from ..request_body import body_within

MAX_BYTES = 16_384
NO_STORE = {"Cache-Control": "no-store"}


class OAuthError(Exception):
    def __init__(self, code: str, description: str, status: int = 400) -> None:
        super().__init__(description)
        self.code, self.status = code, status

    @property
    def fields(self) -> dict[str, str]:
        return {"error": self.code, "error_description": str(self)}


async def body_of(request: Request) -> bytes:
    try:
        body = await body_within(request, MAX_BYTES)
    except ClientDisconnect:
        raise OAuthError("invalid_request", "The request broke off.") from None
    if body is None:
        raise OAuthError("invalid_request", f"The request is over {MAX_BYTES} bytes.", 413)
    return body


async def form_of(request: Request) -> dict[str, str]:
    return parameters_in(await body_of(request))


def parameters_in(encoded: bytes) -> dict[str, str]:
    pairs = parse_qsl(encoded.decode(errors="replace"))
    if len(encoded) > MAX_BYTES or len(dict(pairs)) < len(pairs):
        raise OAuthError("invalid_request", "A parameter is repeated, or too long.")
    return dict(pairs)
