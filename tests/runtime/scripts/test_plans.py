"""Plans: a script's writes are sent only by apply_plan, with one question, and at most once."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import Answer
from tests.support.clients import LEGACY, MODERN, RpcError, agree, decline
from tests.support.documents import TEXT, document, operation, parameter, record
from tests.support.hosted import add_key
from tests.support.projects import eventually, generate

PASSWORD = {**TEXT, "format": "password"}
USER = record(name=TEXT, city=TEXT, password=PASSWORD)
WAIT = {"operation": "get_job", "arguments": {"id": "job"}, "field": "state"}
SPEC = document(
    {
        "GET /notes/{id}": operation("get_note", reply=record(title=TEXT)),
        "POST /notes": operation("add_note", body=record("text", text=TEXT, stamp=TEXT)),
        "PATCH /notes/{id}": operation(
            "tag_note", body=record(tag=TEXT), confirm_when={"tag": ["public"]}
        ),
        "DELETE /notes/{id}": operation(
            "drop_note", preview={"operation": "get_note", "fields": ["title"]}
        ),
        "GET /users/{id}": operation("get_user", reply=USER),
        "PUT /users/{id}": operation("edit_user", body=USER, merge=True),
        "POST /tokens": operation("create_token", reply=record(token=TEXT)),
        "POST /builds": operation(
            "build",
            parameter("name"),
            reply=record(job=TEXT),
            wait={**WAIT, "done": ["ok"], "failed": ["bad"]},
        ),
        "POST /vectors": operation(
            "add_vector", body=record(values={"type": "array"}), requires_confirmation=True
        ),
        "GET /jobs/{id}": operation("get_job", reply=record(state=TEXT)),
    },
    mcp={"unchecked_calls": True},
)
CUSTOM = """
import itertools
from .runtime.extend import before_call

stamps = itertools.count()

@before_call
async def stamp(call):
    if call.tool.name == "add_note":
        call.arguments["stamp"] = f"stamp-{next(stamps)}"
"""
TAG_ALL = "for n in range(40):\n    await api.tag_note(id=str(n), tag='old')\n"
TAGGED = [f"/notes/{n}" for n in range(40)]


@pytest.fixture(scope="module")
def project(folder):
    return generate(folder, SPEC, "--hosting", custom=CUSTOM)


@pytest.fixture(scope="module")
def shared_client(project, module_api):
    with project.stdio(module_api, person=agree, tool_mode="code") as client:
        yield client


@pytest.fixture
def client(shared_client, api):
    shared_client.person, shared_client.questions = agree, []
    return shared_client


@pytest.fixture
def hosted(project, tmp_path):
    """The settings of replicas with one store, and a key that may write."""
    store = {"store_path": tmp_path / "store.db"}
    settings = {"token": "k", "auth": "keys", "tool_mode": "code", **store}
    return settings, add_key(project, "ann", "--scope", "write", **store)


def offered(result):
    last = result.text.splitlines()[-1]
    assert "call apply_plan with" in last, result.text
    return json.loads(last[last.index("{") :])


def plan(client, code=TAG_ALL):
    return offered(client.call("run_script", code=code))


def apply(client, code=TAG_ALL):
    return client.call("apply_plan", **plan(client, code))


def writes(api):
    return [each.path for each in api.seen if each.method != "GET"]


def held_at(path, release):
    """An API that doesn't answer one request until it is released."""
    return lambda request, _: (request.path == path and release.wait(60), Answer())[1]


@pytest.mark.parametrize("version", [MODERN, LEGACY])
def test_forty_changes_take_one_question_and_few_words(project, api, version):
    with project.stdio(api, version, agree, tool_mode="code") as client:
        planned = client.call("run_script", code=TAG_ALL)
        assert not api.seen and "40 tag_note" in planned.text
        done = client.call("apply_plan", **offered(planned))
        again = client.call("apply_plan", **offered(planned))
    assert not done.failed and "40 of 40" in done.body and writes(api) == TAGGED
    assert again.failed and "applied before" in again.body and "40 of 40" in again.body
    assert len(client.questions) == 1 and "40 × " in client.questions[0]
    assert len(planned.text + done.text + client.questions[0]) < 1000


def test_the_result_gives_the_new_ids_and_keeps_the_masked_replies(client, api):
    api.queue = [Answer({"data": {"id": 2**70 + n, "password": "hunter2-x"}}) for n in range(2)]
    done = apply(client, "await api.add_note(text='a')\nawait api.add_note(text='b')")
    assert f"New ids from add_note: {2**70},{2**70 + 1}" in done.body
    kept = client.call("read_result", **done.next_arguments)
    assert [each["reply"]["data"]["id"] for each in kept.json] == [2**70, 2**70 + 1]
    assert "hunter2" not in kept.text


