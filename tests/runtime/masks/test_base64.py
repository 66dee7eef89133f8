"""A secret in a file that a reply holds as base64 is masked, however the reply is read."""

import base64
import json

import pytest

from tests.support.api import Answer
from tests.support.documents import TEXT, document, operation, record
from tests.support.projects import generate

BYTES = {**TEXT, "format": "byte"}
SPEC = document(
    {
        "GET /file": operation("file", mask=["pin"]),
        "GET /brief": operation("brief", mask=["pin"], brief=True),
        "GET /open": operation("open", mask=[]),
        "GET /map": operation("map", reply=record(data={"additionalProperties": BYTES})),
        "GET /list": operation("list", reply=record(next_cursor=BYTES)),
        "GET /whole": operation("whole", reply=BYTES),
        "PUT /file": operation("save", body=record(content=BYTES)),
    },
    mcp={"select": True},
)
CUSTOM = '''
from .api import Api
from .runtime.extend import tool


@tool(read_only=True)
async def moved(api: Api) -> dict:
    """Passes on a file under another name."""
    return {"it": (await api.file())["content"]}


@tool(read_only=True)
async def told(api: Api) -> str:
    """Puts a file into a sentence."""
    return f"It is {(await api.map())['data']['a']}."
'''
TOKEN = "secret-token-1234"
SETTINGS, MASKED = "DB_PASSWORD=hunter2x\n", "DB_PASSWORD=[redacted]\n"


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def file_of(text, name="a"):
    lines = base64.encodebytes(text.encode()).decode()
    return Answer({"name": name, "content": lines, "encoding": "base64"})


@pytest.fixture(scope="module")
def project(folder):
    return generate(folder, SPEC, custom=CUSTOM)


@pytest.fixture
def client(project, api):
    with project.stdio(api, token=TOKEN) as client:
        yield client


@pytest.mark.parametrize(
    ("name", "text", "left"),
    [
        ("a", SETTINGS, MASKED),
        ("a", f"curl -u {TOKEN}\n", "curl -u [redacted]\n"),
        ("a", '{"pin": "482913"}', '{"pin":"[redacted]"}'),
        ("a.csv", "user,password\nann,hunter2x\n", "user,password\nann,[redacted]\n"),
        ("a.csv", "password\nhunter2x\n", "password\n[redacted]\n"),
        ("a.csv", "user,password,note\nann,hunter2x\n", "user,password,note\nann,[redacted]\n"),
        (
            "a",
            'password,note\nhunter2x,a\n"\n\n\n\n",b\n',
            'password,note\n[redacted],a\n"\n\n\n\n",b\n',
        ),
        ("a.TSV", "user\tpassword\nann\thunter2x\n", "user\tpassword\nann\t[redacted]\n"),
    ],
)
def test_the_text_is_masked_whole_selected_or_in_brief(client, api, name, text, left):
    api.default = file_of(text, name)
    whole = client.call("file")
    assert whole.json["content"] == client.call("brief", _select="content").json == encoded(left)
    assert "Secrets are masked in: content." in whole.text
    assert client.call("brief").json["content"] == {"text": left}


def test_text_that_names_a_masked_field_is_withheld(client, api):
    api.default = file_of("pin: 482913\n")
    assert client.call("brief").json["content"] == "[redacted]"


def test_a_kept_result_is_masked(client, api):
    api.default = file_of("A line.\n" * 30_000 + SETTINGS)
    handle = client.call("file").next_arguments["result"]
    end = client.call("read_result", result=handle, path="content", offset=-100).body
    assert base64.b64decode(end).decode().endswith(MASKED)


def test_a_result_without_a_limit_is_masked(project, api):
    api.default = file_of(SETTINGS)
    with project.stdio(api, max_result_chars=0) as client:
        assert client.call("brief").json["content"] == encoded(MASKED)


def test_the_document_may_say_what_is_base64(client, api):
    data = {".env": encoded(SETTINGS), "logo": "iVBORw0KGgo=", "odd": 'a":"b\\'}
    api.default = Answer(json.dumps({"data": data}).replace("=", "\\u003d"))
    assert client.call("map").json == {"data": {**data, ".env": encoded(MASKED)}}


@pytest.mark.parametrize(
    "placed",
    [
        lambda it: it,
        lambda it: {"files": ["iVBORw0KGgo=", it]},
        lambda it: {"tls.key": it, "before": it, "app.version": it},
    ],
)
def test_it_is_found_wherever_it_stands(client, api, placed):
    api.default = Answer(json.dumps(placed(encoded(SETTINGS))))
    assert client.call("whole").json == placed(encoded(MASKED))


def test_a_custom_tool_may_move_it(client, api):
    api.default = file_of(SETTINGS)
    assert client.call("moved").json == {"it": encoded(MASKED)}
    api.default = Answer({"data": {"a": encoded(SETTINGS)}})
    assert client.call("told").body == f"It is {encoded(MASKED)}."


def test_copies_before_it_are_masked(client, api):
    def files(secret):
        texts = {"a": f"login {secret}\n", "b": f"DB_PASSWORD={secret}\n"}
        return {"note": f"Use {secret}", "data": {key: encoded(texts[key]) for key in texts}}

    api.default = Answer(files("hunter2x"))
    assert client.call("map").json == files("[redacted]")


@pytest.mark.parametrize(
    "text", ["Shipping is spinning up.\n", "import os, secrets\nimport a, b\n\nrun()\n"]
)
def test_text_that_only_looks_like_a_masked_field_or_a_table_stays(client, api, text):
    api.default = Answer([{"name": "about.csv"}, file_of(text).body])
    assert client.call("file").json == api.default.body


def test_what_is_clean_needed_or_unmasked_stays_as_it_came(client, api):
    api.default = file_of("A line.\n" * 30)
    assert client.call("file").json == api.default.body
    api.default = file_of(SETTINGS)
    assert client.call("open").json == api.default.body
    api.default = Answer({"next_cursor": encoded('{"token": "a1b2c3d4e5f6"}')})
    assert client.call("list").json == api.default.body


def test_masked_base64_is_not_written_back(client, api):
    api.default = file_of(SETTINGS)
    assert client.call("save", content=client.call("file").json["content"]).failed
    wrapped = base64.encodebytes(f"{'#' * 40}\n{MASKED}".encode()).decode()
    assert client.call("save", content=wrapped).failed
    assert len(api.seen) == 1
