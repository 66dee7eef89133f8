"""TOOL_MODE=code: what a script can do, and what it can't reach."""

import pytest

from tests.support.api import Answer, Api
from tests.support.documents import INTEGER, TEXT, document, operation, parameter, record
from tests.support.hosted import add_key
from tests.support.projects import generate, save

ROWS = [{"id": n, "token": f"secret-{n}"} for n in range(12)]
PAGING = {"style": "cursor", "argument": "cursor", "items": "data", "next": "next"}
WIDE = {
    f"a_rather_long_field_name_{n}": {**TEXT, "description": "Words. " * 20} for n in range(250)
}
SPEC = document(
    {
        "GET /homes/{id}": operation(
            "get_home", parameter("from"), reply=record(beds=INTEGER), mask=["code"]
        ),
        "GET /rows": operation(
            "list_rows", parameter("cursor"), pagination=PAGING, mask=["data.token"]
        ),
        "GET /bills": operation("list_bills", parameter("org_id", schema=INTEGER)),
        "GET /payroll": operation("payroll", scopes=["read", "payroll"]),
        "POST /wide": operation("wide", body=record(**WIDE), reply=record(**WIDE), read_only=True),
        "POST /scan": operation(
            "scan", body=record(image={**TEXT, "format": "byte"}), read_only=True
        ),
        "DELETE /homes/{id}": operation("drop_home"),
        "POST /homes": operation("add_home"),
        "GET /restart": operation("restart", read_only=False),
        "GET /export": operation("export", read_only=True, requires_confirmation=True),
        "GET /find": operation(
            "find", parameter("where"), read_only=True, confirm_when={"where": ["all"]}
        ),
        "GET /vault": operation("vault"),
        "GET /inner": operation("inner", exposed=None, internal=True),
    },
    mcp={"context": ["org_id"]},
)


def rows(request, _):
    at = int(request.query.get("cursor", 0))
    return Answer({"data": ROWS[at : at + 5], "next": str(at + 5) if at + 5 < len(ROWS) else None})


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return generate(tmp_path_factory.mktemp("scripts"), SPEC, "--hosting")


@pytest.fixture(scope="module")
def client(project, module_api, tmp_path_factory):
    files = save(tmp_path_factory.mktemp("files") / "a.txt", "text").parent
    settings = {"tool_denylist": "vault", "max_result_chars": 2000, "files_dir": files}
    with project.stdio(module_api, tool_mode="code", **settings) as client:
        yield client


@pytest.fixture
def run(client, api):
    return lambda code: client.call("run_script", code=code)


def test_the_tool_is_listed_as_a_read_beside_those_of_search_mode(client):
    tools = client.tools()
    assert {"search_tools", "describe_tool", "call_read_tool", "call_write_tool"} < set(tools)
    assert tools["run_script"]["annotations"]["readOnlyHint"]


def test_the_last_value_is_the_result_and_what_is_printed_follows(run, api):
    api.default = Answer({"beds": 3, "id": 2**70})
    result = run(
        "import asyncio\n"
        "homes = await asyncio.gather(*[api.get_home(id=n, from_='x') for n in 'abc'])\n"
        "print('read', len(homes))\n"
        "{'beds': sum(home['beds'] for home in homes), 'id': homes[0]['id']}"
    )
    assert result.json == {"beds": 9, "id": 2**70} and result.text.endswith("Printed:\nread 3")
    assert sorted(each.target for each in api.seen) == [f"/homes/{n}?from=x" for n in "abc"]


@pytest.mark.parametrize(
    "code, text",
    [
        ("'async for é'", "async for é"),
        ("''", '""'),
        ("0", "0"),
        ("[f'{id}{type}{dir}' for id, (type, dir) in [(1, 'ab')]]", '["1ab"]'),
        ("x = [max for max in [1, 2]]\n[max(x), {sum: 0 for sum in x}]", '[2,{"1":0,"2":0}]'),
        ("['a log of <coroutine object f>']", '["a log of <coroutine object f>"]'),
        ("x = 1", "The script ran, and its last line has no value."),
        ("import datetime\n[{1}, datetime.date(2030, 1, 2)]", '[[1],"2030-01-02"]'),
        ("import asyncio, time\ntime.sleep(0)\nawait asyncio.sleep(0.01)\nFalse", "false"),
        ("import json, re, math, datetime, collections, itertools, statistics\n1", "1"),
    ],
)
def test_values(run, code, text):
    result = run(code)
    assert not result.failed and result.text == text


