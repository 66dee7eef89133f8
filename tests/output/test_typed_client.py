"""The typed client: `api.py` and `models.py`, at run time and under mypy."""

import re
import subprocess
import sys

import pytest
from xmcpgen.runtime.catalog.python_names import RESERVED_METHODS
from xmcpgen.runtime.extend import BaseApi

from tests.support.api import Answer
from tests.support.documents import INTEGER, TEXT, document, operation, parameter, record, ref
from tests.support.projects import generate, save, xmcpgen

NULLABLE = {**TEXT, "nullable": True}
SCHEMAS = {
    "Stored": record("id", id={**INTEGER, "readOnly": True, "description": "Never reused."}),
    "Stay": {"allOf": [ref("Stored"), record("guest", guest=ref("Guest"), next=ref("Stay"))]},
    "Guest": record("name", name=TEXT, note=NULLABLE, **{"from": TEXT, "+1": ref("Guest")}),
}
AWKWARD = ("from", "from_", "page-size", "self", "__x", "2fa", "l", "str")
OPERATIONS = {
    "GET /stays": operation(
        "listStays", parameter("from"), reply={"type": "array", "items": ref("Stay")}
    ),
    "POST /stays": operation("addStay", body=record(guest=ref("Guest"), note=NULLABLE)),
    "GET /odd": operation("list", *map(parameter, AWKWARD), reply=record(list={"items": TEXT})),
    "GET /broken": operation("import", reply=record(known=TEXT, lost=ref("Missing"))),
}
CUSTOM = """
import asyncio
from typing import Any

from . import models
from .api import Api
from .runtime.extend import tool


@tool()
async def relay(api: Api, method: str, arguments: dict[str, Any]) -> Any:
    return await asyncio.create_task(getattr(api, method)(**arguments))


@tool(read_only=True)
async def first(api: Api) -> list[object]:
    stays, reply = await api.with_reply(api.list_stays, from_="May")
    return [stays[0]["id"] + 1, stays[0]["guest"]["name"], reply.status, reply.headers["etag"]]


@tool()
async def book(api: Api, guest: models.Guest) -> None:
    await api.add_stay(guest=guest, note=None)
"""
WRONG = """
from .api import Api


async def wrong(api: Api) -> None:
    stay = (await api.list_stays())[0]
    stay["no_such_field"]  # typeddict-item
    stay["next"]["guest"]["+1"]["nmae"]  # typeddict-item
    stay["guest"]["note"].upper()  # union-attr
    await api.list_stays(form="May")  # call-arg
    await api.list_stays(from_=None)  # arg-type
    await api.with_reply(api.list_stays, from_=5)  # arg-type
    (await api.with_reply(api.list_stays))[0][0]["di"]  # typeddict-item
    (await api.list(page_size="1"))["list"][0] + 1  # operator
    (await api.import_())["lost"].anything()
"""


@pytest.fixture(scope="module")
def project(folder):
    return generate(folder, document(OPERATIONS, schemas=SCHEMAS), custom=CUSTOM)


@pytest.fixture(scope="module")
def client(project, module_api):
    with project.stdio(module_api) as client:
        yield client


def test_mypy_rejects_wrong_code_and_only_that(project):
    save(project.package / "wrong.py", WRONG)
    command = [sys.executable, "-m", "mypy", "--strict", "src/acme_mcp/custom.py"]
    command.append("src/acme_mcp/wrong.py")
    said = subprocess.run(command, cwd=project.folder, capture_output=True, text=True).stdout
    assert re.findall(r"(?m)(\w+)\.py:(\d+): error: .*\[([\w-]+)\]$", said) == [
        ("wrong", str(number), line.partition("# ")[2])
        for number, line in enumerate(WRONG.splitlines(), 1)
        if "# " in line
    ]


@pytest.mark.parametrize("name", ["from", "from_"])
def test_an_argument_goes_by_either_name(client, api, name):
    assert not client.call("relay", method="list_stays", arguments={name: "May"}).failed
    assert api.only.target == "/stays?from=May"


