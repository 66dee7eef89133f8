"""Hands one message to the SDK in the form that it insists on, so that plain curl works."""

from __future__ import annotations

import json
from dataclasses import dataclass, field

from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_JSON, _EVENTS = "application/json", "text/event-stream"
_REPLACED = (b"accept", b"content-type", b"content-length", b"mcp-session-id")


def wanted_form(accept: str) -> str | None:
    """The one form that the client can read; None if it names both."""
    if _EVENTS in accept:
        return None if _JSON in accept else _EVENTS
    return _JSON


async def pass_on(app: ASGIApp, scope: Scope, body: bytes, receive: Receive, send: Send) -> None:
    headers = [pair for pair in scope["headers"] if pair[0] not in _REPLACED]
    headers += [(b"accept", f"{_JSON}, {_EVENTS}".encode()), (b"content-type", _JSON.encode())]
    waiting: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return waiting.pop() if waiting else await receive()

    await app({**scope, "headers": headers}, replay, send)


@dataclass
class Captured:
    """An ASGI `send` that keeps the answer."""

    status: int = 500
    headers: dict[str, str] = field(default_factory=dict)
    body: bytearray = field(default_factory=bytearray)

    async def __call__(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.status = message["status"]
            self.headers = {k.decode().lower(): v.decode() for k, v in message["headers"]}
        self.body += message.get("body", b"")

    @property
    def answer(self) -> bytes:
        """The JSON-RPC response, without the notifications that a stream has before it."""
        if not self.headers.get("content-type", "").startswith(_EVENTS):
            return bytes(self.body)
        data = [line[5:].strip() for line in self.body.splitlines() if line.startswith(b"data:")]
        answers = [each for each in data if each and "method" not in json.loads(each)]
        return bytes(answers[-1]) if answers else b""


def in_form(answer: bytes, status: int, form: str | None, headers: dict[str, str]) -> Response:
    if form == _EVENTS and status == 200:
        return Response(b"event: message\r\ndata: " + answer + b"\r\n\r\n", 200, headers, _EVENTS)
    return Response(answer, status, headers, _JSON if answer else None)
