"""Tools and hooks in custom.py, and mounting the server in another app."""

import subprocess
import sys

import pytest

from .support.api import Answer
from .support.clients import RpcError, agree
from .support.documents import INTEGER, document, operation, parameter
from .support.mounting import mounted
from .support.projects import generate, save, xmcpgen

OPERATIONS = {
    "GET /stays": operation("listStays", parameter("home", schema=INTEGER), parameter("from")),
    "GET /rates": operation("rates", exposed=None, internal=True),
    "POST /notes": operation("addNote", parameter("stamp")),
    "DELETE /stays/{id}": operation("cancel", parameter("stamp")),
}
CUSTOM = '''
import itertools
from datetime import date
from typing import Annotated, Any, Literal

from pydantic import Field

from .api import Api
from .runtime.extend import Call, Reply, ToolError, after_call, before_call, tool

STAMPS = itertools.count(1)


@tool(read_only=True, category="Reports", intent_examples=["How full are we?"])
async def occupancy(
    api: Api, day: date, home: Annotated[int, Field(ge=1, description="Which home.")] = 1
) -> dict[str, Any]:
    """Counts the stays."""
    return {"year": day.year, "stays": await api.list_stays(home=home), "rates": await api.rates()}


@tool(read_only=True)
async def sneaky(api: Api) -> None:
    await api.add_note()


@tool()
async def tidy(api: Api, then: Literal["cancel", "crash", "stop"]) -> str:
    await api.add_note()
    if then == "cancel":
        await api.cancel(id="1")
    if then == "crash":
        raise KeyError("private detail")
    return "tidied"


@tool(requires_confirmation=True)
async def clear(api: Api) -> None:
    await api.cancel(id="1")


@before_call
async def stamp(call: Call) -> None:
    if call.arguments.get("id") == "vip":
        raise ToolError("Not that one.")
    if call.tool.name == "cancel":
        call.arguments["stamp"] = str(next(STAMPS))


@after_call
async def hide(call: Call, reply: Reply) -> Reply | None:
    return Reply(200).with_json({"hidden": True}) if b"passport" in reply.body else None
'''


@pytest.fixture(scope="module")
def project(folder):
    return generate(folder, document(OPERATIONS), custom=CUSTOM)


@pytest.fixture(scope="module")
def client(project, module_api):
    with project.stdio(module_api, person=agree) as client:
        yield client


def test_a_custom_tool_is_listed_validated_and_run(client, api):
    listed = client.tools()["occupancy"]
    assert listed["annotations"]["readOnlyHint"] and "How full are we?" in listed["description"]
    assert listed["inputSchema"]["required"] == ["day"] and "rates" not in client.tools()
    for wrong in ({"day": "2027-01-01", "home": 0}, {"day": "soon"}, {"dya": "2027-01-01"}):
        assert client.call("occupancy", **wrong).failed
    assert not api.seen
    assert client.call("occupancy", day="2027-01-01", home="2").json["year"] == 2027
    assert [each.target for each in api.seen] == ["/stays?home=2", "/rates"]


def test_an_api_failure_fails_the_tool(client, api):
    api.default = Answer({"error": "closed"}, 403)
    result = client.call("occupancy", day="2027-01-01")
    assert result.failed and "403" in result.text and "closed" in result.text


def test_api_applies_the_callers_policy(client, api):
    assert "read-only" in client.call("sneaky").text and not api.seen
    result = client.call("tidy", then="cancel")
    assert "needs confirmation" in result.text and "taken effect: add_note" in result.text
    assert api.only.path == "/notes" and "Nothing was sent" not in result.text
    assert not client.call("clear").failed and api.seen[1].method == "DELETE"


def test_a_crash_is_an_error_that_keeps_its_details(client, api):
    result = client.call("tidy", then="crash")
    assert result.failed and "KeyError" in result.text and "private" not in result.text


def test_filters_reach_custom_tools_and_what_they_call(project, api):
    with project.stdio(api, tool_denylist="add_note,category:Reports") as client:
        assert "switched off" in client.call("tidy", then="stop").text and not api.seen
        with pytest.raises(RpcError, match="Unknown tool"):
            client.call("occupancy", day="2027-01-01")


def test_what_is_confirmed_is_what_is_sent(client, api):
    assert not client.call("cancel", id="7").failed
    assert f'stamp: "{api.only.query["stamp"]}"' in client.questions[-1]
    assert client.call("cancel", id="vip").text == "Not that one." and api.only


def test_an_after_hook_changes_the_reply_but_cant_hide_a_failure(client, api):
    api.queue = [Answer({"passport": 1}), Answer({"passport": 1}, 500)]
    assert client.call("list_stays").json == {"hidden": True}
    assert client.call("add_note").failed


def test_the_reference_covers_custom_tools_without_running_them(tmp_path):
    project = generate(tmp_path, document(OPERATIONS), custom=CUSTOM + "raise SystemExit(3)")
    text = (project.folder / "TOOLS.md").read_text()
    assert "| `home` | integer | no | Which home. At least 1. Default: `1`. |" in text
    assert "`rates`" not in text
    save(project.package / "custom.py", CUSTOM.replace("def sneaky", "def add_note"))
    assert "custom.py:23: error" in xmcpgen("generate", cwd=project.folder, status=1).stderr
    save(project.package / "custom.py", "def broken(:")
    assert "custom.py:1: error" in xmcpgen("generate", cwd=project.folder, status=1).stderr


def test_mypy_shows_what_a_change_in_the_document_broke(tmp_path):
    changed = {**OPERATIONS, "GET /stays": operation("listStays", parameter("home"))}
    project = generate(tmp_path, document(changed), custom=CUSTOM)
    command = [sys.executable, "-m", "mypy", "--strict", "src/acme_mcp/custom.py"]
    said = subprocess.run(command, cwd=project.folder, capture_output=True, text=True).stdout
    assert 'Argument "home" to "list_stays"' in said and "Found 1 error" in said


def test_the_app_mounts_in_fastapi(project, api):
    with mounted(project, api, auth="none") as server:
        assert server.url.endswith("/tools/mcp")
        assert not server.client().call("list_stays").failed and api.only
    with pytest.raises(AssertionError, match="Set ACME_MCP_AUTH"), mounted(project, api):
        pass


def test_a_write_that_never_left_is_not_said_to_have_taken_effect(project):
    with project.stdio() as client:
        said = client.call("tidy", then="stop").text
    assert "Nothing was sent" in said and "taken effect" not in said
