"""Each behaviour that an example's README lists, over HTTP."""

import asyncio
import json
import runpy
import subprocess
import sys
import threading

import pytest
from mcp import Client, StdioServerParameters

from tests.support.api import Answer
from tests.support.clients import WEB, RpcError, agree
from tests.support.examples import example, serving
from tests.support.expected import assert_expected
from tests.support.gateway import check_gateway
from tests.support.hosted import add_key, batch
from tests.support.mounting import free_port
from tests.support.projects import EXAMPLES, eventually, generate, vendor_document, xmcpgen
from tests.support.provider import Provider, Registered, call_with_sdk


@pytest.fixture
def provider():
    with Provider() as provider:
        yield provider


def built(folder, name, spec="api.yaml"):
    project = example(folder, name, spec)
    assert_expected(EXAMPLES / name / "TOOLS.md", (project.folder / "TOOLS.md").read_text("utf-8"))
    xmcpgen("lint", "--strict", cwd=project.folder)
    return project


def test_rental_platform(tmp_path, provider):
    project, log = built(tmp_path, "rentals", "config.json"), []
    backend = runpy.run_path(EXAMPLES / "rentals/backend.py")["Backend"](log=log.append)
    threading.Thread(target=backend.serve_forever, daemon=True).start()
    oauth = {"auth": "oauth,forward", "oauth_issuer": provider.url, "oauth_credential": "caller"}
    port = free_port()
    with serving(project, backend, port, public_url=f"http://127.0.0.1:{port}", **oauth) as server:
        reader, writer = server.client("demo-read-token"), server.client("demo-write-token")
        assert server.client("bad-token").attempt("list_properties").status_code == 401
        assert not any(word in name for name in writer.tools() for word in ("token", "webhook"))

        backend.rentals.reviews[0]["text"] = "Long. " * 10_000
        reviews = reader.call("list_reviews")
        assert reviews.body == json.dumps({**reviews.json, "data": backend.rentals.reviews})
        request_id = reviews.json["request_id"]
        assert server.audited(request_id=request_id) and log[-1].startswith(request_id)

        cancel = {"code": "R-1002", "reason": "guest_request"}
        assert reader.attempt("cancel_reservation", **cancel).status_code == 403
        assert writer.call("cancel_reservation", **cancel).json["data"]["status"] == "cancelled"
        assert "already cancelled" in (again := writer.call("cancel_reservation", **cancel)).text
        assert again.failed

        # The API and the server are one resource, so the API takes what the provider issues.
        issue = provider.token
        provider.token = (
            lambda *a, **k: backend.tokens.setdefault(t := issue(*a, **k), ["read"]) and t
        )
        assert not call_with_sdk(server.url, "list_properties").is_error
    backend.shutdown()
    with project.stdio(tool_mode="search") as client:
        assert "get_calendar" in client.tools() and "check_in" not in client.tools()


def test_the_demo(tmp_path):
    project = generate(tmp_path, EXAMPLES / "rentals/config.json", name="rentals")
    command = [sys.executable, EXAMPLES / "rentals/demo.py", project.folder]
    said = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    assert said.index("They agree") < said.index("POST /v1/reservations/R-1002/cancel 0")
    assert 'data.guest.name: "Jonas Berg"' in said.partition("They agree")[0]
    assert "Harbour loft" in said and "Pine cabin" in said and "offset=1" in said
    assert "GET /v1/reports/1 0" in said and '"earnings": 700' in said


def test_operator_console(tmp_path, provider, api):
    project = built(tmp_path, "console")
    with serving(project, api, oauth_issuer=provider.url) as server:
        assert server.client().attempt("list_tasks").status_code == 503
        assert WEB.get(f"{server.base}/health").status_code == 200
    with serving(project, api, oauth_issuer=provider.url, enabled="true") as server:

        def client(query="?organisation_id=o1&scope_id=s1", **claims):
            claims = {"org": "o1", "scope_ids": ["s1", "s2"], "scope": "console:write", **claims}
            token = provider.token("https://api.console.example/mcp", **claims)
            return server.client(token, person=agree, query=query)

        operator, here = client(), {"organisation_id": "o1", "scope_id": "s1"}
        start = {**here, "instruction": "Report", "idempotency_key": "task-0001"}
        assert len(operator.tools()) == 5
        assert client(client_id="stranger").attempt("list_tasks", **here).status_code == 401
        assert client("?organisation_id=o2").attempt("list_tasks", **here).status_code == 403
        reading = client(scope="console:read").attempt("start_task", **start)
        assert 'scope="console:write"' in reading.headers["WWW-Authenticate"]
        assert operator.call("list_tasks", **{**here, "scope_id": "s2"}).failed
        assert operator.call("list_tasks").failed
        assert operator.call("start_task", **start, priority=1).failed
        assert operator.call("start_task", **start, options={"loud": True}).failed
        assert (
            operator.attempt("start_task", **{**start, "instruction": "x" * 32_000}).status_code
            == 413
        )
        assert not api.seen

        api.queue = [Answer(status=503), Answer({"id": "t1"}, 202)]
        task = operator.call("start_task", **start).json["id"]
        assert [each.headers["Idempotency-Key"] for each in api.seen] == ["task-0001"] * 2
        operator.call("get_task", **here, task_id=task), operator.call(
            "cancel_task", **here, task_id=task
        )
        path = "/organisations/o1/scopes/s1/tasks/t1"
        assert [(each.method, each.path) for each in api.seen[2:]] == [
            ("GET", path),
            ("DELETE", path),
        ]


