"""The checks that a request to /mcp passes before it reaches the SDK."""

from __future__ import annotations

import json
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from pydantic_core import from_json
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from ..catalog.model import CONFIRMATION_TOKEN, TOOL_NAME, Json, Tool
from ..errors import MissingScopeError, Outcome, OverRateLimitError, StoreUnavailableError
from ..server.request_checks import rpc_error
from ..values.caller import SCOPE_KEY, Caller, RequestContext
from .audit import AuditLog
from .auth.authentication import Authenticator
from .context import Hosting
from .endpoints import read_limited_body
from .errors import OUTAGES, HttpRefusalError, RateLimitedError
from .sdk_adapter import (
    BufferedResponse,
    WithdrawableResponse,
    build_response,
    call_sdk,
    response_media_type,
)

MAX_BATCH = 50
_CALL_METHODS = ("tools/call", "resources/read", "prompts/get")
_BATCHING_REVISION = "2025-03-26"
_REFUSALS = (HttpRefusalError, *OUTAGES)


class _Message:
    """One JSON-RPC message. It may be any JSON value, so a part of the wrong type is left empty."""

    def __init__(self, value: Json = None, body: bytes = b"") -> None:
        fields = value if isinstance(value, dict) else {}
        self.body = body
        self.method = fields.get("method")
        self.is_call = self.method in _CALL_METHODS
        self.id = fields["id"] if type(fields.get("id")) in (str, int) else None
        self.params = fields["params"] if isinstance(fields.get("params"), dict) else {}

    @property
    def tool_name(self) -> str | None:
        name = self.params.get("name")
        return name if isinstance(name, str) and TOOL_NAME.fullmatch(name) else None

    def refused(self, refusal: HttpRefusalError) -> Response:
        return rpc_error(refusal.status, str(refusal), self.id, refusal.headers)


