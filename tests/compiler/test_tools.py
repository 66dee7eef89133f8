"""Which operations become tools, under which names, with which schemas."""

import json
import re

import jsonschema_rs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from xmcpgen.compiler.catalog import compile_document
from xmcpgen.diagnostics import Diagnostics
from xmcpgen.runtime.catalog.schemas import children, validator_for
from xmcpgen.runtime.results.shorten import shorten
from xmcpgen.runtime.values.raw_json import RawJson
from xmcpgen.spec.document import load_document
from xmcpgen.spec.files import Files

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
from tests.support.projects import generate, refusal, save, snapshot, xmcpgen


def compiled(folder, spec):
    diagnostics = Diagnostics()
    loaded = load_document(Files(str(save(folder / "config.json", spec))), [], diagnostics)
    return compile_document(loaded, None, True, diagnostics).catalog


def test_an_unexposed_operation_leaves_no_trace(tmp_path):
    shown = {"POST /pets": operation("addPet", body=record(pet=ref("Pet")))}
    hidden = operation("rotate", body=ref("Vault"), exposed=None, more={"security": [{"Root": []}]})
    schemes = {"Key": {"type": "http", "scheme": "bearer"}}
    schemas = {"Pet": record(name=TEXT)}
    without = generate(tmp_path / "a", document(shown, schemas=schemas, schemes=schemes))
    with_it = generate(
        tmp_path / "b",
        document(
            {"POST /vault": hidden, **shown},
            schemas={"Vault": record(pet=ref("Pet")), **schemas},
            schemes={**schemes, "Root": {"type": "http", "scheme": "basic"}},
        ),
    )
    assert snapshot(with_it.folder) == snapshot(without.folder)


def test_keys_are_inherited_and_false_wins(tmp_path):
    spec = document(
        {
            "GET /a": operation("a", exposed=None),
            "GET /b": operation("b", exposed=None, timeout=3, success=False),
            "GET /c": operation("c", exposed=False),
            "GET /d": operation("d", exposed=None),
        },
        mcp={"timeout": 9, "success": {"field": "ok", "values": [True]}},
    )
    spec["paths"]["/a"]["x-mcp"] = {"category": "Path"}
    spec["paths"]["/d"]["x-mcp"] = False
    a, b = compiled(tmp_path, spec).tools
    assert (a.timeout, a.category, a.endpoint.success.field) == (9, "Path", "ok")
    assert (b.timeout, b.category, b.endpoint.success) == (3, "General", None)


def test_nothing_exposed_says_how_to_expose(tmp_path):
    said = refusal(tmp_path, document({"GET /a": operation("a", exposed=None)}))
    assert "x-mcp: {exposed: true}" in said and "--all" in said


def test_a_name_clash_shows_both_places(tmp_path):
    spec = document({f"GET /{n}": operation(n, tool_name="same") for n in "ab"})
    lines = [
        at + 1 for at, text in enumerate(json.dumps(spec, indent=2).split("\n")) if "same" in text
    ]
    said = refusal(tmp_path, spec)
    assert len(lines) == 2 and all(f"config.json:{line}" in said for line in lines)


def test_derived_names(tmp_path):
    long = "listAllTheVeryImportantOrganisationRepositorySecretScanningAlerts"
    named = {"GET /a": operation("repos/getHTTPStatusV2"), "GET /c": operation(long)}
    tools = compiled(tmp_path, document({**named, "GET /users/{userId}": {}})).tools
    assert [tools[0].name, tools[2].name] == ["repos_get_http_status_v2", "get_users_user_id"]
    assert re.fullmatch(r"list_all_the_very_\w*scanning_alerts_[0-9a-f]{6}", tools[1].name)
    assert len(tools[1].name) <= 50


