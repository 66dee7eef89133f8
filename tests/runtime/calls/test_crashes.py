"""What the log and the model are told when code in custom.py raises."""

import pytest

from tests.support.api import Answer
from tests.support.documents import document, operation, parameter
from tests.support.projects import eventually, generate

OPERATIONS = {
    "GET /door": operation("door", parameter("crash"), mask=["pin", "phrase"]),
    "GET /hall": operation("hall", parameter("crash"), parameter("note")),
}
CUSTOM = """
import os

from .api import Api
from .runtime.extend import Call, Reply, ToolError, after_call, before_call, tool


@tool(read_only=True)
async def quote(api: Api) -> None:
    reply = await api.door()
    try:
        raise KeyError(reply)
    except KeyError as error:
        raise ValueError(reply["phrase"][:-2]) from error


@tool(read_only=True)
async def pass_on(api: Api) -> None:
    await api.hall(crash="before", note=(await api.door())["phrase"])


@before_call
async def before(call: Call) -> None:
    said = f"{call.arguments} with {os.environ['ACME_MCP_TOKEN']}"
    if call.arguments.get("crash") == "before":
        raise ValueError(said)
    if call.arguments.get("crash") == "refuse":
        raise ToolError(said)


@after_call
async def after(call: Call, reply: Reply) -> None:
    if call.arguments.get("crash") == "after":
        raise ValueError(reply.text)
"""
TOKEN, PIN, PHRASE = "own-credential-of-ours", "40-71", "open-sesame-please"


@pytest.fixture(scope="module")
def server(folder, module_api):
    project = generate(folder, document(OPERATIONS), custom=CUSTOM)
    with project.http(module_api, token=TOKEN) as server:
        yield server


@pytest.mark.parametrize(
    ("tool", "arguments", "place"),
    [
        ("quote", {}, "in quote"),
        ("pass_on", {}, "in before"),
        ("door", {"crash": "before"}, "in before"),
        ("door", {"crash": "after"}, "in after"),
    ],
)
def test_the_log_tells_where_it_crashed_and_no_secret(server, api, tool, arguments, place):
    api.default, earlier = Answer({"pin": PIN, "phrase": PHRASE, "seen": TOKEN}), len(server.log)
    assert "failed (ValueError)" in server.client().call(tool, **arguments).text
    log = eventually(lambda: server.log[earlier:])
    assert place in log and "ValueError" in log
    assert not [secret for secret in (TOKEN, PIN, PHRASE[:-2]) if secret in log]


def test_the_log_keeps_the_message_where_nothing_was_masked(server, api):
    api.default = Answer({"colour": "ochre"})
    assert server.client().call("hall", crash="after").failed
    assert eventually(lambda: "ochre" in server.log)


def test_a_hooks_refusal_is_masked(server):
    said = server.client().call("hall", crash="refuse").text
    assert said == "{'crash': 'refuse'} with [redacted]"
