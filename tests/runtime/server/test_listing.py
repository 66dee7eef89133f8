"""Which tools are listed, when the finding tools are there, and when scripts are on."""

import tomllib

import pytest
from packaging.requirements import Requirement

from tests.support.api import Answer
from tests.support.clients import RpcError
from tests.support.documents import document, operation
from tests.support.hosted import add_key
from tests.support.projects import generate

FINDING = {"search_tools", "describe_tool", "call_read_tool", "call_write_tool"}
SPEC = document(
    {
        "GET /pets": operation("list_pets", listed=True, category="Pets"),
        "DELETE /pets/{id}": operation("delete_pet", listed=True, category="Pets"),
        "GET /vets": operation("list_vets", category="Vets"),
        "POST /vets": operation("add_vet", category="Vets"),
        "GET /scripts": operation("run_script", listed=True, read_only=True),
    },
    mcp={"tool_mode": "code"},
)
ONLY_LISTED = {"tool_allowlist": "category:Pets"}


@pytest.fixture(scope="module")
def project(folder):
    return generate(folder, SPEC, "--hosting")


@pytest.fixture(scope="module")
def client(project, module_api):
    with project.stdio(module_api) as client:
        yield client


def test_listed_tools_come_first_and_are_called_directly(client, api):
    names = list(client.tools())
    assert names[:2] == ["list_pets", "delete_pet"] and set(names[2:]) >= FINDING
    assert "list_vets" not in names and not client.call("list_pets").failed
    assert not client.call("call_read_tool", name="list_pets").failed
    assert client.call("describe_tool", name="list_pets").json["call_with"] == "list_pets"
    with pytest.raises(RpcError, match="call_read_tool"):
        client.call("list_vets")
    assert [each.path for each in api.seen] == ["/pets", "/pets"]


def test_a_namesake_of_a_built_in_tool_is_still_within_reach(client, api):
    assert [tool["name"] for tool in client.ask("tools/list")["tools"]].count("run_script") == 1
    assert client.call("run_script", code="1 + 1").json == 2
    assert not client.call("call_read_tool", name="run_script").failed
    assert api.only.path == "/scripts"


def test_the_setting_overrides_the_key(project):
    with project.stdio(tool_mode="list") as client:
        assert "list_vets" in client.tools() and FINDING.isdisjoint(client.tools())


def test_where_all_is_listed_scripts_stand_beside_it_and_the_client_may_confirm(project, api):
    with project.stdio(api, confirm="client", **ONLY_LISTED) as client:
        assert FINDING & set(client.tools()) == {"describe_tool"}
        api.default = Answer([1, 2])
        assert client.call("run_script", code="sum(await api.list_pets())").json == 3
        assert not client.call("delete_pet", id="1").failed
        with pytest.raises(RpcError, match="Unknown tool"):
            client.call("call_write_tool", name="delete_pet", arguments={"id": "2"})
    assert "TOOL_MODE=list" in project.run(confirm="client", status=1).stderr


def test_without_the_sandbox_the_server_goes_on(project):
    without = project.patched("import sys; sys.modules['pydantic_monty'] = None")
    with without.stdio(**ONLY_LISTED) as client:
        assert set(client.tools()) - {"read_result"} == {"list_pets", "delete_pet"}


@pytest.mark.parametrize("chosen", [{}, {"tool_mode": "code"}], ids=str)
def test_with_auth_only_the_setting_turns_scripts_on(project, chosen):
    key = add_key(project, f"ann{len(chosen)}")
    with project.http(auth="keys", token="k", tool_denylist="run_script", **chosen) as server:
        client = server.client(key)
        assert ("run_script" in client.tools()) == bool(chosen)
        # The gate finds the tool by either route, so a missing scope is an HTTP refusal.
        assert client.attempt("delete_pet", id="1").status_code == 403
        assert client.attempt("call_write_tool", name="add_vet").status_code == 403
        assert server.audited(tool="delete_pet") and server.audited(tool="add_vet")


def test_the_sandbox_is_required_only_in_code_mode(tmp_path):
    def sandbox(mode):
        spec = document({"GET /a": operation("a")}, mcp={"tool_mode": mode})
        project = tomllib.loads((generate(tmp_path, spec).folder / "pyproject.toml").read_text())
        return [Requirement(each) for each in project["project"]["dependencies"] if "monty" in each]

    assert len(first := sandbox("code")) == 2 and sandbox("code") == first
    for system, machine in ("linux", "x86_64"), ("darwin", "arm64"), ("win32", "ARM64"):
        place = {"sys_platform": system, "platform_machine": machine}
        assert all(each.marker.evaluate(place) == (system != "win32") for each in first)
    assert not sandbox("search")
