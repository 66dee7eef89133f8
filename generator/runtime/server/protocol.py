"""Connects the service to the MCP SDK, for every revision of the protocol."""

from __future__ import annotations

import asyncio
import itertools
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import mcp_types as types
from mcp.server.context import CallNext, HandlerResult, ServerMiddleware, ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.shared.exceptions import MCPError
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from ..catalog.model import Json
from ..errors import (
    CannotConfirmError,
    InputRequiredError,
    Outcome,
    ProtocolError,
    RefusedError,
    ToolError,
)
from ..results.blocks import Result, error_result
from ..upstream.tracing import is_tracing
from ..values.caller import NO_CHANNEL, SCOPE_KEY, ConfirmationChannel, RequestContext
from .prompts import filled_prompt, listed_prompt
from .service import Service

Context = ServerRequestContext[Any, Any]
CallParams = types.CallToolRequestParams

_METHODS: dict[str, type[types.RequestParams]] = {
    "tools/list": types.PaginatedRequestParams,
    "tools/call": CallParams,
    "resources/list": types.PaginatedRequestParams,
    "resources/templates/list": types.PaginatedRequestParams,
    "resources/read": types.ReadResourceRequestParams,
    "prompts/list": types.PaginatedRequestParams,
    "prompts/get": types.GetPromptRequestParams,
}
_PROGRESS_SECONDS = 1.0
_QUESTION_KEY = "confirmation"
_FORM = {
    "type": "object",
    "properties": {"confirm": {"type": "boolean", "title": "Yes, go ahead"}},
    "required": ["confirm"],
}
_NEEDS_FORMS: Json = {"requiredCapabilities": {"elicitation": {"form": {}}}}
# Lists differ from caller to caller.
_NOT_CACHEABLE = {"resultType": "complete", "ttlMs": 0, "cacheScope": "private"}


def create_server(service: Service) -> Server[Any]:
    catalog = service.catalog

    @asynccontextmanager
    async def lifespan(_: Server[Any]) -> AsyncIterator[None]:
        try:
            yield
        finally:
            await service.pipeline.upstream.close()

    server: Server[Any] = Server(
        catalog.command,
        version=catalog.version,
        title=catalog.title,
        instructions=catalog.instructions,
        lifespan=lifespan,
        # Otherwise the SDK lists all tools on each call, to find arguments that go in headers.
        get_tool_input_schema=lambda name: None,
    )
    # The SDK's only middleware makes a span for each message, at a cost even with no provider.
    server.middleware[:] = map(_only_when_tracing, server.middleware)
    offered = {"tools": True, "resources": service.resources.served, "prompts": catalog.prompts}
    for method, params_type in _METHODS.items():
        if offered[method.partition("/")[0]]:
            server.add_request_handler(method, params_type, partial(_handle, service))
    return server


def _only_when_tracing(middleware: ServerMiddleware[Any]) -> ServerMiddleware[Any]:
    async def skipping(ctx: Context, call_next: CallNext) -> HandlerResult:
        return await (middleware(ctx, call_next) if is_tracing() else call_next(ctx))

    return skipping


async def _handle(service: Service, context: Context, params: Any) -> Json:
    # Over HTTP a missing context raises, so that a bug can never make a caller look local.
    request_context: RequestContext = (
        RequestContext() if context.request is None else context.request.scope[SCOPE_KEY]
    )
    try:
        with request_context.recording():
            return await _answer(service, context, params, request_context)
    except ProtocolError as error:
        uri = getattr(params, "uri", None)
        raise MCPError(types.INVALID_PARAMS, str(error), uri and {"uri": uri}) from None
    except ToolError as error:
        raise MCPError(types.INTERNAL_ERROR, str(error)) from None


