"""What a tool returns: in the catalog, on the page, and in `diff`."""

import json

import pytest
from xmcpgen.runtime.catalog.outlines import outline

from tests.support.documents import INTEGER, TEXT, document, operation, parameter, record, ref
from tests.support.pages import read_page
from tests.support.projects import diff, generate, save, xmcpgen


def array(items):
    return {"type": "array", "items": items}


def wide(count, prefix="f"):
    return record(**{f"{prefix}{at}": TEXT for at in range(count)})


def returning(reply, **keys):
    return document({"GET /a": operation("a", reply=reply, **keys)})


def changes(folder, old, new):
    found = json.loads(diff(folder, old, new, "--format", "json").stdout)
    return [(each["kind"], each["message"]) for each in found]


def test_outlines(tmp_path):
    cases = {
        "{id: integer, tags: [{name: string}]}": record(id=INTEGER, tags=array(record(name=TEXT))),
        "{next: {…}}": ref("Node"),
        "[[[array]]]": ref("Lists"),
        "{a: string|null}": record(a={"anyOf": [TEXT, {"type": "null"}]}),
        "{a: integer|string, b: any}": {"oneOf": [record(a=TEXT), record(a=INTEGER, b={})]},
        "{a: string, b: string}": {"allOf": [record(a=TEXT), record(b={"enum": ["x"]})]},
        '{"a: b": {*: integer}}': record(**{"a: b": {"additionalProperties": INTEGER}}),
        "{a: any}": record(a=ref("Broken")),
        "any": None,
    }
    operations = {f"GET /{n}": operation(f"t{n}", reply=s) for n, s in enumerate(cases.values())}
    operations["DELETE /a"] = operation("drop", more={"responses": {"204": {"description": "ok"}}})
    wait = {"operation": "t3", "field": "a", "done": "x"}
    operations["POST /a"] = operation("start", reply=record(job=TEXT), wait=wait)
    schemas = {"Node": record(next=ref("Node")), "Lists": array(ref("Lists"))}
    schemas["Broken"] = record(a=ref("Missing"))
    project = generate(tmp_path, document(operations, schemas=schemas))
    replies = [outline(tool["reply"]) for tool in project.tools.values()]
    assert replies == [*cases, "nothing", "{a: string|null}"]
    text = read_page(project.folder / "TOOLS.md").text
    assert all(each in text for each in cases) and "Returns: no content" in text


def test_an_outline_is_bounded(tmp_path):
    schemas = {
        f"L{n}": record(**{f"f{at}": ref(f"L{n + 1}") for at in range(30)}) for n in range(9)
    }
    operations = {
        "GET /a": operation("deep", reply=ref("L0")),
        "GET /b": operation("wide", reply=wide(5000)),
    }
    tools = generate(tmp_path, document(operations, schemas={**schemas, "L9": TEXT})).tools
    assert outline(tools["deep"]["reply"]).count(":") == 60
    assert outline(tools["wide"]["reply"]).endswith("f299: string, …}")


@pytest.mark.parametrize(
    ("new", "breaks", "message"),
    [
        (record(), True, "`items[].n` is no longer in the reply"),
        (record(n=TEXT), True, "`items[].n` is now string in the reply (was number)"),
        (record(n={"type": "number", "nullable": True}), True, "is now number or null"),
        (record(n=INTEGER), False, "`items[].n` is now integer"),
        (record(n={"type": "number"}, m=TEXT), False, "`items[].m` is new in the reply"),
    ],
)
@pytest.mark.parametrize("published", [True, False])
def test_a_changed_reply(tmp_path, new, breaks, message, published):
    items = (record(n={"type": "number"}), new)
    sides = [returning(record(items=array(each)), output_schema=published) for each in items]
    ((kind, said),) = changes(tmp_path, *sides)
    assert kind == ("breaking" if breaks and published else "changed") and message in said


def test_fields_that_leave_the_outline_or_move_are_no_change(tmp_path):
    old = record(a=wide(100), b=wide(5), c=TEXT)
    new = record(c=TEXT, a=wide(130), b=wide(5))
    found = changes(tmp_path, *(returning(each, output_schema=True) for each in (old, new)))
    assert found and all("is new in the reply" in message for _, message in found)


def test_a_catalog_without_outlines_shows_no_change(tmp_path):
    project = generate(tmp_path, returning(record(a=TEXT), output_schema=True))
    catalog = json.loads((project.package / "tools.json").read_text("utf-8"))
    del catalog["tools"][0]["reply"]
    save(tmp_path / "old.json", {**catalog, "format": 1})
    for pair in (["old.json", "config.json"], ["config.json", "old.json"]):
        assert xmcpgen("diff", *pair, cwd=tmp_path).stdout == "No change to the tools.\n"


def test_the_outlines_of_0_2_are_compared_field_by_field(tmp_path):
    tags = {**array(record(name=TEXT)), "nullable": True}
    reply = record(tags=tags, node=ref("Node"), **{"a: b": {"additionalProperties": {}}})
    spec = document(
        {"GET /a": operation("a", reply=reply, output_schema=True)},
        schemas={"Node": record(next=ref("Node"))},
    )
    catalog = json.loads((generate(tmp_path, spec).package / "tools.json").read_text("utf-8"))

    def compared(reply, version=1):
        tools = [{**catalog["tools"][0], "reply": reply}]
        save(tmp_path / "old.json", {**catalog, "format": version, "tools": tools})
        result = xmcpgen("diff", "old.json", "config.json", cwd=tmp_path, status=None)
        return result.stdout + result.stderr

    text = '{tags: [{name: string}]|null, node: {next: {…}}, "a: b": {*: any}}'
    assert compared(text) == "No change to the tools.\n"
    gone = compared(text.replace("{name: string}", "{name: string, id: integer}"))
    assert gone == "Breaking:\n  a `tags[].id` is no longer in the reply\n"
    assert "damaged" in compared("{tags: [")
    assert "damaged" in compared({"type": "object", "properties": 1}, version=2)
    assert "newer" in compared({}, version=3)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"mask": ["a", "b"]}, {"mask": ["a"]}),
        ({"confirm_when": {"q": "x"}}, {}),
        ({"confirm_when": {"q": ["x", "y"]}}, {"confirm_when": {"q": "x"}}),
    ],
)
def test_a_dropped_guard_is_a_safety_change(tmp_path, before, after):
    reply = record(a=TEXT, b=TEXT)
    sides = [
        document({"POST /a": operation("a", parameter("q"), reply=reply, **keys)})
        for keys in (before, after)
    ]
    assert [kind for kind, _ in changes(tmp_path, *sides)] == ["safety"]