def test_pages_are_masked_and_read_only_as_the_loop_asks(run, api):
    api.default = rows
    result = run("[row async for page in api.pages(api.list_rows) for row in page['data']]")
    assert [row["id"] for row in result.json] == list(range(12)) and "secret" not in result.text
    api.seen = []
    assert len(run("async for p in api.pages(api.list_rows):\n    break\np['data']").json) == 5
    assert api.only.path == "/rows"


def test_a_list_that_breaks_off_never_passes_for_whole(run, api):
    api.queue = [rows, Answer({}, 403)]
    loop = "try:\n    [p async for p in pages]\nexcept ApiError:\n    failures += 1\n"
    assert run(f"pages, failures = api.pages(api.list_rows), 0\n{loop}{loop}failures").json == 2
    api.default = Answer({"data": ROWS, "next": "1"})
    assert "may be incomplete" in run("len([p async for p in api.pages(api.list_rows)])").text
    assert "no paging rule" in run("len([p async for p in api.pages(api.list_bills)])").text


def test_a_script_sees_only_masked_data_and_showable_headers(run, api):
    headers = {"X-Total-Count": "4", "Set-Cookie": "a=b"}
    api.default = Answer({"code": "1234"}, headers=headers)
    result = run(
        "home, reply = await api.with_reply(api.get_home, id='1')\n"
        "[home['code'] == '1234', reply.status, reply.headers]"
    )
    assert result.json == [False, 200, {"x-total-count": "4"}]
    api.default = Answer("code: 1234", headers={"Content-Type": "text/plain"})
    result = run("await api.get_home(id='1')")
    assert result.failed and "withheld" in result.text and "1234" not in result.text


def test_a_failed_call_is_an_exception(run, api):
    api.default = Answer({"error": "gone", "code": "1234"}, 404)
    result = run("print('before')\nawait api.get_home(id='1')")
    assert result.failed and result.body.startswith("Line 2: await api.get_home")
    assert "404" in result.body and "gone" in result.body and "1234" not in result.text
    assert "Printed:\nbefore\n" in result.text and "masked in: code" in result.text
    caught = (
        "try:\n    await api.get_home(id='1')\nexcept ApiError as e:\n    x = str(e)\n'404' in x"
    )
    assert run(caught).json is True
    result = run("import asyncio\n\nawait asyncio.gather(api.get_home(id='1'), api.list_bills())")
    assert result.failed and result.body.startswith("Line 3:")


def test_a_filter_that_was_left_out_is_reported(run):
    assert "not sent: from" in run("await api.get_home(id='1', from_=None)").text


def test_a_call_that_is_never_awaited_is_never_made(run, api):
    assert not run("api.get_home(id='1')\nawait api.get_home(id='2')").failed
    assert api.only.path == "/homes/2"


@pytest.mark.parametrize(
    "code, words",
    [
        ("x = 1\ny = (", ["Line 2: y = (", "SyntaxError"]),
        ("def f(d):\n    return d['a']\nf({})", ["Line 3: f({})", "Line 2: return", "KeyError"]),
        ("\nawait api.get_hom(id='1')", ["Line 2", "Did you mean api.get_home?"]),
        ("await api.get_home(idd='1')", ["Line 1", 'did you mean "id"']),
        ("await api.get_home('1')", ["Line 1", "by keyword"]),
        ("await api.get_home(id=b'1')", ["Line 1", "must be JSON"]),
        ("api.pages('list_rows')", ["Line 1", "give a method of `api`"]),
        ("[api.get_home(id='1')]", ["`await` is missing"]),
        ("get_home(id='1')", ["Line 1", "NameError"]),
        ("{(1, 2): 3}", ["must be JSON"]),
        ("def f():\n    f()\nf()", ["RecursionError"]),
        ("open('/etc/hostname').read()", ["PermissionError"]),
        ("import os\nos.environ", ["Line 2", "not supported"]),
        ("import socket", ["ModuleNotFoundError"]),
        ("await api.scan(image={'path': '../a.txt'})", ["is not a file in"]),
    ],
)
def test_a_mistake_comes_back_with_its_line(run, api, code, words):
    result = run(code)
    assert result.failed and all(each in result.body for each in words), result.body
    assert not api.seen


