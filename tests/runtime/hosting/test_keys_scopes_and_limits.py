"""Keys, forwarded tokens, scopes, context, limits, audit, and plain curl."""

import asyncio
import json
import re
import shutil
import signal
import sqlite3
import stat
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from xmcpgen.runtime.hosting.stores.sqlite_store import SqliteStore

from tests.support.api import Answer
from tests.support.clients import (
    LEGACY,
    MODERN,
    WEB,
    HttpClient,
    RpcError,
    agree,
    check_message,
    messages_in,
)
from tests.support.hosted import SPEC, add_key, batch, open_database
from tests.support.mounting import free_port
from tests.support.projects import eventually, generate
from tests.support.provider import SECRET

SETTINGS = {"auth": "keys", "token": "shared-token", "secret": SECRET, "auth_failure_limit": "off"}


@pytest.fixture(scope="module")
def project(folder):
    return generate(folder, SPEC, "--hosting")


@pytest.fixture(scope="module")
def keys(project):
    return {
        "reader": add_key(project, "reader", "--context", "org_id=1", "--context", "org_id=2"),
        "writer": add_key(project, "writer", "--scope", "write", "--context", "org_id=7"),
        "narrow": add_key(project, "narrow", "--scope", "write", "--tool", "delete_*,list_bills"),
    }


@pytest.fixture(scope="module")
def server(project, module_api):
    with project.http(module_api, **SETTINGS, token_tenant="tenant-token") as server:
        yield server


def test_missing_wrong_and_revoked_keys(project, server, api):
    key = add_key(project, "brief")
    assert not server.client(key).call("list_pets").failed
    assert api.only.headers["Authorization"] == "Bearer shared-token"
    assert "brief  added" in (listed := project.run("keys", "list").stdout) and key not in listed
    assert "already" in project.run("keys", "add", "brief", status=1).stderr
    wrong = key[:-1] + ("0" if key[-1] != "0" else "1")
    assert server.client(wrong).attempt("list_pets").status_code == 401
    project.run("keys", "revoke", "brief")
    for token in (key, "other", None):
        response = server.client(token).attempt("list_pets")
        assert response.status_code == 401
        assert ("invalid_token" in response.headers["WWW-Authenticate"]) == bool(token)
    assert api.only


def test_a_keys_own_credential(project, server, api):
    sealed = add_key(project, "sealed", "--credential-stdin", input="own-token\n", secret=SECRET)
    named = add_key(project, "named", "--credential-var", "ACME_MCP_TOKEN_TENANT")
    unset = add_key(project, "unset", "--credential-var", "NOT_SET")
    server.client(sealed).call("list_pets"), server.client(named).call("list_pets")
    assert server.client(unset).attempt("list_pets").status_code == 503
    assert [r.headers["Authorization"] for r in api.seen] == [
        "Bearer own-token",
        "Bearer tenant-token",
    ]
    store = project.folder / ".acme-mcp"
    stored = b"".join(path.read_bytes() for path in store.iterdir())
    assert b"own-token" not in stored and sealed[-64:].encode() not in stored
    assert stat.S_IMODE((store / "store.db").stat().st_mode) == 0o600
    assert (store / ".gitignore").read_text() == "*\n"


@pytest.mark.parametrize("version", [MODERN, LEGACY])
def test_scopes(server, keys, api, version):
    reader, writer = (server.client(keys[name], version) for name in ("reader", "writer"))
    assert set(reader.tools()) == {"list_pets", "list_bills"}
    assert {"list_pets", "add_pet"} < set(writer.tools()) and "payroll" not in writer.tools()
    for name in ("add_pet", "new_pet"):
        response = reader.attempt(name)
        assert response.status_code == 403
        assert 'error="insufficient_scope", scope="write"' in response.headers["WWW-Authenticate"]
    response = writer.post(writer.message("resources/read", {"uri": "acme://payroll"}))
    assert response.status_code == 403 and "read payroll" in response.text and not api.seen


def test_the_body_decides_not_the_routing_header(server, keys, api):
    client = server.client(keys["reader"], LEGACY)
    message = client.message("tools/call", {"name": "add_pet"})
    assert client.post(message, Mcp_Name="list_pets").status_code == 403 and not api.seen


