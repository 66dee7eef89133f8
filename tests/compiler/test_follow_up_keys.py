"""The keys for pages, waiting, previews, conditions and masks: compiled, drafted and refused."""

import pytest

from tests.support.api import Answer
from tests.support.clients import decline
from tests.support.documents import INTEGER, TEXT, document, operation, parameter, record, ref
from tests.support.projects import diff, generate, init, refusal

PASSWORD = {"type": "string", "format": "password"}
ROWS = {"type": "array", "items": record(id=TEXT, name=TEXT)}
PAGE = parameter("page", schema={**INTEGER, "default": 1})
BY_PAGE = {"style": "page", "argument": "page"}
WAIT = {"operation": "job", "arguments": {"id": "job"}, "field": "state", "done": "ok"}


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"confirm_when": {"acton": "a"}}, 'Did you mean "action"'),
        ({"confirm_when": {"action": "remove_*"}}, "matches no value"),
        ({"confirm_when": {"steps.verbs": "a"}}, "none of its arguments"),
        ({"confirm_when": {"action.a": "a"}}, "none of its arguments"),
        ({"confirm_when": {"action": "*"}, "arguments": {"action": {"hidden": True}}}, "is hidden"),
        ({"confirm_when": {"action": []}}, "at least 1"),
        ({"confirm_when": {}}, "at least 1"),
        ({"confirm_if": {"action": "*"}}, 'did you mean "confirm_when"'),
        ({"maks": "a"}, 'did you mean "mask"'),
        ({"mask": "items[].token"}, "items.token"),
        ({"mask": "a..b"}, "dotted path"),
        ({"wait": {**WAIT, "operation": "jobs"}}, 'Did you mean "job"'),
        ({"wait": {**WAIT, "operation": "act"}}, "must name a read"),
        ({"wait": {**WAIT, "arguments": {}}}, 'no value for "id"'),
        ({"wait": {**WAIT, "arguments": {"di": "job"}}}, "no argument of job"),
        ({"wait": {**WAIT, "arguments": {"id": "jb"}}}, "not in the reply"),
        ({"wait": {**WAIT, "field": "status"}}, "not in the reply"),
        ({"wait": {**WAIT, "fail": "x"}}, 'unknown key "wait.fail"'),
        ({"preview": {"operation": "job", "fields": "state"}}, 'no value for "id"'),
        ({"pagination": BY_PAGE}, "only for a read"),
        ({"pagination": BY_PAGE, "read_only": True}, "no argument that callers can give"),
        ({"pagination": {**BY_PAGE, "style": "pages"}}, "pagination.style"),
        ({"pagination": {**BY_PAGE, "style": "cursor"}}, "needs one of `next`"),
        ({"pagination": True}, "pagination"),
        ({"read_only": True, "confirm_when": {"action": "*"}, "resource": "a://{id}"}, "resource"),
        ({"arguments": {"action": {"name": "_page"}}}, "is reserved"),
    ],
)
def test_a_name_that_leads_nowhere_is_refused(tmp_path, keys, said):
    action = parameter("action", schema={"type": "string", "enum": ["add", "delete"]})
    body = record(steps={"type": "array", "items": record(verb=TEXT)})
    operations = {
        "POST /homes/{id}/act": operation("act", action, body=body, reply=record(job=TEXT), **keys),
        "GET /jobs/{id}": operation("job", reply=record(state=TEXT)),
    }
    assert said in refusal(tmp_path, document(operations))


def test_an_inherited_rule_goes_to_the_reads_that_it_fits(tmp_path):
    from_zero = parameter("page", schema={**INTEGER, "minimum": 0})
    operations = {
        "GET /a": operation("bare", from_zero, reply=ROWS),
        "GET /b": operation(
            "other", PAGE, reply=record(rows=ROWS), arguments={"page": {"name": "p"}}
        ),
        "POST /c": operation(
            "whole", body={**record(page=INTEGER), "additionalProperties": TEXT}, read_only=True
        ),
        "GET /d": operation("off", PAGE, pagination=False),
        "POST /e": operation("write", PAGE),
        "GET /f": operation("two", PAGE, reply=record(a=ROWS, b=ROWS)),
        "GET /g": operation("unpaged", reply=ROWS),
    }
    tools = generate(
        tmp_path, document(operations, mcp={"pagination": {**BY_PAGE, "items": "data"}})
    ).tools
    rules = {name: tool["pagination"] for name, tool in tools.items() if "pagination" in tool}
    assert {
        k: (v["argument"], v.get("items", ""), v.get("first", 0)) for k, v in rules.items()
    } == {
        "bare": (["page"], "", 0),
        "other": (["p"], "rows", 1),
        "whole": (["body", "page"], "data", 1),
    }