async def _answer(
    service: Service, context: Context, params: Any, request_context: RequestContext
) -> Json:
    caller, resources, prompts = request_context.caller, service.resources, service.catalog.prompts
    match context.method:
        case "tools/call":
            return await _call_tool(service, context, params, request_context)
        case "tools/list":
            answer = {"tools": service.list_tools(caller)}
        case "resources/list":
            answer = {"resources": resources.listing(caller, templates=False)}
        case "resources/templates/list":
            answer = {"resourceTemplates": resources.listing(caller, templates=True)}
        case "resources/read":
            answer = {"contents": await resources.read(params.uri, request_context)}
        case "prompts/list":
            answer = {"prompts": list(map(listed_prompt, prompts))}
        case "prompts/get":
            filled = filled_prompt(prompts, params.name, params.arguments or {})
            return {"resultType": "complete", **filled}
    return answer | _NOT_CACHEABLE


async def _call_tool(
    service: Service, context: Context, params: CallParams, request_context: RequestContext
) -> Json:
    if service.settings.confirm != "token":
        request_context.channel = _confirmation_channel(context, params)
    calling = service.call_tool(params.name, params.arguments or {}, request_context)
    try:
        result = await _with_progress(context, request_context, calling)
    except InputRequiredError as question:
        request_context.outcome = Outcome.UNCONFIRMED
        form = {"mode": "form", "message": question.message, "requestedSchema": _FORM}
        return {
            "resultType": "input_required",
            "inputRequests": {_QUESTION_KEY: {"method": "elicitation/create", "params": form}},
            "requestState": question.state,
        }
    except CannotConfirmError as refusal:
        request_context.outcome = Outcome.REFUSED
        if context.protocol_version in MODERN_PROTOCOL_VERSIONS:
            code = types.MISSING_REQUIRED_CLIENT_CAPABILITY
            raise MCPError(code, str(refusal), _NEEDS_FORMS) from None
        result = error_result(str(refusal), Outcome.REFUSED)
    request_context.outcome, content = result.outcome, result.content
    if context.protocol_version < "2025-03-26":
        content = [_without_audio(block, params.name) for block in content]
    answer = {"resultType": "complete", "content": content, "isError": result.is_error}
    if result.structured is not None:
        answer["structuredContent"] = result.structured_with_notes
    return answer


def _confirmation_channel(context: Context, params: CallParams) -> ConfirmationChannel:
    capabilities = context.session.client_capabilities
    elicitation = capabilities.elicitation if capabilities else None
    if elicitation is None or (elicitation.form is None and elicitation.url is not None):
        return NO_CHANNEL
    if context.protocol_version in MODERN_PROTOCOL_VERSIONS:
        answer = (params.input_responses or {}).get(_QUESTION_KEY)
        agreed = _agrees(answer) if isinstance(answer, types.ElicitResult) else None
        return ConfirmationChannel(answers_on_retry=True, state=params.request_state, agreed=agreed)

    async def ask(message: str) -> bool:
        try:
            return _agrees(await context.session.elicit_form(message, _FORM, context.request_id))
        except (MCPError, ValueError):
            raise RefusedError("The client failed to ask for confirmation.") from None

    return ConfirmationChannel(ask=ask) if context.session.can_send_request else NO_CHANNEL


def _agrees(answer: types.ElicitResult) -> bool:
    return answer.action == "accept" and (answer.content or {}).get("confirm") is True


async def _with_progress(
    context: Context, request_context: RequestContext, calling: Awaitable[Result]
) -> Result:
    if not context.meta or context.meta.get("progress_token") is None:
        return await calling

    async def report() -> None:
        for seconds in itertools.count(1):
            await asyncio.sleep(_PROGRESS_SECONDS)
            state = request_context.progress
            message = f"Waiting for {seconds} s" + (f"; {state}" if state else "")
            await context.session.report_progress(seconds, message=message)

    reporting = asyncio.create_task(report())
    try:
        return await calling
    finally:
        reporting.cancel()


def _without_audio(block: Json, tool: str) -> Json:
    """The oldest revision has no audio block."""
    if block["type"] != "audio":
        return block
    resource = {"uri": f"reply:///{tool}", "mimeType": block["mimeType"], "blob": block["data"]}
    return {"type": "resource", "resource": resource}
