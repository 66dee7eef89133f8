"""`call_unchecked` gets past a wrong document, and past nothing else."""

from urllib.parse import unquote

import pytest
import yaml

from tests.support.api import Answer
from tests.support.clients import LEGACY, agree, decline
from tests.support.documents import (
    INTEGER,
    TEXT,
    document,
    operation,
    overlay,
    parameter,
    record,
    request_body,
)
from tests.support.projects import eventually, generate, init, save

FORM = "application/x-www-form-urlencoded"
LIST = {"type": "array", "items": TEXT}
NOTE = record("title", title=TEXT, amount=INTEGER, admin={"type": "boolean"}, org=TEXT)
GUARDS = {"admin": {"hidden": True}, "org": {"value": "acme"}, "sudo": {"hidden": True}}
OPERATIONS = {
    "GET /notes": operation(
        "list_notes",
        parameter("view", schema={**TEXT, "default": "all"}, required=True),
        parameter("page", schema=INTEGER),
        parameter("sudo_user"),
        parameter("filter[org]"),
        parameter("X-Trace", "header", INTEGER),
        arguments={"sudo_user": {"hidden": True}, "filter[org]": {"value": "acme"}},
        mask=["items.pin"],
        pagination={"style": "page", "argument": "page"},
    ),
    "POST /notes": operation("create_note", parameter("sudo"), body=NOTE, arguments=GUARDS),
    "GET /notes/{id}": operation("get_note"),
    "PUT /notes/{id}": operation("put_note", body=record(title=TEXT), merge=True),
    "PUT /rows/{id}": operation(
        "put_rows", parameter("delimiter", required=True), body={"type": "array"}
    ),
    "GET /users/{id}": operation("get_user"),
    "PUT /users/{id}": operation(
        "put_user", body=NOTE, merge=True, arguments={"admin": {"hidden": True}}
    ),
    "GET /jobs": operation("jobs", parameter("action"), confirm_when={"action": ["purge"]}),
    "GET /inner": operation("inner", exposed=None, internal=True),
    "GET /off": operation("off"),
}
KEY = {"key": {"type": "apiKey", "in": "query", "name": "api_key"}}
HOOKS = """
from .runtime.extend import ToolError, before_call

@before_call
async def limit(call):
    if int(call.arguments.get("amount", 0)) > 100:
        raise ToolError("Too much.")
    if call.arguments.get("title") == "sign":
        call.arguments["title"] = "signed"
"""


@pytest.fixture(scope="module")
def project(folder):
    spec = document(OPERATIONS, mcp={"unchecked_calls": True}, schemes=KEY, security=[{"key": []}])
    return generate(folder, spec, custom=HOOKS)


@pytest.fixture(scope="module")
def server(project, module_api):
    with project.stdio(module_api, person=agree, token="sesame-123", tool_denylist="off") as client:
        yield client


@pytest.fixture
def client(server, api):
    server.person, server.questions = agree, []
    return server


def unchecked(client, name, **given):
    return client.call("call_unchecked", name=name, **given)


def test_a_read_goes_as_written_with_its_credential_and_fixed_values(client, api):
    query = {"tag": ["a", "b&c"], "range": {"from": 1}, "_select": 2, "method": "card"}
    result = unchecked(client, "list_notes", arguments={"X-Trace": "7"}, query=query)
    assert api.only.target == (
        "/notes?filter%5Borg%5D=acme&tag=a&tag=b%26c&range%5Bfrom%5D=1&_select=2&method=card"
        "&api_key=sesame-123"
    )
    assert api.only.headers["X-Trace"] == "7"
    assert not client.questions
    assert "one page" in result.text


