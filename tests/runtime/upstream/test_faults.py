"""A misbehaving API ends in a clear result, and the server carries on."""

import gzip
import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import Answer, Api
from tests.support.clients import LEGACY, MODERN, Outcome
from tests.support.documents import document, operation, parameter
from tests.support.projects import eventually, generate

SPEC = document(
    {
        "GET /read": operation("read"),
        "GET /quick": operation("quick", timeout=0.3),
        "PUT /put": operation("put"),
        "POST /hasty": operation("hasty", timeout=0.3),
        "POST /pay": operation("pay", parameter("Key", "header"), idempotency_key="Key"),
    }
)


def hang_up(request, handler):
    return None


def until_closed(closed):
    def wait(request, handler):
        handler.connection.settimeout(30)
        if handler.rfile.read(1) == b"":
            closed.set()

    return wait


def stream(chunk, pause):
    def send(request, handler):
        handler.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\n\r\n")
        for _ in range(2000):
            handler.wfile.write(chunk)
            threading.Event().wait(pause)

    return send


@pytest.fixture(scope="module")
def project(folder):
    return generate(folder, SPEC)


@pytest.fixture(scope="module")
def shared_client(project, module_api):
    with project.stdio(module_api, token="secret-token", max_result_chars=500) as client:
        yield client


@pytest.fixture
def client(shared_client, api):
    yield shared_client
    api.reset()
    assert not shared_client.call("read").failed


def test_a_read_is_retried(client, api):
    api.queue = [hang_up, Answer(status=503, headers={"Retry-After": 0})]
    assert not client.call("read").failed and len(api.seen) == 3


def test_a_retry_after_past_the_timeout_is_reported_not_waited_for(client, api):
    api.default = Answer(status=429, headers={"Retry-After": 3600})
    result = client.call("read")
    assert result.failed and "Retry-After: 3600" in result.text and api.only


def test_a_write_is_never_sent_twice(client, api):
    # On a connection that was used before, which is when HTTP libraries resend.
    client.call("read")
    api.seen, api.default = [], hang_up
    result = client.call("put")
    assert result.failed and "outcome is unknown" in result.text and api.only.method == "PUT"


def test_a_write_is_retried_only_with_its_idempotency_key(client, api):
    api.queue = [hang_up]
    assert client.call("pay").failed and api.only
    api.seen, api.queue = [], [hang_up]
    assert not client.call("pay", Key="k1").failed
    assert [each.headers["Key"] for each in api.seen] == ["k1", "k1"]


@pytest.mark.parametrize(("tool", "unknown"), [("quick", False), ("hasty", True)])
def test_a_slow_api(client, api, tool, unknown):
    api.default = until_closed(closed := threading.Event())
    result = client.call(tool)
    assert result.failed and "timed out after 0.3 s" in result.text
    assert ("outcome is unknown" in result.text) == unknown
    assert closed.wait(30)


def test_a_dead_api(project):
    with project.stdio() as client:
        result = client.call("put")
    assert result.failed and "can't connect" in result.text and "Nothing was sent" in result.text


def test_a_reply_that_breaks_off_is_no_success(client, api):
    api.default = (
        lambda _, handler: handler.wfile.write(
            b'HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{"ok":'
        )
        and None
    )
    assert "outcome is unknown" in client.call("put").text


def test_a_reply_that_is_not_http(client, api):
    api.default = lambda _, handler: handler.wfile.write(b"hello\r\n\r\n") and None
    assert "connection broke" in client.call("read").text


def test_endless_replies(client, api):
    api.default = stream(b"x", 0.01)
    assert "timed out" in client.call("quick").text
    api.default = stream(b"x" * 2**20, 0)
    assert "larger than 32 MiB" in client.call("read").text


def test_a_reply_that_expands_hugely(client, api):
    api.default = Answer(gzip.compress(b"0" * 2**27, 1), headers={"Content-Encoding": "gzip"})
    result = client.call("read")
    assert result.failed and "larger than 32 MiB" in result.text and api.only


def test_a_redirect_to_another_origin_is_not_followed(client, api):
    with Api() as other:
        api.default = Answer("", 302, {"Location": f"{other.url}/x"})
        result = client.call("read")
        assert result.failed and f"Location: {other.url}/x" in result.text and not other.seen


def test_redirects_end(client, api):
    api.queue = [Answer("", 301, {"Location": "/moved"})]
    assert not client.call("read").failed
    assert api.seen[1].path == "/moved" and api.seen[1].headers["Authorization"]
    api.seen, api.default = [], Answer("", 307, {"Location": "/moved"})
    assert client.call("put").failed and len(api.seen) == 6
    assert client.call("read").failed and len(api.seen) == 12


def test_cookies_are_not_kept(client, api):
    api.default = Answer(headers={"Set-Cookie": "session=1"})
    client.call("read"), client.call("read")
    assert api.seen[1].headers["Cookie"] is None


def unframed(body, headers):
    """A reply whose end is only the end of the connection."""
    head = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
    message = f"HTTP/1.1 200 OK\r\n{head}\r\n".encode() + body
    return lambda _, handler: handler.wfile.write(message) and None


ROWS = b"".join(b"%d,%d\n" % (n, n * 7919 % 10007) for n in range(2000))
GZIP = {"Content-Type": "text/csv", "Content-Encoding": "gzip"}


