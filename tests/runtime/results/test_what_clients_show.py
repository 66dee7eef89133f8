"""Notes, errors and the offer of the next page are put so that a client shows them to the model."""

import asyncio
import base64
import json
import time
import zlib

import jsonschema_rs
import pytest
from xmcpgen.runtime.results import kept
from xmcpgen.runtime.store import MemoryStore
from xmcpgen.runtime.upstream.workload import ReplySlot
from xmcpgen.runtime.values.caller import LOCAL

from tests.support.api import Answer
from tests.support.clients import RpcError, decline
from tests.support.documents import INTEGER, TEXT, document, operation, parameter, record
from tests.support.projects import generate

SPEC = document(
    {
        "GET /a": operation("read", resource="acme://a"),
        "GET /typed": operation("typed", reply=record(total=INTEGER), output_schema=True),
        "GET /paged": operation(
            "paged",
            parameter("page", schema=INTEGER),
            pagination={"style": "page", "argument": "page", "first": 1, "items": "rows"},
        ),
        "POST /jobs": operation(
            "start", wait={"operation": "read", "field": "state", "done": ["done"]}
        ),
        "POST /wipe": operation(
            "wipe", body=record(ids={"type": "array", "items": TEXT}), requires_confirmation=True
        ),
    }
)
CUSTOM = '''
from .runtime.extend import ToolError, tool


@tool(read_only=True)
async def complain() -> None:
    """Fails at length."""
    raise ToolError("".join(f"line {n}\\n" for n in range(5000)))
'''
LINES = "".join(f"line {n}\n" for n in range(5000))
ROWS = [{"id": n, "note": f"row {n} " * 20} for n in range(400)]


@pytest.fixture(scope="module")
def project(folder):
    return generate(folder, SPEC, custom=CUSTOM)


@pytest.fixture(scope="module")
def client(project, module_api):
    with project.stdio(module_api, person=decline) as client:
        yield client


def parts_of(client, result):
    parts = [result]
    while "result" in (following := parts[-1].next_arguments or {}):
        parts.append(client.call("read_result", **following))
    return parts


def with_the_gap_filled(client, text):
    """The text up to its gap, and then all that the gap's handle gives."""
    start, _, rest = text.partition("\n[")
    arguments = json.loads(rest[rest.index("{") : rest.index("}") + 1])
    parts = parts_of(client, client.call("read_result", **arguments))
    return start + "".join(each.body for each in parts)


def test_structured_content_holds_the_notes_and_fits_its_schema(client, api):
    api.default = Answer({"rows": ROWS, "_notes": "the API's own", "total": 400})
    result = client.call("typed")
    structured = result["structuredContent"]
    jsonschema_rs.validate(client.tools()["typed"]["outputSchema"], structured)
    assert structured == {**result.json, "__notes": result["content"][1]["text"]}
    rest = parts_of(client, result)[1:]
    assert structured["rows"] + [row for each in rest for row in each.json] == ROWS
    api.default = Answer({"total": 1})
    assert client.call("typed")["structuredContent"] == {"total": 1}


@pytest.mark.parametrize("unit", [{"a": "1"}, "这是一个 中文句子", "🙂 " * 9, '"\\' * 9, "\x01 "])
@pytest.mark.parametrize("tool", ["read", "typed"])
def test_every_part_is_within_what_codex_keeps(client, api, tool, unit):
    api.default = Answer(json.dumps([unit] * 6000, ensure_ascii=False))
    parts = parts_of(client, client.call(tool))
    assert [item for each in parts for item in each.json] == [unit] * 6000
    for each in parts:
        assert len(json.dumps(each, ensure_ascii=False, separators=(",", ":")).encode()) < 40_000


def test_a_long_error_is_cut_and_all_of_it_can_be_read(client, api):
    api.default = Answer({"errors": ROWS, "warnings": ROWS[:60]}, 422)
    first, *rest = parts_of(client, client.call("read"))
    assert first.failed and len(first.text) < 10_000 and "HTTP 422" in first.text
    shown = json.loads(first.body)
    rows = shown["errors"] + shown["warnings"] + [row for each in rest for row in each.json]
    assert sorted(each["id"] for each in rows) == sorted([*range(400), *range(60)])


