"""TOOL_MODE=search, by words."""

import json

import pytest

from tests.support.api import Answer
from tests.support.clients import RpcError, agree
from tests.support.documents import TEXT, document, operation, parameter, record, ref
from tests.support.projects import generate

PEOPLE = {"type": "array", "items": ref("Customer")}
WIDE = {f"S{n}": record(**{f"f{m}": ref(f"S{n + 1}") for m in range(12)}) for n in range(5)}
SPEC = document(
    {
        "GET /directory": operation("lookUp", parameter("q"), reply=PEOPLE),
        "POST /customers/{id}/freeze": operation("freezeAccount", requires_confirmation=True),
        "GET /invoices": operation("listInvoices", intent_examples=["查询所有发票"]),
        "GET /rooms": operation("listRooms", description="空いている部屋を探す", aliases=["rooms"]),
        "GET /vault": operation("readVault", category="Secrets"),
        "POST /sites": operation("installSite", description="Sets up WordPress."),
        "GET /messages/{id}": operation("getMessage", intent_examples=["What is it?"]),
        "DELETE /messages/{id}/pin": operation("unpinMessage", category="Pins"),
        "PUT /tree": operation("plantTree", body=ref("S0")),
        **{f"GET /filler{n}": operation(f"filler{n}") for n in range(45)},
    },
    schemas={"Customer": record(id=TEXT), **WIDE, "S5": {**TEXT, "description": "A leaf."}},
)


@pytest.fixture(scope="module")
def project(folder):
    return generate(folder, SPEC)


@pytest.fixture(scope="module")
def client(project, module_api):
    with project.stdio(module_api, tool_mode="search", tool_denylist="read_vault") as client:
        yield client


def found(client, query):
    return [hit["name"] for hit in client.call("search_tools", query=query).json]


def test_four_small_tools_with_true_annotations(project, client):
    assert "ACME_MCP_TOOL_MODE=search" in project.result.stdout
    assert "pip install -e ./out\n" in project.result.stdout
    tools = client.tools()
    assert [tool["annotations"]["readOnlyHint"] for tool in tools.values()] == [True] * 3 + [False]
    assert len(json.dumps(tools)) < 4000


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("Which invoice is overdue?", "list_invoices"),
        ("我的发票", "list_invoices"),
        ("部屋はありますか", "list_rooms"),
        ('rooms" OR * NEAR(', "list_rooms"),
        ("filler7", "filler7"),
        ("wordpress", "install_site"),
        ("unpin message", "unpin_message"),
        ("ROOMS", "list_rooms"),
        ("what is it", "get_message"),
    ],
)
def test_ranking(client, query, first):
    assert found(client, query)[0] == first


def test_the_tool_that_finds_the_id_is_named_and_takes_no_place(client):
    (hit,) = client.call("search_tools", query="Freeze the account of Ann Berg").json
    assert (hit["name"], hit["ids_from"]) == ("freeze_account", ["look_up"])


@pytest.mark.parametrize("query", ["?!", "Where does Marisol live?", "secrets"])
def test_no_match_lists_the_categories_that_the_caller_may_see(client, query):
    (hint,) = client.call("search_tools", query=query).json
    assert hint["name"] == "search_tools" and hint["categories"] == {"General": 52, "Pins": 1}
    assert found(client, "Pins") == ["unpin_message"]


def test_describe_opens_what_was_cut(client):
    described = client.call("describe_tool", name="plant_tree")
    assert "Not shown in full" in described.body and "A leaf." not in described.body
    assert "A leaf." in client.call("describe_tool", name="plant_tree", path="f0.f1.f2.f3").body
    assert "f11" in client.call("describe_tool", name="plant_tree", path="nope").text


def test_filters_and_validation_apply_to_the_real_tool(client, api):
    assert "read_vault" not in found(client, "read_vault")
    for tool in ("describe_tool", "call_read_tool"):
        assert "Unknown tool" in client.call(tool, name="read_vault").text
    assert "call_write_tool" in client.call("call_read_tool", name="plant_tree").text
    assert client.call("call_read_tool", name="look_up", arguments={"z": 1}).failed
    with pytest.raises(RpcError, match="Unknown tool"):
        client.call("list_rooms")
    assert not api.seen


def test_select_is_always_offered(client, api):
    api.default = Answer([{"id": "7"}])
    result = client.call("call_read_tool", name="look_up", arguments='{"q": "a"}', _select="[0].id")
    assert result.json == "7" and api.only.target == "/directory?q=a"


def test_confirmation_applies_to_the_real_tool(client, api):
    call = {"name": "freeze_account", "arguments": {"id": "7"}}
    token = client.call("call_write_tool", **call).token
    assert token and not api.seen
    assert not client.call("call_write_tool", **call, confirmation_token=token).failed
    client.person = agree
    assert not client.call("call_write_tool", **call).failed
    assert "freeze_account" in client.questions[0] and len(api.seen) == 2


def test_a_title_that_is_said_whole_comes_first(tmp_path):
    titles = {"one": "Create a note", "two": "Create a note pin for a note"}
    operations = {f"POST /{name}": operation(name, title=each) for name, each in titles.items()}
    with generate(tmp_path, document(operations)).stdio(tool_mode="search") as client:
        assert found(client, "Create a note") == ["one", "two"]
