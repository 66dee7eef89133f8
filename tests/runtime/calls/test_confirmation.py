"""Nothing is sent before a person agrees, and one agreement buys one exact call."""

import pytest

from tests.support.clients import LEGACY, MODERN, RpcError, agree, decline
from tests.support.documents import document, operation, parameter
from tests.support.projects import generate

SPEC = document(
    {
        "DELETE /servers/{id}": operation("destroy", parameter("reason")),
        "DELETE /disks/{id}": operation("wipe", parameter("reason")),
        "POST /servers": operation("create"),
    }
)
DESTROY = {"name": "destroy", "arguments": {"id": "7"}}


@pytest.fixture(scope="module")
def project(folder):
    return generate(folder, SPEC)


@pytest.fixture(scope="module", params=[MODERN, LEGACY])
def asking(request, project, module_api):
    with project.stdio(module_api, request.param, agree) as client:
        yield client


@pytest.fixture(scope="module")
def server(project, module_api):
    with project.http(module_api) as server:
        yield server


def test_the_person_sees_the_action_before_it_is_sent(asking, api):
    asking.person = lambda question: agree(question) if not api.seen else decline(question)
    assert not asking.call("destroy", id="7", reason="old\nid: 8").failed
    assert 'DELETE /servers/{id}\nid: "7"\nreason: "old\\nid: 8"' in asking.questions[-1]
    assert api.only.path == "/servers/7"


@pytest.mark.parametrize(
    "answer",
    [
        {"action": "decline"},
        {"action": "cancel"},
        {"action": "accept", "content": {"confirm": False}},
        {"action": "accept"},
    ],
)
def test_anything_but_yes_sends_nothing(asking, api, answer):
    asking.person = lambda _: answer
    result = asking.call("destroy", id="7")
    assert result.failed and "Nothing was done" in result.text and not api.seen


def test_nobody_is_asked_about_a_call_that_cant_be_sent(asking, api):
    asking.person, asking.questions = agree, []
    assert asking.call("destroy", id="..").failed
    assert not asking.call("create").failed
    assert not asking.questions and api.only.method == "POST"


def test_a_retry_works_once(server, api):
    client = server.client(person=agree)
    state = client.ask("tools/call", DESTROY)["requestState"]
    retry = {**DESTROY, "requestState": state, "inputResponses": {"confirmation": agree(None)}}
    for changed in ({"arguments": {"id": "8"}}, {"name": "wipe"}, {"requestState": state[::-1]}):
        with pytest.raises(RpcError, match="Invalid requestState"):
            client.ask("tools/call", {**retry, **changed})
    assert not api.seen
    assert not client.ask("tools/call", retry)["isError"]
    with pytest.raises(RpcError, match="spent"):
        client.ask("tools/call", retry)
    assert api.only.path == "/servers/7"


def test_an_answer_without_a_question_is_asked_again(server, api):
    unasked = {**DESTROY, "inputResponses": {"confirmation": agree(None)}}
    result = server.client(person=agree).ask("tools/call", unasked)
    assert result["resultType"] == "input_required" and not api.seen


@pytest.mark.parametrize(("version", "person"), [(MODERN, None), (LEGACY, None), (LEGACY, agree)])
def test_a_client_that_cant_ask_gets_a_single_use_token(server, api, version, person):
    client = server.client(version=version, person=person)
    assert "confirmation_token" in client.tools()["destroy"]["inputSchema"]["properties"]
    first = client.call("destroy", id="7")
    assert first.failed and "Nothing was done" in first.text and 'id: "7"' in first.text
    assert client.call("destroy", id="8", confirmation_token=first.token).failed
    assert client.call("wipe", id="7", confirmation_token=first.token).failed
    assert not api.seen
    assert not client.call("destroy", id="7", confirmation_token=first.token).failed
    assert client.call("destroy", id="7", confirmation_token=first.token).failed
    assert api.only.path == "/servers/7"


def test_a_token_cant_stand_in_for_a_person_who_can_be_asked(server, api):
    token = server.client().call("destroy", id="7").token
    assert server.client(person=decline).call("destroy", id="7", confirmation_token=token).failed
    state = server.client(person=agree).ask("tools/call", DESTROY)["requestState"]
    assert server.client().call("destroy", id="7", confirmation_token=state).failed
    assert not api.seen


def test_strict_refuses_clients_that_cant_ask(project, api):
    with project.http(api, confirm="strict") as server:
        result = server.client(version=LEGACY).call("destroy", id="7")
        assert result.failed and not result.token and "elicitation" in result.text
        error = server.client().attempt("destroy", id="7").json()["error"]
        assert error["code"] == -32021 and "Nothing was done" in error["message"]
        assert "elicitation" in error["data"]["requiredCapabilities"]
        assert not api.seen
        assert not server.client(person=agree).call("destroy", id="7").failed


@pytest.mark.parametrize("version", [MODERN, LEGACY])
def test_client_mode_leaves_it_to_the_markers(project, api, version):
    with project.stdio(api, version, decline, confirm="client") as client:
        tool = client.tools()["destroy"]
        assert tool["_meta"]["x-mcp"]["requires_confirmation"]
        assert tool["description"].startswith("Requires confirmation")
        assert not client.call("destroy", id="7").failed
    assert api.only.path == "/servers/7"


def test_the_call_command_needs_a_terminal_to_confirm(project, api):
    done = project.run("call", "destroy", '{"id": "7"}', api=api, input="y\n", status=1)
    assert "ACME_MCP_CONFIRM=client" in done.stderr and not api.seen


def test_a_confirmation_lasts_ten_minutes(project, api, tmp_path):
    (ahead := tmp_path / "seconds").write_text("0")
    clock = f"""import time
real = time.monotonic
time.monotonic = lambda: real() + int(open({str(ahead)!r}).read() or 0)"""
    with project.patched(clock).stdio(api) as client:
        early, late = (client.call("destroy", id="7").token for _ in range(2))
        ahead.write_text("540")
        assert not client.call("destroy", id="7", confirmation_token=early).failed
        ahead.write_text("601")
        assert "expired" in client.call("destroy", id="7", confirmation_token=late).text
    assert api.only
