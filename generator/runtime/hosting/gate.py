"""The checks that a request to /mcp passes before it reaches the SDK."""

from __future__ import annotations

import json
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from functools import partial

from pydantic_core import from_json
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from ..catalog.model import CONFIRMATION_TOKEN, TOOL_NAME, Json, Tool
from ..errors import MissingScopeError, Outcome, OverRateLimitError, StoreUnavailableError
from ..server.request_checks import error_message, rpc_error
from ..server.service import Service
from ..values.caller import SCOPE_KEY, Caller, RequestContext
from .audit import AuditLog
from .auth.authentication import Authenticator
from .auth.discovery import Discovery
from .errors import (
    AuthUnavailableError,
    HttpRefusalError,
    RateLimitedError,
    ServiceUnavailableError,
)
from .limits import RateLimiter
from .request_body import read_limited_body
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


@dataclass
class Gate:
    """ASGI middleware: authenticates a request, then limits, authorises and audits each call."""

    endpoint: ASGIApp
    service: Service
    authenticator: Authenticator
    limits: RateLimiter
    discovery: Discovery
    audit: AuditLog
    enabled: bool

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, started = Request(scope, receive), time.monotonic()
        request_context, message = None, None
        try:
            if not self.enabled:
                await rpc_error(503, "This server is switched off.")(scope, receive, send)
                return
            request_context = RequestContext(await self._identify(request))
            body = await self._read_body(request)
            message = _parse_json(body)
            caller = self.authenticator.narrow_context(request_context.caller, request)
            if isinstance(message, list):
                await (await self._serve_batch(request, caller, message))(scope, receive, send)
            else:
                await self._serve_single(request, caller, message, body, send)
        except HttpRefusalError as refusal:
            self.audit.record(
                request, request_context, _tool_name(message), refusal.outcome, started
            )
            await _refusal_response(refusal, message)(scope, receive, send)
        except ClientDisconnect:
            await Response(status_code=400)(scope, receive, send)

    async def _identify(self, request: Request) -> Caller:
        try:
            return await self.authenticator.identify(request)
        except (AuthUnavailableError, StoreUnavailableError) as outage:
            raise ServiceUnavailableError(outage) from None

    async def _read_body(self, request: Request) -> bytes:
        limit = self.service.settings.max_request_bytes
        if (body := await read_limited_body(request, limit)) is None:
            raise HttpRefusalError(413, f"A request may be at most {limit} bytes.")
        return body

    async def _serve_single(
        self, request: Request, caller: Caller, message: Json, body: bytes, send: Send
    ) -> None:
        media_type = response_media_type(request.headers.get("accept", ""))
        if media_type is None:
            await self._serve_message(request, caller, message, body, send)
            return
        buffered = BufferedResponse()
        await self._serve_message(request, caller, message, body, buffered)
        headers = {k: v for k, v in buffered.headers.items() if not k.startswith("content-")}
        response = build_response(buffered.rpc_response, buffered.status, media_type, headers)
        await response(request.scope, request.receive, send)

    async def _serve_batch(
        self, request: Request, caller: Caller, messages: list[Json]
    ) -> Response:
        if request.headers.get("mcp-protocol-version", _BATCHING_REVISION) != _BATCHING_REVISION:
            raise HttpRefusalError(400, f"Only revision {_BATCHING_REVISION} has batches.")
        if not 0 < len(messages) <= MAX_BATCH:
            raise HttpRefusalError(400, f"A batch holds 1 to {MAX_BATCH} messages.")
        answers, statuses, headers = [], set(), dict[str, str]()
        outage = None
        for message in messages:
            buffered = BufferedResponse()
            if await request.is_disconnected():
                break
            if not isinstance(message, dict) or message.get("method") == "initialize":
                error = error_message(400, "This can't be part of a batch.", _request_id(message))
                buffered = BufferedResponse(400, body=bytearray(json.dumps(error).encode()))
            else:
                body = json.dumps(message).encode()
                await self._serve_message(request, caller, message, body, buffered, outage)
                if buffered.status == 503:
                    # Fail the remaining messages at once; each would wait for a timeout.
                    outage = StoreUnavailableError()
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
        self,
        request: Request,
        caller: Caller,
        message: Json,
        body: bytes,
        send: Send,
        outage: StoreUnavailableError | None = None,
    ) -> None:
        """Checks one message, passes it to the SDK, and audits it if it is a call."""
        request_context, started = RequestContext(caller), time.monotonic()
        is_call = isinstance(message, dict) and message.get("method") in _CALL_METHODS
        tool = self._target_tool(message, caller) if is_call else None
        try:
            if outage:
                raise ServiceUnavailableError(outage)
            if _must_sign_in_again(request_context):
                raise self._signed_out()
            await self._enforce_limits_and_scopes(
                request, caller, message if is_call else None, tool
            )
            request_context.meter = partial(self._meter, request, caller)
            await self._call_sdk(request, request_context, body, send)
        except HttpRefusalError as refusal:
            request_context.outcome = refusal.outcome
            await _refusal_response(refusal, message)(request.scope, request.receive, send)
        finally:
            if is_call:
                name = tool.name if tool else _tool_name(message)
                self.audit.record(request, request_context, name, request_context.outcome, started)

    async def _call_sdk(
        self, request: Request, request_context: RequestContext, body: bytes, send: Send
    ) -> None:
        scope = {**request.scope, SCOPE_KEY: request_context}
        if request_context.caller.sign_in is None:
            return await call_sdk(self.endpoint, scope, body, request.receive, send)
        response = WithdrawableResponse(send, partial(_must_sign_in_again, request_context))
        await call_sdk(self.endpoint, scope, body, request.receive, response)
        if response.withdrawn:
            raise self._signed_out()

    def _signed_out(self) -> HttpRefusalError:
        message = "The API no longer accepts this account's credential. Sign in again."
        challenge = self.discovery.challenge("invalid_token", message)
        return HttpRefusalError(401, message, WWW_Authenticate=challenge)

    @asynccontextmanager
    async def _meter(
        self, request: Request, caller: Caller, tool: Tool
    ) -> AsyncIterator[RequestContext]:
        """Counts and audits a page, a poll or another request that a call makes besides its own."""
        context, started = RequestContext(caller, Outcome.UNAVAILABLE), time.monotonic()
        try:
            cost = 1 if tool.read_only else self.limits.write_cost
            if wait := await self.limits.charge_call(request, caller, cost):
                context.outcome = Outcome.LIMITED
                raise OverRateLimitError(str(RateLimitedError("requests", wait)), wait)
            yield context
        finally:
            self.audit.record(request, context, tool.name, context.outcome, started)

    def _target_tool(self, message: Json, caller: Caller) -> Tool | None:
        """The tool that a call would run.

        Read from the body, because in older revisions the routing headers may disagree with it.
        """
        params = _params(message)
        if message["method"] == "tools/call":
            return self.service.target(params.get("name"), params.get("arguments"), caller)
        found = self.service.resources.target(params.get("uri"), caller)
        return found[0] if found and message["method"] == "resources/read" else None

    async def _enforce_limits_and_scopes(
        self, request: Request, caller: Caller, call: Json, tool: Tool | None
    ) -> None:
        """Enforces the rate limit, then the scopes. `call` is None for lists, pings and so on."""
        lacks_scope = tool is not None and caller.lacks_scope_for(tool)
        try:
            if call is None:
                retry_after = await self.limits.charge_other_request(request, caller)
            else:
                writes = (
                    tool is not None and not lacks_scope and self._may_write(tool, _params(call))
                )
                retry_after = await self.limits.charge_call(
                    request, caller, self.limits.write_cost if writes else 1
                )
        except StoreUnavailableError as outage:
            raise ServiceUnavailableError(outage) from None
        if retry_after:
            raise RateLimitedError("requests", retry_after)
        if tool and lacks_scope:
            challenge = self.discovery.challenge("insufficient_scope", scopes=tool.scopes)
            message = str(MissingScopeError(tool.name, tool.scopes))
            raise HttpRefusalError(403, message, WWW_Authenticate=challenge)

    def _may_write(self, tool: Tool, params: Json) -> bool:
        """Whether this request can write. A request that only asks for confirmation can't."""
        if tool.endpoint is None:
            # Each write of a custom tool is counted as it is sent.
            return False
        if not tool.requires_confirmation or self.service.settings.confirm == "client":
            return not tool.read_only
        has_confirmation = "requestState" in params or CONFIRMATION_TOKEN in str(
            params.get("arguments")
        )
        return has_confirmation and not tool.read_only


def _must_sign_in_again(request_context: RequestContext) -> bool:
    """A client repeats a request after a 401, so one that has written gets its result instead."""
    sign_in = request_context.caller.sign_in
    return sign_in is not None and sign_in.has_ended and not request_context.writes


def _refusal_response(refusal: HttpRefusalError, message: Json) -> Response:
    return rpc_error(refusal.status, str(refusal), _request_id(message), refusal.headers)


def _parse_json(body: bytes) -> Json:
    """Uses the SDK's parser, so that the gate and the SDK read the same message.

    Invalid JSON gives None, and is left for the SDK to report.
    """
    try:
        return from_json(body)
    except ValueError:
        return None


def _params(message: Json) -> dict[str, Json]:
    params = message.get("params") if isinstance(message, dict) else None
    return params if isinstance(params, dict) else {}


def _request_id(message: Json) -> Json:
    found = message.get("id") if isinstance(message, dict) else None
    return found if type(found) in (str, int) else None


def _tool_name(message: Json) -> str | None:
    name = _params(message).get("name")
    return name if isinstance(name, str) and TOOL_NAME.fullmatch(name) else None