def test_a_new_operation_never_takes_an_existing_name(tmp_path):
    old = {"GET /b": operation("getPet")}
    tools = compiled(tmp_path, document({"DELETE /a": operation("get_pet"), **old})).tools
    assert len({tool.name for tool in tools} - {"get_pet"}) == 2
    taker = {"DELETE /a": operation("other", tool_name="get_pet")}
    assert "[name-clash]" in refusal(tmp_path, document({**taker, **old}))


@pytest.mark.parametrize(
    ("path", "name", "reads"),
    [
        ("/auth.revoke", "auth_revoke", False),
        ("/views.open", "views_open", False),
        ("/users/{id}/delete", "get_users_id_delete", False),
        ("/keys/{id}", "deleteKey", False),
        ("/logout", "", False),
        ("/users.list", "users_list", True),
        ("/orders/{id}/refund", "getRefund", True),
        ("/archive", "download_archive", True),
        ("/transfers/{id}", "transfers_retrieve", True),
        ("/posts", "", True),
        ("/orders/{id}/refund", "", False),
        ("/orders/{id}/refund", "get_orders_id_refund", False),
        ("/orders/{id}/refund", "refund_order_orders__id__refund_get", False),
        ("/jobs/{id}/run", "runJob", False),
        ("/jobs/{id}", "JobsController_run", False),
        ("/lists/delete_list/{id}", "listDelete", False),
        ("/lists/{id}", "listUpdate", False),
        ("/lists/delete_list/{id}", "", False),
        ("/tickets/{id}/status", "updateStatus", False),
        ("/users", "getOrCreateUser", False),
        ("/funds", "transferFunds", False),
        ("/queue", "GET_DeleteQueue", False),
        ("/api?action=delete", "", False),
        ("/vms/{id}:stop", "", False),
        ("/logout/saml", "getSAMLLogout", False),
        ("/oauth/callback", "getCallback", False),
        ("/callbacks/{id}", "getCallback", True),
        ("/logout", "getLogoutUrl", False),
        ("/sso", "getLogoutUrl", True),
        ("/unsubscribe-groups", "listUnsubscribeGroups", True),
        ("/orders/{id}/refunds", "listRefunds", True),
        ("/refunds", "", True),
        ("/refunds", "listRefund", True),
        ("/runs/{id}", "workflowRun", True),
        ("/transfer/{id}", "", True),
        ("/sync/status", "syncStatus", True),
        ("/open-orders", "openOrders", True),
        ("/add-ons", "add_ons_list", True),
        ("/update-status/{id}", "", True),
        ("/jobs/{id}/delete-status", "getDeleteStatus", True),
    ],
)
def test_a_get_that_acts_is_a_write(tmp_path, path, name, reads):
    assert (
        compiled(tmp_path, document({f"GET {path}": operation(name)})).tools[0].read_only == reads
    )


def test_a_body_that_the_caller_writes_is_outlined_in_every_form(tmp_path):
    either = {**record("id", id=INTEGER), "oneOf": [record(cat=TEXT), record("dog", dog=TEXT)]}
    body = {"content": {"application/jwt": {"schema": either}}}
    (tool,) = compiled(tmp_path, document({"POST /a": operation("a", body=body)})).tools
    outline = "{cat?: string, id: integer}|{dog: string, id: integer}"
    assert outline in tool.input_schema["properties"]["body"]["description"]


def test_a_description_decides_where_there_is_no_summary(tmp_path):
    told = operation("oauth_access", more={"description": "Exchanges a code for a token."})
    assert not compiled(tmp_path, document({"GET /oauth.access": told})).tools[0].read_only


@pytest.mark.parametrize(("summary", "reads"), [("Returns the run", True), ("Runs a job", False)])
def test_a_summary_decides_where_the_name_says_nothing(tmp_path, summary, reads):
    spec = document({"GET /jobs/{id}/run": operation("job", more={"summary": summary})})
    assert compiled(tmp_path, spec).tools[0].read_only == reads


