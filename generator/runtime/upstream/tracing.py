"""OpenTelemetry spans for API requests, if the program has set a tracer provider."""

from __future__ import annotations

from dataclasses import replace

from opentelemetry import trace
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from .. import VERSION
from ..values.reply import Reply
from ..values.request import Request
from .addresses import origin_of
from .redirects import Exchange

_NO_PROVIDER = (trace.ProxyTracerProvider, trace.NoOpTracerProvider)


def is_tracing() -> bool:
    """Whether the program has set a provider, which it may do after the server has started."""
    return not isinstance(trace.get_tracer_provider(), _NO_PROVIDER)


async def traced(exchange: Exchange, request: Request, template: str | None) -> Reply:
    """Sends the request in a span. `template` is the operation's path, such as `/pets/{id}`.

    It is None for a download from another origin, which is not told of the trace. A span holds
    no URL, header or error message, since those can hold keys and people's data.
    """
    if not is_tracing():
        return await exchange(request)
    _, host, port = origin_of(request.url)
    with trace.get_tracer(__name__, VERSION).start_as_current_span(
        f"{request.method} {template}" if template else request.method,
        kind=trace.SpanKind.CLIENT,
        attributes={
            "http.request.method": request.method,
            "server.address": host or "",
            "server.port": port,
            **({"url.template": template} if template else {}),
        },
        record_exception=False,
        set_status_on_exception=False,
    ) as span:
        try:
            reply = await exchange(_with_trace_context(request) if template else request)
        except Exception as error:
            _mark_failed(span, type(error).__name__)
            raise
        span.set_attribute("http.response.status_code", reply.status)
        if reply.status >= 400:
            _mark_failed(span, str(reply.status))
        return reply


def _with_trace_context(request: Request) -> Request:
    """Baggage is left out: a client could use it to put its own text into the API's headers."""
    if any(name.lower() == "traceparent" for name in request.headers):
        return request
    headers = dict(request.headers)
    TraceContextTextMapPropagator().inject(headers)
    return replace(request, headers=headers)


def _mark_failed(span: trace.Span, kind: str) -> None:
    span.set_attribute("error.type", kind)
    span.set_status(trace.StatusCode.ERROR)
