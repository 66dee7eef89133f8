"""`diff` and `lint`."""

import json

import pytest

from tests.support.documents import INTEGER, TEXT, document, operation, parameter, record, ref
from tests.support.projects import diff, generate, save, xmcpgen


def taking(schema, **keys):
    return {"POST /a": operation("a", body=record(x=schema), **keys)}


READ, NUMBER = {"GET /a": operation("a")}, {"type": "number"}
RULE = {"field": "ok", "values": [True]}
CHANGES = {
    "removed": ({**READ, "GET /b": operation("b")}, READ, "breaking", "is removed"),
    "renamed": (READ, {"GET /a": operation("z")}, "breaking", "with no alias"),
    "aliased": (READ, {"GET /a": operation("z", aliases=["a"])}, "changed", "still works"),
    "path-moved": (READ, {"GET /v2/a": operation("a")}, "changed", "now calls GET /v2/a"),
    "name-changed-hands": (
        READ,
        {"GET /z": operation("a"), "GET /a": operation("b")},
        "breaking",
        "now calls",
    ),
    "required": (
        READ,
        {"GET /a": operation("a", parameter("q", required=True))},
        "breaking",
        "new and required",
    ),
    "optional": (READ, {"GET /a": operation("a", parameter("q"))}, "changed", "new and optional"),
    "type-narrowed": (taking(NUMBER), taking(INTEGER), "breaking", "no longer takes number"),
    "type-widened": (taking(INTEGER), taking(NUMBER), "changed", "also takes number"),
    "null-dropped": (
        taking({**TEXT, "nullable": True}),
        taking(TEXT),
        "breaking",
        "no longer takes null",
    ),
    "enum-narrowed": (taking({"enum": ["a", "b"]}), taking({"enum": ["a"]}), "breaking", '"b"'),
    "enum-widened": (taking({"enum": ["a"]}), taking({"enum": ["a", "b"]}), "changed", '"b"'),
    "limit": (
        taking({**TEXT, "maxLength": 9}),
        taking({**TEXT, "maxLength": 5}),
        "breaking",
        "maxLength 5",
    ),
    "nested": (
        taking({"items": record(y=TEXT)}),
        taking({"items": record("y", y=TEXT)}),
        "breaking",
        "x[].y",
    ),
    "argument-aliased": (
        taking(TEXT),
        taking(TEXT, arguments={"x": {"name": "z", "aliases": ["x"]}}),
        "changed",
        "still works",
    ),
    "argument-changed-hands": (
        taking(TEXT),
        {"POST /a": operation("a", parameter("x"), body=record(x=TEXT))},
        "breaking",
        "body_x",
    ),
    "new-read": (READ, {**READ, "GET /b": operation("b")}, "added", "new read"),
    "new-write": (READ, {**READ, "POST /b": operation("b")}, "safety", "newly exposed write"),
    "unconfirmed": (
        taking(TEXT, requires_confirmation=True),
        taking(TEXT),
        "safety",
        "confirmation",
    ),
    "now-writes": (taking(TEXT, read_only=True), taking(TEXT), "safety", "now a write"),
    "rule-dropped": (taking(TEXT, success=RULE), taking(TEXT), "safety", "success rule"),
    "resource": ({"GET /a": operation("a", resource="x://a")}, READ, "breaking", "x://a"),
}


@pytest.mark.parametrize(("old", "new", "kind", "text"), CHANGES.values(), ids=CHANGES)
def test_diff(tmp_path, old, new, kind, text):
    result = diff(tmp_path, document(old), document(new), "--format", "json")
    first = json.loads(result.stdout)[0]
    assert first["kind"] == kind and text in first["message"]
    assert result.exit_code == (kind in ("breaking", "safety"))


def test_diff_of_a_catalog_and_its_own_recursive_document(tmp_path):
    tree = record(kids={"items": ref("Tree")}, kind={"oneOf": [record(a=TEXT), record(b=TEXT)]})
    project = generate(tmp_path, document(taking(ref("Tree")), schemas={"Tree": tree}))
    result = xmcpgen("diff", project.package / "tools.json", "config.json", cwd=tmp_path)
    assert result.stdout == "No change to the tools.\n"


def mutually_recursive(names, changed=None):
    kids = {"items": {"anyOf": [ref(name) for name in names]}}
    schemas = {name: record(kind={"enum": [name]}, kids=kids, size=NUMBER) for name in names}
    if changed:
        schemas[changed]["properties"]["size"] = INTEGER
    tools = {f"POST /{n}": operation(n, body=record(tree=ref(n))) for n in sorted(names)}
    return document(tools, schemas=schemas)


@pytest.mark.parametrize("order", ["abcdefghijkl", "lkjihgfedcba"])
def test_a_change_in_a_cycle_is_reported_for_every_tool_that_reaches_it(tmp_path, order):
    old = mutually_recursive("abcdefghijkl")
    assert diff(tmp_path, old, mutually_recursive(order)).stdout == "No change to the tools.\n"
    found = json.loads(
        diff(tmp_path, old, mutually_recursive(order, "c"), "--format", "json").stdout
    )
    assert [(each["subject"], each["message"]) for each in found if each["kind"] == "breaking"] == [
        (n, f"`tree.{'' if n == 'c' else 'kids[].'}size` no longer takes number, only integer")
        for n in sorted(order)
    ]


