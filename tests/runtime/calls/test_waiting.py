"""A call that starts a job waits for it, and never invites starting it twice."""

import pytest

from tests.support.api import Answer
from tests.support.clients import Outcome
from tests.support.documents import document, operation
from tests.support.projects import generate

WAIT = {
    "operation": "get_job",
    "arguments": {"id": "job.id"},
    "field": "state",
    "done": ["done"],
    "failed": ["lost"],
}
SPEC = document(
    {
        "POST /teams/{team}/jobs": operation("start", wait=WAIT),
        "POST /teams/{team}/hasty": operation("hasty", wait=WAIT, timeout=1.5),
        "GET /teams/{team}/jobs/{id}": operation("get_job", mask=["key"]),
        "DELETE /teams/{team}/a": operation("inherits", requires_confirmation=False),
    },
    mcp={"wait": WAIT},
)
STARTED = Answer({"job": {"id": "j1"}}, 202)


@pytest.fixture(scope="module")
def client(folder, module_api):
    with generate(folder, SPEC).stdio(module_api) as client:
        yield client


def test_it_polls_reports_progress_and_returns_the_last_reply(client, api):
    api.queue = [STARTED, *[Answer({"state": "busy"})] * 4, Answer({"state": "done", "key": "k"})]
    call = {"name": "start", "arguments": {"team": "a"}, "_meta": {"progressToken": 1}}
    assert Outcome(client.ask("tools/call", call)).json == {"state": "done", "key": "[redacted]"}
    assert [each.target for each in api.seen] == ["/teams/a/jobs", *["/teams/a/jobs/j1"] * 5]
    assert any('state is "busy"' in each["params"]["message"] for each in client.notifications)


def test_a_failed_job_is_an_error(client, api):
    api.queue = [STARTED, Answer({"state": "lost", "why": "no disk"})]
    result = client.call("start", team="a")
    assert result.failed and "no disk" in result.body


@pytest.mark.parametrize(
    ("tool", "poll"), [("hasty", Answer({"state": "busy"})), ("start", Answer(status=403))]
)
def test_an_unfinished_wait_says_how_to_check(client, api, tool, poll):
    api.queue, api.default = [STARTED], poll
    result = client.call(tool, team="a")
    assert "The job was started" in result.text and "Don't start it again" in result.text
    assert "call get_job" in result.text and result.next_arguments == {"team": "a", "id": "j1"}


def test_nothing_is_polled_without_a_job(client, api):
    api.queue = [Answer(status=400), Answer({})]
    assert client.call("start", team="a").failed
    assert "has no job.id" in client.call("start", team="a").text and len(api.seen) == 2


def test_the_writes_own_reply_stays_in_reach(client, api):
    made = {"home": {"id": "h42", "plan": "wide " * 2000}, "job": {"id": "j1"}}
    api.queue = [Answer(made, 201, {"Location": "/homes/h42"}), Answer({"state": "done"})]
    result = client.call("start", team="a")
    assert result.json == {"state": "done"} and '{"home":{"id":"h42"' in result.text
    assert "Location: /homes/h42" in result.text and len(result.text) < 3000
    handle = result.text.partition('"result":"')[2].partition('"')[0]
    assert client.call("read_result", result=handle, path="home.plan").body == "wide " * 2000


def test_an_inherited_rule_waits_only_if_the_reply_names_a_job(client, api):
    api.queue = [Answer({"gone": 1}), STARTED, Answer({"state": "lost"})]
    assert client.call("inherits", team="a").text == '{"gone": 1}'
    assert client.call("inherits", team="a").failed and len(api.seen) == 3


def test_a_job_that_cannot_be_read_yet_is_asked_for_again(client, api):
    api.queue = [STARTED, Answer(status=404), Answer({"state": "done"})]
    assert client.call("start", team="a").json == {"state": "done"}


def test_what_both_replies_share_is_shown_once(client, api):
    job = {"job": {"id": "j1"}, "plan": "the long plan"}
    api.queue = [Answer({**job, "state": "new", "pin": 7}), Answer({**job, "state": "done"})]
    said = client.call("start", team="a").text
    assert said.count("the long plan") == 1 and '{"state":"new","pin":7}' in said
