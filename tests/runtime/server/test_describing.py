"""`describe_tool` stays within its budget, and all that it leaves out can be opened."""

import pytest

from tests.support.documents import TEXT, document, operation, parameter, record, ref
from tests.support.projects import generate

PROSE = "Many words about it. " * 30
ZONES = [f"Region/City_{n}" for n in range(1500)]
FIELDS = [f"a_rather_long_field_name_{n}" for n in range(900)]
STEPS = [
    record(kind={"type": "string", "enum": [f"step-{n}"]}, **{f"f{n}_{m}": TEXT for m in range(20)})
    for n in range(40)
]
WORDY = {f"w{n}": {**TEXT, "description": f"{PROSE}End of {n}."} for n in range(25)}
FILE = {"type": "string", "format": "byte"}
SPEC = document(
    {
        "GET /small": operation("small", parameter("q", description="What to find.")),
        "POST /wordy": operation(
            "wordy", body=record(**WORDY, link=record(**{"odata.type": TEXT}))
        ),
        "POST /wide": operation("wide", body=record(box=record(**dict.fromkeys(FIELDS, TEXT)))),
        "GET /flat": operation("flat", *map(parameter, FIELDS)),
        "POST /zone": operation("zone", body=record(zone={**TEXT, "enum": ZONES}, size=TEXT)),
        "POST /flow": operation(
            "flow", body=record(steps={"type": "array", "items": {"oneOf": STEPS}}, size=TEXT)
        ),
        "POST /tree": operation("tree", body=record(root=ref("Node"), size=TEXT)),
        "POST /find": operation(
            "find",
            body=record(where=record(state=record(**WORDY), id=TEXT), limit={"type": "integer"}),
            reply=record(total={"type": "integer"}),
        ),
        "POST /count": operation(
            "count",
            body=record(where=record(state=record(**WORDY), id=TEXT), limit={"type": "integer"}),
        ),
        "POST /label": operation(
            "label", body=record(where=record(value={"oneOf": [TEXT, record(**WORDY)]}))
        ),
        "GET /loud": operation(
            "loud", description='"\x01' * 5000, intent_examples=[f"{n} {PROSE}" for n in range(2)]
        ),
    },
    schemas={
        "Node": record(
            icon=FILE, children={"type": "object", "additionalProperties": ref("Node")}, **WORDY
        )
    },
)


@pytest.fixture(scope="module")
def describe(folder):
    with generate(folder, SPEC).stdio(tool_mode="search", files_dir=folder) as client:

        def describe(name, **arguments):
            result = client.call("describe_tool", name=name, **arguments)
            assert len(result.text) <= 8000
            return result.json

        yield describe


def every_page(describe, key, name, **arguments):
    page, found = {"next_offset": 0}, []
    while "next_offset" in page:
        page = describe(name, offset=page["next_offset"], **arguments)
        found += page.get(key, [])
    return found


def test_a_small_tool_is_shown_whole(describe):
    answer = describe("small")
    assert answer["inputSchema"]["properties"]["q"]["description"] == "What to find."
    assert "note" not in answer


def test_shortened_prose_is_whole_at_its_path(describe):
    answer = describe("wordy")
    assert "path" in answer["note"] and set(WORDY) < set(answer["inputSchema"]["properties"])
    assert describe("wordy", path="w7")["schema"] == WORDY["w7"]
    assert describe("wordy", path="link.odata.type")["schema"] == TEXT


def test_long_lists_come_in_pages(describe):
    assert every_page(describe, "values", "zone", path="zone") == ZONES
    assert every_page(describe, "fields", "flat") == FIELDS
    assert every_page(describe, "fields", "wide", path="box") == FIELDS
    assert describe("wide", path=f"box.{FIELDS[-1]}")["schema"] == TEXT


def test_each_branch_of_a_wide_union_opens(describe):
    assert "option33: kind=step-32" in every_page(describe, "options", "flow", path="steps")
    assert describe("flow", path="steps[].option33")["schema"] == STEPS[32]


def test_a_path_passes_through_maps_and_recursion(describe):
    assert describe("tree", path="root.children.children.w3")["schema"] == WORDY["w3"]
    assert "path" in describe("tree", path="root.icon")["schema"]["anyOf"][1]["properties"]


def test_long_prose_leaves_room_for_the_arguments(describe):
    assert describe("loud")["inputSchema"]["type"] == "object"


def test_a_large_argument_is_an_outline_that_its_path_opens(describe):
    answer = describe("find")
    fields = answer["inputSchema"]["properties"]
    assert fields["limit"] == {"type": "integer"} and answer["returns"] == "{total: integer}"
    assert "{state: {w0, w1," in fields["where"]["description"] and len(str(answer)) < 1000
    assert describe("find", path="where.state.w3")["schema"] == WORDY["w3"]


@pytest.mark.parametrize("names", [["small", "smal", "find"], "small, smal, find"])
def test_several_tools_in_one_call(describe, names):
    small, unknown, find = describe(names)
    assert (small, find) == (describe("small"), describe("find"))
    assert 'Did you mean "small"' in unknown["error"]


def test_an_outline_keeps_the_plain_forms_of_a_union(describe):
    outline = describe("label")["inputSchema"]["properties"]["where"]["description"]
    assert "{value: string|{w0, w1," in outline


def test_a_long_argument_that_tools_share_is_shown_once(describe):
    find, label, count = (
        e["inputSchema"]["properties"] for e in describe(["find", "label", "count"])
    )
    assert "{state: {w0" in find["where"]["description"]
    assert "{value: " in label["where"]["description"]
    assert count == {"where": {"description": "As shown for find."}, "limit": {"type": "integer"}}