def test_host_assistant(tmp_path, api):
    project, port = built(tmp_path, "assistant"), free_port()
    settings = {"public_url": f"http://127.0.0.1:{port}", "secret": "s" * 40}
    with serving(project, api, port, **settings) as server:
        for uri, status in (("https://claude.ai/cb", 201), ("https://vscode.dev/cb", 400)):
            assert Registered(server.base, redirect_uris=[uri]).response.status_code == status
        api.queue = [Answer({"id": 7, "scopes": ["read"]})]
        client = server.client(Registered(server.base).sign_in(api_key="key-1")["access_token"])
        api.reset()
        assert len(client.ask("resources/list")["resources"]) == 2
        assert len(client.ask("resources/templates/list")["resourceTemplates"]) == 3
        assert len(client.ask("prompts/list")["prompts"]) == 3
        draft = client.ask("prompts/get", {"name": "draft_reply", "arguments": {"stay_id": "s9"}})
        assert "assistant://stays/s9" in draft["messages"][0]["content"]["text"]

        client.ask("resources/read", {"uri": "assistant://homes/4/calendar/2027-06"})
        client.call("get_listing", listing_id=4)
        assert [each.path for each in api.seen] == ["/homes/4/calendar/2027-06", "/homes/4"]
        api.queue = [
            Answer([{"booked": True}, {"booked": False}]),
            Answer([{"channel": "web", "cents": 5}] * 2),
        ]
        assert client.call("occupancy", home_id=4, months=["2027-06"]).json == {"2027-06": 0.5}
        assert client.call("revenue", home_id=4).json == {"web": 10}

        assert "Needs the scope messages" in client.tools()["send_message"]["description"]
        refused = client.attempt("send_message", stay_id="s9", text="Hi")
        assert refused.status_code == 403 and "scope messages" in refused.text
        statuses = [client.attempt("list_homes").status_code for _ in range(293)]
        assert statuses == [200] * 292 + [429]


def test_cloud_gateway(tmp_path, api):
    check_gateway(tmp_path, api, redis_url="")


def test_site_builder(tmp_path, api):
    project = built(tmp_path, "sites")
    flags = ("--scope", "write", "--context", "site_id=bakery", "--tool", "*_page*,save_draft")
    bakery, florist = add_key(project, "bakery", *flags), add_key(
        project, "florist", "--context", "site_id=f"
    )
    with serving(project, api, token="platform-key") as server:
        client = server.client(bakery)
        assert set(client.tools()) == {
            "list_pages",
            "get_page",
            "delete_page",
            "save_draft",
            "server_info",
        }
        with pytest.raises(RpcError, match="Unknown tool"):
            client.call("publish_site")
        info = client.call("server_info").json
        assert (info["identity"], info["context"]) == ("key:bakery", {"site_id": ["bakery"]})
        assert info["rate_limit"] == "100/hour,1000/day"

        for _ in range(18):
            assert not client.call("save_draft", slug="home", title="Hi").failed
        assert api.seen[0].target == "/pages/home?site_id=bakery"
        # That leaves 100 - 2 - 18 * 5 calls.
        assert ["result" in each for each in batch(client, *["list_pages"] * 9).json()] == [
            True
        ] * 8 + [False]
        eventually(lambda: len(server.audited(caller="key:bakery", tool="list_pages")) == 9, 10)

        statuses = [server.client("guess").attempt("list_pages").status_code for _ in range(11)]
        assert statuses == [401] * 10 + [429]
        assert not server.client(florist).call("list_pages").failed


def test_the_hostex_overlay(tmp_path, api):
    spec = vendor_document("hostex.json")
    project = generate(tmp_path, spec, "--overlay", EXAMPLES / "hostex/overlay.yaml", name="hostex")
    api.queue = [Answer({"error_code": code}) for code in (0, 200, 404)]
    environment = project.environment(api, token="secret")
    server = StdioServerParameters(
        command=sys.executable, args=project.command[1:], env=environment
    )

    async def with_the_sdk():
        async with Client(server) as client:
            assert len((await client.list_tools()).tools) == 28
            return [(await client.call_tool("search_reservations")).is_error for _ in "abc"]

    assert asyncio.run(with_the_sdk()) == [False, False, True]
    assert api.seen[0].headers["Hostex-Access-Token"] == "secret"
