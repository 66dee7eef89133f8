"""Stands before the SDK: authenticates a request, then authorises, counts and audits each call."""

from __future__ import annotations

import json
import time
from dataclasses import dataclass

from pydantic_core import from_json
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from ..catalog.model import CONFIRMATION_TOKEN, TOOL_NAME, Json, Tool
from ..errors import MissingScopeError, StoreUnavailableError
from ..server.request_checks import error_message, rpc_error
from ..server.service import Service
from ..values.caller import SCOPE_KEY, Caller, RequestContext
from .adapter import Captured, in_form, pass_on, wanted_form
from .audit import Audit
from .auth.authentication import Authentication, HttpRefusalError, too_many
from .auth.discovery import Discovery
from .auth.methods import AuthUnavailableError
from .limits import Limits
from .request_body import body_within

MAX_BATCH = 50
_CALLS = ("tools/call", "resources/read", "prompts/get")
_BATCHING_REVISION = "2025-03-26"


@dataclass
class Gate:
    endpoint: ASGIApp
    service: Service
    authentication: Authentication
    limits: Limits
    discovery: Discovery
    audit: Audit
    enabled: bool

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, started, request_context, message = (
            Request(scope, receive),
            time.monotonic(),
            None,
            None,
        )
        try:
            if not self.enabled:
                await rpc_error(503, "This server is switched off.")(scope, receive, send)
                return
            request_context = RequestContext(await self._identify(request))
            body = await self._read(request)
            message = _parsed(body)
            caller = self.authentication.narrow(request_context.caller, request)
            if isinstance(message, list):
                await (await self._batch(request, caller, message))(scope, receive, send)
            else:
                await self._single(request, caller, message, body, send)
        except HttpRefusalError as denial:
            self.audit.record(request, request_context, _name_in(message), denial.outcome, started)
            await _refusal(denial, message)(scope, receive, send)
        except ClientDisconnect:
            await Response(status_code=400)(scope, receive, send)

    async def _identify(self, request: Request) -> Caller:
        try:
            return await self.authentication.identify(request)
        except (AuthUnavailableError, StoreUnavailableError) as outage:
            raise _unavailable(outage) from None

    async def _read(self, request: Request) -> bytes:
        limit = self.service.settings.max_request_bytes
        if (body := await body_within(request, limit)) is None:
            raise HttpRefusalError(413, f"A request may be at most {limit} bytes.", "refused")
        return body

    async def _single(
        self, request: Request, caller: Caller, message: Json, body: bytes, send: Send
    ) -> None:
        form = wanted_form(request.headers.get("accept", ""))
        if form is None:
            await self._serve(request, caller, message, body, send)
            return
        kept = Captured()
        await self._serve(request, caller, message, body, kept)
        headers = {k: v for k, v in kept.headers.items() if not k.startswith("content-")}
        await in_form(kept.answer, kept.status, form, headers)(request.scope, request.receive, send)

    async def _batch(self, request: Request, caller: Caller, messages: list[Json]) -> Response:
        if request.headers.get("mcp-protocol-version", _BATCHING_REVISION) != _BATCHING_REVISION:
            raise HttpRefusalError(
                400, f"Only revision {_BATCHING_REVISION} has batches.", "refused"
            )
        if not 0 < len(messages) <= MAX_BATCH:
            raise HttpRefusalError(400, f"A batch holds 1 to {MAX_BATCH} messages.", "refused")
        answers, statuses, headers = [], set(), dict[str, str]()
        outage = None
        for message in messages:
            kept = Captured()
            if await request.is_disconnected():
                break
            if not isinstance(message, dict) or message.get("method") == "initialize":
                wrong = error_message(400, "This can't be part of a batch.", _id_of(message))
                kept = Captured(400, body=bytearray(json.dumps(wrong).encode()))
            else:
                body = json.dumps(message).encode()
                await self._serve(request, caller, message, body, kept, outage)
                if kept.status == 503:
                    # Otherwise each of the rest would wait for the store in its turn.
                    outage = StoreUnavailableError()
            if answer := kept.answer:
                answers.append(answer)
                statuses.add(kept.status)
                shared = ("retry-after", "www-authenticate")
                headers |= {k: v for k, v in kept.headers.items() if k in shared}
        if not answers:
            return Response(status_code=202)
        # A client retries a whole batch on an HTTP error, so there is one only if nothing was done.
        status = statuses.pop() if len(statuses) == 1 else 200
        form = wanted_form(request.headers.get("accept", ""))
        return in_form(b"[" + b",".join(answers) + b"]", status, form, headers)

    async def _serve(
        self,
        request: Request,
        caller: Caller,
        message: Json,
        body: bytes,
        send: Send,
        outage: StoreUnavailableError | None = None,
    ) -> None:
        request_context, started = RequestContext(caller), time.monotonic()
        is_call = isinstance(message, dict) and message.get("method") in _CALLS
        tool = self._target(message, caller) if is_call else None
        try:
            if outage:
                raise _unavailable(outage)
            await self._admit(request, caller, message if is_call else None, tool)
            scope = {**request.scope, SCOPE_KEY: request_context}
            await pass_on(self.endpoint, scope, body, request.receive, send)
        except HttpRefusalError as denial:
            request_context.outcome = denial.outcome
            await _refusal(denial, message)(request.scope, request.receive, send)
        finally:
            if is_call:
                name = tool.name if tool else _name_in(message)
                self.audit.record(
                    request, request_context, name, request_context.outcome or "invalid", started
                )

    def _target(self, message: Json, caller: Caller) -> Tool | None:
        """From the body: older revisions don't hold the routing headers to it."""
        params = _params(message)
        if message["method"] == "tools/call":
            return self.service.tools.target(params.get("name"), params.get("arguments"), caller)
        found = self.service.resources.target(params.get("uri"), caller)
        return found[0] if found and message["method"] == "resources/read" else None

    async def _admit(self, request: Request, caller: Caller, call: Json, tool: Tool | None) -> None:
        identity = (
            self.limits.address_of(request) if caller.identity == "local" else caller.identity
        )
        lacking = tool is not None and caller.lacks_scope_for(tool)
        try:
            if call is None:
                wait = await self.limits.spend_other(identity)
            else:
                writes = tool is not None and not lacking and self._may_write(tool, _params(call))
                wait = await self.limits.spend_call(
                    identity, self.limits.write_cost if writes else 1
                )
        except StoreUnavailableError as outage:
            raise _unavailable(outage) from None
        if wait:
            raise too_many("requests", wait)
        if tool and lacking:
            challenge = self.discovery.challenge("insufficient_scope", scopes=tool.scopes)
            message = str(MissingScopeError(tool.name, tool.scopes))
            raise HttpRefusalError(403, message, "refused", WWW_Authenticate=challenge)

    def _may_write(self, tool: Tool, params: Json) -> bool:
        """The round that only asks for confirmation writes nothing."""
        if not tool.requires_confirmation or self.service.settings.confirm == "client":
            return not tool.read_only
        answered = "requestState" in params or CONFIRMATION_TOKEN in str(params.get("arguments"))
        return answered and not tool.read_only


def _refusal(denial: HttpRefusalError, message: Json) -> Response:
    return rpc_error(denial.status, str(denial), _id_of(message), denial.headers)


def _unavailable(outage: Exception) -> HttpRefusalError:
    return HttpRefusalError(503, str(outage), "unavailable", Retry_After="5")


def _parsed(body: bytes) -> Json:
    """With the SDK's own parser, so that both see the same. It reports what can't be parsed."""
    try:
        return from_json(body)
    except ValueError:
        return None


def _params(message: Json) -> dict[str, Json]:
    params = message.get("params") if isinstance(message, dict) else None
    return params if isinstance(params, dict) else {}


def _id_of(message: Json) -> Json:
    found = message.get("id") if isinstance(message, dict) else None
    return found if type(found) in (str, int) else None


def _name_in(message: Json) -> str | None:
    name = _params(message).get("name")
    return name if isinstance(name, str) and TOOL_NAME.fullmatch(name) else None
