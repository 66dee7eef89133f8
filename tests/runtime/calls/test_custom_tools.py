"""Tools and hooks in custom.py, and mounting the server in another app."""

import re
import subprocess
import sys

import pytest

from tests.support.api import Answer
from tests.support.clients import RpcError, agree
from tests.support.documents import INTEGER, document, operation, parameter
from tests.support.mounting import mounted
from tests.support.projects import generate, save, xmcpgen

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


SHAPES = '''
from enum import StrEnum
from typing import Annotated, Required

from pydantic import BaseModel, Field
from typing_extensions import TypedDict


class Size(StrEnum):
    SMALL = "small"
    LARGE = "large"


class Dated(TypedDict):
    day: str


class Filter(Dated, total=False):
    home: int
    guest: Annotated[Required[str], Field(min_length=2)]


class Named(BaseModel):
    name: str = Field(..., description="In full.")
    size: Size = Size.SMALL


class Party(Named):
    """Who comes."""

    origin: str = Field("Oslo", alias="from")
    others: list["Party"] = Field(default_factory=list)
'''
REPORTS = """
from . import shapes
from .runtime.extend import tool as declare
from .shapes import Party as Group

CATEGORY = "Reports"


@declare(read_only=True, category=CATEGORY)
async def report(only: shapes.Filter, party: "Group", limit: int | None = None) -> None: ...


@declare()
async def never_imported() -> None: ...
"""


def fields_of(schema, prefix=""):
    for name, member in schema.get("properties", {}).items():
        yield prefix + name, "yes" if name in schema.get("required", ()) else "no"
        yield from fields_of(member, f"{prefix}{name}.")


def test_the_reference_shows_what_the_server_lists(tmp_path):
    for name, text in (("shapes", SHAPES), ("reports", REPORTS)):
        save(tmp_path / f"out/src/acme_mcp/{name}.py", text)
    project = generate(tmp_path, document(OPERATIONS), custom="from .reports import report")
    text = (project.folder / "TOOLS.md").read_text()
    rows = re.findall(r"(?m)^\| `(.*?)` \|.*?\| (yes|no) \|", text.partition("### `report`")[2])
    with project.stdio() as client:
        assert sorted(rows) == sorted(fields_of(client.tools()["report"]["inputSchema"]))
        assert ("never_imported" in text) == ("never_imported" in client.tools())
    assert {("only.day", "yes"), ("only.home", "no"), ("party.from", "no")} < set(rows)
    assert "One of `small`, `large`. Default: `small`." in text and "Who comes." in text
    assert "custom-tool" not in project.result.stderr


@pytest.mark.parametrize(
    ("source", "warning"),
    [
        ("@tool()\nasync def a(to: EmailStr): ...", "`EmailStr` can't be read exactly"),
        ("@tool()\nasync def a(n: int = limit()): ...", "`limit()` can't be read exactly"),
        ("@tool()\nasync def a(n: Annotated[int, Gt(1)]): ...", "`Gt(1)` can't be read exactly"),
        ("class P(Other): ...\n@tool()\nasync def a(p: P): ...", "`Other` can't be read exactly"),
        ("if x:\n @tool()\n async def a(): ...", "leaves out any tool"),
        ("a = tool()(make())", "leaves out any tool"),
        ("if x:\n from .more import a", "leaves out any tool"),
    ],
)
def test_what_cant_be_read_exactly_is_reported(tmp_path, source, warning):
    said = generate(tmp_path, document(OPERATIONS), custom=source).result.stderr
    assert re.search(r"custom\.py:\d: warning", said) and warning in said