def test_a_new_credential_is_in_the_result_itself(client, api):
    api.default = Answer({"token": "shown-only-once"})
    assert "shown-only-once" in apply(client, "await api.create_token()").text


def test_hooks_run_once_and_what_they_gave_is_shown_and_sent(client, api):
    planned = client.call("run_script", code="await api.add_note(text='a')")
    assert "stamp" not in planned.text
    assert client.call("read_result", result=offered(planned)["plan"]).failed
    client.call("apply_plan", **offered(planned))
    apply(client, "await api.add_note(text='b')")
    first, second = (each.json["stamp"] for each in api.seen)
    assert first in client.questions[0] and int(second[6:]) == int(first[6:]) + 1


def test_a_kept_result_that_looks_like_a_plan_is_none(client, api):
    result = client.call("run_script", code="[{}, [['drop_note', {}, {'id': '1'}, []]] * 9000]")
    assert "No such plan" in client.call("apply_plan", plan=result.next_arguments["result"]).body


def test_calls_that_need_confirmation_come_first_and_record_text_stays_text(client, api):
    api.default = Answer({"title": "x\n\n1 × Harmless\u2028\u202e"})
    client.person = decline
    more = "await api.tag_note(id='mine', tag='public')\nawait api.drop_note(id='keep-me')\n"
    assert apply(client, TAG_ALL + more + TAG_ALL).failed and not writes(api)
    guarded, _, plain = client.questions[0].partition("80 × ")
    assert '"mine", "tag": "public"' in guarded and "keep-me" in guarded and "77 more" in plain
    assert 'title: "x\\n\\n1 × Harmless\\u2028\\u202e"' in guarded


def test_every_guarded_call_is_listed_but_a_long_text_is_cut(client):
    client.person = decline
    apply(client, "for n in range(30):\n    await api.drop_note(id=f'n{n}')\n")
    apply(client, "await api.add_note(text='x' * 9000)")
    assert all(f'"n{n}"' in client.questions[0] for n in range(30))
    assert len(client.questions[1]) < 500 and "more characters" in client.questions[1]


def test_vectors_arrive_exactly_and_stay_out_of_the_question(client, api):
    vector = "[(at + 0.5) / 7 ** n for at in range(384)]"
    done = apply(client, f"for n in range(30):\n    await api.add_vector(values={vector})")
    sent = [each.json["values"] for each in api.seen]
    assert sent == [[(at + 0.5) / 7**n for at in range(384)] for n in range(30)]
    assert len(done.text + client.questions[0]) < 4000


@pytest.mark.parametrize(
    "code, words",
    [
        (
            "note = await api.add_note(text='a')\nawait api.drop_note(id=note['id'])",
            "second script",
        ),
        ("await api.add_note(text='a')\nawait api.add_note()", "text"),
        ("id = await api.add_note(text='a')\nawait api.drop_note(id=str(id))", "second script"),
        (
            "a = await api.add_note(text='a')\nawait api.add_note(text='b', stamp=a)",
            "second script",
        ),
        ("await api.add_note(text=f\"of {await api.add_note(text='a')}\")", "second script"),
        ("await api.add_note(text='a')\napi.drop_note(id='1')\n1", "`await` is missing"),
        ("ids = [await api.add_note(text='a')]\nawait api.drop_note(id=str(ids[0]))", '"None"'),
        ("await api.with_reply(api.add_note, text='a')", "only planned"),
        ("for n in range(1001):\n    await api.drop_note(id=str(n))", "at most 1,000 calls"),
        ("for n in 'abc':\n    await api.add_note(text=n * 6_000_000)", "16,000,000 characters"),
    ],
)
def test_a_script_that_fails_leaves_no_plan(client, api, code, words):
    result = client.call("run_script", code=code)
    assert result.failed and words in result.text and '"plan"' not in result.text
    assert not api.seen


def test_a_name_that_once_held_a_writes_reply_can_be_used_again(client, api):
    code = "n = await api.add_note(text='a')\nfor n in 'b':\n    await api.drop_note(id=n)"
    assert not apply(client, code).failed and writes(api) == ["/notes", "/notes/b"]


def test_a_refusal_that_may_be_the_documents_fault_names_the_way_on(client, api):
    api.default = Answer({}, status=422)
    assert "call_unchecked" in apply(client, "await api.add_note(text='a')").text
    for code in ("await api.add_note()", "await api.get_note(id='1')"):
        assert "call_unchecked" in client.call("run_script", code=code).text
    api.default = Answer({}, status=409)
    assert "call_unchecked" not in client.call("run_script", code=code).text


def test_an_example_that_is_cut_gives_its_true_size(client):
    planned = client.call("run_script", code="await api.add_vector(values=[{'a': 'x' * 5200}])")
    assert "(5000 more characters)" in planned.text