def test_an_argument_under_both_names_is_refused(client, api):
    result = client.call("relay", method="list_stays", arguments={"from": "a", "from_": "b"})
    assert result.failed and "both from_ and from" in result.text and not api.seen


def test_awkward_names_reach_their_own_parameters(client, api):
    in_python = ("from__", "from_", "page_size", "self_", "_x", "_2fa", "l", "str")
    for names in (AWKWARD, in_python):
        client.call("relay", method="list", arguments=dict(zip(names, AWKWARD, strict=True)))
    assert [each.query for each in api.seen] == [{name: name for name in AWKWARD}] * 2


def test_none_differs_from_an_argument_left_out(client, api):
    for arguments in ({"note": None}, {}):
        client.call("relay", method="add_stay", arguments=arguments)
    assert [each.body for each in api.seen] == [b'{"note":null}', b"{}"]


def test_a_tool_reaches_the_status_and_headers(client, api):
    api.default = Answer([{"id": 1, "guest": {"name": "Ann"}}], 203, headers={"ETag": "v7"})
    assert client.call("first").json == [2, "Ann", 203, "v7"]
    assert api.only.target == "/stays?from=May"


def test_a_reply_that_drifts_raises_nothing(client, api):
    api.default = Answer({"not": "a list"})
    assert client.call("relay", method="list_stays", arguments={}).json == {"not": "a list"}


def test_a_type_from_models_is_a_tools_argument(project, client, api):
    assert client.tools()["book"]["inputSchema"]["properties"]["guest"]["required"] == ["name"]
    assert client.call("book", guest={"from": "Oslo"}).failed and not api.seen
    assert not client.call("book", guest={"name": "Ann", "+1": {"name": "Bo"}}).failed
    assert api.only.body == b'{"guest":{"name":"Ann","+1":{"name":"Bo"}},"note":null}'
    book = (project.folder / "TOOLS.md").read_text().partition("### `book`")[2]
    assert "| `guest.name` | string | yes |" in book and "| `guest.from` | string | no |" in book
    assert "custom-tool" not in project.result.stderr


def test_reply_types_cost_the_server_nothing_and_are_checked(tmp_path):
    custom = "from .api import Api\n" + CUSTOM.partition("import Api")[2].rpartition("@tool")[0]
    spec = document(OPERATIONS, schemas=SCHEMAS)
    project = generate(tmp_path, spec, custom=f"from typing import Any\n{custom}")
    imports = project.run("list", plain={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "acme_mcp.api" in imports and "acme_mcp.models" not in imports
    assert "Never reused." in (project.package / "models.py").read_text()
    assert "Never reused." not in (project.package / "tools.json").read_text()
    original = (tmp_path / "config.json").read_text()
    for old, new in (("Never reused.", "Reused."), ('"integer"', '"string"'), ('"next"', '"to"')):
        save(tmp_path / "config.json", original.replace(old, new))
        assert "models.py" in xmcpgen("generate", "--check", cwd=project.folder, status=1).stdout


def test_no_method_can_hide_a_member_of_the_base_class():
    members = dir(BaseApi(caller=None, sender=None))
    assert {name for name in members if not name.startswith("_")} <= RESERVED_METHODS


@pytest.mark.parametrize(
    "step",
    [
        lambda below: {"oneOf": [{"items": below}, {"additionalProperties": below}]},
        lambda below: {"allOf": [record(a=below, b=below), record(a=ref("S0"), b=below)]},
        lambda below: {"allOf": [below, below], "oneOf": [below, record(a=below)]},
    ],
)
def test_replies_that_double_at_each_level_stay_small(tmp_path, step):
    schemas = {f"S{n}": step(ref(f"S{n + 1}")) for n in range(60)} | {"S60": record(a=TEXT)}
    spec = document({"GET /a": operation("a", reply=ref("S0"))}, schemas=schemas)
    project = generate(tmp_path, spec)
    assert all(path.stat().st_size < 500_000 for path in project.package.glob("*.py"))
