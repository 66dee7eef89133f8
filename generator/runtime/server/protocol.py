"""Connects the service to the MCP SDK, for every revision of the protocol."""

from __future__ import annotations

import asyncio
import itertools
from collections.abc import AsyncIterator, Awaitable, Callable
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
from ..values.caller import NO_CHANNEL, SCOPE_KEY, Caller, ConfirmationChannel, RequestContext
from .prompts import filled_prompt, listed_prompt
from .service import Service

Context = ServerRequestContext[Any, Any]
Handler = Callable[[Context, Any], Awaitable[Json]]
Route = tuple[type[types.RequestParams], Handler]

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
    routes: dict[str, Route] = {
        "tools/list": _listing("tools", service.list_tools),
        "tools/call": (types.CallToolRequestParams, partial(_call_tool, service)),
    }
    if service.resources.served:
        fixed, templates = (partial(service.resources.listing, templates=t) for t in (False, True))
        routes["resources/list"] = _listing("resources", fixed)
        routes["resources/templates/list"] = _listing("resourceTemplates", templates)
        routes["resources/read"] = types.ReadResourceRequestParams, partial(_read_resource, service)
    if prompts := catalog.prompts:
        routes["prompts/list"] = _listing("prompts", lambda _: list(map(listed_prompt, prompts)))
        routes["prompts/get"] = types.GetPromptRequestParams, partial(_get_prompt, service)
    for method, (params_type, handler) in routes.items():
        server.add_request_handler(method, params_type, _with_errors(handler))
    return server


def _only_when_tracing(middleware: ServerMiddleware[Any]) -> ServerMiddleware[Any]:
    async def skipping(ctx: Context, call_next: CallNext) -> HandlerResult:
        return await (middleware(ctx, call_next) if is_tracing() else call_next(ctx))

    return skipping


def _with_errors(handler: Handler) -> Handler:
    async def guarded(context: Context, params: Any) -> Json:
        try:
            with _request_context(context).recording():
                return await handler(context, params)
        except ProtocolError as error:
            uri = getattr(params, "uri", None)
            raise MCPError(types.INVALID_PARAMS, str(error), uri and {"uri": uri}) from None
        except ToolError as error:
            raise MCPError(types.INTERNAL_ERROR, str(error)) from None

    return guarded


def _listing(key: str, entries_for: Callable[[Caller], list[Json]]) -> Route:
    async def answer(context: Context, _: object) -> Json:
        return {key: entries_for(_request_context(context).caller), **_NOT_CACHEABLE}

    return types.PaginatedRequestParams, answer


async def _call_tool(
    service: Service, context: Context, params: types.CallToolRequestParams
) -> Json:
    request_context = _request_context(context)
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


async def _read_resource(
    service: Service, context: Context, params: types.ReadResourceRequestParams
) -> Json:
    contents = await service.resources.read(params.uri, _request_context(context))
    return {"contents": contents, **_NOT_CACHEABLE}


async def _get_prompt(service: Service, _: Context, params: types.GetPromptRequestParams) -> Json:
    filled = filled_prompt(service.catalog.prompts, params.name, params.arguments or {})
    return {"resultType": "complete", **filled}


def _request_context(context: Context) -> RequestContext:
    # Over HTTP a missing context raises, so that a bug can never make a caller look local.
    request_context: RequestContext = (
        RequestContext() if context.request is None else context.request.scope[SCOPE_KEY]
    )
    return request_context


def _confirmation_channel(
    context: Context, params: types.CallToolRequestParams
) -> ConfirmationChannel:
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