def test_an_inherited_wait_that_fits_nothing_is_warned_of(tmp_path):
    operations = {
        "POST /a": operation("a", reply=record(task=TEXT)),
        "GET /jobs/{id}": operation("job"),
    }
    project = generate(tmp_path, document(operations, mcp={"wait": WAIT}))
    assert "`wait` fits none" in project.result.stderr


def test_what_has_no_effect_is_warned_of(tmp_path):
    operations = {
        "POST /jobs": operation("start", wait=WAIT),
        "GET /jobs/{id}": operation("job", exposed=None),
        "GET /a": operation("a", reply=record(rows=ROWS), mask=["rows.name", "rows.tokn"]),
    }
    project = generate(tmp_path, document(operations, mcp={"pagination": BY_PAGE}))
    said = project.result.stderr
    assert (
        "can't check on the job" in said
        and "fits none" in said
        and project.tools["job"]["internal"]
    )
    assert "rows.tokn" in said and "rows.name" not in said


def test_passwords_are_found_wherever_a_reply_has_them(tmp_path):
    schemas = {
        "Secret": PASSWORD,
        "Login": {"oneOf": [record(pin=ref("Secret")), ref("Missing")]},
        **{f"N{n}": record(a=ref(f"N{n + 1}"), b=ref(f"N{n + 1}")) for n in range(40)},
        "N40": record(key=ref("Secret")),
    }
    reply = record(
        logins={"type": "array", "items": ref("Login")}, keys={"additionalProperties": PASSWORD}
    )
    operations = {"GET /a": operation("a", reply=reply), "GET /b": operation("b", reply=ref("N0"))}
    refused = {"description": "", "content": {"application/json": {"schema": record(old=PASSWORD)}}}
    operations["GET /a"]["responses"]["409"] = refused
    tools = generate(tmp_path, document(operations, schemas=schemas)).tools
    assert tools["a"]["mask"] == ["keys.*", "logins.pin", "old"] and tools["b"]["mask"] == [
        "**.key"
    ]


def test_conditions_follow_renames_fixed_values_and_nested_defaults(tmp_path, api):
    force = parameter("force", schema={"type": "boolean"})
    guard = {"confirm_when": {"force": True}}
    operations = {
        "DELETE /a": operation("renamed", force, arguments={"force": {"name": "hard"}}, **guard),
        "DELETE /b": operation("fixed", force, arguments={"force": {"value": True}}, **guard),
        "POST /c": operation(
            "nested", body=record(how=ref("How")), confirm_when={"how.mode": "wipe"}
        ),
    }
    spec = document(operations, schemas={"How": record(mode={**TEXT, "default": "wipe"})})
    with generate(tmp_path, spec).stdio(api, person=decline) as client:
        assert client.call("renamed", hard=True).failed and client.call("fixed").failed
        assert (
            client.call("nested", how={}).failed and client.call("nested").failed and not api.seen
        )
        assert (
            not client.call("renamed").failed
            and not client.call("nested", how={"mode": "keep"}).failed
        )


@pytest.mark.parametrize("keys", [{"mask": "a"}, {"confirm_when": {"page": 1}}])
def test_a_dropped_guard_is_a_safety_change(tmp_path, keys):
    old, new = (document({"GET /a": operation("a", PAGE, **own)}) for own in (keys, {}))
    assert '"safety"' in diff(tmp_path, old, new, "--format", "json").stdout