def test_a_hidden_tool_stays_hidden_by_alias_resource_and_batch(server, keys, api):
    client = server.client(keys["narrow"])
    assert set(client.tools()) == {"delete_pet", "list_bills"}
    with pytest.raises(RpcError, match="Unknown tool"):
        client.call("pets")
    with pytest.raises(RpcError, match="Unknown resource"):
        client.ask("resources/read", {"uri": "acme://pets"})
    assert [each["error"]["code"] for each in batch(client, "pets", "add_pet").json()] == [
        -32602
    ] * 2
    assert not api.seen


def test_context_is_pinned(server, keys, api):
    writer, reader = server.client(keys["writer"]), server.client(keys["reader"])
    assert writer.call("list_bills", org_id=8).failed
    assert writer.call("add_bills", body=[{"org_id": 7}, {"org_id": 8}]).failed
    assert "must be 1 or 2" in reader.call("list_bills").text
    assert "no granted value" in server.client(keys["narrow"]).call("list_bills", org_id=1).text
    chosen = server.client(keys["reader"], query="?org_id=2")
    assert chosen.call("list_bills", org_id=1).failed
    for query in ("?org_id=7", "?org_id=*", "?org_id=1&org_id=7"):
        assert server.client(keys["reader"], query=query).attempt("list_bills").status_code == 403
    assert not api.seen
    writer.call("list_bills", org_id=None), chosen.call("list_bills")
    assert [each.target for each in api.seen] == ["/bills?org_id=7", "/bills?org_id=2"]


def test_a_confirmation_is_its_callers_alone(server, keys, api):
    writer, other = server.client(keys["writer"]), server.client(keys["narrow"])
    token = writer.call("delete_pet", id="1").token
    assert other.call("delete_pet", id="1", confirmation_token=token).failed
    writer.person = other.person = agree
    call = {"name": "delete_pet", "arguments": {"id": "1"}}
    answer = {"inputResponses": {"confirmation": agree(None)}}
    retry = {**call, **answer, "requestState": writer.ask("tools/call", call)["requestState"]}
    with pytest.raises(RpcError, match="Invalid requestState"):
        other.ask("tools/call", retry)
    assert not api.seen
    assert not writer.ask("tools/call", retry)["isError"]


def test_audit_lines(server, keys, api):
    api.default = Answer(headers={"X-Request-Id": "req-9"})
    writer = server.client(keys["writer"], person=lambda _: {"action": "decline"})
    writer.call("new_pet", name="Confidential"), writer.call("delete_pet", id="1")
    server.client(keys["reader"]).attempt("add_pet")
    (line,) = server.audited(request_id="req-9")
    assert (line["caller"], line["tool"], line["outcome"]) == ("key:writer", "add_pet", "ok")
    assert line["time"] and line["duration_ms"] > 0 and "httpx" in line["user_agent"]
    assert server.audited(tool="delete_pet", outcome="declined")
    assert server.audited(caller="key:reader", tool="add_pet", outcome="refused")
    written = json.dumps(server.audit) + server.log
    assert not any(text in written for text in ("Confidential", "shared-token", *keys.values()))


@pytest.mark.parametrize(
    ("accept", "form"),
    [("*/*", "application/json"), ("application/json",) * 2, ("text/event-stream",) * 2],
)
def test_plain_curl(server, keys, accept, form):
    call = '{"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "list_pets"}}'
    headers = {
        "Authorization": f"Bearer {keys['reader']}",
        "Accept": accept,
        "Mcp-Session-Id": "old",
    }
    headers["Content-Type"] = "application/x-www-form-urlencoded"
    response = WEB.post(server.url, content=call, headers=headers)
    assert response.headers["Content-Type"].startswith(form)
    check_message(messages_in(response)[0], "2025-03-26", "tools/call")
    assert messages_in(response)[0]["result"]["isError"] is False
    assert WEB.post(server.url, content="{", headers=headers).json()["error"]["code"] == -32700
    assert WEB.get(server.url, headers=headers).status_code == 405


def test_a_batch_is_split_and_bounded(server, keys, api):
    client = server.client(keys["reader"])
    first, second = batch(client, "list_pets", "add_pet").json()
    assert not first["result"]["isError"] and "insufficient_scope" in second["error"]["message"]
    assert batch(client, *["list_pets"] * 51).status_code == batch(client).status_code == 400
    assert api.only.method == "GET"


