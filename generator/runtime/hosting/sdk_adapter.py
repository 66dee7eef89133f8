"""Adapts requests and responses, so that plain curl works with the SDK.

The SDK requires headers that simple clients omit, and may answer JSON clients with an event stream.
"""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import dataclass, field

from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_JSON, _EVENT_STREAM = "application/json", "text/event-stream"
_REPLACED_HEADERS = (b"accept", b"content-type", b"content-length", b"mcp-session-id")


def response_media_type(accept: str) -> str | None:
    """The media type to answer in, or None if the client accepts both JSON and event streams."""
    if _EVENT_STREAM in accept:
        return None if _JSON in accept else _EVENT_STREAM
    return _JSON


async def call_sdk(app: ASGIApp, scope: Scope, body: bytes, receive: Receive, send: Send) -> None:
    """Calls the SDK with a body that has already been read, and the headers that it requires."""
    headers = [pair for pair in scope["headers"] if pair[0] not in _REPLACED_HEADERS]
    headers += [
        (b"accept", f"{_JSON}, {_EVENT_STREAM}".encode()),
        (b"content-type", _JSON.encode()),
    ]
    unread: list[Message] = [{"type": "http.request", "body": body}]

    async def replay() -> Message:
        return unread.pop() if unread else await receive()

    await app({**scope, "headers": headers}, replay, send)


@dataclass
class WithdrawableResponse:
    """An ASGI `send` callable that holds the status back until there is a body to send.

    The SDK starts an event stream before it runs the call, which may yet earn a 401.
    """

    send: Send
    should_withdraw: Callable[[], bool]
    withdrawn: bool = False
    """Nothing has been sent, so another response may take this one's place."""
    _start: Message | None = None

    async def __call__(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self._start = message
            return
        if start := self._start:
            self._start, self.withdrawn = None, self.should_withdraw()
            if not self.withdrawn:
                await self.send(start)
        if not self.withdrawn:
            await self.send(message)


@dataclass
class BufferedResponse:
    """An ASGI `send` callable that buffers the response instead of sending it."""

    status: int = 500
    headers: dict[str, str] = field(default_factory=dict)
    body: bytearray = field(default_factory=bytearray)

    async def __call__(self, message: Message) -> None:
        if message["type"] == "http.response.start":
            self.status = message["status"]
            self.headers = {k.decode().lower(): v.decode() for k, v in message["headers"]}
        self.body += message.get("body", b"")

    @property
    def rpc_response(self) -> bytes:
        """The JSON-RPC response alone. Notifications in an event stream are dropped."""
        if not self.headers.get("content-type", "").startswith(_EVENT_STREAM):
            return bytes(self.body)
        data = [line[5:].strip() for line in self.body.splitlines() if line.startswith(b"data:")]
        responses = [each for each in data if each and "method" not in json.loads(each)]
        return bytes(responses[-1]) if responses else b""


def build_response(
    rpc_response: bytes, status: int, media_type: str | None, headers: dict[str, str]
) -> Response:
    """Wraps a JSON-RPC response in the media type that the client accepts."""
    if media_type == _EVENT_STREAM and status == 200:
        return Response(
            b"event: message\r\ndata: " + rpc_response + b"\r\n\r\n", 200, headers, _EVENT_STREAM
        )
    return Response(rpc_response, status, headers, _JSON if rpc_response else None)
