"""A credential that the API echoes is masked, and nothing else is."""

import base64
import html
import json
from urllib.parse import quote

import pytest

from tests.support.api import Answer
from tests.support.documents import document, operation
from tests.support.projects import generate

TOKEN = "c2Vj/cmV0+dG9r&ZW4xMjM0NQ=="
HEADERS = {
    "X-Author-Id": "123456",
    "X-Project-Key": "HARBOUR",
    "X-Api-Key": "90817263",
    "Cookie": "theme=dark; sid=0f1e2d3c4b5a",
}
SCHEMES = {
    "Bearer": {"type": "http", "scheme": "bearer"},
    "Basic": {"type": "http", "scheme": "basic"},
}
SPEC = document(
    {"GET /a": operation("read", more={"security": [{"Bearer": []}, {"Basic": []}]})},
    schemes=SCHEMES,
)


@pytest.fixture(scope="module")
def client(folder, module_api):
    settings = {"token": TOKEN, "token_basic": "ann:pw12", "headers": json.dumps(HEADERS)}
    with generate(folder, SPEC).stdio(module_api, **settings) as client:
        yield client


SPELLINGS = [
    TOKEN,
    TOKEN.replace("=", "\\u003d").replace("+", "\\u002B").replace("/", "\\/"),
    "".join(f"\\u{ord(each):04x}" for each in TOKEN),
    TOKEN.replace("=", "\\\\u003d"),
    quote(TOKEN),
    quote(TOKEN, safe="").replace("%2F", "%2f"),
    quote(quote(TOKEN, safe="")),
    html.escape(TOKEN).replace("=", "&#x3D;"),
    "pw12",
    base64.b64encode(b"ann:pw12").decode(),
    "90817263",
    "0f1e2d3c4b5a",
]


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_an_echo_is_masked_however_it_is_written(client, api, spelling):
    api.queue = [
        Answer(f'{{"error": "bad\\n{spelling} given"}}'.replace("\n", "\\n"), 401),
        Answer(f"<p>bad {spelling}</p>", 401, {"Content-Type": "text/html"}),
    ]
    assert client.call("read").body == '{"error": "bad\\n[redacted] given"}'
    assert client.call("read").body == "<p>bad [redacted]</p>"


def test_an_echo_is_masked_in_headers_and_in_other_charsets(client, api):
    headers = {"Content-Type": "text/plain; charset=utf-16", "Location": f"/x?k={quote(TOKEN)}"}
    api.default = Answer(f"München {TOKEN}".encode("utf-16"), 201, headers)
    result = client.call("read")
    assert result.body == "München [redacted]" and "Location: /x?k=[redacted]" in result.text


def test_nothing_else_is_masked_and_json_stays_valid(client, api):
    kept = {
        "id": 81234567,
        "author": "123456",
        "key": "HARBOUR-12",
        "pw12": "apw123",
        "n": 1908172635,
    }
    api.default = Answer({**kept, "theme": "dark", "user": "ann", "echo": 90817263})
    assert client.call("read").json == {
        **kept,
        "theme": "dark",
        "user": "ann",
        "echo": "[redacted]",
    }
