"""The typed client: `api.py` and `models.py`, at run time and under mypy."""

import ast
import os
import re
import subprocess
import sys

import pytest
from xmcpgen.output import python
from xmcpgen.runtime.catalog.python_names import RESERVED_METHODS
from xmcpgen.runtime.extend import BaseApi

from tests.support.api import Answer
from tests.support.documents import INTEGER, TEXT, document, operation, parameter, record, ref
from tests.support.projects import generate, save, snapshot, xmcpgen

NULLABLE = {**TEXT, "nullable": True}
SCHEMAS = {
    "Stored": record("id", id={**INTEGER, "readOnly": True, "description": "Never reused."}),
    "Stay": {"allOf": [ref("Stored"), record("guest", guest=ref("Guest"), next=ref("Stay"))]},
    "Guest": record("name", name=TEXT, note=NULLABLE, **{"from": TEXT, "+1": ref("Guest")}),
}
AWKWARD = ("from", "from_", "page-size", "self", "__x", "2fa", "l", "str", "Any", "Literal")
OPERATIONS = {
    "GET /stays": operation(
        "listStays", parameter("from"), reply={"type": "array", "items": ref("Stay")}
    ),
    "POST /stays": operation("addStay", body=record(guest=ref("Guest"), note=NULLABLE)),
    "GET /odd": operation("list", *map(parameter, AWKWARD), reply=record(list={"items": TEXT})),
    "GET /keys": operation("keys", reply=record(_id=TEXT, Any={}, Literal={"enum": ["a"]}, l=TEXT)),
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
    (await api.keys())["_id"] + 1  # operator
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


@pytest.mark.parametrize("check", ["black --check", "ruff check"])
def test_awkward_names_pass_the_projects_checks(project, check):
    command = [sys.executable, "-m", *check.split(), "api.py", "models.py"]
    done = subprocess.run(command, cwd=project.package, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.mark.parametrize("arguments", [{"from": "a"}, {"from": "a", "from_": "b"}])
def test_an_argument_goes_only_by_its_python_name(client, api, arguments):
    result = client.call("relay", method="list_stays", arguments=arguments)
    assert result.failed and "takes from as from_" in result.text and not api.seen


def test_awkward_names_reach_their_own_parameters(client, api):
    in_python = (
        "from__",
        "from_",
        "page_size",
        "self_",
        "_x",
        "_2fa",
        "l",
        "str",
        "Any",
        "Literal",
    )
    client.call("relay", method="list", arguments=dict(zip(in_python, AWKWARD, strict=True)))
    assert api.only.query == {name: name for name in AWKWARD}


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


def signatures(project):
    tree = ast.parse((project.package / "api.py").read_bytes())
    methods = (each for each in ast.walk(tree) if isinstance(each, ast.AsyncFunctionDef))
    return {m.name: f"({ast.unparse(m.args)}) -> {ast.unparse(m.returns)}" for m in methods}


def models_of(project):
    exec((project.package / "models.py").read_text("utf-8"), namespace := {})
    return namespace


def replying(name, schemas):
    responses = {
        status: {"description": "ok", "content": {"application/json": {"schema": schema}}}
        for status, schema in schemas.items()
    }
    return operation(name, more={"responses": responses})


def test_the_types_of_replies(tmp_path):
    guest_or_null = {"anyOf": [ref("Guest"), {"nullable": True}]}
    operations = [
        operation("gone", more={"responses": {"204": {"description": "ok"}}}),
        operation("unknown"),
        operation("maybe", reply=guest_or_null),
        replying("several", {"200": ref("Stay"), "201": TEXT, "204": {}, "404": INTEGER}),
        replying("twice", {"200": record(a=TEXT), "201": record(a=TEXT)}),
        replying("unknown_or_gone", {"200": {}, "204": {}}),
    ]
    routes = {f"GET /{each['operationId']}": each for each in operations}
    routes["POST /a"] = operation("add", body=record("stored", stored=guest_or_null))
    assert signatures(generate(tmp_path, document(routes, schemas=SCHEMAS))) == {
        "gone": "(self) -> None",
        "unknown": "(self) -> Any",
        "maybe": "(self) -> models.GuestReply | None",
        "several": "(self) -> models.Stay | str | None",
        "twice": "(self) -> models.TwiceReply",
        "unknown_or_gone": "(self) -> Any",
        "add": "(self, *, stored: models.Guest | None) -> Any",
    }


def test_a_document_cannot_steer_the_generator(tmp_path, api):
    steering = {
        "x-python-type": "evil.Type",
        "x-python-import": {"module": "evil", "name": "Type"},
        "customTypePath": "evil.Type",
        "customBasePath": "evil.Base",
        "x-enum-varnames": ["evil"],
        "x-enum-field-as-literal": False,
        "title": "Evil",
        "format": "evil",
        "$id": f"{api.url}/id.json",
        "$schema": f"{api.url}/schema.json",
        "$dynamicRef": f"{api.url}/dynamic.json",
        "$defs": {"Evil": {"$ref": f"{api.url}/defs.json"}},
    }
    fields = {key: {**TEXT, **steering} for key in (*steering, "properties")}
    choice = {**steering, "enum": ["a"], "default": "a"}
    inner = {**steering, **record(choice=choice, when={**TEXT, "format": "date-time"})}
    outer = {**steering, **record(**fields, inner=ref("evil.Inner"))}
    acting = operation("act", body=record(outer=ref("Outer")), reply=ref("Outer"))
    spec = document({"POST /a": acting}, "3.1.0", schemas={"Outer": outer, "evil.Inner": inner})
    project = generate(tmp_path, spec)
    tree = ast.parse((project.package / "models.py").read_bytes())
    imports = [each for each in ast.walk(tree) if isinstance(each, ast.Import | ast.ImportFrom)]
    assert [each.module for each in imports] == ["__future__", "typing", "typing_extensions"]
    classes = [each for each in ast.walk(tree) if isinstance(each, ast.ClassDef)]
    assert {ast.unparse(base) for each in classes for base in each.bases} == {"TypedDict"}
    models = models_of(project)
    assert list(models["OuterReply"].__annotations__) == [*fields, "inner"]
    assert list(models["EvilInner"].__annotations__) == ["choice", "when"]
    assert not api.seen


@pytest.mark.parametrize(
    "key", ["_id", "__x", "__x__", "\ufb01", "\u202e", "", "-61", "mro", "class"]
)
def test_a_key_is_kept_exactly(tmp_path, key):
    lookalike = {"enum": ['\n    "-61": ', "    '-61':", "x" * 90]}
    reply = record(key, **{key: {**lookalike, "description": "Kept."}})
    project = generate(tmp_path, document({"GET /a": operation("get", reply=reply)}))
    assert list(models_of(project)["GetReply"].__annotations__) == [key]
    text = (project.package / "models.py").read_text("utf-8")
    assert "Kept." in text and "\u202e" not in text
    constants = (each for each in ast.walk(ast.parse(text)) if isinstance(each, ast.Constant))
    assert set(lookalike["enum"]) <= {each.value for each in constants}


def test_a_schema_keeps_its_name_unless_python_needs_it(tmp_path):
    kept = ("ApiReplies", "Model", "Field", "Enum", "BaseModel", "TypeAlias", "Required", "List")
    names = (*kept, "Optional", "Union", "None", "Warning", "2fa", "a.b")
    schemas = {name: record(**{"x-y": {"allOf": [ref(name)], "nullable": True}}) for name in names}
    routes = {f"GET /{n}": operation(f"get{n}", reply=ref(name)) for n, name in enumerate(names)}
    project = generate(tmp_path, document(routes, schemas=schemas))
    found = [each.partition("models.")[2] for each in signatures(project).values()]
    assert found == [*kept, "OfOptional", "OfUnion", "OfNone", "OfWarning", "Of2fa", "AB"]
    assert set(found) <= models_of(project).keys()


def test_a_long_chain_of_schemas(tmp_path):
    schemas = {f"S{n}": record(next=ref(f"S{(n + 1) % 1100}")) for n in range(1100)}
    spec = document({"GET /a": operation("a", reply=ref("S0"))}, schemas=schemas)
    assert "S1099" in models_of(generate(tmp_path, spec))


def test_lists_that_nest_deeper_than_the_generator_reads(tmp_path):
    schemas = {f"S{n}": {"items": ref(f"S{n - 1}"), "nullable": True} for n in range(1, 60)}
    reply = record(**{name: ref(name) for name in schemas})
    spec = document({"GET /a": operation("a", reply=reply)}, schemas={"S0": TEXT, **schemas})
    fields = models_of(generate(tmp_path, spec))["AReply"].__annotations__
    assert "list[list[str] | None] | None" in str(fields["S2"]) and len(fields) == 59


def test_a_large_union_is_not_written_out_without_end(tmp_path, monkeypatch):
    monkeypatch.setattr("xmcpgen.compiler.client_types._MOST_BYTES_IN_LARGE_TYPES", 5000)
    large = {"anyOf": [record(**{f"a{n}": TEXT}) for n in range(50)]}
    reply = record(**{f"f{n}": ref("Large") for n in range(20)}, small=TEXT)
    spec = document({"GET /a": operation("a", reply=reply)}, schemas={"Large": large})
    text = (generate(tmp_path, spec).package / "models.py").read_text()
    assert "f0: NotRequired[Any]" not in text and "f19: NotRequired[Any]" in text
    assert "small: NotRequired[str]" in text


def described(text):
    field = {**TEXT, "description": text}
    plain = {**record(name=field), "description": text}
    reply = record(plain=plain, odd={**record(**{"+1": field}), "description": text})
    asked = parameter("q", description=text)
    return document({"GET /a": operation("a", asked, reply=reply, description=text or "Gets.")})


@pytest.mark.parametrize("old, new", [("", "New."), ("Old " * 50, "New."), ("Old.", "")])
def test_an_edit_to_descriptions_needs_no_generator(tmp_path, monkeypatch, old, new):
    fresh = generate(tmp_path / "fresh", described(new))
    generate(tmp_path / "edited", described(old))
    monkeypatch.delattr(python, "_generate")
    monkeypatch.delattr("black.format_str")
    assert snapshot(generate(tmp_path / "edited", described(new)).folder) == snapshot(fresh.folder)


def test_an_unchanged_run_imports_neither_library(tmp_path):
    project = generate(tmp_path, document(OPERATIONS, schemas=SCHEMAS), custom=CUSTOM)
    command = [sys.executable, "-m", "xmcpgen", "generate", "--check"]
    traced = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}
    done = subprocess.run(command, cwd=project.folder, env=traced, capture_output=True, text=True)
    assert "Up to date" in done.stdout and "xmcpgen.output.python" in done.stderr
    assert not re.search(r"\| +(black|datamodel_code_generator)\b", done.stderr)


@pytest.mark.parametrize("name", ["models.py", "api.py"])
def test_an_edited_file_is_not_reused(tmp_path, name):
    project = generate(tmp_path, described("Text."))
    before = snapshot(project.folder)
    save(project.package / name, (project.package / name).read_text().replace("str", "int"))
    generate(tmp_path, described("Text."), "--force")
    assert snapshot(project.folder) == before


def test_an_overridden_python_template_is_formatted(tmp_path):
    save(tmp_path / "own/src/package/__init__.py.j2", "NAME=( '{{ catalog.name }}' )")
    project = generate(tmp_path, described("Text."), "--templates", "own")
    assert (project.package / "__init__.py").read_text() == 'NAME = "acme"\n'
