import pytest
import yaml
from xmcpgen.diagnostics import Diagnostics
from xmcpgen.spec.document import load_document
from xmcpgen.spec.files import Files

from tests.support.documents import document, operation, overlay, parameter
from tests.support.projects import SHARED, generate, refusal, save, xmcpgen

SPEC = document(
    {
        "GET /a": operation("a", parameter("p"), parameter("q"), parameter("r")),
        "POST /b": operation("b", exposed=None, more={"x-mcp": True}),
        "POST /c": operation("c", exposed=None, enabled=True, intent_examples=["one"]),
    }
)


def applied(folder, *actions):
    save(folder / "o.json", overlay(*actions))
    return generate(folder, SPEC, "--overlay", "o.json")


def test_update_merges_objects_and_joins_lists(tmp_path):
    block = {"intentExamples": ["two"], "requires_confirmation": True}
    tools = applied(
        tmp_path,
        {"target": "$.paths.*.post", "update": {"x-mcp": block}},
        {"target": "$.paths['/a'].get.operationId", "update": "renamed"},
        {"target": "$.paths['/a'].get.parameters", "update": parameter("s")},
    ).tools
    assert tools["c"]["intent_examples"] == ["one", "two"] and tools["b"]["requires_confirmation"]
    assert list(tools["renamed"]["input_schema"]["properties"]) == ["p", "q", "r", "s"]


def test_an_overlay_hides_a_tool_however_it_was_exposed(tmp_path):
    hide = {"target": "$.paths.*.post", "update": {"x-mcp": {"exposed": False}}}
    assert list(applied(tmp_path, hide).tools) == ["a"]


def test_remove_and_copy(tmp_path):
    tools = applied(
        tmp_path,
        {"target": "$.paths['/a'].get.parameters[?@.name != 'q']", "remove": True},
        {"target": "$.paths", "update": {"/d": {}}},
        {"target": "$.paths['/d']", "copy": "$.paths['/a']"},
        {"target": "$.paths['/a']", "remove": True},
    ).tools
    assert tools["a"]["endpoint"]["path"] == "/d"
    assert list(tools["a"]["input_schema"]["properties"]) == ["q"]


def test_an_update_to_one_yaml_alias_leaves_the_other(tmp_path):
    shared = {"responses": {}}
    save(tmp_path / "a.yaml", yaml.dump(document({"GET /a": shared, "GET /b": shared})))
    save(tmp_path / "o.json", overlay({"target": "$.paths['/a'].get", "update": {"x-mcp": True}}))
    assert list(generate(tmp_path, tmp_path / "a.yaml", "--overlay", "o.json").tools) == ["get_a"]


def test_an_action_that_matches_nothing_is_a_warning(tmp_path):
    result = applied(
        tmp_path,
        {"target": "$.paths['/gone'].get", "update": {"x-mcp": {"title": "T"}}},
        {"target": "$.paths['/gone'].get.description", "remove": True},
    ).result
    assert result.stderr.count("matches nothing") == 2


GONE = "$.paths['/gone'].get"


@pytest.mark.parametrize(
    "action",
    [
        {"target": GONE, "update": {"x-mcp": {"exposed": True, "tool_name": "gone"}}},
        {"target": GONE, "update": {"x-mcp": {"readOnlyHint": "yes", "success": False}}},
        {"target": GONE, "update": {"x-mcp": {"arguments": {"value": {"name": "amount"}}}}},
        {"target": GONE, "update": {"x-mcp": True, "summary": "Gone", "tags": ["Old"]}},
        {"target": f"{GONE}.x-mcp.title", "update": "Gone"},
        {"target": f"{GONE}.x-mcp.title", "remove": True},
        {"target": f"{GONE}.parameters[?@.name == 'q']", "update": {"description": "Text"}},
        {"target": "$..examples", "remove": True},
    ],
)
def test_a_harmless_action_may_match_nothing(tmp_path, action):
    save(tmp_path / "config.json", SPEC), save(tmp_path / "o.json", overlay(action))
    said = xmcpgen("docs", "--overlay", "o.json", cwd=tmp_path).stderr
    assert "warning" in said and "matches nothing" in said


GUARDS = [
    {"scopes": ["admin"]},
    {"read_only": False},
    {"destructiveHint": True},
    {"arguments": {"debug": {"hidden": True}}},
    {"arguments": {"description": {"value": None}}},
    {"success": {"field": "ok", "values": [True]}},
    {"context": ["org"]},
    {"exposed": True, "a_later_key": ["x"]},
]