@pytest.mark.parametrize(
    ("method", "consequential", "keys", "reads", "confirms"),
    [
        ("GET", True, {}, False, True),
        ("POST", True, {}, False, True),
        ("GET", True, {"read_only": True}, True, True),
        ("GET", True, {"requires_confirmation": False}, False, False),
        ("DELETE", False, {}, False, True),
    ],
)
def test_a_consequential_operation(tmp_path, method, consequential, keys, reads, confirms):
    declared = operation("a", more={"x-openai-isConsequential": consequential}, **keys)
    (tool,) = compiled(tmp_path, document({f"{method} /a": declared})).tools
    assert (tool.read_only, tool.requires_confirmation) == (reads, confirms)


def test_the_validator_gives_up_on_diamonds_and_says_so(tmp_path):
    schemas = {"S40": record(name=TEXT)}
    for n in range(40):
        schemas[f"S{n}"] = {"allOf": [ref(f"L{n}"), ref(f"R{n}")]}
        schemas |= {f"{side}{n}": {"allOf": [ref(f"S{n + 1}")]} for side in "LR"}
    spec = document({"POST /a": operation("a", body=ref("S0"))}, schemas=schemas)
    project = generate(tmp_path, spec)
    assert "ran out of its budget" in project.result.stderr
    assert list(project.tools["a"]["input_schema"]["properties"]) == ["name"]


def test_a_wrong_fixed_value_is_refused_however_deep(tmp_path):
    node = record(kids={"items": {"anyOf": [ref("A"), ref("B")]}})
    deep = 1
    for _ in range(40):
        deep = {"kids": [deep]}
    for value, reason in ((deep, "its schema refuses"), (1, 'is not of type "object"')):
        fixed = operation("a", body=record(tree=ref("A")), arguments={"tree": {"value": value}})
        spec = document({"POST /a": fixed}, schemas={"A": node, "B": node})
        assert reason in refusal(tmp_path, spec)


@pytest.mark.parametrize("media_type", ["application/json", "multipart/form-data"])
def test_unions_of_unions_are_not_multiplied_out(tmp_path, media_type):
    def level(n):
        return {**record(a=TEXT), "anyOf": [ref(f"S{n}_{at}") for at in range(25)]}

    schemas = {
        f"S{n}_{at}": level(n + 1) if n < 5 else record() for n in range(6) for at in range(25)
    }
    body = level(0)
    if "multipart" in media_type:
        body |= {"properties": {"file": {"format": "binary"}}, "additionalProperties": True}
    declared = operation("a", body=request_body(body, media_type))
    (tool,) = compiled(tmp_path, document({"POST /a": declared}, schemas=schemas)).tools
    assert len(json.dumps(tool.exact_schema)) < 1_000_000


UNSENDABLE = {
    "media-type": operation("x", body=request_body(record(a=TEXT), "any old thing")),
    "lost-parameter": operation("x", parameter("id", "path")),
    "style": operation(
        "x", parameter("a", schema={"type": "array", "items": record()}, required=True)
    ),
    "security": operation("x", more={"security": [{"Digest": []}]}),
}


@pytest.mark.parametrize("declared", UNSENDABLE.values(), ids=UNSENDABLE)
def test_what_cant_be_sent_is_an_error_by_name_and_skipped_by_inheritance(tmp_path, declared):
    def spec(declared):
        schemes = {"Digest": {"type": "http", "scheme": "digest"}}
        return document({"POST /x": declared, "GET /a": operation("a")}, schemes=schemes)

    assert "[unsendable]" in refusal(tmp_path, spec(declared))
    project = generate(tmp_path, spec({**declared, "x-mcp": {}}), "--all")
    assert list(project.tools) == ["a"] and "POST /x is skipped" in project.result.stderr


def test_placeholders_as_frameworks_write_them(tmp_path, api):
    kind, number = parameter("kind", "path", {"type": "object"}), parameter("n", "path", INTEGER)
    spec = document({"GET /a/:kind/<int:n>": operation("a", kind, number)})
    with generate(tmp_path, spec).stdio(api) as client:
        assert not client.call("a", kind="USERS", n=7).failed and api.only.target == "/a/USERS/7"
    stand_in = document({"PUT /<upload_url>": operation("upload")})
    assert "<upload_url> in its path" in refusal(tmp_path / "other", stand_in)


