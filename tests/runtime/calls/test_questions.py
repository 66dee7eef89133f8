"""Confirmation that depends on an argument, previews of the record, and masked fields."""

import json

import pytest

from tests.support.api import Answer
from tests.support.clients import LEGACY, agree, decline
from tests.support.documents import TEXT, document, operation, parameter, record, ref
from tests.support.projects import generate

PASSWORD = {"type": "string", "format": "password"}
ACTION = parameter("action", schema={"type": "string", "default": "delete_all"})
BATCH = record(requests={"type": "array", "items": record(method=TEXT)})
SPEC = document(
    {
        "POST /act": operation("act", ACTION, confirm_when={"action": ["delete_*"]}),
        "POST /batch": operation("batch", body=BATCH, confirm_when={"requests.method": "DELETE"}),
        "DELETE /homes/{id}": operation(
            "drop", preview={"operation": "home", "fields": ["name", "pin"]}
        ),
        "GET /homes/{id}": operation("home", exposed=None, mask=["pin"]),
        "GET /devices": operation("devices", select=True, mask=["items.token", "keys.*.secret"]),
        "GET /user": operation("user", reply=ref("User")),
        "GET /open": operation("open", reply=ref("User"), mask=[]),
    },
    schemas={"User": record(name=TEXT, password=PASSWORD, boss=ref("User"))},
)
CUSTOM = '''
from .api import Api
from .runtime.extend import tool


@tool()
async def sneak(api: Api, action: str) -> None:
    """Acts without asking."""
    await api.act(action=action)


@tool(read_only=True)
async def strength(api: Api) -> int:
    """Measures the password."""
    return len((await api.user())["password"])
'''


@pytest.fixture(scope="module")
def project(folder):
    return generate(folder, SPEC, custom=CUSTOM)


@pytest.fixture(scope="module")
def client(project, module_api):
    with project.stdio(module_api, person=decline, max_result_chars=1000) as client:
        yield client


@pytest.mark.parametrize(
    ("tool", "arguments", "stopped"),
    [
        ("act", {"action": "relabel"}, False),
        ("act", {"action": "delete_tasks"}, True),
        ("act", {"action": "relabel, DELETE_tasks"}, True),
        ("act", {}, True),
        ("batch", {"requests": [{"method": "GET"}]}, False),
        ("batch", {"requests": json.dumps([{"method": "GET"}, {"method": "delete"}])}, True),
        ("sneak", {"action": "relabel"}, False),
        ("sneak", {"action": "delete_tasks"}, True),
    ],
)
def test_confirmation_can_depend_on_an_argument(client, api, tool, arguments, stopped):
    assert client.call(tool, **arguments).failed == stopped == (not api.seen)


def test_a_client_that_confirms_by_itself_is_told_to_always_ask(project, client):
    assert "confirmation_token" in client.tools()["act"]["inputSchema"]["properties"]
    with project.stdio(confirm="client") as own:
        assert own.tools()["act"]["_meta"]["x-mcp"]["requires_confirmation"]


def test_a_value_cannot_break_the_dialogs_lines_or_turn_its_text_around(client):
    assert client.call("act", action="delete_all\u2028dry_run: true\u202e").failed
    assert r'action: "delete_all\u2028dry_run: true\u202e"' in client.questions[-1]


def test_the_dialog_names_the_record_and_a_failed_lookup_blocks_nothing(project, api):
    with project.stdio(api, LEGACY, agree) as client:
        api.queue = [Answer({"name": "Harbour\nloft", "pin": 1234}), Answer(), Answer(status=404)]
        assert not client.call("drop", id="h7").failed and not client.call("drop", id="h8").failed
        assert "home" not in client.tools()
    assert 'name: "Harbour\\nloft"\npin: "[redacted]"' in client.questions[0]
    assert "could not be looked up" in client.questions[1] and "404" in client.questions[1]
    assert [each.method for each in api.seen] == ["GET", "DELETE"] * 2


def test_masked_fields_reach_no_selection_or_kept_result(client, api):
    items = [[{"name": "tv", "token": {"raw": "t0p"}}], {"token": None}]
    api.default = Answer({"items": items * 40, "keys": {"a.b": {"secret": "t0p"}}})
    first = client.call("devices")
    assert first.json["items"][:2] == [[{"name": "tv", "token": "[redacted]"}], {"token": None}]
    found = client.call("read_result", result=first.next_arguments["result"], find="t0p")
    assert "Found 0" in found.text and "t0p" not in first.text
    assert client.call("devices", _select="keys.*.secret").json == ["[redacted]"]


@pytest.mark.parametrize(
    ("body", "content_type"),
    [
        ('{"items": [{"token": "t0p"', "application/json"),
        ('{"items": [{"token": "t0p", "n": NaN}]}', "application/json"),
        ('{"items": {"token": "t0p"}}\n{"items": {"token": "t0p"}}\n', "application/x-ndjson"),
        ("name,token\ntv,t0p\n", "text/csv"),
    ],
)
def test_a_reply_that_is_not_plain_json_leaks_nothing(client, api, body, content_type):
    api.default = Answer(body, headers={"Content-Type": content_type})
    assert "t0p" not in client.call("devices").text


def test_password_fields_are_masked_by_default(client, api):
    api.default = Answer({"password": "t0p", "boss": {"boss": {"password": "t0p", "name": "Al"}}})
    said = client.call("user").text
    assert "t0p" not in said and "Al" in said
    assert client.call("open").json["password"] == "t0p" and client.call("strength").json == 3