@pytest.mark.parametrize(
    "action",
    [
        *({"target": GONE, "update": {"x-mcp": block}} for block in GUARDS),
        *({"target": f"{GONE}['x-mcp']", "update": block} for block in GUARDS),
        {"target": GONE, "update": {"x-mcp.scopes": "admin"}},
        {"target": GONE, "update": {"x-openai-isConsequential": True}},
        {"target": GONE, "copy": "$.paths['/a'].get"},
        {"target": f"{GONE}.x-mcp.arguments.title", "update": {"hidden": True}},
        {"target": f"{GONE}.x-mcp.exposed", "remove": True},
        {"target": f"{GONE}.parameters[?@.description == 'Force']", "remove": True},
        {"target": f"{GONE}.parameters[0].schema", "update": {"maximum": 10}},
        {"target": "$.components.schemas.Pet.properties.description", "remove": True},
        {"target": "$.components.schemas.Pet.properties", "update": {"title": {"readOnly": True}}},
    ],
)
def test_a_guard_that_matches_nothing_stops_the_run(tmp_path, action):
    save(tmp_path / "o.json", overlay(action))
    assert "this action would have" in refusal(tmp_path, SPEC, "--overlay", "o.json")


@pytest.mark.parametrize(
    ("action", "message"),
    [
        ({"target": "$.paths['/x'].get", "update": {"x-mcp": {"exposed": False}}}, "hidden a tool"),
        ({"target": "$.paths['/x'].get", "update": {"x-mcp": False}}, "hidden a tool"),
        ({"target": "$.paths['/x'].get", "remove": True}, "hidden a tool"),
        ({"target": "$.paths['/x']", "remove": True}, "hidden a tool"),
        ({"target": "$.paths.*[?@.operationId == 'x']", "remove": True}, "hidden a tool"),
        ({"target": "$..[?@.operationId == 'x']", "remove": True}, "removed something"),
        (
            {"target": "$.paths['/x'].put.x-mcp", "update": {"requiresConfirmation": True}},
            "confirmation",
        ),
        ({"target": "$.paths[", "remove": True}, "not a valid JSONPath"),
        ({"target": "$.info", "updtae": {}}, 'Did you mean "update"?'),
        ({"target": "$.info", "x-mcp": True}, "Indent it under `update`"),
        ({"target": "$.info", "update": [1]}, "another kind of value"),
        ({"target": "$.info", "copy": "$.paths.*"}, "selects 3"),
        ({"target": "$.paths['/a'].get", "update": {"x-mcp": {"exposd": 1}}}, "o.json:12: error"),
    ],
)
def test_errors(tmp_path, action, message):
    save(tmp_path / "o.json", overlay(action))
    said = refusal(tmp_path, SPEC, "--overlay", "o.json")
    assert message in said and said.startswith("o.json:")


def test_an_overlay_that_keeps_doubling_is_stopped(tmp_path):
    grow = {"target": "$.x-list", "copy": "$.x-list"}
    save(
        tmp_path / "o.json",
        overlay({"target": "$", "update": {"x-list": [[0] * 999]}}, *[grow] * 40),
    )
    assert "overlays add more than" in refusal(tmp_path, SPEC, "--overlay", "o.json")


@pytest.mark.parametrize("case", sorted(SHARED.glob("overlay-sets/*")), ids=lambda path: path.name)
def test_the_specifications_own_sets(case):
    diagnostics = Diagnostics()
    loaded = load_document(Files(str(case / "openapi.yaml")), [case / "overlay.yaml"], diagnostics)
    wanted = load_document(Files(str(case / "output.yaml")), [], diagnostics)
    assert loaded.root.value == wanted.root.value and not diagnostics.failed


@pytest.mark.parametrize(
    ("keys", "status"),
    [
        ({"validation": "loose"}, 0),
        ({"validation": "strict"}, 1),
        ({"arguments": {"q": {"in": "query"}}}, 0),
        ({"arguments": {"q": {"in": "query", "value": "a"}}}, 1),
        ({"arguments": {"q": {"schema": {"maximum": 9}}}}, 1),
    ],
)
def test_a_lost_correction_is_an_error_if_it_narrowed_a_tool(tmp_path, keys, status):
    save(tmp_path / "config.json", document({"GET /a": operation("a")}))
    action = {"target": "$.paths['/gone'].get", "update": {"x-mcp": keys}}
    save(tmp_path / "o.json", overlay(action))
    result = xmcpgen("docs", "--overlay", "o.json", cwd=tmp_path, status=status)
    assert "[overlay-unmatched]" in result.stderr