def test_digits_split_no_name_but_still_reveal_a_verb(tmp_path):
    names = ["get_i18n_keys", "setI18nKeys", "listK8sPods", "runE2ETest", "getS3ACL", "v1delete"]
    tools = compiled(
        tmp_path, document({f"GET /{at}": operation(n) for at, n in enumerate(names)})
    ).tools
    assert [tool.name for tool in tools] == [
        "get_i18n_keys",
        "set_i18n_keys",
        "list_k8s_pods",
        "run_e2e_test",
        "get_s3_acl",
        "v1delete",
    ]
    assert not tools[-1].read_only


def test_a_bodys_example_is_shown_as_arguments_and_is_no_change_for_callers(tmp_path):
    def spec(*examples):
        fields = record(**{"a.b": TEXT, "n": INTEGER, "id": {**TEXT, "readOnly": True}})
        body = request_body({**fields, "anyOf": [{"required": ["n"]}, {"required": ["a.b"]}]})
        listed = {str(at): {"value": value} for at, value in enumerate(examples)}
        body["content"]["application/json"]["examples"] = listed
        return document({"POST /a": operation("a", body=body)})

    project = generate(tmp_path, spec({"n": "wrong"}, {"a.b": "Zebra", "id": "7"}))
    assert project.tools["a"]["input_schema"]["examples"] == [{"a_b": "Zebra"}]
    assert '{"a_b":"Zebra"}' in project.tools["a"]["input_schema"]["description"]
    assert "Zebra" in (project.folder / "TOOLS.md").read_text()
    ruled = {**record(a=TEXT, b=TEXT), "anyOf": [{"required": ["a"]}, {"required": ["b"]}]}
    for name, text in (("old.json", "one"), ("new.json", "two " * 1000)):
        body = {**ruled, "example": {"a": text}}
        save(tmp_path / name, document({"POST /a": operation("a", body=body)}))
    assert xmcpgen("diff", "old.json", "new.json", cwd=tmp_path).stdout.startswith("No change")
    long = generate(tmp_path, tmp_path / "new.json").tools["a"]["input_schema"]
    assert "two two" in long["description"] and len(json.dumps(long)) < 1500


def test_a_body_that_the_caller_writes_has_its_shape_described(tmp_path):
    pet = record(
        "name",
        id={**INTEGER, "xml": {"attribute": True}},
        name=TEXT,
        tags={"items": {**TEXT, "xml": {"name": "tag"}}, "xml": {"wrapped": True}},
    )
    bodies = {
        f"POST /{at}": operation(f"a{at}", body=request_body(ref("Pet"), media_type))
        for at, media_type in enumerate(["application/xml", "application/jwt"])
    }
    xml, jwt = (
        tool.input_schema["properties"]["body"]["description"]
        for tool in compiled(tmp_path, document(bodies, schemas={"Pet": pet})).tools
    )
    assert '<Pet id="integer"><name>string</name><tags><tag>string</tag>…</tags></Pet>' in xml
    assert "{id?: integer, name: string, tags?: [string]}" in jwt


def test_a_nested_id_is_offered_but_not_other_read_only_fields(tmp_path):
    own = {**TEXT, "readOnly": True}
    schemas = {
        "Pet": record("id", id=own, created=own, mother=ref("Pet"), breed=record(uuid=own, age=own))
    }
    (tool,) = compiled(
        tmp_path, document({"POST /a": operation("a", body=ref("Pet"))}, schemas=schemas)
    ).tools
    shown = tool.input_schema["properties"]
    assert list(shown) == ["mother", "breed"] and list(shown["breed"]["properties"]) == ["uuid"]
    assert "id" in shown["mother"]["properties"] and "required" not in shown["mother"]