def test_an_object_in_the_query_sets_no_key_that_is_not_the_callers(tmp_path, api):
    free = {"type": "object"}
    declared = operation(
        "find",
        parameter("where", schema=free, allowReserved=True),
        parameter("filter", schema=free, style="deepObject", explode=True),
        *map(parameter, ("debug", "tenant", "filter[owner]")),
        arguments={
            "debug": {"hidden": True},
            "tenant": {"value": "t"},
            "filter[owner]": {"hidden": True},
        },
    )
    schemes = {"key": {"type": "apiKey", "in": "query", "name": "key"}}
    with generate(tmp_path, document({"GET /a?op=list": declared}, schemes=schemes)).stdio(
        api
    ) as client:
        for key in ("debug", "Debug", "debug[]", "tenant", "tenant=x", "%74enant", "op", "key"):
            assert "callers can't set" in client.call("find", where={key: "1"}).text, key
        assert client.call("find", filter={"owner": "1"}).failed and not api.seen
        client.call("find", where={"city": "Oslo"}, filter={"age": 3})
    assert api.only.query == {"op": "list", "city": "Oslo", "filter[age]": "3", "tenant": "t"}


def vendor(name, *parameters, **keys):
    return operation(name, *parameters, exposed=None, **keys)


def test_init_drafts_a_root_rule_with_exceptions(tmp_path):
    offset, cursors = parameter("offset", schema=INTEGER), record(data=ROWS, next_cursor=TEXT)
    speakeasy = {
        "type": "cursor",
        "inputs": [{"name": "since", "in": "parameters", "type": "cursor"}],
        "outputs": {"nextCursor": "$.data[-1].name"},
    }
    operations = {
        **{f"GET /{name}": vendor(name, PAGE, reply=ROWS) for name in "abc"},
        "GET /d": vendor("worded", parameter("page"), reply=record(data=ROWS, next_page=TEXT)),
        "GET /e": vendor("opaque", parameter("page"), reply=ROWS),
        "GET /f": vendor("cursor", parameter("cursor"), reply=cursors),
        "GET /g": vendor("both", parameter("cursor"), offset, reply=cursors),
        "GET /h": vendor("last", parameter("starting_after"), reply=record(data=ROWS)),
        "GET /i": vendor("url", reply=record(data=ROWS, next={**TEXT, "format": "uri"})),
        "POST /j": vendor("posted", body=record(offset=INTEGER), reply=ROWS, read_only=True),
        "GET /k": vendor("told", parameter("since"), more={"x-speakeasy-pagination": speakeasy}),
        "GET /l/{id}": vendor("one", offset, reply=record(id=TEXT, tags=ROWS)),
    }
    project = init(tmp_path, document(operations))
    assert {k: v["pagination"]["style"] for k, v in project.tools.items() if "pagination" in v} == {
        **dict.fromkeys("abc", "page"),
        **dict.fromkeys(("worded", "cursor"), "cursor"),
        **dict.fromkeys(("both", "posted"), "offset"),
        **dict.fromkeys(("last", "told"), "last_id"),
        "url": "next_url",
    }
    assert (project.folder / "overlay.yaml").read_text().count("style: page") == 1


def test_a_draft_loses_no_page_whichever_number_is_first(tmp_path, api):
    spec = document({"GET /a": vendor("a", parameter("page", schema=INTEGER), reply=ROWS)})
    with init(tmp_path, spec).stdio(api) as client:
        for first in (0, 1):
            api.default = lambda request, _, first=first: Answer(
                [7, 8, 9][int(request.query.get("page", first)) - first :][:1]
            )
            assert client.call("a", _all_pages=True).json == [7, 8, 9]


def test_init_drafts_previews_where_the_item_can_be_named(tmp_path):
    operations = {
        "GET /homes/{id}": vendor("home", reply=record(data=record(title=TEXT))),
        "POST /homes/{home_id}/cancel": vendor("cancel"),
        "PATCH /homes/{id}": vendor("update"),
        "GET /cars/{id}": vendor("car"),
        "DELETE /cars/{id}": vendor("scrap"),
        "GET /logs/{id}": vendor("log", reply=record(id=TEXT, owner=record(name=TEXT))),
        "DELETE /logs/{id}": vendor("purge"),
    }
    tools = init(tmp_path, document(operations), "--writes").tools
    assert [name for name, tool in tools.items() if "preview" in tool] == ["cancel_home", "scrap"]
    assert tools["cancel_home"]["preview"] == {
        "tool": "home",
        "arguments": {"id": "home_id"},
        "fields": ["data.title"],
    }
    assert "name" in tools["scrap"]["preview"]["fields"]


STATE = {"type": "string", "enum": ["queued", "succeeded", "failed"]}
JOB = record(id=TEXT, state=STATE)