def test_an_errors_notes_count_too(client, api):
    headers = {f"X-Cursor-{n}": f"{n} " * 1500 + "end" for n in range(8)}
    api.default = Answer({"errors": ROWS}, 422, headers)
    result = client.call("read")
    assert len(result.text) < 10_000 and json.loads(result.body)["errors"]
    assert result.next_arguments["path"] == "errors"
    notes = with_the_gap_filled(client, result["content"][1]["text"])
    assert all(value in notes for value in headers.values())


def test_a_resources_error_says_how_to_read_the_rest(client, api):
    api.default = Answer({"errors": ROWS}, 404)
    with pytest.raises(RpcError, match="call read_result") as raised:
        client.ask("resources/read", {"uri": "acme://a"})
    assert len(str(raised.value)) < 10_000


def test_a_custom_tools_error_is_short_and_can_be_read_whole(client):
    result = client.call("complain")
    assert result.failed and len(result.text) < 10_000
    assert LINES in with_the_gap_filled(client, result.text)


def test_a_scripts_error_and_what_it_printed_are_short_together(project):
    code = "print('said ' * 3000)\nraise ValueError('wrong ' * 3000)"
    with project.stdio(tool_mode="code") as client:
        result = client.call("run_script", code=code)
        assert result.failed and len(result.text) < 10_000 and "wrong" in result.body
        assert with_the_gap_filled(client, result["content"][1]["text"]).count("said") == 3000


def test_the_next_page_is_offered_only_with_the_last_part(client, api):
    api.default = Answer({"rows": ROWS})
    *earlier, last = parts_of(client, client.call("paged", page=1))
    assert earlier and not [each for each in earlier if '"page"' in each.text]
    assert last.next_arguments == {"page": 2} and last.json[-1] == ROWS[-1]
    handle = earlier[0].next_arguments["result"]
    assert not client.call("read_result", result=handle, path="rows[3]").next_arguments
    selected = client.call("read_result", result=handle, _select="rows[].id")
    assert selected.next_arguments == {"page": 2}
    api.default = Answer({"rows": ROWS[:2]})
    assert client.call("paged", page=1).next_arguments == {"page": 2}


def test_with_no_limit_nothing_is_cut_since_nothing_could_read_the_rest(project, api):
    api.queue = [Answer({"rows": ROWS}), Answer({"state": "done"}), Answer({"errors": ROWS}, 422)]
    with project.stdio(api, max_result_chars=0) as client:
        assert "row 399" in client.call("start").text
        assert json.loads(client.call("read").body) == {"errors": ROWS}


def test_a_decline_is_not_taken_for_the_users_refusal(client, api):
    said = client.call("wipe", ids=["1"]).text
    assert "may not have been shown" in said and "CONFIRM=token" in said and not api.seen


def test_confirm_token_never_asks_the_client_and_survives_a_long_question(project, api):
    ids = [f"record-{n}" for n in range(2000)]
    with project.stdio(api, person=decline, confirm="token") as client:
        assert "confirmation_token" in client.tools()["wipe"]["inputSchema"]["properties"]
        asked = client.call("wipe", ids=ids)
        assert asked.failed and len(asked.text) < 10_000 and not api.seen
        assert not client.call("wipe", ids=ids, confirmation_token=asked.token).failed
        assert api.only.json == {"ids": ids} and not client.questions


@pytest.mark.parametrize(("is_text", "body"), [(True, "Müller"), (False, '["Müller"]')])
def test_a_result_that_0_2_0_kept_still_opens(is_text, body):
    async def opened():
        store, key = MemoryStore(), kept._key("handle", LOCAL)
        data = json.dumps([is_text, ["read"]]).encode() + b"\n" + zlib.compress(body.encode())
        await store.put(f"result:{key}", base64.b64encode(data).decode(), 60)
        await store.put(f"result-index:{key}", json.dumps([time.time(), 60, 10]), 60)
        slot = ReplySlot(asyncio.Semaphore())
        return await kept.KeptResults(store, None).find("handle", LOCAL, slot)

    found = asyncio.run(opened())
    assert (found.content if is_text else found.content.text, found.tools) == (body, ["read"])
