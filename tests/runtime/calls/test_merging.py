"""`merge: true`: a PUT keeps what the call leaves out."""

import json
import re

import pytest

from tests.support.api import Answer
from tests.support.clients import LEGACY, RpcError, agree, decline
from tests.support.documents import INTEGER, TEXT, document, operation, parameter, record, ref
from tests.support.projects import Project, generate, refusal, save, xmcpgen

SCHEMAS = {
    "Radio": record("band", "power", band=TEXT, power={**INTEGER, "default": 1}),
    "Network": record(
        *("label", "vlan", "radio"),
        id={**TEXT, "readOnly": True},
        label=TEXT,
        vlan=INTEGER,
        rate={"type": "number"},
        note={**TEXT, "nullable": True},
        password={**TEXT, "format": "password"},
        radio=ref("Radio"),
        peers={"type": "array", "items": record(host=TEXT, seen={**TEXT, "readOnly": True})},
        tags={"type": "object", "additionalProperties": TEXT},
    ),
    "Pair": record(name=TEXT, size=INTEGER),
}
NETWORK = {
    "label": "Guests",
    "vlan": 30,
    "rate": 1,
    "note": "old",
    "password": "plum-tree-1987",
    "radio": {"band": "5", "power": 9},
    "peers": [{"host": "a"}],
    "tags": {"floor": "2", "room": "b"},
}
PAIR = {"name": "a", "size": 1}
OWNED = record(name=TEXT, owner={**TEXT, "readOnly": True})
IF_MATCH = parameter("If-Match", "header", required=True)


def item(path, name, body, *parameters, **keys):
    return {
        f"GET {path}": operation(f"get_{name}", reply=body, exposed=None),
        f"PUT {path}": operation(name, *parameters, body=body, **{"merge": True, **keys}),
    }


SPEC = document(
    {
        **item("/networks/{id}", "network", ref("Network")),
        **item("/asked/{id}", "asked", ref("Network"), requires_confirmation=True),
        **item("/pair", "pair", ref("Pair")),
        **item("/wrapped", "wrapped", record(pair=ref("Pair"))),
        **item("/hidden", "hidden", ref("Pair"), arguments={"size": {"hidden": True}}),
        **item("/fixed", "fixed", ref("Pair"), arguments={"size": {"value": 7}}),
        **item("/tagged", "tagged", ref("Pair"), IF_MATCH),
        **item("/open", "open", {"type": "object", "additionalProperties": True}),
        **item("/loose", "loose", {**OWNED, "additionalProperties": True}),
        "GET /user": operation("get_user", reply=record(data=record(boss=ref("Pair")))),
        "PUT /user": operation("user", body=record(name=TEXT, boss=record(name=TEXT)), merge=True),
        **item("/plain", "plain", ref("Pair"), merge=None),
    },
    schemas=SCHEMAS,
)
CUSTOM = '''
from .api import Api
from .runtime.extend import after_call, tool


@tool()
async def relabel(api: Api) -> None:
    """Renames a network."""
    await api.network(id="7", label="Staff")


@after_call
async def trim(call, reply):
    return reply.with_json({"name": "a"}) if call.tool.name == "get_hidden" else None
'''


@pytest.fixture(scope="module")
def project(folder):
    return generate(folder, SPEC, custom=CUSTOM)


@pytest.fixture(scope="module")
def client(project, module_api):
    """It has no dialog, so a question comes as an error with a token."""
    with project.stdio(module_api) as client:
        yield client


def written(api):
    return [each.json for each in api.seen if each.method == "PUT"]


def without(record, key):
    return {name: value for name, value in record.items() if name != key}


def token_in(result):
    return re.search(r'"confirmation_token": "(\w+)"', result.text)[1]


@pytest.mark.parametrize(
    ("given", "changed"),
    [
        ({"vlan": 31}, {"vlan": 31}),
        ({"note": None}, {"note": None}),
        ({"radio": {"band": "2"}}, {"radio": {"band": "2", "power": 9}}),
        ({"peers": []}, {"peers": []}),
        ({"tags": {"room": None, "wing": "c"}}, {"tags": {"floor": "2", "wing": "c"}}),
    ],
)
def test_the_given_fields_are_laid_over_the_true_record(client, api, given, changed):
    own = {"id": "7", "url": "/networks/7", "peers": [{"host": "a", "seen": "today"}]}
    api.default = Answer(NETWORK | own, headers={"ETag": '"v3"'})
    result = client.call("network", id="7", **given)
    assert written(api) == [NETWORK | changed]
    assert [each.path for each in api.seen] == ["/networks/7"] * 2
    assert api.seen[1].headers["If-Match"] == '"v3"'
    assert "plum" not in result.text