def fits(project):
    waits = {name: tool["wait"] for name, tool in project.tools.items() if "wait" in tool}
    return {name: wait.get("inherited", "own") for name, wait in waits.items()}


def test_an_inherited_wait_goes_to_the_writes_that_it_fits(tmp_path):
    started = record(job=TEXT)
    operations = {
        "GET /jobs/{id}": operation("job", reply=JOB),
        "GET /a": operation("read", reply=started),
        "POST /a": operation("declared", reply=started),
        "POST /b": operation("silent"),
        "POST /c": operation("other", reply=record(id=TEXT)),
        "POST /d": operation("off", reply=started, wait=False),
        "POST /e": operation("search", reply=started, read_only=True),
        "POST /f": operation("comment", body=started, reply=started),
        "POST /jobs/{id}/cancel": operation("cancel", reply=started),
    }
    project = generate(tmp_path, document(operations, mcp={"wait": WAIT}))
    assert fits(project) == {"declared": "declared", "silent": "if_named"}


def test_a_get_that_is_called_destructive_inherits_wait(tmp_path):
    operations = {
        "GET /jobs/{id}": operation("job", reply=JOB),
        "GET /a": operation("wipes", reply=record(job=TEXT), destructive=True),
    }
    project = generate(tmp_path, document(operations, mcp={"wait": WAIT}))
    assert fits(project) == {"wipes": "declared"}


def test_a_bare_id_is_a_jobs_only_with_another_sign(tmp_path):
    operations = {
        "GET /jobs/{id}": operation("job", reply=JOB),
        "POST /jobs": operation("create", reply=record(id=TEXT)),
        "POST /a": operation("alike", reply=JOB),
        "POST /b": operation("silent"),
        "POST /c": operation("order", reply=record(id=TEXT, state=STATE, total=INTEGER)),
    }
    spec = document(operations, mcp={"wait": {**WAIT, "arguments": {"id": "id"}}})
    expected = {"create": "declared", "alike": "declared", "silent": "if_accepted"}
    assert fits(generate(tmp_path, spec)) == expected


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        ({"operation": "jobs"}, 'Did you mean "job"'),
        ({"field": "status"}, "not in the reply"),
    ],
)
def test_a_fault_in_an_inherited_wait_is_reported_once(tmp_path, wrong, said):
    operations = {f"POST /{name}": operation(name) for name in "ab"}
    operations["GET /jobs/{id}"] = operation("job", reply=JOB)
    spec = document(operations, mcp={"wait": {**WAIT, **wrong}})
    assert refusal(tmp_path, spec).count(said) == 1


def test_init_drafts_one_wait_for_a_queue_and_none_for_orders(tmp_path):
    operations = {
        "GET /tasks/{id}": vendor("task", reply=JOB),
        **{f"POST /{name}": vendor(name, reply=record(taskId=TEXT)) for name in "ab"},
        "DELETE /c": vendor("c"),
        "GET /orders/{id}": vendor("order", reply=JOB),
        "POST /orders": vendor("buy", reply=record(id=TEXT, total=INTEGER)),
    }
    project = init(tmp_path, document(operations), "--writes")
    assert fits(project) == {"a": "declared", "b": "declared", "c": "if_named"}
    assert (project.folder / "overlay.yaml").read_text().count("wait: {") == 1


def test_an_inherited_wait_may_take_all_its_arguments_from_the_call(tmp_path):
    operations = {
        "GET /hosts/{id}": operation("job", reply=JOB),
        "POST /hosts/{id}/restart": operation("restart"),
        "POST /notes": operation("other"),
    }
    spec = document(operations, mcp={"wait": {**WAIT, "arguments": {}}})
    assert fits(generate(tmp_path, spec)) == {"restart": "declared"}


@pytest.mark.parametrize(("accepting", "waiting"), [("a", ""), ("ab", "abc")])
def test_undescribed_writes_are_a_queue_only_if_most_answer_202(tmp_path, accepting, waiting):
    operations = {f"POST /{name}": vendor(name) for name in "abc"}
    for name in accepting:
        operations[f"POST /{name}"]["responses"] = {"202": {"description": "Accepted"}}
    operations["GET /tasks/{task_id}"] = vendor("task", reply=JOB)
    assert "".join(fits(init(tmp_path, document(operations), "--writes"))) == waiting
