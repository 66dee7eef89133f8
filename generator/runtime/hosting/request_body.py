"""Reads a request's body, and stops as soon as it is too large."""

from __future__ import annotations

from starlette.requests import Request


async def read_limited_body(request: Request, max_bytes: int) -> bytes | None:
    """The body, or None if it is larger than `max_bytes`."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > max_bytes:
            return None
    return bytes(body)
