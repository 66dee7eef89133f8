"""What a vendor builds on: the `admit` and `on_audit` hooks, keys' terms, and the Python API."""

import json
import subprocess
import sys

import pytest

from tests.support.api import Answer
from tests.support.hosted import SPEC, add_key, batch, open_database
from tests.support.mounting import free_port
from tests.support.projects import eventually, generate
from tests.support.provider import SECRET, Provider, Registered

HOOKS = """
import json, os, time
from dataclasses import replace

from .runtime.extend import ToolError, admit, on_audit

@admit
async def check(caller):
    if caller.credential == "token-of-the-careless":
        raise LookupError(f"no plan for {caller.credential}, asked with shared-token")
    match caller.identity.removeprefix("key:"):
        case "unpaid":
            raise ToolError("Your subscription has ended.")
        case "forgotten":
            return None
        case "crash":
            raise OSError("database password")
        case "impostor":
            return replace(caller, identity="key:ann")
        case "greedy":
            return replace(caller, scopes=frozenset({"write", "payroll"}))
        case "unchecked":
            return replace(caller, scopes=None)
        case "plain" | "ann" | "slow" | "tenant":
            return caller
    return replace(caller, scopes=frozenset({"read"}))

@on_audit
async def broken(line):
    raise SystemExit

@on_audit
async def keep(line):
    while os.path.exists("hold"):
        time.sleep(0.02)
    with open("lines", "a") as file:
        print(json.dumps(line), file=file)
"""
SETTINGS = {"token": "shared-token", "secret": SECRET, "server_info": "true"}


@pytest.fixture(scope="module")
def project(folder):
    return generate(folder, SPEC, "--hosting", custom=HOOKS)


@pytest.fixture(scope="module")
def server(project, module_api):
    with project.http(module_api, auth="keys,forward", **SETTINGS) as server:
        yield server


def administer(project, *lines):
    """Runs the lines with `admin` open, and returns what they print."""
    body = "".join(f"        {line}\n" for line in lines)
    program = (
        "import asyncio, acme_mcp\nfrom datetime import *\n"
        f"async def main():\n    async with acme_mcp.admin() as admin:\n{body}asyncio.run(main())"
    )
    environment = project.environment(secret=SECRET)
    command = [sys.executable, "-c", program]
    return subprocess.check_output(command, env=environment, cwd=project.folder, text=True).split()


@pytest.fixture(scope="module")
def keys(project):
    readers, writers = ["greedy", "unchecked"], [
        "unpaid",
        "forgotten",
        "crash",
        "impostor",
        "trial",
    ]
    made = administer(
        project,
        *(f"print(await admin.add_key({name!r}))" for name in readers),
        *(f"print(await admin.add_key({name!r}, scopes=['write']))" for name in writers),
    )
    return dict(zip(readers + writers, made, strict=True))


@pytest.mark.parametrize(
    ("name", "status", "message"),
    [
        ("unpaid", 403, "Your subscription has ended."),
        ("forgotten", 403, "not admitted"),
        ("crash", 503, "see the server's log"),
        ("impostor", 503, "see the server's log"),
    ],
)
def test_admit_refuses_every_kind_of_request(server, keys, api, name, status, message):
    client = server.client(keys[name])
    listing = client.post(client.message("tools/list"))
    for response in (listing, client.attempt("list_pets"), batch(client, "list_pets")):
        assert response.status_code == status and message in response.text
        assert "password" not in response.text
    assert server.audited(caller=f"key:{name}") and not api.seen


def test_a_crash_of_admit_logs_no_credential(server, api):
    api.default = Answer({"ok": True, "scopes": "read"})
    assert server.client("token-of-the-careless").attempt("list_pets").status_code == 503
    assert eventually(lambda: "no plan for [redacted], asked with [redacted]" in server.log)