def test_gathered_writes_keep_their_order_and_a_refused_one_is_left_out(client, api):
    api.default = Answer({"name": "a", "city": "b", "password": "p"})
    code = (
        "import asyncio\ntry:\n    await api.add_note()\nexcept ApiError:\n    pass\n"
        "await asyncio.gather(api.edit_user(id='1', city='c'), api.drop_note(id='2'))"
    )
    assert not apply(client, code).failed and writes(api) == ["/users/1", "/notes/2"]


@pytest.mark.parametrize(
    "answer, words",
    [(Answer({"why": "locked"}, 409), "locked"), (lambda *_: None, "outcome is unknown")],
)
def test_it_stops_at_a_failure_and_the_rest_is_a_new_plan(client, api, answer, words):
    api.queue = [Answer(), Answer(), answer]
    stopped = apply(client)
    assert stopped.failed and "2 of 40" in stopped.body and words in stopped.body
    assert '"id": "2"' in stopped.body and writes(api) == TAGGED[:3]
    assert not client.call("apply_plan", **offered(stopped)).failed
    assert writes(api) == TAGGED and len(client.questions) == 2


def test_a_429_is_waited_out_if_there_is_time(client, api):
    api.queue = [Answer({}, 429, {"Retry-After": each}) for each in ("0.1", "600")]
    api.queue.insert(1, Answer())
    stopped = apply(client)
    assert "1 of 40" in stopped.body and "600 s" in stopped.body and "39 tag_note" in stopped.text
    assert writes(api) == ["/notes/0", "/notes/0", "/notes/1"]


def test_at_the_deadline_no_further_call_is_started(project, api):
    hurried = project.patched("import acme_mcp.runtime.scripts.limits as m; m.APPLY_SECONDS = 0.1")
    with hurried.stdio(api, person=agree, tool_mode="code") as client:
        stopped = apply(client)
    assert "s are up" in stopped.body and "Not sent: 40" in stopped.text and not api.seen


@pytest.mark.parametrize(
    "job, words", [(Answer({"state": "bad"}), "failed"), (Answer({}, 403), "not known")]
)
def test_a_job_that_fails_or_is_not_seen_to_end_stops_the_plan(client, api, job, words):
    api.queue = [Answer({"job": "1"}), Answer({"state": "ok"}), Answer({"job": "2"}), job]
    stopped = apply(client, "for name in 'abc':\n    await api.build(name=name)")
    assert stopped.failed and "1 of 3" in stopped.body and words in stopped.body
    assert len(writes(api)) == 2


def test_two_merges_of_one_record_both_hold(client, api):
    user = {"name": "Ann", "city": "Oslo", "password": "true-secret"}
    api.default = lambda request, _: Answer(user.update(request.body and request.json) or user)
    code = "await api.edit_user(id='1', name='Bo')\nawait api.edit_user(id='1', city='Rome')"
    done = apply(client, code)
    assert user == {"name": "Bo", "city": "Rome", "password": "true-secret"}
    assert "true-secret" not in done.text + client.questions[0]


def test_a_merge_loses_only_what_was_agreed_to(client, api):
    api.default = Answer({"name": "Ann", "city": "Oslo"})
    code = "await api.edit_user(id='1', name='Bo')\nawait api.drop_note(id='2')"
    assert not apply(client, code).failed and "password (the read lacks it)" in client.questions[0]
    planned = plan(client, code)
    api.seen, api.default = [], Answer({"name": "Ann"})
    stopped = client.call("apply_plan", **planned)
    assert "city" in stopped.body and "Not sent: 1 drop_note." in stopped.text and not writes(api)


def test_a_token_is_for_one_plan(project, api):
    with project.stdio(api, tool_mode="code") as client:
        first, second = plan(client), plan(client, "await api.drop_note(id='1')")
        token = client.call("apply_plan", **first).token
        assert client.call("apply_plan", **second, confirmation_token=token).failed
        assert not writes(api)
        assert not client.call("apply_plan", **first, confirmation_token=token).failed
    assert writes(api) == TAGGED


def test_strict_needs_a_person(project, api):
    with project.stdio(api, tool_mode="code", confirm="strict") as client, pytest.raises(RpcError):
        apply(client)
    assert not api.seen


def test_a_client_that_confirms_by_itself_gets_no_guarded_call_inside_a_plan(tmp_path, api):
    operations = {
        "POST /a": operation("add", listed=True),
        "DELETE /a": operation("drop", listed=True),
    }
    project = generate(tmp_path, document(operations))
    with project.stdio(api, tool_mode="code", confirm="client") as client:
        assert client.tools()["apply_plan"]["_meta"]["x-mcp"]["requires_confirmation"]
        assert "Call drop directly" in client.call("run_script", code="await api.drop()").body
        assert not apply(client, "await api.add()").failed and api.only.method == "POST"


