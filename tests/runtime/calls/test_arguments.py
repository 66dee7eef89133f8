"""What is repaired in a call's arguments, what is refused, and how the refusal is explained."""

import jsonschema_rs
import pytest
from hypothesis import given
from hypothesis import strategies as st
from xmcpgen.runtime.calls.mismatches import find_mismatches

from tests.support.documents import (
    INTEGER,
    TEXT,
    document,
    operation,
    parameter,
    record,
    ref,
    request_body,
)
from tests.support.projects import generate, peak_megabytes


def listing(items):
    return {"type": "array", "items": items}


OWNER, IDS = parameter("owner_id", schema=INTEGER), parameter("ids", schema=listing(INTEGER))
ITEM = record(size=INTEGER, title=TEXT, filter=record(owner_id=INTEGER), tags=listing(TEXT))
KINDS = ["and", "or", "not", "eq", "ne", "lt", "gt", "add", "sub", "mul"]
SCHEMAS = {
    "Rule": {
        "oneOf": [
            *(record("op", "args", args=listing(ref("Rule")), op={"const": k}) for k in KINDS),
            record("value", value=INTEGER),
        ]
    },
    # Not recursive, but with 4 ** 20 ways down.
    **{
        f"Level{n}": {"anyOf": [record(next=ref(f"Level{n + 1}"), **{k: TEXT}) for k in "abcd"]}
        for n in range(20)
    },
    "Level20": INTEGER,
}
ZONES = {"anyOf": [{"const": f"Region/City_{n}"} for n in range(300)]}
SPEC = document(
    {
        "GET /items": operation("items", OWNER, IDS),
        "POST /items/archive": operation("archive", OWNER, body=request_body(ITEM, required=False)),
        "DELETE /items": operation(
            "delete", OWNER, IDS, parameter("why"), requires_confirmation=False
        ),
        "PATCH /item": operation("patch", body=ITEM),
        "GET /tabs/{id}": operation(
            "tab", parameter("session_id"), parameter("size", schema={"enum": [1, 2]})
        ),
        "PUT /item": operation("put", body=ITEM),
        "PATCH /merged": operation(
            "merge", OWNER, body=request_body(ITEM, "application/merge-patch+json")
        ),
        "POST /rules": operation(
            "rules", body=record(rule=ref("Rule"), deep=ref("Level0"), zone=ZONES)
        ),
    },
    "3.1.0",
    schemas=SCHEMAS,
)


@pytest.fixture(scope="module")
def client(folder, module_api):
    with generate(folder, SPEC).cold().stdio(module_api) as client:
        yield client


def nested_rule(leaf):
    for depth in range(25):
        leaf = {"args": [leaf], "op": KINDS[depth % 10]}
    return leaf


def test_a_wrong_leaf_deep_in_unions_is_repaired_or_explained(client, api):
    assert not client.call("rules", rule=nested_rule({"value": "5"})).failed
    assert api.only.json == {"rule": nested_rule({"value": 5})}
    said = client.call("rules", rule=nested_rule({"value": "five"})).text
    assert f'rule{".args[0]" * 25}.value: "five" is not of type "integer"' in said
    deep = "five"
    for _ in range(20):
        deep = {"next": deep}
    assert f"deep{'.next' * 20}: " in client.call("rules", deep=deep).text
    assert peak_megabytes(client.process) < 250


def test_a_unions_error_names_every_allowed_value(client):
    said = client.call("rules", rule={"op": "xor", "args": []}).text
    assert "rule.op: must be one of" in said and all(f'"{kind}"' in said for kind in KINDS)
    said = client.call("rules", zone="Mars").text
    assert all(f'"Region/City_{n}"' in said for n in range(300))


@pytest.mark.parametrize(
    ("tool", "arguments", "named"),
    [
        ("archive", {"owner_id": None}, "owner_id"),
        ("archive", {"owner_id": "", "size": "null"}, "size"),
        ("archive", {"filter": {"owner_id": None}}, "filter.owner_id"),
        ("delete", {"owner_id": None, "why": "old"}, "owner_id"),
        ("patch", {"size": None, "title": "a"}, "size"),
        ("put", {"size": "", "title": "a"}, "size"),
        ("merge", {"owner_id": None, "title": "a"}, "owner_id"),
    ],
)
def test_a_null_is_not_dropped_where_that_could_change_a_write(client, api, tool, arguments, named):
    result = client.call(tool, **arguments)
    assert result.failed and not api.seen
    assert f"{named} can't be null or empty" in result.text and "leave it out" in result.text


def test_a_null_is_dropped_from_a_read_or_beside_other_values(client, api):
    assert "not sent: owner_id, ids." in client.call("items", owner_id=None, ids=[]).text
    assert "not sent: size." in client.call("archive", title="a", size=None).text
    assert "not sent" not in client.call("delete", ids=[]).text
    assert [each.target for each in api.seen] == ["/items", "/items/archive", "/items?ids="]


def test_a_merge_patch_sends_its_nulls(client, api):
    assert not client.call("merge", size=None, filter={"owner_id": None}).failed
    assert api.only.json == {"size": None, "filter": {"owner_id": None}}
    assert client.call("merge", tags=[None]).failed and api.only


def test_a_whole_number_is_taken_for_a_string_unless_it_may_be_rounded(client, api):
    assert not client.call("tab", id=40417).failed and api.only.path == "/tabs/40417"
    assert all(client.call("tab", id=each).failed for each in (2**60, 1.5, True)) and api.only


def test_keys_that_clients_add_are_ignored_but_mistakes_are_not(client, api):
    added = {"toolCallId": "c", "sessionId": "s", "chatInput": "hi", "action": "sendMessage"}
    assert not client.call("tab", id="1", wait_for_previous=True, **added).failed
    assert '"session_id"' in client.call("tab", id="1", sessionId="s").text
    assert (
        client.call("archive", title="a", action="delete").failed and api.only.target == "/tabs/1"
    )


def test_an_enum_that_is_not_of_strings_is_described_and_still_checked(client):
    shown = client.tools()["tab"]["inputSchema"]["properties"]["size"]
    assert shown == {"type": "integer", "description": "(One of: 1, 2.)"}
    assert "must be one of [1,2]" in client.call("tab", id="1", size=3).text


KEYS = st.sampled_from("ab")
VALUES = st.recursive(
    st.sampled_from([None, True, 1, 2.5, "a", ""]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner),
    max_leaves=4,
)
PLAIN = [{}, INTEGER, TEXT, {"enum": [1, "a"]}, {"required": ["a"]}, {"minItems": 1}]
ANY_SCHEMA = st.recursive(
    st.sampled_from(PLAIN),
    lambda inner: st.fixed_dictionaries(
        {},
        optional={
            **dict.fromkeys(["items", "additionalProperties", "not", "if", "then", "else"], inner),
            **dict.fromkeys(
                ["anyOf", "allOf", "prefixItems"], st.lists(inner, min_size=1, max_size=2)
            ),
            **dict.fromkeys(
                ["properties", "patternProperties", "dependentSchemas"],
                st.dictionaries(KEYS, inner),
            ),
        },
    ),
    max_leaves=12,
)


@given(ANY_SCHEMA, st.lists(VALUES, min_size=5, max_size=5))
def test_mismatches_are_found_exactly_where_the_validator_refuses(schema, values):
    for value in values:
        assert jsonschema_rs.is_valid(schema, value) == (not find_mismatches(schema, {}, value))
