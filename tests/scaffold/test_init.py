"""`init` drafts an overlay that is safe as it stands."""

import pytest
import yaml

from tests.support.api import Answer
from tests.support.documents import INTEGER, TEXT, document, operation, record, request_body
from tests.support.projects import init, save, snapshot, xmcpgen


def plain(name, tag="Shop", reply=None, body=None, **more):
    return operation(name, exposed=None, reply=reply, body=body, more={"tags": [tag], **more})


SHOP = document(
    {
        "GET /orders": plain("listOrders"),
        "POST /orders/{id}/cancel": plain("cancelOrder"),
        "PATCH /orders/{id}": plain("updateOrder"),
        "POST /mail": plain("sendReceipt"),
        "POST /import": plain("importXml", body=request_body(record(a=TEXT), "xml")),
        "GET /it's/{id}": plain("getOdd", "Odd"),
        "GET /webhooks": plain("listHooks"),
        "GET /me/api-keys": plain("mine"),
        "POST /oauth/token": plain("exchange"),
    }
)


def test_reads_are_exposed_and_the_project_stands_alone(tmp_path):
    project = init(tmp_path, SHOP)
    assert list(project.tools) == ["list_orders", "get_odd"]
    (tmp_path / "vendor.json").unlink()
    moved = project.folder.rename(tmp_path / "moved")
    xmcpgen("generate", "--check", cwd=moved)
    text = (moved / "overlay.yaml").read_text()
    assert "- target: $.paths['/orders'].get\n" in text and "# can't be sent" in text
    actions = yaml.safe_load(text)["actions"]
    assert sum(action["target"].startswith("$.paths") for action in actions) == 9
    assert "intent_examples" not in str(actions)
    steps = yaml.safe_load((moved / ".github/workflows/xmcpgen.yml").read_text())["jobs"]["check"][
        "steps"
    ]
    assert {"run": "xmcpgen generate --check"} in steps


def test_writes_that_are_not_plain_need_confirmation(tmp_path):
    tools = init(tmp_path, SHOP, "--writes", "--tag", "shop").tools
    assert {name: tool.get("requires_confirmation", False) for name, tool in tools.items()} == {
        "list_orders": False,
        "cancel_order": True,
        "update_order": False,
        "send_receipt": True,
    }


def test_selection_by_path_and_its_mistakes(tmp_path):
    assert "Shop, Odd" in init(tmp_path, SHOP, "--tag", "shpo", status=1).result.stderr
    assert "--writes" in init(tmp_path, SHOP, "--path", "/mail", status=1).result.stderr
    assert not (tmp_path / "p").exists()
    project = init(tmp_path, SHOP, "--path", "/orders*")
    before = snapshot(project.folder)
    assert list(project.tools) == ["list_orders"]
    assert "a project already" in init(tmp_path, SHOP, status=1).result.stderr
    assert snapshot(project.folder) == before


def test_other_generators_extensions_are_carried_over(tmp_path):
    speakeasy = {"name": "find-things", "description": "For: models", "scopes": ["read"]}
    operations = {
        "POST /a": plain("a", **{"x-speakeasy-mcp": speakeasy}),
        "GET /b": plain("b", **{"x-speakeasy-mcp": {"disabled": True}}),
        "GET /c": plain("c", **{"x-mint": {"mcp": {"enabled": False}}}),
        "GET /d": plain("d", **{"x-mint": {"mcp": {"enabled": True, "name": "minted"}}}),
        "GET /e": plain("e", **{"x-mcp-tool": False}),
        "GET /f": plain("f", **{"x-openai-isConsequential": True}),
    }
    tools = init(tmp_path, document(operations), "--writes").tools
    assert list(tools) == ["find-things", "minted", "f"]
    assert (
        tools["find-things"]["description"] == "For: models" and tools["f"]["requires_confirmation"]
    )


def enveloped(**fields):
    return document({f"GET /{n}": plain(n, reply=record(**fields, data=record())) for n in "abc"})


@pytest.mark.parametrize(
    ("fields", "rule"),
    [
        ({"ok": {"type": "boolean"}}, {"field": "ok", "values": [True]}),
        (
            {"error_code": {**INTEGER, "example": 0, "description": "`200` means success."}},
            {"field": "error_code", "values": [0, 200]},
        ),
        ({"status": {"enum": ["error", "ok"]}}, {"field": "status", "values": ["ok"]}),
        ({"name": TEXT}, None),
    ],
)
def test_an_envelope_gets_its_success_rule(tmp_path, fields, rule):
    assert init(tmp_path, enveloped(**fields)).tools["a"]["endpoint"].get("success") == rule


@pytest.mark.parametrize(
    ("good", "answered", "failed"),
    [
        ("ok", "accepted", False),
        ("OK", "ACCEPTED", False),
        ("ok", "error", True),
        (200, 202, True),
    ],
)
def test_a_drafted_rule_takes_the_word_for_a_documented_status(
    tmp_path, api, good, answered, failed
):
    spec = enveloped(status={"example": good})
    spec["paths"]["/a"]["get"]["responses"]["202"] = {"description": "Queued"}
    api.default = Answer(status=202, body={"status": answered})
    with init(tmp_path, spec).stdio(api) as client:
        assert client.call("a").failed is failed


def test_an_unclear_envelope_stops_and_asks(tmp_path):
    project = init(tmp_path, enveloped(errcode=INTEGER), status=1)
    assert "which values mean success" in project.result.stderr and not project.package.exists()
    xmcpgen("generate", cwd=project.folder, status=1)
    path = project.folder / "overlay.yaml"
    save(path, path.read_text().replace("values: []", "values: [0]"))
    xmcpgen("generate", cwd=project.folder)
    xmcpgen("generate", "--check", cwd=project.folder)
    assert project.tools["a"]["endpoint"]["success"]["values"] == [0]
    assert "[project.scripts]" in (project.folder / "pyproject.toml").read_text()