def test_the_question_shows_the_request(client, api):
    given = {"query": {"dry": True}, "body": "id\n1\n", "content_type": "text/csv"}
    unchecked(client, "put_rows", arguments={"id": "a b"}, **given)
    assert (api.only.body, api.only.headers["Content-Type"]) == (b"id\n1\n", "text/csv")
    question = client.questions[0]
    assert f"PUT {api.url}/rows/a%20b?dry=true&api_key=" in question
    assert 'Content-Type: text/csv\nBody: "id\\n1\\n"' in question
    assert "sesame" not in question


@pytest.mark.parametrize(
    ("name", "given"),
    [("create_note", {"body": {}}), ("jobs", {"query": {"Action[]": "purge"}})],
)
def test_a_write_or_a_guarded_read_asks_first(client, api, name, given):
    client.person = decline
    assert "declined" in unchecked(client, name, **given).text
    assert not api.seen


def test_files_and_forms(client, api):
    file = {"base64": "AP8=", "filename": "a.bin"}
    unchecked(client, "put_rows", arguments={"id": "1"}, body=file, content_type="image/png")
    unchecked(client, "create_note", body={"scan": file}, content_type="multipart/form-data")
    unchecked(client, "create_note", body="a=1;admin&a=2", content_type=FORM)
    image, multipart, form = api.seen
    assert (image.body, image.headers["Content-Type"]) == (b"\0\xff", "image/png")
    assert b'name="scan"; filename="a.bin"' in multipart.body and b"acme" in multipart.body
    assert form.body == b"org=acme&a=1%3Badmin&a=2"


@pytest.mark.parametrize(
    "query",
    [
        *({key: "x"} for key in ("sudo_user", "SudoUser", "sudo.user", "sudo_user[]", "ſudo user")),
        *({key: "x"} for key in ("sudo%5Fuser", "sudo_user\0", "api_key", "access_token")),
        *({key: "x"} for key in ("filter[org]", "filter.org", "filter")),
        {"filter": {"org": "x"}},
        *({key: "DELETE"} for key in ("_method", "$httpMethod", "X-HTTP-Method-Override")),
        {"method": "delete"},
        {"_method[]": ["DELETE"]},
    ],
)
def test_a_closed_key_is_refused_in_the_query(client, api, query):
    result = unchecked(client, "list_notes", query=query)
    assert "callers can't set" in result.text or "request's method" in result.text
    assert not api.seen


@pytest.mark.parametrize(
    ("given", "reason"),
    [
        ({"body": {"Admin": True}}, "can't set"),
        ({"body": {"org": "other"}}, "can't set"),
        ({"body": {"note": [{"admin": True}]}}, "can't set"),
        ({"body": {"sudo": "root"}}, "can't set"),
        ({"query": {"admin": True}}, "can't set"),
        ({"body": '{"\\u0061dmin": true}'}, "can't set"),
        ({"body": "%61dmin=1", "content_type": FORM}, "can't set"),
        ({"body": "_method=DELETE", "content_type": FORM}, "request's method"),
        ({"body": "{admin: true}"}, "not JSON"),
        ({"body": '{"a": ["\\ud800"]}'}, "UTF-8"),
        ({"body": "a=%FF", "content_type": FORM}, "UTF-8"),
        ({"body": [{"op": "add", "path": "/admin"}]}, "must be an object"),
        ({"body": '{"admin": true}', "content_type": "text/plain"}, "must be an object"),
        ({"body": {"text": "<admin/>"}, "content_type": "text/xml"}, "must be an object"),
        ({"body": {}, "content_type": "application/json; charset=utf-7"}, "UTF-8"),
        ({"body": {}, "content_type": "text/plain\r\nSudo: 1"}, "content_type must"),
        ({"arguments": {"sudo": "root"}}, "goes in query or body"),
        ({"body": {"extra": ["[redacted]"]}}, "hidden from you"),
        ({"body": "x=%5Bredacted%5D", "content_type": FORM}, "hidden from you"),
        ({"body": {"amount": 101}}, "Too much"),
        ({"body": "Amount=101", "content_type": FORM}, "Too much"),
        ({"query": {"amount": 101}}, "Too much"),
        ({"query": {"amount": 101}, "body": {"amount": 1}}, "twice"),
    ],
)
def test_the_guards_of_a_write_stay(client, api, given, reason):
    assert reason in unchecked(client, "create_note", **given).text
    assert not api.seen and not client.questions


