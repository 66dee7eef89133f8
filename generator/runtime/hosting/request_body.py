"""Reads a request's body, and stops as soon as it is too large."""

from __future__ import annotations

from starlette.requests import Request


async def body_within(request: Request, most_bytes: int) -> bytes | None:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > most_bytes:
            return None
    return bytes(body)