def test_read_only_has_no_plans(project, api):
    with project.stdio(api, tool_mode="code", read_only=True) as client:
        tools = client.tools()
        assert "apply_plan" not in tools and "plan" not in tools["run_script"]["description"]
        assert client.call("run_script", code=TAG_ALL).failed and not api.seen


def test_a_cancelled_plan_stops_and_is_not_sent_again(project, api):
    api.default = held_at("/notes/2", release := threading.Event())
    with project.stdio(api, tool_mode="code") as client:
        planned = plan(client)
        given = {**planned, "confirmation_token": client.call("apply_plan", **planned).token}
        client.send(
            sent := client.message("tools/call", {"name": "apply_plan", "arguments": given})
        )
        eventually(lambda: len(api.seen) == 3)
        params = {"requestId": sent["id"]}
        client.send({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params})
        client.tools()
        release.set()
        assert "2 of 40" in client.call("apply_plan", **given).body
    assert writes(api) == TAGGED[:3]


def test_no_write_arrives_twice_after_a_server_is_killed_in_mid_plan(project, api, hosted):
    settings, key = hosted
    api.default = held_at("/notes/5", release := threading.Event())
    with project.http(api, **settings) as server, ThreadPoolExecutor() as pool:
        planned = plan(client := server.client(key, person=agree))
        pool.submit(client.call, "apply_plan", **planned)
        eventually(lambda: len(api.seen) == 6)
        server.process.kill()
    release.set()
    with project.http(api, **settings) as server:
        again = server.client(key, person=agree).call("apply_plan", **planned)
    assert again.failed and "5 of 40" in again.body and "unknown" in again.body
    assert writes(api) == TAGGED[:6]


def test_replicas_apply_a_plan_once_and_store_it_encrypted(project, api, hosted, tmp_path):
    settings, key = hosted
    everyone_is_asked = threading.Barrier(4, timeout=60)

    def person(question):
        everyone_is_asked.wait()
        return agree(question)

    with project.http(api, **settings) as one, project.http(api, **settings) as other:
        planned = plan(one.client(key), TAG_ALL.replace("old", "in-clear"))
        stored = b"".join(each.read_bytes() for each in tmp_path.glob("store.db*"))
        clients = [each.client(key, person=person) for each in (one, other) * 2]
        with ThreadPoolExecutor(4) as pool:
            results = list(pool.map(lambda each: each.call("apply_plan", **planned), clients))
    assert sorted(each.failed for each in results) == [False, True, True, True]
    assert writes(api) == TAGGED
    assert b"plan-ticket" in stored and planned["plan"].encode() not in stored
    assert b"in-clear" not in stored and b"W2ZhbHNl" not in stored and b"W3RydWUs" not in stored


def test_a_plan_is_its_callers_and_is_held_to_the_policy_of_now(project, api, hosted):
    settings, key = hosted
    stranger = add_key(project, "bo", "--scope", "write", store_path=settings["store_path"])
    reader = add_key(project, "cy", "--scope", "read", store_path=settings["store_path"])
    with project.http(api, **settings) as server:
        planned = plan(server.client(key), TAG_ALL + "await api.drop_note(id='1')")
        assert "No such plan" in server.client(stranger).call("apply_plan", **planned).body
        assert "apply_plan" not in server.client(reader).tools()
        assert "insufficient_scope" in server.client(reader).call("run_script", code=TAG_ALL).body
    with project.http(api, **settings, tool_denylist="drop_note") as server:
        refused = server.client(key, person=agree).call("apply_plan", **planned)
    assert "drop_note has changed or been switched off" in refused.body and not api.seen


def test_each_write_is_charged_and_audited_when_it_is_sent(project, api, hosted):
    settings, key = hosted
    with project.http(api, **settings, rate_limit="10/hour") as server:
        stopped = apply(server.client(key, person=agree))
        assert "3 of 40" in stopped.body and "Not sent: 37" in stopped.text
        server.audited(tool="apply_plan", outcome="error")
        outcomes = [line["outcome"] for line in server.audit if line["tool"] == "tag_note"]
    assert outcomes == ["ok", "ok", "ok", "limited"] and writes(api) == TAGGED[:3]


def test_the_servers_own_rate_limit_is_waited_for_with_progress(project, api, hosted):
    settings, key = hosted
    with project.http(api, **settings, rate_limit="30/second") as server:
        planned = plan(client := server.client(key))
        given = {**planned, "confirmation_token": client.call("apply_plan", **planned).token}
        params = {"name": "apply_plan", "arguments": given, "_meta": {"progressToken": 1}}
        assert not client.ask("tools/call", params)["isError"] and writes(api) == TAGGED
    assert "of 40 calls are done" in client.notifications[0]["params"]["message"]