def test_limits_and_confirmations_survive_a_restart(project, keys, api):
    settings = {**SETTINGS, "rate_limit": "100/minute,8/hour", "write_cost": 3}
    key = add_key(project, "busy", "--scope", "write")
    with project.http(api, **settings) as server:
        client = server.client(key)
        token = client.call("delete_pet", id="1").token
        client.tools(), client.call("add_pet")
    with project.http(api, **settings) as server:
        client = server.client(key)
        assert not client.call("delete_pet", id="1", confirmation_token=token).failed
        response = client.attempt("add_pet")
        assert response.status_code == 429 and 3000 < int(response.headers["Retry-After"]) <= 3600
        assert response.json()["id"] == 2 and server.audited(outcome="limited", tool="add_pet")
        assert ["result" in each for each in batch(client, "pets", "pets").json()] == [True, False]
    assert len(api.seen) == 3


def test_replicas_with_no_shared_store_fail_closed(project, api, tmp_path):
    first, second = ({"auth": "none", "store_path": tmp_path / name} for name in "ab")
    with project.http(api, **first) as one, project.http(api, **second) as other:
        token = one.client().call("delete_pet", id="1").token
        assert other.client().call("delete_pet", id="1", confirmation_token=token).failed
        sqlite3.connect(tmp_path / "a").executescript("DROP TABLE records")
        assert "store" in one.client().call("delete_pet", id="1", confirmation_token=token).text
    assert not api.seen


def test_a_locked_store_gives_each_caller_a_503_and_recovers(project, server, keys, api):
    client = server.client(keys["writer"])
    with open_database(project.folder / ".acme-mcp" / "store.db") as database:
        database.execute("BEGIN IMMEDIATE")
        # If they waited in turn, they would outlast the client's timeout.
        with ThreadPoolExecutor(42) as pool:
            calls = [pool.submit(client.attempt, "add_pet") for _ in range(40)]
            calls.append(pool.submit(batch, client, *["add_pet"] * 50))
            calls.append(pool.submit(WEB.get, f"{server.base}/ready"))
            assert "writer" in project.run("keys", "list").stdout
            assert {call.result().status_code for call in calls} == {503}
    assert not client.call("list_pets").failed and api.only.method == "GET"
    assert WEB.get(f"{server.base}/ready").json() == {"status": "ready"}


def test_a_cancelled_wait_for_the_store_leaves_no_write_behind(tmp_path):
    async def cancel_a_put():
        store = SqliteStore(tmp_path / "store.db")
        with open_database(tmp_path / "store.db") as database:
            database.execute("BEGIN IMMEDIATE")
            putting = asyncio.create_task(store.put("cancelled", "value"))
            await asyncio.sleep(0)
            assert await store.get("other") is None and putting.cancel()
            await store.get("other")
        await store.put("later", "value")
        assert await store.find("") == {"later": "value"}
        await store.close()

    asyncio.run(cancel_a_put())


def test_expired_records_are_swept_without_a_rate_limit(project, api, tmp_path):
    path = tmp_path / "store.db"
    with project.http(api, auth="none", store_path=path) as server, open_database(path) as database:
        database.execute("INSERT INTO records VALUES ('old', '', 1), ('kept', '', 9e999)")
        assert server.client().call("delete_pet", id="1").token
        stored = [key for (key,) in database.execute("SELECT key FROM records")]
    assert "old" not in stored and "kept" in stored


@contextmanager
def serving_into_a_pipe(project, key, **settings):
    """A server whose output is read only when the test does so, and a client of it."""
    port = free_port()
    process = subprocess.Popen(
        [*project.command, "--http", "--port", str(port)],
        env=project.environment(**SETTINGS, **settings, rate_limit="off"),
        cwd=project.folder,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )
    try:
        assert b"Serving" in process.stderr.readline()
        yield process, HttpClient(f"http://127.0.0.1:{port}/mcp", MODERN, None, key)
    finally:
        process.kill()
        process.communicate()


def overflow_the_audit_log(client):
    """Returns the number of calls. Each has a line of over 1,200 characters."""
    for _ in range(80):
        response = batch(client, *["add_pet"] * 50, **{"User-Agent": b"\xe9" * 200})
        assert response.status_code == 403
    return 80 * 50