@pytest.mark.parametrize(
    ("name", "given", "reason"),
    [
        ("off", {}, "Unknown tool"),
        ("inner", {}, "Unknown tool"),
        ("put_user", {"arguments": {"id": "1"}, "body": {"title": "a"}}, "could reset"),
        ("read_result", {}, "call it itself"),
        ("get_note", {"arguments": {"id": ".."}}, "part of the path"),
        ("get_note", {}, "Invalid arguments"),
        ("list_notes", {"arguments": {"X-Trace": "x"}}, "Invalid arguments"),
        (
            "put_rows",
            {"arguments": {"id": "1"}, "body": "x", "content_type": "multipart/mixed"},
            "Invalid",
        ),
        (
            "put_rows",
            {
                "arguments": {"id": "1"},
                "body": {"text": "sudo=1", "content_type": FORM},
                "content_type": "a/b",
            },
            "beside body",
        ),
    ],
)
def test_policy_path_and_headers_are_checked(client, api, name, given, reason):
    assert reason in unchecked(client, name, **given).text
    assert not api.seen


def test_what_a_hook_changes_is_shown_and_sent(client, api):
    unchecked(client, "create_note", body={"title": "sign", "new": None})
    assert api.only.json == {"title": "signed", "org": "acme", "new": None}
    assert '"title":"signed","org":"acme","new":null' in client.questions[0]


def test_masks_follow_a_reply_that_a_parameter_reshapes(client, api):
    api.default = Answer({"data": [{"pin": "4711"}], "echo": "sesame-123"})
    text = unchecked(client, "list_notes", query={"envelope": 1}).text
    assert "4711" not in text and "sesame" not in text


def test_nothing_is_merged_and_the_question_says_so(client, api):
    unchecked(client, "put_note", arguments={"id": "1"}, body={"colour": "red"})
    assert api.only.json == {"colour": "red"}
    assert "may be reset" in client.questions[0]


def test_a_token_covers_one_request(project, api):
    with project.stdio(api, LEGACY, token="t") as client:
        given = {"arguments": {"id": "1"}, "body": "a", "content_type": "text/csv"}
        token = unchecked(client, "put_rows", **given).token
        other = {**given, "content_type": "text/plain"}
        assert unchecked(client, "put_rows", **other, confirmation_token=token).failed
        assert not unchecked(client, "put_rows", **given, confirmation_token=token).failed
    assert api.only.body == b"a"


@pytest.mark.parametrize("status", [400, 404, 415, 422])
def test_the_apis_refusal_names_the_way_on(client, api, status):
    api.default = Answer(status=status)
    assert ("call_unchecked" in client.call("get_note", id="1").text) == (status != 404)
    assert "call_unchecked" not in unchecked(client, "get_note", arguments={"id": "1"}).text


def test_our_refusal_names_it_only_where_the_schema_is_the_cause(client):
    assert "call_unchecked" in client.call("create_note", title="a", colour="red").text
    assert "call_unchecked" not in client.call("create_note", title="[redacted]").text


@pytest.mark.parametrize("settings", [{"read_only": "true"}, {"auth": "none"}])
def test_it_is_absent_with_read_only_or_auth(tmp_path, settings):
    spec = document({"GET /a": operation("a")}, mcp={"unchecked_calls": True})
    with generate(tmp_path, spec, "--hosting").http(**settings) as server:
        assert list(server.client().tools()) == ["a"]
        assert "call_unchecked" not in server.client().call("a", x=1).text


def test_init_drafts_the_key(tmp_path):
    with init(tmp_path, document({"GET /a": operation("a", exposed=None)})).stdio() as client:
        assert "call_unchecked" in client.tools()