def test_etag_is_shown_only_where_a_tool_takes_if_match(tmp_path):
    read = {"GET /a": operation("a")}
    write = {"PUT /a": operation("b", parameter("if-match", "header"))}
    assert compiled(tmp_path, document(read)).tools[0].endpoint.reply_headers == ()
    assert compiled(tmp_path, document(read | write)).tools[0].endpoint.reply_headers == ("ETag",)


def test_x_ms_paths_get_tools_and_any_method_a_warning(tmp_path):
    spec = document({"GET /a": operation("a")})
    spec["paths"]["/a"]["x-amazon-apigateway-any-method"] = {"responses": {}}
    spec["x-ms-paths"] = {"/a?comp=list&_overload=b": {"get": operation("b")}}
    project = generate(tmp_path, spec, "--all")
    assert project.tools["b"]["endpoint"]["query"] == "comp=list"
    assert list(project.tools) == ["a", "b"] and "ANY /a is skipped" in project.result.stderr


def test_credentials_that_the_document_declares_oddly(tmp_path, api):
    def secured(name, scheme, *parameters):
        return operation(name, *parameters, more={"security": [{scheme: []}]})

    schemes = {
        "Odd": {"type": "api_key", "in": "header", "name": "X-Odd"},
        "Cert": {"type": "mutualTLS"},
        "User": {"type": "http", "scheme": "bearer"},
    }
    key = parameter("x-api-key", "header", required=True)
    operations = {
        "GET /a": secured("a", "Odd"),
        "GET /b": secured("b", "Cert"),
        "GET /c": secured("c", "User", key),
        "GET /d": operation("d", key, more={"servers": [{"url": "https://other.example"}]}),
    }
    spec = document(operations, "3.1.0", schemes=schemes, servers=[{"url": "https://api.example"}])
    project = generate(tmp_path, spec)
    assert "[scheme-type]" in project.result.stderr
    assert not project.tools["d"]["endpoint"].get("security")
    project.run("call", "a", api=api, token="first")
    project.run("call", "b", api=api)
    project.run("call", "c", api=api, token="first", token_x_api_key="second")
    odd, certified, both = (request.headers for request in api.seen)
    assert odd["X-Odd"] == "first" and "Authorization" not in certified
    assert (both["Authorization"], both["X-Api-Key"]) == ("Bearer first", "second")


@pytest.mark.parametrize(
    ("keys", "reason"),
    [
        ({"validation": "lose"}, "'strict' or 'loose'"),
        ({"arguments": {"b": {"in": "path"}}}, "'query', 'header' or 'body'"),
        ({"arguments": {"b": {"schema": TEXT}}}, "is not in the document"),
        ({"arguments": {"q": {"in": "header"}}}, "is in the query already"),
        ({"arguments": {"b": {"in": "body"}}}, "no object"),
        ({"arguments": {"q": {"type": "string"}}}, "in, name, required, schema"),
    ],
)
def test_a_correction_that_cant_be_applied_is_an_error(tmp_path, keys, reason):
    declared = operation("a", parameter("q"), body=TEXT, **keys)
    assert reason in refusal(tmp_path, document({"POST /a": declared}))


def test_examples_are_kept_and_wrong_defaults_dropped(tmp_path):
    parameters = [
        parameter("a", example="one"),
        parameter("b", examples={"first": {"value": "two"}}),
        parameter("c", schema={**INTEGER, "example": 3, "default": "many"}),
    ]
    project = generate(tmp_path, document({"GET /a": operation("a", *parameters)}))
    shown = project.tools["a"]["input_schema"]["properties"]
    assert [each["examples"] for each in shown.values()] == [["one"], ["two"], [3]]
    assert "default" not in shown["c"] and "[schema-dropped]" in project.result.stderr


def test_a_context_name_that_pins_nothing_is_an_error(tmp_path):
    spec = document({"GET /{org_id}": operation("a")}, mcp={"context": ["orgid"]})
    assert "which no tool takes" in refusal(tmp_path, spec)


