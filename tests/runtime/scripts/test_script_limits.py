"""Past a limit, or on cancellation, a script and its requests stop and the server carries on."""

import signal
import threading
from pathlib import Path

import pytest

from tests.support.api import Answer
from tests.support.clients import LEGACY
from tests.support.documents import INTEGER, document, operation, parameter
from tests.support.projects import eventually, generate

PAGING = {"style": "page", "argument": "page", "first": 1}
SPEC = document(
    {
        "GET /a": operation("get"),
        "GET /b": operation("endless", parameter("page", schema=INTEGER), pagination=PAGING),
    }
)
SPINNING = "await api.get()\nwhile True:\n    pass"
WAITING = "import asyncio\nawait asyncio.gather(*[api.get() for _ in range(20)])"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return generate(tmp_path_factory.mktemp("limits"), SPEC)


def serving(project, api, **limits):
    code = f"from acme_mcp.runtime.scripts import limits; vars(limits).update({limits})"
    return project.patched(code).stdio(api, LEGACY, tool_mode="code")


@pytest.fixture(scope="module")
def client(project, module_api):
    small = {"CPU_SECONDS": 1, "MAX_CALLS": 30, "MAX_READ_BYTES": 1 << 20, "MAX_VALUE_CHARS": 10**5}
    with serving(project, module_api, **small) as client:
        yield client


class Stalling:
    """Never answers, and counts the requests whose connections were closed."""

    def __init__(self):
        self.closed = []

    def __call__(self, request, handler):
        handler.rfile.read(1)
        self.closed.append(request)


def start(client, code):
    message = client.message("tools/call", {"name": "run_script", "arguments": {"code": code}})
    client.send(message)
    return message["id"]


def cancel(client, request_id):
    params = {"requestId": request_id}
    client.send({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params})


def workers(process):
    if not Path("/proc/self/stat").exists():
        pytest.skip("processes are read from Linux's /proc")
    found = []
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            state, parent = path.read_text().rpartition(")")[2].split()[:2]
        except (OSError, ValueError):
            continue
        found += [path] if int(parent) == process.pid and state != "Z" else []
    return found


def caught(code):
    return f"try:\n    {code}\nexcept BaseException:\n    pass\n'went on'"


@pytest.mark.parametrize(
    "code, words, calls",
    [
        (caught("while True: pass"), "compute for at most 1 s", 0),
        (caught("x = 'x' * 10**9"), "at most 256 MiB", 0),
        ("x = []\nwhile True:\n    x.append('x' * 10**7 + str(len(x)))", "at most 256 MiB", 0),
        (caught("while True: await api.get()"), "at most 30 calls", 30),
        (caught("[page async for page in api.pages(api.endless)]"), "at most 30 calls", 30),
        ("x = [1]\nfor _ in range(60):\n    x = [x, x]\nx", "at most 100,000 characters", 0),
        ("import time\nwhile True: time.sleep(0)", "few sleeps", 0),
        ("#" * 50_001, "at most 50,000 characters", 0),
    ],
    ids=["cpu", "one value", "memory", "calls", "pages", "result", "sleeps", "code"],
)
def test_a_limit_stops_the_script(client, api, code, words, calls):
    api.default = lambda *_: Answer([len(api.seen)])
    result = client.call("run_script", code=code)
    assert result.failed and words in result.body and len(api.seen) == calls
    assert client.call("run_script", code="1 + 1").json == 2


def test_what_is_read_is_limited(client, api):
    api.default = Answer(["x" * 400_000])
    result = client.call("run_script", code=caught("while True: await api.get()"))
    assert result.failed and "read at most 1 MiB" in result.body and len(api.seen) == 3


def test_what_is_printed_is_cut(client):
    result = client.call("run_script", code="for _ in range(1000):\n    print('x' * 999)\n7")
    assert result.json == 7 and "cut at 20,000" in result.text and len(result.text) < 20_200


def test_calls_run_eight_at_once(client, api):
    together = threading.Barrier(8, timeout=20)
    api.default = lambda *_: Answer(together.wait())
    assert len(client.call("run_script", code=WAITING.replace("20", "16")).json) == 16


def test_the_total_time_stops_the_script_and_its_requests(project, api):
    api.default = stalling = Stalling()
    with serving(project, api, TOTAL_SECONDS=2) as client:
        result = client.call("run_script", code=WAITING)
        assert result.failed and "take at most 2 s" in result.body
        assert eventually(lambda: len(stalling.closed) == 8) and len(api.seen) == 8


def test_cancelling_stops_scripts_and_makes_room_for_others(project, api):
    with serving(project, api, CPU_SECONDS=600) as client:
        api.queue, api.default = [Answer()], (stalling := Stalling())
        running = [start(client, SPINNING)]
        eventually(lambda: api.seen)
        running += [start(client, WAITING) for _ in range(3)]
        eventually(lambda: len(api.seen) == 25)
        assert len(workers(client.process)) == 4
        assert "at most 4 scripts at once" in client.call("run_script", code="1").body
        for request_id in running:
            cancel(client, request_id)
        eventually(lambda: len(stalling.closed) == 24 and not workers(client.process), 20)
        assert client.call("run_script", code="1 + 1").json == 2 and len(api.seen) == 25


@pytest.mark.parametrize("code", [SPINNING, WAITING], ids=["computing", "waiting"])
def test_the_server_exits_cleanly_in_mid_script(project, api, capfd, code):
    api.queue, api.default = [Answer()], Stalling()
    with serving(project, api, CPU_SECONDS=600) as client:
        start(client, code)
        eventually(lambda: api.seen)
        (worker,) = workers(client.process)
        client.process.stdin.close()
        assert client.process.wait(20) == 0 and not worker.exists()
    assert capfd.readouterr().err == ""


def test_sigterm_lets_a_script_finish_over_http(project, api):
    with project.http(api, tool_mode="code") as server:
        api.default = lambda *_: server.process.send_signal(signal.SIGTERM) or Answer([1])
        code = "import time\nx = await api.get()\ntime.sleep(0.3)\nx"
        assert server.client().call("run_script", code=code).json == [1]
        assert server.process.wait(20) in (0, -signal.SIGTERM) and "Traceback" not in server.log