def test_unread_audit_lines_are_dropped_and_counted_or_written_at_shutdown(project, keys):
    with serving_into_a_pipe(project, keys["reader"]) as (process, client):
        calls = overflow_the_audit_log(client)
        process.terminate()
        audit, log = process.communicate(timeout=60)
    dropped = sum(map(int, re.findall(rb"(\d+) lines of the audit log were dropped", log)))
    assert log.count(b"is not being read") == 1 and 0 < dropped < calls / 2
    assert len([json.loads(line) for line in audit.splitlines()]) == calls - dropped


@pytest.mark.parametrize("unread", ["stdout", "stderr"])
def test_an_unread_pipe_stops_neither_calls_nor_shutdown(project, keys, tmp_path, unread):
    path = tmp_path / "audit.log" if unread == "stderr" else None
    with serving_into_a_pipe(project, keys["reader"], audit_log=path) as (process, client):
        if path:
            # Lines that can't be written to the file go to stderr.
            shutil.rmtree(tmp_path)
        overflow_the_audit_log(client)
        process.terminate()
        process.wait(60)


@pytest.mark.parametrize(
    ("proxies", "forwarded", "statuses"),
    [
        (0, ["192.0.2.1", "192.0.2.2"], [401, 429]),
        (1, ["192.0.2.1, 192.0.2.9", "192.0.2.2, 192.0.2.9", "192.0.2.8"], [401, 429, 401]),
        (1, ["192.0.2.9:1", "192.0.2.9:2", "[2001:db8::1]:1", "2001:db8::2"], [401, 429] * 2),
    ],
)
def test_a_client_cannot_choose_its_address(project, tmp_path, proxies, forwarded, statuses):
    settings = {**SETTINGS, "auth_failure_limit": "1/hour", "trusted_proxies": proxies or None}
    with project.http(**settings, store_path=tmp_path / "store.db") as server:
        client = server.client("wrong")
        sent = [client.post(client.message("tools/list"), X_Forwarded_For=e) for e in forwarded]
    assert [response.status_code for response in sent] == statuses


def test_forwarded_tokens(project, keys, api):
    def answer(request, _):
        token = request.headers["Authorization"].split()[1]
        if token == "outage":
            return Answer(status=500)
        return Answer({"ok": token != "bad", "scopes": "read" if token == "ro" else ["write"]})

    api.default = answer
    with project.http(
        api, **{**SETTINGS, "auth": "forward,keys", "auth_failure_limit": "2/hour"}
    ) as server:
        assert server.client("ro").attempt("add_pet").status_code == 403
        assert (
            not server.client("ro").call("list_pets").failed
            and "whoami" not in server.client("ro").tools()
        )
        assert [(r.path, r.headers["Authorization"]) for r in api.seen] == [
            ("/me", "Bearer ro"),
            ("/pets", "Bearer ro"),
        ]
        assert server.client("outage").attempt("list_pets").status_code == 503
        api.seen = []
        # A key that is ours to reject never reaches the API.
        assert server.client(keys["reader"] + "0").attempt("list_pets").status_code == 401
        assert [server.client("bad").attempt("list_pets").status_code for _ in "ab"] == [401, 429]
        assert api.only.path == "/me"
        for valid in ("new-token", keys["reader"]):
            assert not server.client(valid).call("list_pets").failed


def test_under_the_label_of_html_only_json_admits_a_forwarded_token(project, api):
    refusals = ['{"ok": false}', "<p>Sign in</p>", "Access denied", "0", "", '{"ok": tr', "[]"]
    statuses = []
    with project.http(api, auth="forward", auth_failure_limit="off") as server:
        for number, body in enumerate(['{"ok": true, "scopes": "read"}', *refusals]):
            api.default = Answer(body, 200, {"Content-Type": "text/html; charset=UTF-8"})
            statuses.append(server.client(f"token-{number}").attempt("list_pets").status_code)
    assert statuses == [200] + [401] * len(refusals)


def test_a_forwarded_token_that_expired_is_no_guess_on_any_replica(project, api, tmp_path):
    settings = {"auth": "forward", "auth_failure_limit": "1/hour", "store_path": tmp_path / "db"}
    with project.http(api, **settings) as one, project.http(api, **settings) as other:
        assert one.client("once-good").attempt("list_pets").status_code != 401
        api.default = Answer(status=401)
        sent = [other.client(each).attempt("list_pets") for each in ("a", "b", "once-good")]
    assert [response.status_code for response in sent] == [401, 429, 401]
    assert all("invalid_token" in response.headers["WWW-Authenticate"] for response in sent)


