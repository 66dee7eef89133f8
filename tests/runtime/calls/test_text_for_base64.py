"""An argument that the document says is base64 also takes `{"text": ...}`."""

import base64
import json

import pytest
from xmcpgen.compiler.base64_fields import format_in_prose

from tests.support.documents import TEXT, document, operation, parameter, record
from tests.support.projects import generate

BYTES = {**TEXT, "format": "byte"}
IN_PROSE = {**TEXT, "description": "content must be base64 encoded"}
FIELDS = record(
    by_format=BYTES,
    by_encoding={**TEXT, "contentEncoding": "base64"},
    by_prose=IN_PROSE,
    nullable={"anyOf": [TEXT, {"type": "null"}], "description": "Base64 of the file."},
    in_url={**TEXT, "description": "The message, in base64url."},
    files={"type": "array", "items": record(content=IN_PROSE)},
    either={"anyOf": [BYTES, record(text=TEXT)]},
    plain=TEXT,
)
FILTER = parameter("filter", description="A Base64-encoded filter.")
SPEC = document(
    {
        "POST /files": operation("create", body=FIELDS),
        "POST /loose": operation("loose", body=FIELDS, validation="loose"),
        "PUT /files": operation("replace", body=FIELDS, requires_confirmation=True),
        "POST /uploads": {
            **operation("upload", requires_confirmation=True),
            "requestBody": {"content": {"application/octet-stream": {}}},
        },
        "GET /files": operation("search", FILTER),
    }
)
CUSTOM = '''
from .runtime.extend import tool


@tool()
async def greet(api) -> None:
    """Stores a greeting."""
    await api.create(by_prose={"text": "a = 1\\n"})
'''
WRITTEN, ENCODED = {"text": "a = 1\n"}, "YSA9IDEK"


@pytest.fixture(scope="module")
def project(folder):
    return generate(folder, SPEC, custom=CUSTOM)


@pytest.fixture(scope="module")
def client(project, module_api):
    with project.stdio(module_api) as client:
        yield client


@pytest.mark.parametrize("tool", ["create", "loose"])
@pytest.mark.parametrize("name", ["by_format", "by_encoding", "by_prose", "nullable"])
@pytest.mark.parametrize("given", [WRITTEN, json.dumps(WRITTEN), ENCODED])
def test_text_is_sent_as_base64(client, api, tool, name, given):
    client.call(tool, **{name: given})
    assert api.only.json == {name: ENCODED}


def test_it_is_offered(client):
    schema = client.tools()["create"]["inputSchema"]["properties"]["by_prose"]
    assert schema["description"] == IN_PROSE["description"]
    assert schema["anyOf"][1]["required"] == ["text"]


def test_it_works_in_a_list_a_query_and_a_custom_tool(client, api):
    client.call("create", files=json.dumps([{"content": WRITTEN}]))
    client.call("search", filter=WRITTEN), client.call("greet")
    in_list, in_query, custom = api.seen
    assert in_list.json == {"files": [{"content": ENCODED}]}
    assert in_query.target.endswith(f"?filter={ENCODED}")
    assert custom.json == {"by_prose": ENCODED}


def test_it_works_in_a_script(project, api):
    with project.stdio(api, tool_mode="code", search_model="off") as client:
        client.call("run_script", code=f"await api.search(filter={WRITTEN})")
    assert api.only.target.endswith(f"?filter={ENCODED}")


def test_a_question_shows_the_text_without_its_secrets(client):
    secret = {"text": "DB_PASSWORD=hunter2-x9"}
    asked = client.call("replace", by_format=WRITTEN, by_prose=secret, plain=ENCODED).text
    assert 'by_format: {"text":"a = 1\\n"}' in asked and f'plain: "{ENCODED}"' in asked
    assert "DB_PASSWORD=[redacted]" in asked
    assert '{"text":"a = 1\\n"}' in client.call("upload", body={"base64": ENCODED}).text


def test_the_alphabet_is_the_documents(client, api):
    client.call("create", in_url={"text": "я???>"}, by_format={"text": "я???>"})
    assert api.only.json == {
        "in_url": base64.urlsafe_b64encode("я???>".encode()).decode(),
        "by_format": base64.b64encode("я???>".encode()).decode(),
    }


def test_an_object_that_the_api_takes_is_sent_as_it_is(client, api):
    client.call("create", either=WRITTEN)
    assert api.only.json == {"either": WRITTEN}


@pytest.mark.parametrize(
    "arguments",
    [
        {"plain": WRITTEN},
        {"by_format": {"text": 1}},
        {"by_format": {**WRITTEN, "more": 1}},
        {"by_format": {"text": "KEY=[redacted]"}},
        *({"plain": base64.b64encode(b"x" * n + b"[redacted]!").decode()} for n in range(3)),
    ],
)
def test_anything_else_is_refused(client, api, arguments):
    assert client.call("create", **arguments).failed
    assert not api.seen


@pytest.mark.parametrize(
    "prose",
    [
        "Plain text, not base64.",
        "The content, which may be base64 encoded.",
        "Base64 if `encoding` says so.",
        "A data URI with base64 content.",
        "An opaque base64 cursor.",
        'The encoding: "utf-8" and "base64" are supported.',
    ],
)
def test_prose_that_leaves_it_open_counts_for_nothing(prose):
    assert format_in_prose(prose) is None