SECRET = "hunter"
FILE = {"text": SECRET, "filename": "a.txt"}
MULTIPART = "multipart/form-data"
# What the document says, the unchecked call, and the same as arguments once it is corrected.
CORRECTED = [
    (
        operation("a", parameter("d", schema={**TEXT, "default": ","}, required=True), body=LIST),
        {"body": SECRET, "content_type": "text/csv"},
        {"body": SECRET},
    ),
    (
        operation("a", parameter("n", schema=INTEGER), parameter("t", schema=LIST, explode=False)),
        {"query": {"n": SECRET, "t": ["a", SECRET], "new": 1, "f": {"x": SECRET}}},
        {"n": SECRET, "t": ["a", SECRET], "new": 1, "f_x": SECRET},
    ),
    (operation("a", parameter("t", schema=LIST)), {"query": {"t": "a,b"}}, {"t": ["a", "b"]}),
    (
        operation("a", body=request_body(record("x", "y", x=TEXT, y=TEXT), required=False)),
        {"body": {"y": [SECRET], "z": {"k": SECRET}}},
        {"y": [SECRET], "z": {"k": SECRET}},
    ),
    (operation("a"), {"body": [SECRET]}, {"body": [SECRET]}),
    (operation("a"), {"body": {"x": SECRET}}, {"x": SECRET}),
    (operation("a"), {"body": FILE, "content_type": "image/png"}, {"body": FILE}),
    (
        operation("a", body=request_body({**TEXT, "format": "binary"}, "image/gif")),
        {"body": {**FILE, "content_type": "image/png"}},
        {"body": FILE},
    ),
    (operation("a"), {"body": {f"{SECRET}@x.y": 1}}, {"body": {f"{SECRET}@x.y": 1}}),
    (operation("a", body=LIST), {"body": {"x": SECRET}}, {"body": {"x": SECRET}}),
    (
        operation("a", body=record("x", x=TEXT)),
        {"body": f"x={SECRET}&y=1", "content_type": FORM},
        {"x": SECRET, "y": "1"},
    ),
    (
        operation("a", body=record(x=TEXT)),
        {"body": {"x": FILE}, "content_type": MULTIPART},
        {"x": FILE},
    ),
    (
        operation(
            "a",
            body={
                **record(x=TEXT, y=TEXT, z=TEXT),
                "anyOf": [{"required": ["x"]}, {"required": ["y"]}],
            },
        ),
        {"body": {"z": SECRET}},
        {"z": SECRET},
    ),
]


def on_the_wire(request):
    media_type, _, boundary = request.headers.get("Content-Type", "").partition("; boundary=")
    return unquote(request.target), media_type, request.body.replace(boundary.encode(), b"")


def test_the_logged_actions_make_the_same_requests_as_checked_calls(tmp_path, api):
    routes = {
        f"POST /it's/{at}#a": {**case[0], "operationId": f"a{at}"}
        for at, case in enumerate(CORRECTED)
    }
    spec = document(routes, mcp={"unchecked_calls": True})
    with generate(tmp_path / "wrong", spec).http(api) as server:
        for at, (_, given, _) in enumerate(CORRECTED):
            assert not unchecked(server.client(person=agree), f"a{at}", **given).failed
        eventually(lambda: server.log.count("x-mcp:") == len(CORRECTED))
    assert SECRET not in server.log and "Also correct" not in server.log
    actions = yaml.safe_load("\n".join(x for x in server.log.splitlines() if x.startswith("  ")))
    fixes = save(tmp_path / "fixes.json", overlay(*actions))
    sent = list(map(on_the_wire, api.seen))
    api.reset()
    with generate(tmp_path / "right", spec, "--overlay", fixes).stdio(api) as client:
        for at, (_, _, arguments) in enumerate(CORRECTED):
            result = client.call(f"a{at}", **arguments)
            assert not result.failed, result.text
    assert list(map(on_the_wire, api.seen)) == sent