def test_a_hook_supplies_the_credential(tmp_path, api):
    hook = """
from .runtime.extend import Caller, api_credential

@api_credential
async def look_up(caller: Caller) -> str | None:
    return {"key:ann": "anns-token"}.get(caller.identity)
"""
    project = generate(tmp_path, SPEC, "--hosting", custom=hook)
    ann, bob = add_key(project, "ann"), add_key(project, "bob")
    with project.http(api, **SETTINGS) as server:
        assert server.client(bob).call("list_pets").failed
        server.client(ann).call("list_pets")
    assert api.only.headers["Authorization"] == "Bearer anns-token"


def test_scopes_and_audit_apply_to_the_real_tool_in_search_mode(project, keys, api):
    with project.http(api, **SETTINGS, tool_mode="search") as server:
        client = server.client(keys["reader"])
        assert [hit["name"] for hit in client.call("search_tools", query="pets").json] == [
            "list_pets"
        ]
        assert client.attempt("call_write_tool", name="add_pet").status_code == 403
        client.call("call_read_tool", name="pets")
        assert server.audited(tool="list_pets", outcome="ok") and api.only


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"auth": "oauth"}, "ACME_MCP_PUBLIC_URL, ACME_MCP_OAUTH_ISSUER"),
        ({"auth": "login"}, "ACME_MCP_SECRET, ACME_MCP_LOGIN_ISSUER"),
        ({"auth": "keys,none"}, "can't be combined"),
        ({"auth": "keys", "base_url": None}, "ACME_MCP_BASE_URL"),
        ({"auth": "keys", "rate_limit": "100/week"}, "100/hour,1000/day"),
        ({"auth": "keys", "rate_limits": "1/day"}, "did you mean ACME_MCP_RATE_LIMIT"),
        ({"auth": "keys", "secret": "short"}, "32 random"),
    ],
)
def test_incomplete_settings_stop_the_server(project, settings, message):
    assert message in project.run("--http", status=1, **settings).stderr


def test_a_public_url_sets_the_hosts_and_origins(project, keys, api):
    settings = {"public_url": "https://mcp.example/mcp", "allowed_origins": "https://app.example"}
    with project.http(api, **SETTINGS, **settings) as server:
        client = server.client(keys["reader"])

        def status(**headers):
            return client.post(client.message("tools/list"), **headers).status_code

        assert status(Host="mcp.example", X_Forwarded_For="192.0.2.1") == 200
        assert status(Origin="https://app.example") == 200
        assert (status(Host="evil.example"), status(Origin="https://evil.example")) == (421, 403)
        preflight = {"Origin": "https://app.example", "Access-Control-Request-Method": "POST"}
        assert WEB.options(server.url, headers=preflight).status_code == 200


def test_the_first_call_does_not_wait_for_the_http_client_to_load(tmp_path, api):
    # Without --hosting, since that code imports it anyway.
    with generate(tmp_path, SPEC).http(api, plain={"PYTHONPROFILEIMPORTTIME": "1"}) as server:
        assert not server.client().call("list_pets").failed
        at_start, _, later = server.log.partition("Serving ")
    assert "aiohttp" in at_start and "aiohttp" not in later


def test_sigterm_lets_calls_under_way_end(project, keys, api):
    release = threading.Event()
    api.default = lambda *_: release.wait(30) and Answer()
    with project.http(api, **SETTINGS) as server, ThreadPoolExecutor() as pool:
        clients = [server.client(keys["writer"], version) for version in (MODERN, LEGACY)]
        calls = [pool.submit(client.call, "add_pet") for client in clients]
        eventually(lambda: len(api.seen) == 2)
        server.process.send_signal(signal.SIGTERM)
        threading.Timer(1.5, release.set).start()
        assert not any(call.result().failed for call in calls)
        server.process.wait(30)


def test_a_name_with_the_index_star_is_charged_and_audited_as_its_tool(project, keys, api):
    settings = {**SETTINGS, "rate_limit": "5/hour", "write_cost": 3, "tool_mode": "search"}
    key = add_key(project, "starry", "--scope", "write")
    with project.http(api, **settings) as server:
        client = server.client(key)
        statuses = [client.attempt("call_write_tool", name="add_pet*").status_code for _ in "ab"]
        assert statuses == [200, 429] and len(api.seen) == 1
        assert server.audited(caller="key:starry", tool="add_pet", outcome="ok")
