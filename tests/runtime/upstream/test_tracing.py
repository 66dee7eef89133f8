"""Spans and `traceparent` on API requests, when the program sets an OpenTelemetry provider."""

import json

import pytest

from tests.support.api import Answer, Api
from tests.support.documents import document, operation, parameter
from tests.support.projects import eventually, generate

SPEC = document(
    {"GET /pets/{id}": operation("getPet", parameter("note"))},
    schemes={"key": {"type": "apiKey", "in": "query", "name": "key"}},
    security=[{"key": []}],
)
PROVIDER = """
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor

provider = TracerProvider()
exporter = ConsoleSpanExporter(out=open({path!r}, "w"), formatter=lambda s: s.to_json(None) + "\\n")
provider.add_span_processor(SimpleSpanProcessor(exporter))
trace.set_tracer_provider(provider)

# Downloads go only to public hosts; here, the test's second server stands in for one.
from acme_mcp.runtime.upstream import public_hosts, transport
public_hosts.is_named_https = lambda url: True
public_hosts.public_transport = transport.Transport
"""
TRACE_ID = "0af7651916cd43dd8448eb211c80319c"


@pytest.fixture(scope="module")
def project(folder):
    return generate(folder, SPEC)


def test_without_a_provider_nothing_is_added(project, api):
    project.run("call", "get_pet", '{"id": "1"}', api=api, token="the-key")
    assert not api.only.headers["traceparent"]


def test_each_request_has_a_span_and_only_the_api_is_told(project, api, tmp_path):
    path = tmp_path / "spans"
    traced = project.patched(PROVIDER.format(path=str(path)))
    with Api() as elsewhere, traced.stdio(api, token="the-key") as client:
        api.queue = [
            Answer(status=503),
            Answer("", 302, {"Location": f"{elsewhere.url}/?sig=hush"}),
        ]
        meta = {"traceparent": f"00-{TRACE_ID}-b7ad6b7169203331-01", "baggage": "a=b"}
        call = {"name": "get_pet", "arguments": {"id": "rex", "note": "private"}, "_meta": meta}
        assert not client.ask("tools/call", call)["isError"]
        eventually(lambda: path.read_text().count("SpanKind.CLIENT") == 3)
        eventually(lambda: '"name": "tools/call get_pet"' in path.read_text())
        assert not elsewhere.only.headers["traceparent"]
    lines = [line for line in path.read_text().splitlines() if "SpanKind.CLIENT" in line]
    spans = list(map(json.loads, lines))
    assert [
        (
            span["name"],
            span["attributes"]["http.response.status_code"],
            span["status"]["status_code"],
        )
        for span in spans
    ] == [("GET /pets/{id}", 503, "ERROR"), ("GET /pets/{id}", 302, "UNSET"), ("GET", 200, "UNSET")]
    assert [each.headers["traceparent"].split("-")[1:3] for each in api.seen] == [
        [TRACE_ID, span["context"]["span_id"].removeprefix("0x")] for span in spans[:2]
    ]
    assert not any(each.headers["baggage"] for each in api.seen)
    assert not any(word in "".join(lines) for word in ("the-key", "rex", "private", "hush"))