@pytest.mark.parametrize(
    "route",
    [
        "await api.{0}({1})",
        "await api.with_reply(api.{0}, {1})",
        "[page async for page in api.pages(api.{0}, {1})]",
        "await api._host.call('{0}', dict({1}))",
        "await ApiMethod(api._host, '{0}')({1})",
    ],
)
def test_no_route_reaches_a_write_or_a_tool_that_asks_or_is_hidden(run, api, route):
    for name in ("drop_home", "add_home", "restart"):
        result = run(route.format(name, "id='1'" if name == "drop_home" else ""))
        assert result.failed or "Planned, and not sent yet" in result.text
    for name in ("export", "find"):
        assert f"A script can't read with {name}" in run(route.format(name, "")).body
    assert all(run(route.format(name, "")).failed for name in ("vault", "inner"))
    assert not api.seen


def test_scripts_share_nothing(run):
    assert run("kept = 1\nkept").json == 1 and "NameError" in run("kept").body


def test_a_long_result_is_cut_and_the_rest_can_be_read(run, client):
    result = run("await api.list_bills()\nprint('hi')\nlist(range(1500))")
    numbers = result.json
    assert len(numbers) < 1500
    while following := result.next_arguments:
        numbers += (result := client.call("read_result", **following)).json
    assert numbers == list(range(1500))


def test_describe_tool_gives_the_signature_and_the_reply(client):
    described = client.call("describe_tool", name="get_home").json
    assert described["python"] == "await api.get_home(*, id: str, from_: str = ...)"
    assert described["returns"] == "{beds: integer}"
    assert client.call("describe_tool", name="list_rows").json["pages"].endswith("page['data']")
    assert "can't" in client.call("describe_tool", name="export").json["python"]


def test_describe_tool_stays_within_its_limit(client, project):
    result = client.call("describe_tool", name="wide")
    assert len(result.body) <= 8000 and result.json["python"].endswith("…)")
    outline, offset = "", 0
    while offset is not None:
        part = client.call("describe_tool", name="wide", path="_returns", offset=offset)
        outline, offset = outline + part.json["returns"], part.json.get("next_offset")
        assert len(part.body) <= 8000
    assert outline == "{" + ", ".join(f"{name}: string" for name in WIDE) + "}"


def test_each_call_is_scoped_pinned_counted_and_audited(project):
    key = add_key(project, "ann", "--context", "org_id=7")
    settings = {"token": "k", "auth": "keys", "rate_limit": "5/hour", "tool_mode": "code"}
    code = (
        "errors = []\n"
        "for call in [api.list_bills(), api.list_bills(org_id=8), api.payroll(), api.add_home(),\n"
        "             api.list_bills(), api.list_bills()]:\n"
        "    try:\n        await call\n"
        "    except ApiError as error:\n        errors.append(str(error))\n"
        "errors"
    )
    with Api() as api, project.http(api, **settings) as server:
        pinned, scoped, written, limited = server.client(key).call("run_script", code=code).json
        assert "must be 7" in pinned and "insufficient_scope" in scoped
        assert "insufficient_scope" in written
        assert "Too many requests" in limited and server.audited(tool="run_script")
        assert [each.target for each in api.seen] == ["/bills?org_id=7"] * 2
        outcomes = [line["outcome"] for line in server.audit]
        assert outcomes == ["ok", "refused", "refused", "ok", "limited", "ok"]


def test_only_code_mode_needs_the_extra(project):
    without = project.patched("import sys; sys.modules['pydantic_monty'] = None")
    assert "pip install '.[code]'" in without.run(tool_mode="code", status=1).stderr
    with without.stdio(tool_mode="search") as client:
        assert "search_tools" in client.tools() and "run_script" not in client.tools()
    assert "TOOL_MODE=code" in project.run(tool_mode="code", confirm="client", status=1).stderr
