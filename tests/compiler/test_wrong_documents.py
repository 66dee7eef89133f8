"""What a wrong document costs, and the keys that correct it."""

import pytest

from tests.support.documents import (
    INTEGER,
    TEXT,
    document,
    operation,
    parameter,
    record,
    ref,
    request_body,
)
from tests.support.projects import generate, refusal, save, xmcpgen

PET = record("name", "age", name=TEXT, age=INTEGER)
LIST = {"type": "array", "items": TEXT}
FORM = "application/x-www-form-urlencoded"
OPERATIONS = {
    "PATCH /record": operation("record", body=ref("Pet")),
    "PATCH /named": operation("named", body=ref("PetUpdate")),
    "PATCH /inline": operation("inline", body=PET),
    "PATCH /added": operation("added", body={"allOf": [ref("Pet"), {"required": ["name"]}]}),
    "PATCH /replied": operation("replied", body=ref("PullRequest"), reply=ref("PullRequest")),
    "PATCH /kept": operation("kept", body=ref("Pet"), arguments={"name": {"required": True}}),
    "PUT /put": operation("put", body=ref("Pet")),
    "POST /raw": operation("raw", body=request_body(TEXT, "*/*")),
    "GET /dangling": operation(
        "dangling",
        {"$ref": "#/components/parameters/Gone"},
        parameter("broken", schema=ref("Lost")),
        parameter("q"),
    ),
    "GET /needed": operation(
        "needed",
        parameter("q", schema={**TEXT, "default": "x"}),
        arguments={"q": {"required": True}},
    ),
    "POST /form": operation(
        "form", body=record(ids=LIST), content_type=FORM, arguments={"ids": {"explode": False}}
    ),
}


@pytest.fixture(scope="module")
def project(folder):
    schemas = dict.fromkeys(["Pet", "PetUpdate", "PullRequest"], PET)
    return generate(folder, document(OPERATIONS, schemas=schemas))


@pytest.fixture(scope="module")
def client(project, module_api):
    with project.stdio(module_api) as client:
        yield client


def test_only_a_patch_of_the_record_loses_its_required_fields(project):
    required = {k: tool["exact_schema"].get("required", []) for k, tool in project.tools.items()}
    assert required["record"] == required["replied"] == []
    assert required["added"] == required["kept"] == ["name"]
    assert required["named"] == required["inline"] == required["put"] == ["name", "age"]


@pytest.mark.parametrize(("text", "kind"), [('{"a": 1}', "application/json"), ("a", "text/plain")])
def test_a_string_of_any_media_type_is_sent_as_it_is(client, api, text, kind):
    client.call("raw", body=text)
    assert (api.only.body.decode(), api.only.headers["Content-Type"]) == (text, kind)


def test_a_dangling_reference_costs_only_its_parameter(project):
    assert list(project.tools["dangling"]["exact_schema"]["properties"]) == ["q"]
    assert project.result.stderr.count("GET /dangling is offered without") == 2


def test_required_explode_and_content_type(client, api):
    assert client.call("needed").failed
    client.call("form", ids=["a", "b"])
    assert (api.only.body, api.only.headers["Content-Type"]) == (b"ids=a,b", FORM)


def test_a_long_list_of_errors_says_that_there_are_more(client):
    assert "there are more" not in client.call("needed", **dict.fromkeys("abcdefgh", 1)).text
    assert "there are more" in client.call("needed", **dict.fromkeys("abcdefghi", 1)).text


def test_lint_names_corrections_that_have_no_effect(tmp_path):
    declared = operation("call_unchecked", body=record(a=LIST), arguments={"a": {"explode": False}})
    save(tmp_path / "a.json", document({"POST /a": declared}, mcp={"unchecked_calls": True}))
    assert xmcpgen("lint", "a.json", cwd=tmp_path, status=None).output.count("[no-effect]") == 2


def test_a_path_argument_stays_required(tmp_path):
    spec = document({"GET /a/{id}": operation("a", arguments={"id": {"required": False}})})
    assert "can't be optional" in refusal(tmp_path, spec)
