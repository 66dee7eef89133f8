"""A result that is cut is kept, and `read_result` reaches all of it."""

import base64
import json
import sqlite3

import pytest
from hypothesis import given
from hypothesis import strategies as st
from xmcpgen.runtime.results.narrowing import resolve_path
from xmcpgen.runtime.results.shorten import Position, part_at
from xmcpgen.runtime.values.raw_json import RawJson

from tests.support.api import Answer
from tests.support.documents import document, operation, parameter
from tests.support.hosted import add_key
from tests.support.projects import generate, peak_megabytes

SPEC = document(
    {"GET /a": operation("read", parameter("org_id"), select=True), "GET /b": operation("other")},
    mcp={"context": ["org_id"]},
)
HOMES = [{"id": n, "name": f"home-{n}", "note": "é" * 50} for n in range(200)]
LOG = "".join(f"step {n} passed\n" for n in range(900)) + "ERROR disk full\n"


@pytest.fixture(scope="module")
def project(folder):
    return generate(folder, SPEC, "--hosting")


@pytest.fixture(scope="module")
def client(project, module_api):
    with project.stdio(module_api, max_result_chars=2000) as client:
        yield client


def to_the_end(client, result):
    yield result
    while result.next_arguments:
        yield (result := client.call("read_result", **result.next_arguments))


def test_it_is_listed_last_unless_nothing_is_cut(project, client):
    assert (last := client.ask("tools/list")["tools"][-1])["name"] == "read_result"
    assert last["annotations"]["readOnlyHint"] and "save" not in last["inputSchema"]["properties"]
    with project.stdio(max_result_chars=0) as uncut:
        assert [each["name"] for each in uncut.ask("tools/list")["tools"]] == ["read", "other"]


def test_following_the_parts_gives_every_item_and_character_once(client, api):
    api.default = Answer({"homes": HOMES, "log": LOG, "total": 200})
    first, *rest = to_the_end(client, client.call("read"))
    assert first.json["total"] == 200 and all(len(each.body) <= 2000 for each in (first, *rest))
    lists = [each.json for each in rest if each.body.startswith("[{")]
    assert first.json["homes"] + sum(lists, []) == HOMES
    texts = [each.body for each in rest[len(lists) :]]
    assert first.json["log"].removesuffix("…") + "".join(texts) == LOG and api.only


def test_path_offset_find_and_select(client, api):
    api.default = Answer({"homes": HOMES, "run": {"the log": LOG}})
    handle = client.call("read").next_arguments["result"]

    def read(**arguments):
        return client.call("read_result", result=handle, **arguments)

    assert read(path="homes", offset=-2).json == HOMES[-2:] and read(path="homes[7].id").json == 7
    assert read(path='run."the log"', offset=-16).body == "ERROR disk full\n"
    assert read(path="run", find="error").body == "ERROR disk full\n"
    assert read(path="homes", find="HOME-199").json == HOMES[-1:]
    assert read(_select="homes[-1].name", offset=None).json == "home-199"
    selected = to_the_end(client, read(path="homes", _select="[].[name, note]"))
    assert [name for each in selected for name, _ in each.json] == [each["name"] for each in HOMES]
    assert "Found 0" in read(find="no such text").text
    assert "Its fields are: homes, run" in read(path="hoems").text and read(offset=50).failed
    assert client.call("read_result", result="0" * 24).failed and api.only


def test_a_cut_spares_small_siblings(client, api):
    cells = [{"image": "QUJD" * 30_000}, *({"source": f"cell-{n}"} for n in range(5))]
    api.default = Answer({"cells": cells})
    result = client.call("read")
    assert result.json == {"cells": [{"image": "[base64, 120000 characters]"}, *cells[1:]]}
    assert result.next_arguments["path"] == "cells[0].image"


def test_search_mode_has_it_too(project, api):
    api.default = Answer(LOG, headers={"Content-Type": "text/plain"})
    with project.stdio(api, tool_mode="search", max_result_chars=2000) as client:
        parts = to_the_end(client, client.call("call_read_tool", name="read"))
        assert "".join(each.body for each in parts) == LOG