def test_numbers_and_values_that_the_document_lacks_are_carried_as_they_are(client, api):
    api.default = Answer('{"a": 1.10, "b": [12345678901234567890123, 0.1234567890123456789012]}')
    client.call("open", body={"c": 1})
    expected = b'{"a":1.10,"b":[12345678901234567890123,0.1234567890123456789012],"c":1}'
    assert api.seen[1].body == expected


@pytest.mark.parametrize(
    ("tool", "given", "read", "sent"),
    [
        ("pair", {"name": "b"}, {"name": "ok", "data": PAIR}, {"name": "b", "size": 1}),
        ("pair", {"name": "b"}, {"pair": PAIR}, {"name": "b", "size": 1}),
        ("pair", {"name": "b"}, {"name": "a", "size": None}, {"name": "b"}),
        ("wrapped", {"pair": {"size": 2}}, {"pair": PAIR}, {"pair": {"name": "a", "size": 2}}),
        ("wrapped", {"pair": {"size": 2}}, PAIR, {"pair": {"name": "a", "size": 2}}),
        ("hidden", {"name": "b"}, PAIR, {"name": "b", "size": 1}),
        ("loose", {}, {"name": "a", "owner": "b", "x": 1}, {"name": "a", "x": 1}),
        (
            "user",
            {"name": "b"},
            {"data": {"name": "a", "boss": PAIR | {"custom": 1}}},
            {"name": "b", "boss": {"name": "a", "custom": 1}},
        ),
        ("fixed", {}, PAIR, {"name": "a", "size": 7}),
    ],
)
def test_envelopes_and_arguments_that_callers_cannot_give(client, api, tool, given, read, sent):
    api.default = Answer(read)
    assert not client.call(tool, **given).failed
    assert written(api) == [sent]


def test_a_nested_record_is_not_taken_for_the_record(client, api):
    api.default = Answer({"id": 1, "owner": PAIR})
    assert "name (the read lacks it)" in client.call("pair", size=2).text
    assert not written(api)


@pytest.mark.parametrize(
    ("tool", "given", "sent"),
    [("pair", {}, None), ("tagged", {}, 'W/"3"'), ("tagged", {"If-Match": '"2"'}, '"2"')],
)
def test_a_weak_etag_goes_only_where_the_header_is_declared(client, api, tool, given, sent):
    api.default = Answer(PAIR, headers={"ETag": 'W/"3"'})
    client.call(tool, size=2, **given)
    assert api.seen[1].headers["If-Match"] == sent


def test_a_record_that_changed_is_not_overwritten(client, api):
    api.queue = [Answer(PAIR, headers={"ETag": '"1"'}), Answer(status=412)]
    result = client.call("pair", size=2)
    assert result.failed and len(api.seen) == 2
    assert "changed since it was read" in result.text


@pytest.mark.parametrize("answer", [Answer(status=404), Answer("<html>"), Answer([PAIR])])
def test_nothing_is_sent_if_the_read_fails(client, api, answer):
    api.default = answer
    assert "Nothing was sent" in client.call("pair", size=2).text
    assert not written(api)


@pytest.mark.parametrize(
    ("read", "named"),
    [
        (without(NETWORK, "password"), "password (the read lacks it)"),
        (NETWORK | {"password": "****"}, "password (the API hides its value)"),
        *(
            (NETWORK | {"password": shown}, "password (the API hides its value)")
            for shown in ("$encrypted$", "<hidden>", "sk-...a1b2", "ab***yz", "xxxxxxxx")
        ),
        (NETWORK | {"note": "**** **** **** 4242"}, "note (the API hides its value)"),
        (NETWORK | {"note": "host: db\nkey: sk-ab****\n"}, "note (the API hides its value)"),
        (NETWORK | {"password": None}, "password (the API hides its value)"),
        (NETWORK | {"note": "db://app:****@host"}, "note (the API hides its value)"),
        (NETWORK | {"note": {"id": 4}}, "note (the read gives another shape)"),
        (NETWORK | {"peers": ["a"]}, "peers[] (the read gives another shape)"),
    ],
)
def test_a_field_that_cannot_be_carried_over_is_named_first(client, api, read, named):
    api.default = Answer(read)
    question = client.call("network", id="7", vlan=31)
    assert named in question.text and not written(api)
    client.call("network", id="7", vlan=31, confirmation_token=token_in(question))
    assert written(api) == [without(NETWORK, re.match(r"\w+", named)[0]) | {"vlan": 31}]


@pytest.mark.parametrize("note", ["Soon...", "/***** Setup *****/\nrun()", "**Note:***a*\nb"])
def test_stars_and_dots_in_a_text_are_carried_over(client, api, note):
    api.default = Answer(NETWORK | {"note": note})
    client.call("network", id="7", vlan=31)
    assert written(api)[0]["note"] == note