@pytest.mark.parametrize(
    ("body", "headers"),
    [
        (gzip.compress(ROWS)[:3000], GZIP),
        (gzip.compress(ROWS)[:-4], GZIP),
        (gzip.compress(b"a") + gzip.compress(ROWS)[:3000], GZIP),
        (b'{"items": [1, 2', {"Content-Type": "application/json"}),
        (b'{"items": [{"a": 1}', {"Content-Type": "application/hal+json"}),
        (b"[NaN, 1.", {}),
        (b'{"a": 1}\n{"a":', {"Content-Type": "application/x-ndjson"}),
    ],
    ids=range(7),
)
def test_half_a_reply_is_no_success(client, api, body, headers):
    api.default = unframed(body, headers)
    assert client.call("read").failed
    result = client.call("put")
    assert result.failed and "outcome is unknown" in result.text


def test_whole_replies_need_no_framing(client, api):
    api.queue = [
        unframed(gzip.compress(b"a,") + gzip.compress(b"b"), GZIP),
        unframed(b'["\\ud83d"]', {"Content-Type": "application/json"}),
    ]
    assert client.call("read").body == "a,b" and not client.call("read").failed


@pytest.mark.parametrize(
    ("answers", "unknown"),
    [
        ([Answer(status=504), Answer(status=429), Answer(status=429)], True),
        ([hang_up, Answer(status=409)], True),
        ([Answer(status=429), Answer(status=400)], False),
        ([Answer(status=504), Answer()], False),
    ],
)
def test_a_write_that_may_have_arrived_stays_unknown(client, api, answers, unknown):
    api.queue = list(answers)
    assert ("outcome is unknown" in client.call("pay", Key="k1").text) == unknown
    assert not api.queue


def test_a_file_past_the_limit_is_left_out(client, api):
    for size, fits in ((10 * 2**20, True), (10 * 2**20 + 1, False)):
        api.default = Answer(bytes(size), headers={"Content-Type": "application/zip"})
        result = client.call("read")
        assert (result["content"][0]["type"] == "resource") == fits != result.failed


def test_long_json_is_cut_between_items(client, api):
    items = ", ".join(f'{{"id": {at}, "price": 10.10}}' for at in range(100))
    api.default = Answer(f'{{"items": [{items}], "next": "abc"}}')
    result = client.call("read")
    kept = result.json["items"]
    assert len(result.body) <= 500 and result.json["next"] == "abc" and "10.10" in result.body
    assert kept == [{"id": at, "price": 10.1} for at in range(len(kept))]
    assert f"items shows the first {len(kept)} of 100" in result.text and "page" not in result.text


@pytest.mark.parametrize(
    "body",
    ["[" * 5000 + "]" * 5000, "[" * 900 + "]" * 900, json.dumps(["\ud83d"] * 200), "x" * 900],
)
def test_awkward_replies_are_cut_too(client, api, body):
    api.default = Answer(body)
    result = client.call("read")
    assert not result.failed and len(result.body) <= 1500 and "is cut" in result.text


def test_deeply_nested_arguments_are_refused(client, api):
    nested = json.loads("[" * 100 + "]" * 100)
    assert "nest deeper" in client.call("pay", Key=nested).text and not api.seen


@pytest.mark.parametrize("version", [MODERN, LEGACY])
def test_progress_and_cancellation(project, api, version):
    with project.stdio(api, version) as client:
        api.queue = [lambda *_: eventually(lambda: len(client.notifications) > 1) and Answer()]
        params = {"name": "read", "_meta": {"progressToken": "p"}}
        assert not Outcome(client.ask("tools/call", params)).failed
        assert [each["params"]["progress"] for each in client.notifications[:2]] == [1, 2]

        api.seen, api.queue = [], [until_closed(closed := threading.Event())]
        client.send(request := client.message("tools/call", {"name": "read"}))
        eventually(lambda: api.seen)
        cancel = {"method": "notifications/cancelled", "params": {"requestId": request["id"]}}
        client.send({"jsonrpc": "2.0", **cancel})
        assert closed.wait(20)
        assert not client.call("read").failed and len(api.seen) == 2


def test_the_proxy_variables_are_honoured_and_netrc_is_not(project, api, tmp_path):
    (tmp_path / ".netrc").write_text("default login ann password hunter2\n")
    plain = {"http_proxy": api.url, "HOME": str(tmp_path)}
    project.run("call", "read", plain=plain)
    assert api.only.target == "http://127.0.0.1:9/read" and not api.only.headers["Authorization"]
    project.run("call", "read", api=api, plain={**plain, "no_proxy": "127.0.0.1"})
    assert api.seen[1].target == "/read" and not api.seen[1].headers["Authorization"]


def test_a_write_that_may_have_arrived_is_audited_as_unknown(tmp_path, api):
    project = generate(tmp_path, SPEC, "--hosting")
    hasty = "from acme_mcp.runtime.server import serving; serving.DRAIN_SECONDS = 0.2"
    with project.patched(hasty).http(api, auth="none") as server:
        api.queue = [Answer(status=504), Answer(status=400), until_closed(threading.Event())]
        assert server.client().call("put").failed and server.client().call("put").failed
        with ThreadPoolExecutor() as pool:
            pool.submit(server.client().call, "pay")
            eventually(lambda: len(api.seen) == 3)
            server.process.terminate()
            server.process.wait(30)
        assert [line["outcome"] for line in server.audit] == ["unknown", "error", "unknown"]
