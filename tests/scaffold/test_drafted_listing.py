"""What `init` drafts for the tool list: the mode, what is listed, and categories."""

import json

import pytest

from tests.support.documents import document, operation, parameter
from tests.support.projects import init, xmcpgen


def reads(paths, *parameters, **keys):
    return {
        f"GET {path}": {**operation(f"get_n{n}", *parameters), "x-mcp": {}, **keys}
        for n, path in enumerate(paths)
    }


def numbered(count, *parameters):
    return reads([f"/n{n}" for n in range(count)], *parameters)


WORDY = [parameter(f"p{n}", description="Many words. " * 70) for n in range(10)]


def test_a_small_api_has_its_tools_beside_scripts(tmp_path):
    with init(tmp_path, document(numbered(30)), "--writes").stdio() as client:
        names = set(client.tools())
    assert {"get_n29", "run_script", "describe_tool"} < names and "search_tools" not in names


@pytest.mark.parametrize("operations", [numbered(39), numbered(8, *WORDY)], ids=["many", "long"])
def test_a_long_list_is_left_to_search(tmp_path, operations):
    project = init(tmp_path, document(operations))
    assert "[search]" not in project.result.stdout and "too long" not in project.result.stdout
    xmcpgen("generate", "--check", cwd=project.folder)
    with project.stdio() as client:
        assert "get_n0" not in client.tools() and len(json.dumps(client.tools())) < 10_000
        assert "get_n0" in client.call("search_tools").text


def test_the_documents_own_mode_is_kept(tmp_path):
    project = init(tmp_path, document(numbered(1), mcp={"tool_mode": "list"}))
    assert "tool_mode" not in (project.folder / "overlay.yaml").read_text()


def test_categories_come_from_paths_where_tags_are_missing_or_too_large(tmp_path):
    untagged = ["/api/v2/shop/pets", "/api/v2/shop/pets/count", "/api/v2/shop/vets.list"]
    large = [f"/repos/{kind}/n{n}" for kind in ("hooks", "pulls") for n in range(51)]
    operations = reads([*untagged, *large, "/me"])
    for route, each in list(operations.items())[len(untagged) :]:
        each["tags"] = ["User" if route == "GET /me" else "Repo"]
    tools = init(tmp_path, document(operations)).tools.values()
    assert {tool["category"] for tool in tools} == {
        "pets",
        "vets",
        "Repo/hooks",
        "Repo/pulls",
        "User",
    }