def test_a_breaking_change_is_lost_neither_in_depth_nor_in_a_crowd(tmp_path):
    def chain(leaf, **added):
        schemas = {f"S{n}": record(next=ref(f"S{n + 1}"), **added) for n in range(80)}
        return document(taking(ref("S0")), schemas={**schemas, "S80": leaf})

    result = diff(tmp_path, chain(NUMBER), chain(INTEGER, note=TEXT))
    assert result.exit_code == 1 and "no longer takes number" in result.stdout


def test_diff_as_markdown_covers_prompts(tmp_path):
    old = document(taking({"enum": ["<b>", "a"]}), mcp={"prompts": [{"name": "hi", "text": "Hi"}]})
    said = diff(tmp_path, old, document(taking({"enum": ["a"]})), "--format", "markdown").stdout
    assert '### Breaking\n\n- `a`: `x` no longer takes "\\<b\\>"\n- `prompt hi`: is removed' in said


def good(name, words, **keys):
    return operation(name, **{"description": words, "intent_examples": [words], **keys})


def lint(folder, operations, *flags, status=0):
    save(folder / "config.json", document(operations))
    return xmcpgen("lint", *flags, cwd=folder, status=status).stdout


FAULTS = {
    "unconfirmed-write": good("refundOrder", "Give money back"),
    "credential-endpoint": good("getToken", "Mint access"),
    "tool-name": good("feed_dogs_b_get", "Feed dogs"),
    "description": good("b", "List cats", intent_examples=["Other words"]),
    "intent-example": good("b", "Feed dogs", intent_examples=["Which cats are listed?"]),
    "envelope": good("b", "Feed dogs", reply=record(ok={"type": "boolean"})),
    "client-limit": good("b", "Feed dogs", tool_name="n" * 60),
    "invalid-openapi": operation("b", exposed=None, more={"deprecated": "soon"}),
    "reference": operation("b", exposed=None, body=ref("Gone")),
}


@pytest.mark.parametrize("code", FAULTS)
def test_lint_rule(tmp_path, code):
    route = "POST /b" if code == "unconfirmed-write" else "GET /b"
    operations = {"GET /a": good("a", "List cats"), route: FAULTS[code]}
    (finding,) = json.loads(lint(tmp_path, operations, "--format", "json"))
    assert (finding["code"], finding["file"]) == (code, "config.json") and finding["line"] > 20
    assert lint(tmp_path, operations, "--strict", "--format", "github", status=1).startswith(
        f"::warning file=config.json,line={finding['line']},title={code}::"
    )


def findings(folder, operations):
    return [each["message"] for each in json.loads(lint(folder, operations, "--format", "json"))]


def test_lint_takes_an_example_in_a_person_s_own_words(tmp_path):
    phrases = ["Give Rex his dinner before the cats wake up"]
    operations = {
        "GET /a": good("a", "List cats"),
        "GET /b": good("b", "Feed dogs", intent_examples=phrases),
    }
    assert findings(tmp_path, operations) == []


def test_lint_takes_an_example_that_shares_words_with_another_tools_examples(tmp_path):
    operations = {
        "GET /a": good("a", "List cats", intent_examples=["Who is hungry tonight?"]),
        "GET /b": good("b", "List dogs", intent_examples=["Who barks tonight?"]),
    }
    assert findings(tmp_path, operations) == []


def test_lint_finds_the_secret_that_a_mask_leaves_out(tmp_path):
    login = record(password=TEXT)
    reply = record(api_key=TEXT, owner=login, guest=login)
    masks = {
        "older": ["api_key", "owner.password"],
        "named": ["api_key", "owner.password", "guest.password"],
        "starred": ["**.api_key", "*.password"],
        "none": [],
    }
    operations = {
        f"GET /{name}": good(name, f"Show {name}", reply=reply, mask=mask)
        for name, mask in masks.items()
    }
    assert findings(tmp_path, operations) == [
        'older replies with "**.password", which looks like a credential'
    ]


def test_lint_lists_every_warning_of_one_kind(tmp_path):
    operations = {f"GET /p{number}": operation(f"list{number}") for number in range(9)}
    said = lint(tmp_path, operations, "--only", "intent-example")
    assert said.count("[intent-example]") == 9
    assert said.endswith("0 errors, 9 warnings.\n")


def test_lint_gives_lines_in_yaml_that_defines_an_anchor_twice(tmp_path):
    (tmp_path / "api.yaml").write_text(
        "openapi: 3.0.3\ninfo: {title: &a Acme, version: &a '1'}\npaths:\n  /a:\n    get:\n"
        "      responses: &a {'200': {description: Done}}\n      x-mcp: {exposed: true}\n---\n"
    )
    assert "api.yaml:7: warning: get_a has no" in xmcpgen("lint", "api.yaml", cwd=tmp_path).stdout


def test_lint_passes_a_good_document_and_groups_a_large_one(tmp_path):
    assert (
        lint(tmp_path, {"GET /a": good("a", "List cats")}, "--strict") == "0 errors, 0 warnings.\n"
    )
    said = lint(tmp_path, {f"POST /{n}": operation(f"send{n}") for n in range(300)})
    assert len(said.splitlines()) < 30 and "297 more" in said


def test_lint_wants_a_loose_write_to_be_chosen_by_name(tmp_path):
    for keys, warned in (({}, True), ({"validation": "loose"}, False)):
        spec = document({"PUT /a": good("a", "Feed dogs", **keys)}, mcp={"validation": "loose"})
        save(tmp_path / "config.json", spec)
        assert ("[loose-write]" in xmcpgen("lint", cwd=tmp_path).stdout) is warned
