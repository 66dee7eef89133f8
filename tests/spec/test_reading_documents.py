"""Documents as people really save, split and serve them; and what bad ones are told."""

import json

import pytest
import yaml
from xmcpgen.spec.source import Source

from tests.support.api import Answer, Api
from tests.support.documents import TEXT, document, operation, parameter, record, ref
from tests.support.projects import generate, refusal, save, snapshot, xmcpgen

HEAD = "openapi: 3.0.3\ninfo: {title: Acme, version: 1.10}\n"
SPEC = document({"POST /pets": operation("addPet", body=record(name=TEXT), title="Café 🐈")})


def reference_of(folder, name):
    return xmcpgen("docs", name, "--out", "-", cwd=folder).stdout


@pytest.mark.parametrize("name", ["config.json", "api.yaml", "openapi"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_like_a_clean_one(tmp_path, name, encoding):
    text = json.dumps(SPEC, indent="\t") if "json" in name else yaml.dump(SPEC, allow_unicode=True)
    save(tmp_path / "clean.json", SPEC)
    save(tmp_path / name, text.replace("\n", "\r\n").encode(encoding))
    assert reference_of(tmp_path, name) == reference_of(tmp_path, "clean.json")


def test_yaml_follows_the_1_2_rules(tmp_path):
    text = HEAD + """
x-shared: &shared {in: query, schema: {type: integer}}
paths:
  /a:
    get:
      x-mcp: {exposed: yes, since_version: 1.10}
      parameters:
        - {name: on, in: query, schema: {enum: [no, on, 12:30, 2026-01-31, 1_000]}}
        - {name: code, in: query, schema: {type: string, enum: [007, 1.10], default: 1.10}}
        - {<<: *shared, name: n}
      responses:
        200: {description: ok, content: {text/csv: {}}}
"""
    tool = generate(tmp_path, save(tmp_path / "a.yaml", text)).tools["get_a"]
    properties = tool["input_schema"]["properties"]
    assert properties["on"]["enum"] == ["no", "on", "12:30", "2026-01-31", "1_000"]
    assert properties["code"] == {"type": "string", "enum": ["007", "1.10"], "default": "1.10"}
    assert properties["n"] == {"type": "integer"}
    assert (tool["since_version"], tool["endpoint"]["accept"]) == ("1.10", "text/csv")


def test_the_spellings_of_x_mcp(tmp_path):
    blocks = [
        {"x-mcp": True},
        {"x-mcp": "true"},
        {"x-mcp.exposed": True},
        {"x-mcp": {"expose": "yes", "name": "named"}},
        {"x-mcp": {"enabled": True, "toolName": "camel", "readOnlyHint": True, "timeoutMs": 1500}},
        {"x-mcp": {"enabled": True, "name": "adds", "destructiveHint": False, "colour": "red"}},
        {"x-mcp": {"enabled": "false"}},
    ]
    operations = {f"POST /p{at}": {"responses": {}, **block} for at, block in enumerate(blocks)}
    redocly = {"protocolVersion": "2025-06-18", "tools": [], "prompts": [{"name": "theirs"}]}
    project = generate(tmp_path, document(operations, mcp=redocly))
    tools = project.tools
    assert list(tools) == ["post_p0", "post_p1", "post_p2", "named", "camel", "adds"]
    assert tools["camel"]["read_only"] and tools["camel"]["timeout"] == 1.5
    assert not tools["adds"].get("destructive")
    assert 'warning: unknown key "colour"' in project.result.stderr


def block(text):
    return (
        HEAD + f"paths:\n  /a:\n    delete:\n      x-mcp:\n        exposed: true\n        {text}\n"
    )


def alias_bomb():
    levels = [f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]" for n in range(1, 12)]
    return HEAD + "l0: &l0 [x]\n" + "\n".join(levels)


BAD = {
    "json-syntax": ("a.json", '{\n\n"openapi": "3.0.0",}', "a.json:3: error", "trailing commas"),
    "yaml-syntax": ("a.yaml", HEAD + "paths:\n\t/a: {}", "a.yaml:4: error", "indentation"),
    "not-utf-8": ("a.yaml", (HEAD + "x: café").encode("cp1252"), "a.yaml:3:", "UTF-8"),
    "comment-on-top": ("a.json", '// exported\n{"openapi": "3.0.0"}', "a.json:1:", "no comments"),
    "fenced": ("a.yaml", f"```yaml\n{HEAD}```", "a.yaml:1:", "code fence"),
    "pasted-space": ("a.yaml", "openapi:\xa03.0.0\npaths: {}", "a.yaml:1:", "no-break space"),
    "pasted-indent": ("a.yaml", HEAD + "\xa0\xa0exposed: no", "a.yaml:3:", "no-break space"),
    "empty": ("a.yaml", "", "a.yaml:1:", "it is empty"),
    "html": ("a.json", "\n<!DOCTYPE html><html>", "a.json:1:", "HTML page", "raw JSON"),
    "postman": ("a.json", {"info": {"_postman_id": "1"}, "item": []}, "Postman", "Convert"),
    "version": ("a.json", {"openapi": "4.0.0"}, "4.0.0 is not supported"),
    "near-miss": (
        "a.yaml",
        block("requires_confirmaton: true"),
        "a.yaml:8:",
        '"requires_confirmation"?',
    ),
    "duplicate": ("a.yaml", block("exposed: false"), "a.yaml:8:", "stands twice"),
    "duplicate-json": (
        "a.json",
        '{"openapi": "3.0.0", "x-mcp": {"exposed": false,\n"exposed": true}}',
        "a.json:2:",
        "twice",
    ),
    "two-spellings": ("a.yaml", block("enabled: false"), "a.yaml:8:", "two spellings"),
    "wrong-type": ("a.yaml", block("timeout: soon"), "a.yaml:8:", '"timeout"'),
    "empty-marker": ("a.yaml", block("requires_confirmation:"), "a.yaml:8:", "true or false"),
    "wrong-place": ("a.yaml", block("context: [id]"), "a.yaml:8:", "root"),
    "nested-key": ("a.yaml", block("success: {field: a, value: 1}"), "a.yaml:8:", "success.value"),
    "unknown-argument": ("a.yaml", block("arguments: {b: {hidden: true}}"), 'no argument "b"'),
    "resource-on-write": ("a.yaml", block("resource: acme://a"), "only an exposed read"),
    "deep-json": ("a.json", "[" * 100_000, "deeper than 128"),
    "deep-yaml": ("a.yaml", "a: " + "[" * 100_000, "deeper than 128"),
    "alias-bomb": ("a.yaml", alias_bomb(), "aliases expand past"),
    "alias-cycle": ("a.yaml", HEAD + "a: &a [*a]", "a.yaml:3:", "alias"),
}


@pytest.mark.parametrize("case", BAD.values(), ids=BAD)
def test_bad_input_gets_a_clear_error(tmp_path, case):
    file, content, *expected = case
    said = refusal(tmp_path, content, file=file)
    assert all(text in said for text in expected), said


def test_a_file_past_the_size_limit_is_not_read(tmp_path):
    with (tmp_path / "huge.json").open("wb") as file:
        file.truncate(129 * 2**20)
    assert "128 MiB" in xmcpgen("generate", "huge.json", cwd=tmp_path, status=1).stderr


def test_a_dangling_reference_matters_only_where_a_tool_needs_it(tmp_path):
    operations = {
        "GET /a": operation("a", reply=ref("Gone")),
        "POST /b": operation("b", body=ref("Order"), exposed=None),
    }
    schemas = {"Order": record(pet=ref("Pett")), "Pet": TEXT}
    assert list(generate(tmp_path / "lazy", document(operations, schemas=schemas)).tools) == ["a"]
    operations["POST /b"]["x-mcp"] = True
    spec = document(operations, schemas=schemas)
    line = json.dumps(spec, indent=2).partition("Pett")[0].count("\n") + 1
    said = refusal(tmp_path, spec)
    assert f"config.json:{line}: error" in said and 'Did you mean "Pet"?' in said


def test_references_that_only_lead_to_each_other(tmp_path):
    spec = document(
        {"POST /a": operation("a", body=ref("A"))}, schemas={"A": ref("B"), "B": ref("A")}
    )
    assert "only to one another" in refusal(tmp_path, spec)


def test_schemas_that_multiply_stay_small(tmp_path):
    def extending(name):
        return {"allOf": [ref(name), record(extra=TEXT)]}

    schemas = {f"S{n}": record(a=extending(f"S{n + 1}"), b=ref(f"S{n + 1}")) for n in range(60)}
    spec = document(
        {"POST /a": operation("a", body=ref("S0"))}, schemas={**schemas, "S60": record()}
    )
    assert (generate(tmp_path, spec).package / "tools.json").stat().st_size < 300_000


SPLIT = {
    "api/root.yaml": HEAD
    + "servers: [{url: ../v1}]\npaths:\n  /pets: {$ref: paths/pets.yaml}\n"
    + "components: {schemas: {$ref: ../common/index.yaml}}",
    "api/paths/pets.yaml": "post: {$ref: 'add%20pet.yaml'}",
    "api/paths/add pet.yaml": """
operationId: addPet
x-mcp: true
responses: {}
requestBody:
  content:
    application/json:
      schema: {$ref: '../root.yaml#/components/schemas/Pet'}
""",
    "common/index.yaml": "Pet: {properties: {$ref: '#/Fields'}}\nFields: {age: {type: integer}}",
}


def test_a_document_in_many_files(tmp_path):
    for name, text in SPLIT.items():
        save(tmp_path / name, text)
    tool = generate(tmp_path, tmp_path / "api/root.yaml").tools["add_pet"]
    assert tool["input_schema"]["properties"] == {"age": {"type": "integer"}}
    save(tmp_path / "api/paths/add pet.yaml", "responses: {}\nx-mcp: {exposd: true}")
    said = xmcpgen("docs", "api/root.yaml", cwd=tmp_path, status=1).stderr
    assert "add pet.yaml:2: error" in said


def serve(api, files):
    def answer(request, _):
        name = request.path[1:].replace("%20", " ")
        return Answer(files[name]) if name in files else Answer("", 404)

    api.default = answer


def test_a_project_from_a_url_keeps_a_copy_until_it_is_refreshed(tmp_path, api):
    serve(api, files := dict(SPLIT))
    api.queue = [Answer("", 302, {"Location": "/api/root.yaml"})]
    xmcpgen("init", f"{api.url}/latest", "p", "--writes", cwd=tmp_path)
    catalog = tmp_path / "p/src/acme_mcp/tools.json"
    assert json.loads(catalog.read_text())["server"] == f"{api.url}/v1"
    files["common/index.yaml"] = files["common/index.yaml"].replace("age", "weight")
    api.seen = []
    xmcpgen("generate", "--check", cwd=tmp_path / "p")
    assert not api.seen
    api.queue = [Answer("", 302, {"Location": "/api/root.yaml"})]
    xmcpgen("generate", "--refresh", cwd=tmp_path / "p")
    assert "weight" in catalog.read_text()
    xmcpgen("generate", "--check", cwd=tmp_path / "p")
    assert "404" in xmcpgen("generate", "--refresh", cwd=tmp_path / "p", status=1).stderr
    xmcpgen("generate", "--check", cwd=tmp_path / "p")


def test_a_header_reaches_the_documents_origin_and_nothing_else(tmp_path, api):
    flags = ("--header", "Authorization: token s3cret")
    serve(api, SPLIT)
    api.queue = [Answer("", 401)]
    assert "--header" in xmcpgen("init", api.url, "p", cwd=tmp_path, status=1).stderr
    api.seen, api.queue = [], [Answer("", 302, {"Location": "/api/root.yaml"})]
    printed = xmcpgen("init", f"{api.url}/latest", "p", "--writes", *flags, cwd=tmp_path).output
    with Api() as other:
        serve(other, SPLIT)
        api.queue = [Answer("", 302, {"Location": f"{other.url}/api/root.yaml"})]
        printed += xmcpgen("generate", "--refresh", *flags, cwd=tmp_path / "p").output
        assert [each.headers["Authorization"] for each in other.seen] == [None] * 4
    assert [each.headers["Authorization"] for each in api.seen] == ["token s3cret"] * 6
    for wrong in (
        ("--refresh", "--header", "s3cret"),
        ("--refresh", "--header", "A: s3cret\nB"),
        flags,
    ):
        printed += xmcpgen("generate", *wrong, cwd=tmp_path / "p", status=2).output
    assert "s3cret" not in printed + str(snapshot(tmp_path / "p"))


def test_a_document_from_a_url_reads_only_its_own_origin(tmp_path, api):
    local = save(tmp_path / "local.json", TEXT)
    with Api() as other:
        for target in (local.as_uri(), f"{other.url}/a.json", "/moved.json"):
            spec = document({"POST /a": operation("a", body={"$ref": target})})
            api.queue = [Answer(spec), Answer("", 302, {"Location": f"{other.url}/a.json"})]
            said = xmcpgen("generate", f"{api.url}/a.json", cwd=tmp_path, status=1).stderr
            assert "origin" in said
        assert not other.seen


def test_a_local_document_fetches_nothing(tmp_path, api):
    remote = {"$ref": f"{api.url}/a.json"}
    spec = document(
        {"POST /a": operation("a", body=remote), "GET /b": operation("b", reply=remote)}
    )
    assert "fetches nothing" in refusal(tmp_path, spec)
    xmcpgen("lint", "config.json", cwd=tmp_path, status=1)
    assert not api.seen


def test_the_validators_findings_are_warnings_about_exposed_operations(tmp_path):
    sloppy = parameter("a", schema={"type": "string", "maxLength": "long"})
    operations = {"GET /a": operation("a"), "GET /b": operation("b", sloppy, exposed=None)}
    assert not generate(tmp_path / "hidden", document(operations)).result.stderr
    said = generate(tmp_path / "all", document(operations), "--all").result.stderr
    line = json.dumps(document(operations), indent=2).partition("maxLength")[0].count("\n") + 1
    assert f"config.json:{line}: warning" in said and "[invalid-openapi]" in said


def test_swagger_servers_and_security(tmp_path):
    spec = {
        "swagger": "2.0",
        "info": {"title": "Acme", "version": "1"},
        "host": "api.example",
        "basePath": "/v1/",
        "schemes": ["http", "https"],
        "securityDefinitions": {"key": {"type": "apiKey", "in": "header", "name": "X-Key"}},
        "security": [{"key": []}],
        "paths": {"/a": {"get": operation("a")}},
    }
    shown = generate(tmp_path, spec).run("call", "a", "--dry-run", base_url=None).stdout
    assert shown.startswith("GET https://api.example/v1/a\n") and "X-Key: [redacted]" in shown


def test_the_roots_of_different_files_hash_apart():
    roots = [Source(f"{n}.json", f"{n}.json", b"{}").root for n in range(100)]
    assert len(set(map(hash, roots))) == 100