def test_usage_errors_exit_2(tmp_path):
    save(tmp_path / "config.json", document({"GET /a": operation("a")}))
    for flags in (["--name", "9"], ["--refresh"], ["--nope"]):
        xmcpgen("generate", *flags, cwd=tmp_path, status=2)


def assert_portable(schema):
    assert len(json.dumps(schema, separators=(",", ":"))) <= 32_000
    assert schema["type"] == "object" and not schema.keys() & {"anyOf", "oneOf", "allOf", "not"}
    jsonschema_rs.Draft202012Validator(schema), jsonschema_rs.Draft7Validator(schema)
    pending = [schema]
    for node in pending:
        assert "$ref" not in node and not isinstance(node.get("type"), list)
        assert node.get("type") != "array" or isinstance(node["items"], dict)
        assert "\\p{" not in node.get("pattern", "")
        pending += children(node)


def test_a_huge_schema_is_cut_and_says_so(tmp_path):
    wide = {f"S{n}": record(**{f"f{m}": ref(f"S{n + 1}") for m in range(12)}) for n in range(6)}
    spec = document({"POST /a": operation("a", body=ref("S0"))}, schemas={**wide, "S6": TEXT})
    schema = compiled(tmp_path, spec).tools[0].input_schema
    assert_portable(schema)
    assert len(schema["properties"]) == 12 and "Not shown in full" in json.dumps(schema)


KEYS = st.sampled_from("abc")
VALUES = st.recursive(
    st.sampled_from([None, True, 0, 1, 2.5, "", "a", "1"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner),
    max_leaves=4,
)
KINDS = st.sampled_from(["string", "integer", "number", "boolean", "array", "object", "null"])
LEAVES = st.sampled_from([ref("A"), ref("B"), True, False, {}]) | st.fixed_dictionaries(
    {},
    optional={
        "type": KINDS | st.lists(KINDS, max_size=3),
        "enum": st.lists(VALUES, max_size=3),
        "default": VALUES,
        "nullable": st.booleans(),
        "readOnly": st.booleans(),
        "minimum": st.just(1),
        "pattern": st.sampled_from(["^a", "(", r"\p{L}"]),
    },
)
SCHEMAS = st.recursive(
    LEAVES,
    lambda inner: st.fixed_dictionaries(
        {},
        optional={
            "type": KINDS,
            "properties": st.dictionaries(KEYS, inner),
            "required": st.lists(KEYS),
            **dict.fromkeys(("items", "additionalProperties", "not"), inner),
            **dict.fromkeys(("allOf", "oneOf", "prefixItems"), st.lists(inner, max_size=2)),
        },
    ),
    max_leaves=8,
)


@settings(max_examples=150)
@given(SCHEMAS, SCHEMAS, st.lists(VALUES, min_size=10, max_size=10))
def test_the_published_schema_is_portable_and_never_narrower(folder, a, b, values):
    schemas = {"A": {"description": "a", "allOf": [a]}, "B": {"description": "b", "allOf": [b]}}
    body = record(value=ref("A"))
    catalog = compiled(
        folder, document({"POST /a": operation("a", body=body)}, "3.1.0", schemas=schemas)
    )
    (tool,) = catalog.tools
    assert_portable(tool.input_schema)
    exact = validator_for(tool.exact_schema, catalog.definitions)
    for arguments in ({"value": value} for value in values):
        assert not exact.is_valid(arguments) or jsonschema_rs.is_valid(tool.input_schema, arguments)


@given(
    st.recursive(
        st.integers() | st.text(max_size=300),
        lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=5), inner),
        max_leaves=40,
    ).filter(lambda value: not isinstance(value, int)),
    st.integers(60, 400),
)
def test_cut_json_fits_and_says_so(value, limit):
    shortened = shorten(RawJson.parse(json.dumps(value, ensure_ascii=False).encode()), limit)
    assert len(shortened.text) <= limit
    assert bool(shortened.cuts) == (json.loads(shortened.text) != value)
