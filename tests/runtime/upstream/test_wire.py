"""The request that each call becomes, and the result that comes back."""

import json
import re
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import parse_qsl, unquote

import jsonschema_rs
import pytest
import yaml

from tests.support.api import Answer
from tests.support.multipart import parts_of
from tests.support.projects import generate

CASES = yaml.safe_load((Path(__file__).parents[2] / "data" / "wire_cases.yaml").read_text("utf-8"))


def version_of(case):
    return case.get("version", "3.0.3")


def document_of(version):
    paths, schemas, schemes = {}, {}, {}
    for case in (each for each in CASES if version_of(each) == version):
        method, path = case["route"].split()
        operation = {"operationId": case["id"], "responses": {}, **case.get("operation", {})}
        paths[f"/{case['id']}{path}"] = {**case.get("path_item", {}), method.lower(): operation}
        schemas |= case.get("schemas", {})
        schemes |= case.get("schemes", {})
    common = {"info": {"title": "Cases", "version": "1"}, "paths": paths}
    if version == "2.0":
        return {"swagger": version, **common, "definitions": schemas}
    return {
        "openapi": version,
        **common,
        "components": {"schemas": schemas, "securitySchemes": schemes},
    }


@pytest.fixture(scope="module")
def servers(folder, module_api):
    with ExitStack() as stack:
        found = {}
        for version in set(map(version_of, CASES)):
            project = generate(folder / version, document_of(version), "--all")
            client = project.stdio(module_api, confirm="client", token="probe-token")
            found[version] = project.tools, stack.enter_context(client), client.tools()
        yield found


def arguments_of(case, tool):
    names = {(a["location"], a["key"]): a["name"] for a in tool["endpoint"].get("arguments", ())}
    arguments = {}
    for place, value in case.get("send", {}).items():
        location, _, key = place.partition(":")
        location = "field" if location in ("body", "formData") else location
        arguments[names.get((location, key), key or "body")] = value
    return arguments


def decoded(target):
    path, _, query = target.partition("?")
    return list(map(unquote, path.split("/"))), sorted(parse_qsl(query, keep_blank_values=True))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["id"])
def test_case(case, servers, api):
    catalog, client, listed = servers[version_of(case)]
    name = case["id"].replace("-", "_")
    api.default = Answer(**case.get("reply", {}))
    result = client.call(name, **arguments_of(case, catalog[name]))
    if "refused" in case:
        assert result.failed and not api.seen
        assert all(
            re.search(rf"\b{word}\b", result.text) for word in case["refused"].split()
        ), result
        return
    check_result(result, case.get("result", {}), listed[name])
    assert api.only.method == case["route"].split()[0]
    check_request(api.only, api.only.target.removeprefix(f"/{case['id']}"), case.get("request", {}))


def check_result(result, wanted, listed):
    assert result.failed == wanted.get("error", False), result
    assert all(text in result.text for text in wanted.get("contains", ())), result
    assert not any(text in json.dumps(result) for text in wanted.get("lacks", ()))
    if "text" in wanted:
        assert result.body == wanted["text"]
    if "block" in wanted:
        assert result["content"][0]["type"] == wanted["block"]
    if "valid" in wanted:
        jsonschema_rs.validate(listed["outputSchema"], result["structuredContent"])


def check_request(request, target, wanted):
    for key, value in wanted.items():
        match key:
            case "target":
                assert decoded(target) == decoded(value)
            case "raw_target":
                assert target == value
            case "headers":
                assert {name: request.headers[name] for name in value} == value
            case "type":
                assert request.headers.get_content_type() == value
            case "json":
                assert json.dumps(request.json, sort_keys=True) == json.dumps(value, sort_keys=True)
            case "form":
                assert sorted(parse_qsl(request.body.decode())) == sorted(map(tuple, value))
            case "parts":
                assert parts_of(request) == value
            case _:
                assert request.body == (value if isinstance(value, bytes) else value.encode())