def test_only_its_caller_reads_it_on_any_replica_while_the_tool_is_allowed(project, api):
    ann, bob = (add_key(project, name, "--context", "org_id=*") for name in ("ann", "bob"))
    api.default, settings = Answer(HOMES), {"auth": "keys", "max_result_chars": 2000}
    with project.http(api, **settings) as one, project.http(api, **settings) as two:
        arguments = one.client(ann).call("read").next_arguments
        assert two.client(ann).call("read_result", **arguments).json[0] in HOMES
        assert two.client(bob).call("read_result", **arguments).failed
        assert two.client(ann, query="?org_id=7").call("read_result", **arguments).failed
    with project.http(api, **settings, tool_denylist="read") as narrowed:
        assert narrowed.client(ann).call("read_result", **arguments).failed
    store = sqlite3.connect(project.folder / ".acme-mcp" / "store.db")
    ((key, record),) = store.execute("SELECT key, value FROM records WHERE key GLOB 'result:*'")
    assert b'["read"]' not in base64.b64decode(record) and arguments["result"] not in key


def test_the_oldest_make_way_and_all_expire(project, api, tmp_path):
    (ahead := tmp_path / "seconds").write_text("0")
    code = f"""import time
from acme_mcp.runtime.results import kept
kept.MAX_FOR_CALLER, real = (2, 2**20), time.monotonic
time.monotonic = lambda: real() + int(open({str(ahead)!r}).read() or 0)"""
    api.default = Answer(HOMES)
    with project.patched(code).stdio(api, max_result_chars=2000) as client:
        kept = [client.call("read").next_arguments for _ in range(3)]
        ahead.write_text("840")
        assert [client.call("read_result", **each).failed for each in kept] == [True, False, False]
        ahead.write_text("901")
        assert client.call("read_result", **kept[2]).failed


def test_thirty_megabytes_can_be_read_to_the_end_in_bounded_memory(project, api):
    api.default = Answer({"items": [{"id": n, "note": "x" * 80} for n in range(280_000)]})
    with project.cold().stdio(api, max_result_chars=400_000) as client:
        first, *rest = (each.json for each in to_the_end(client, client.call("read")))
        assert [each["id"] for part in (first["items"], *rest) for each in part] == [
            *range(280_000)
        ]
        assert peak_megabytes(client.process) < 400


TEXTS = st.text('a "\né中', max_size=6).flatmap(lambda text: st.sampled_from([text, text * 90]))
VALUES = st.recursive(
    TEXTS | st.integers() | st.none(),
    lambda inner: st.lists(inner, max_size=8) | st.dictionaries(st.text('ab."', max_size=3), inner),
    max_leaves=60,
)


def put_back(whole, path, rest, cuts):
    """Continues what stands at `path`, as a reader would, without the marks on cut strings."""
    holder, key = whole, 0
    for step in path:
        holder, key = holder[key], step
    holder[key] = {**holder[key], **rest} if isinstance(rest, dict) else holder[key] + rest
    for cut in (each for each in cuts if each.unit == "characters" and each.path != path):
        holder, key = whole, 0
        for step in cut.path:
            holder, key = holder[key], step
        holder[key] = holder[key][: cut.end]


@given(st.lists(VALUES, min_size=1), st.sampled_from([30, 200, 1000]))
def test_any_value_is_rebuilt_from_its_parts(value, limit):
    content, whole, position = RawJson.of(value), [[]], Position()
    while position:
        arguments = position.arguments("handle")
        path = resolve_path(content, arguments.get("path", ""))
        part = part_at(
            content,
            Position(path, arguments["offset"]).with_bookmarks_of(arguments["result"]),
            limit,
        )
        is_text = content.at(path).kind == "string"
        put_back(whole, path, part.text if is_text else json.loads(part.text), part.cuts)
        assert len(part.text) <= max(limit, 100)
        position = part.next
    assert whole[0] == value