class Gate:
    """ASGI middleware: authenticates a request, then limits, authorises and audits each call."""

    def __init__(
        self, endpoint: ASGIApp, hosting: Hosting, authenticator: Authenticator, audit: AuditLog
    ) -> None:
        self._endpoint = endpoint
        self._authenticator = authenticator
        self._audit = audit
        self._service = hosting.service
        self._limits = hosting.limits
        self._enabled = hosting.settings.enabled

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if not self._enabled:
            return await rpc_error(503, "This server is switched off.")(scope, receive, send)
        request, started = Request(scope, receive), time.monotonic()
        context, message = None, _Message()
        try:
            # Set first, so that the audit line of a caller whom a hook refuses says who it was.
            context = RequestContext(await self._authenticator.identify(request))
            caller = await self._authenticator.admit(context.caller)
            body = await self._read_body(request)
            message = _Message(value := _parse_json(body), body)
            caller = self._authenticator.narrow_context(caller, request)
            if isinstance(value, list):
                await (await self._serve_batch(request, caller, value))(scope, receive, send)
            else:
                await self._serve_single(request, caller, message, send)
        except _REFUSALS as error:
            refusal = _as_refusal(error)
            self._audit.record(request, context, message.tool_name, refusal.outcome, started)
            await message.refused(refusal)(scope, receive, send)
        except ClientDisconnect:
            await Response(status_code=400)(scope, receive, send)

    async def _read_body(self, request: Request) -> bytes:
        limit = self._service.settings.max_request_bytes
        if (body := await read_limited_body(request, limit)) is None:
            raise HttpRefusalError(413, f"A request may be at most {limit} bytes.")
        return body

    async def _serve_single(
        self, request: Request, caller: Caller, message: _Message, send: Send
    ) -> None:
        media_type = response_media_type(request.headers.get("accept", ""))
        if media_type is None:
            return await self._serve_message(request, caller, message, send)
        buffered = BufferedResponse()
        await self._serve_message(request, caller, message, buffered)
        headers = {k: v for k, v in buffered.headers.items() if not k.startswith("content-")}
        response = build_response(buffered.rpc_response, buffered.status, media_type, headers)
        await response(request.scope, request.receive, send)

    async def _serve_batch(self, request: Request, caller: Caller, values: list[Json]) -> Response:
        if request.headers.get("mcp-protocol-version", _BATCHING_REVISION) != _BATCHING_REVISION:
            raise HttpRefusalError(400, f"Only revision {_BATCHING_REVISION} has batches.")
        if not 0 < len(values) <= MAX_BATCH:
            raise HttpRefusalError(400, f"A batch holds 1 to {MAX_BATCH} messages.")
        answers, statuses, headers = [], set[int](), dict[str, str]()
        for value in values:
            if await request.is_disconnected():
                break
            message = _Message(value, json.dumps(value).encode())
            buffered = BufferedResponse()
            if not isinstance(value, dict) or message.method == "initialize":
                refusal = HttpRefusalError(400, "This can't be part of a batch.")
                await message.refused(refusal)(request.scope, request.receive, buffered)
            else:
                # After an outage, the rest fail at once; each would wait for a timeout.
                await self._serve_message(request, caller, message, buffered, 503 in statuses)
            if answer := buffered.rpc_response:
                answers.append(answer)
                statuses.add(buffered.status)
                shared = ("retry-after", "www-authenticate")
                headers |= {k: v for k, v in buffered.headers.items() if k in shared}
        if not answers:
            return Response(status_code=202)
        # A client retries the whole batch after an HTTP error, which would repeat the calls that
        # succeeded. So the status is an error only if every message failed in the same way.
        status = statuses.pop() if len(statuses) == 1 else 200
        media_type = response_media_type(request.headers.get("accept", ""))
        return build_response(b"[" + b",".join(answers) + b"]", status, media_type, headers)

    async def _serve_message(
        self, request: Request, caller: Caller, message: _Message, send: Send, outage: bool = False
    ) -> None:
        """Checks one message, passes it to the SDK, and audits it if it is a call."""
        context = RequestContext(caller)
        started = time.monotonic()
        tool = self._target_tool(message, caller)
        try:
            if outage:
                raise StoreUnavailableError
            if _must_sign_in_again(context):
                raise self._signed_out()
            await self._enforce_limits_and_scopes(request, caller, message, tool)
            context.meter = partial(self._meter, request, caller)
            await self._call_sdk(request, context, message.body, send)
        except _REFUSALS as error:
            refusal = _as_refusal(error)
            context.outcome = refusal.outcome
            await message.refused(refusal)(request.scope, request.receive, send)
        finally:
            if message.is_call:
                name = tool.name if tool else message.tool_name
                self._audit.record(request, context, name, context.outcome, started)

    async def _call_sdk(
        self, request: Request, context: RequestContext, body: bytes, send: Send
    ) -> None:
        scope = {**request.scope, SCOPE_KEY: context}
        if context.caller.sign_in is None:
            return await call_sdk(self._endpoint, scope, body, request.receive, send)
        response = WithdrawableResponse(send, partial(_must_sign_in_again, context))
        await call_sdk(self._endpoint, scope, body, request.receive, response)
        if response.withdrawn:
            raise self._signed_out()

    def _signed_out(self) -> HttpRefusalError:
        reason = "The API no longer accepts this account's credential. Sign in again."
        challenge = self._authenticator.challenge("invalid_token", reason)
        return HttpRefusalError(401, reason, WWW_Authenticate=challenge)

    @asynccontextmanager
    async def _meter(
        self, request: Request, caller: Caller, tool: Tool
    ) -> AsyncIterator[RequestContext]:
        """Counts and audits a page, a poll or another request that a call makes besides its own."""
        context, started = RequestContext(caller, Outcome.UNAVAILABLE), time.monotonic()
        try:
            if wait := await self._limits.charge_call(request, caller, writes=not tool.read_only):
                context.outcome = Outcome.LIMITED
                raise OverRateLimitError(str(RateLimitedError("requests", wait)), wait)
            yield context
        finally:
            self._audit.record(request, context, tool.name, context.outcome, started)

    def _target_tool(self, message: _Message, caller: Caller) -> Tool | None:
        """The tool that a call would run.

        Read from the body, because in older revisions the routing headers may disagree with it.
        """
        params = message.params
        if message.method == "tools/call":
            return self._service.target(params.get("name"), params.get("arguments"), caller)
        if message.method == "resources/read":
            found = self._service.resources.target(params.get("uri"), caller)
            return found[0] if found else None
        return None

    async def _enforce_limits_and_scopes(
        self, request: Request, caller: Caller, message: _Message, tool: Tool | None
    ) -> None:
        """Enforces the rate limit, then the scopes."""
        lacks_scope = tool is not None and caller.lacks_scope_for(tool)
        if message.is_call:
            writes = tool is not None and not lacks_scope and self._may_write(tool, message.params)
            wait = await self._limits.charge_call(request, caller, writes)
        else:
            wait = await self._limits.charge_other_request(request, caller)
        if wait:
            raise RateLimitedError("requests", wait)
        if tool and lacks_scope:
            challenge = self._authenticator.challenge("insufficient_scope", scopes=tool.scopes)
            reason = str(MissingScopeError(tool.name, tool.scopes))
            raise HttpRefusalError(403, reason, WWW_Authenticate=challenge)

    def _may_write(self, tool: Tool, params: Json) -> bool:
        """Whether this request can write. A request that only asks for confirmation can't."""
        # Each write of a custom tool, which has no endpoint, is counted as it is sent.
        if tool.read_only or tool.endpoint is None:
            return False
        if not tool.requires_confirmation or self._service.settings.confirm == "client":
            return True
        return "requestState" in params or CONFIRMATION_TOKEN in str(params.get("arguments"))


def _must_sign_in_again(context: RequestContext) -> bool:
    """A client repeats a request after a 401, so one that has written gets its result instead."""
    sign_in = context.caller.sign_in
    return sign_in is not None and sign_in.has_ended and not context.writes


def _as_refusal(error: Exception) -> HttpRefusalError:
    if isinstance(error, HttpRefusalError):
        return error
    return HttpRefusalError(503, str(error), Retry_After="5")


def _parse_json(body: bytes) -> Json:
    """Uses the SDK's parser, so that the gate and the SDK read the same message.

    Invalid JSON gives None, and is left for the SDK to report.
    """
    try:
        return from_json(body)
    except ValueError:
        return None