def test_a_field_that_is_given_needs_no_carrying(client, api):
    api.default = Answer(without(NETWORK, "password"))
    assert not client.call("network", id="7", password="new").failed


def test_a_token_does_not_cover_a_greater_loss(client, api):
    api.queue = [Answer(without(NETWORK, "note"))]
    api.default = Answer(without(without(NETWORK, "note"), "rate"))
    token = token_in(client.call("network", id="7", vlan=31))
    again = client.call("network", id="7", vlan=31, confirmation_token=token)
    assert "rate (the read lacks it)" in again.text and not written(api)


def test_a_dialog_shows_no_secret_and_the_record_is_read_again_after_it(project, api):
    with project.stdio(api, LEGACY, agree) as client:
        api.queue = [Answer(NETWORK), Answer(NETWORK | {"label": "Staff"})]
        client.call("asked", id="7", vlan=31)
        api.queue = [Answer(NETWORK), Answer(without(NETWORK, "note"))]
        refused = client.call("asked", id="7", vlan=32)
    assert written(api) == [NETWORK | {"label": "Staff", "vlan": 31}]
    assert "more would be lost: note" in refused.text
    assert "plum" not in str(client.questions)


def test_a_no_stands_though_the_record_would_now_lose_nothing(project, api):
    api.queue, api.default = [Answer(without(NETWORK, "note"))], Answer(NETWORK)
    with project.stdio(api, person=decline) as client, pytest.raises(RpcError):
        client.call("network", id="7", vlan=31)
    assert not written(api)


def test_an_error_that_echoes_a_carried_secret_is_masked(client, api):
    api.queue = [Answer(NETWORK), Answer({"error": "plum-tree-1987 is too weak"}, status=422)]
    said = client.call("network", id="7", vlan=31).text
    assert "too weak" in said and "plum" not in said


def test_a_custom_tool_merges_and_cannot_lose_a_field(client, api):
    api.queue = [Answer(NETWORK), Answer(), Answer(without(NETWORK, "note"))]
    assert not client.call("relabel").failed
    assert "note (the read lacks it)" in client.call("relabel").text
    assert written(api) == [NETWORK | {"label": "Staff"}]


def test_what_clients_and_readers_are_told(project, client):
    tools = client.tools()
    assert "get_network" not in tools
    assert tools["network"]["inputSchema"]["required"] == ["id"]
    assert "default" not in json.dumps(tools["network"]["inputSchema"])
    assert "the rest are kept" in tools["network"]["description"]
    assert "left out may be reset" in tools["plain"]["description"]
    page = (project.folder / "TOOLS.md").read_text()
    assert "**Fields left out:** kept" in page and "**Fields left out:** may be reset" in page
    with project.stdio(confirm="client") as own:
        assert own.tools()["network"]["_meta"]["x-mcp"]["requires_confirmation"]


@pytest.mark.parametrize(
    ("read", "body", "said"),
    [
        (None, ref("Pair"), "needs a GET of the same path"),
        (operation("b"), {"type": "array"}, "one JSON object"),
        (operation("b", requires_confirmation=True), ref("Pair"), "asks no confirmation"),
        (operation("b", parameter("q", required=True)), ref("Pair"), 'no value for "q"'),
    ],
)
def test_a_merge_that_cannot_work_is_refused(tmp_path, read, body, said):
    operations = {
        "PUT /a": operation("a", body=body, merge=True),
        **({"GET /a": read} if read else {}),
    }
    assert said in refusal(tmp_path, document(operations, schemas=SCHEMAS))


def test_init_drafts_it_where_a_get_fits_and_lint_and_diff_miss_it(tmp_path):
    def spec(**keys):
        operations = {}
        for name, verb, reply in [
            ("pair", "update", ref("Pair")),
            ("envelope", "update", record(data=ref("Pair"))),
            ("command", "update", record(state=TEXT)),
            ("bucket", "upsert", ref("Pair")),
        ]:
            operations[f"GET /{name}s/{{id}}"] = operation(f"get_{name}", reply=reply)
            operations[f"PUT /{name}s/{{key}}"] = operation(
                f"{verb}_{name}", body=ref("Pair"), **keys
            )
        return document(operations, schemas=SCHEMAS)

    save(tmp_path / "plain.json", spec()), save(tmp_path / "merging.json", spec(merge=True))
    xmcpgen("init", "plain.json", "out", "--name", "acme", "--writes", cwd=tmp_path)
    tools = Project(tmp_path / "out").tools
    assert [name for name in tools if tools[name].get("merge")] == [
        "update_pair",
        "update_envelope",
    ]
    linted = xmcpgen("lint", "plain.json", cwd=tmp_path, status=None).output
    assert linted.count("may reset the fields") == 2
    changes = xmcpgen("diff", "merging.json", "plain.json", cwd=tmp_path, status=None).output
    assert "no longer merges" in changes