def test_admit_narrows_and_never_widens(server, keys, api):
    api.default = Answer({"ok": True, "scopes": "write"})
    for token in (keys["trial"], keys["greedy"], keys["unchecked"], "forwarded"):
        client = server.client(token)
        assert client.call("server_info").json["scopes"] == ["read"]
        assert client.attempt("add_pet").status_code == 403
    assert api.only.path == "/me"


def test_a_stuck_or_broken_audit_hook_holds_up_no_call(project, server, api):
    client, lines = server.client(add_key(project, "plain")), project.folder / "lines"
    (hold := project.folder / "hold").touch()
    assert not any(client.call("list_pets").failed for _ in range(3))
    hold.unlink()
    eventually(lambda: lines.exists() and lines.read_text().count("key:plain") == 3)
    received = [json.loads(line) for line in lines.read_text().splitlines() if "key:plain" in line]
    assert received == server.audited(caller="key:plain") and "broken failed" in server.log


def test_a_keys_own_rate_limit_and_its_expiry(project, server, api):
    client = server.client(add_key(project, "slow", "--rate-limit", "3/hour", "--expires", "90d"))
    assert client.call("server_info").json["rate_limit"] == "3/hour"
    assert [client.attempt("list_pets").status_code for _ in range(3)] == [200, 200, 429]
    with open_database(project.folder / ".acme-mcp" / "store.db") as database:
        database.execute(
            "UPDATE records SET value = json_set(value, '$.expires', '2020-01-31T00:00:00Z') "
            "WHERE value LIKE '%\"slow\"%'"
        )
    response = client.attempt("list_pets")
    assert response.status_code == 401 and "expired" in response.headers["WWW-Authenticate"]
    listed = project.run("keys", "list").stdout
    assert "expired 2020-01-31T00:00Z  scopes=read  rate_limit=3/hour" in listed
    project.run("keys", "revoke", "slow")
    client = server.client(add_key(project, "slow", "--expires", "2999-01-31"))
    assert client.call("server_info").json["rate_limit"] == "600/minute"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--expires", "soon"], "90d, 12h"),
        (["--expires", "2020-01-31"], "in the future"),
        (["--rate-limit", "5/week"], "100/hour"),
        (["--rate-limit", "1/day", "--scope", "write"], "none would fit"),
        (["--context", "org=1"], "org_id"),
    ],
)
def test_wrong_terms_make_no_key(project, flags, message):
    done = project.run("keys", "add", "wrong", *flags, status=1)
    assert message in done.stderr and not done.stdout


def test_keys_from_python(project, server, api):
    terms = "context={'org_id': ['7']}, credential='own', expires=datetime.now(UTC) + timedelta(1)"
    key, listed = administer(
        project,
        f"print(await admin.add_key('tenant', tools=['list_bills'], {terms}))",
        "print(*(key.tools[0] for key in await admin.list_keys() if key.name == 'tenant'))",
    )
    assert listed == "list_bills" and not server.client(key).call("list_bills").failed
    assert (api.only.target, api.only.headers["Authorization"]) == ("/bills?org_id=7", "Bearer own")
    revoke = "print(await admin.revoke_key('tenant'))"
    assert administer(project, revoke, revoke) == ["True", "False"]
    assert server.client(key).attempt("list_bills").status_code == 401


def test_sign_ins_from_python(project, api):
    base = f"http://127.0.0.1:{(port := free_port())}"
    with Provider() as provider:
        settings = {"login_allow": "team.example=write", "auth_failure_limit": "1/hour"}
        settings |= provider.login_settings(base)
        with project.http(api, port, auth="login", **settings) as server:
            client = server.client(Registered(base).sign_in()["access_token"])
            assert "list_pets" in client.tools() and "add_pet" not in client.tools()
            assert administer(
                project,
                "(one,) = await admin.list_sign_ins()",
                "print(await admin.revoke_sign_ins(one.id) == [one], await admin.list_sign_ins())",
            ) == ["True", "[]"]
            # Well past the limit of bad tokens, the client is still told to sign in again.
            assert [client.attempt("list_pets").status_code for _ in range(3)] == [401] * 3
