"""`login` and `logout` on a person's own machine, against an API with its own OAuth flow."""

import base64
import json
import secrets
import shlex
import stat
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode

import pytest

from tests.support.api import Answer, Api
from tests.support.clients import WEB
from tests.support.documents import document, operation
from tests.support.local_login import logging_in
from tests.support.mounting import free_port
from tests.support.projects import eventually, generate
from tests.support.provider import challenge_of, query_of


def needing(*scopes):
    return {"security": [{"oauth": list(scopes)}]}


FLOW = {
    "authorizationUrl": "https://api.acme.example/authorize?audience=pets",
    "tokenUrl": "https://api.acme.example/token",
    "scopes": {"pets:read": "", "pets:write": "", "admin": ""},
}
SPEC = document(
    {
        "GET /pets": operation("listPets", more=needing("pets:read")),
        "GET /brief": operation("brief", more=needing("pets:read"), timeout=1),
        "POST /pets": operation("addPet", more=needing("pets:write")),
        "GET /admin": operation("admin", more=needing("admin"), exposed=None),
    },
    schemes={"oauth": {"type": "oauth2", "flows": {"authorizationCode": FLOW}}},
    servers=[{"url": "https://api.acme.example"}],
)


class OAuthApi(Api):
    """It agrees to every sign-in, and takes each refresh token once."""

    def reset(self):
        super().reset()
        self.default, self.codes, self.tokens = self.route, {}, {}
        self.before_refresh = lambda: None

    @property
    def refreshes(self):
        return [each for each in self.seen if each.form.get("grant_type") == "refresh_token"]

    def route(self, request, _):
        if request.path == "/authorize":
            self.codes[code := secrets.token_hex(8)] = request.query
            back = urlencode({"code": code, "state": request.query["state"]})
            return Answer("", 302, {"Location": f"{request.query['redirect_uri']}?{back}"})
        if request.path == "/token":
            return self.grant(request.form)
        if request.headers["Authorization"] != f"Bearer {self.tokens.get('access_token')}":
            return Answer({"error": "who?"}, 401)
        return Answer(self.tokens)

    def grant(self, form):
        if form["grant_type"] == "refresh_token":
            if answer := self.before_refresh():
                return answer
            is_good = form["refresh_token"] == self.tokens.get("refresh_token")
        else:
            asked = self.codes.pop(form["code"])
            proof = challenge_of(form["code_verifier"]), form["redirect_uri"]
            is_good = proof == (asked["code_challenge"], asked["redirect_uri"])
        if not is_good:
            return Answer({"error": "invalid_grant"}, 400)
        self.tokens = {name: secrets.token_hex(16) for name in ("access_token", "refresh_token")}
        return Answer({**self.tokens, "expires_in": "3600"})


@pytest.fixture(scope="module")
def module_api():
    with OAuthApi() as api:
        yield api


@pytest.fixture(scope="module")
def project(folder):
    return generate(folder, SPEC, "--hosting")


class Machine:
    """A person's home folder, and the commands that they run."""

    def __init__(self, project, api, home):
        self.project, self.api, self.home = project, api, home
        self.settings = {"plain": {"HOME": str(home), "USERPROFILE": str(home)}}

    def log_in(self, **settings):
        settings = {"client_id": "mine", **self.settings, **settings}
        with logging_in(self.project, api=self.api, **settings) as (url, process):
            assert "You are signed in" in WEB.get(url, follow_redirects=True).text
            assert process.wait(30) == 0
        return query_of(url)

    def run(self, *arguments, **settings):
        return self.project.run(*arguments, api=self.api, **{**self.settings, **settings})

    def serve(self, **settings):
        return self.project.stdio(self.api, **self.settings, **settings)

    @property
    def file(self):
        (path,) = self.home.glob(".acme-mcp/*.json")
        return path

    def age_tokens(self, **times):
        saved = json.loads(self.file.read_text())
        saved["tokens"] |= {"renew_at": 1, "expires_at": 2, **times}
        self.file.write_text(json.dumps(saved))


@pytest.fixture
def machine(project, api, tmp_path):
    return Machine(project, api, tmp_path)


def test_a_running_server_follows_a_login_and_a_logout(machine, api):
    with machine.serve() as client:
        assert "`acme-mcp login`" in client.call("list_pets").text and not api.seen
        asked = machine.log_in()
        assert (asked["scope"], asked["audience"]) == ("pets:read pets:write", "pets")
        exchange = api.seen[-1]
        assert exchange.form["client_id"] == "mine" and not exchange.headers["Authorization"]
        assert set(client.call("list_pets").json.values()) == {"[redacted]"}
        modes = [stat.S_IMODE(each.stat().st_mode) for each in (machine.file, machine.file.parent)]
        assert modes == [0o600, 0o700]
        assert "Signed out" in machine.run("logout").stdout
        assert "`acme-mcp login`" in client.call("list_pets").text
    assert "Nobody" in machine.run("logout").stdout and not api.refreshes


def test_a_confidential_client_with_a_registered_redirect_and_only_reads(machine, api):
    registered = f"http://localhost:{free_port()}/back"
    asked = machine.log_in(client_secret="hush", client_redirect_uri=registered, read_only="true")
    assert (asked["redirect_uri"], asked["scope"]) == (registered, "pets:read")
    machine.age_tokens()
    machine.run("call", "list_pets")
    assert [each.headers["Authorization"] for each in api.refreshes] == ["Basic bWluZTpodXNo"]


def test_a_rotated_client_secret_is_taken_from_the_settings(machine, api):
    machine.log_in(client_secret="old")
    for client_id in ("another", "mine"):
        machine.age_tokens()
        machine.run("call", "list_pets", client_id=client_id, client_secret="new")
    sent = [each.headers["Authorization"].split()[1] for each in api.refreshes]
    assert list(map(base64.b64decode, sent)) == [b"mine:old", b"mine:new"]


def test_login_opens_the_browser_and_reports_scopes_and_a_missing_refresh_token(machine, api):
    visit = "import sys, urllib.request; urllib.request.urlopen(sys.argv[1])"
    plain = {
        **machine.settings["plain"],
        "BROWSER": shlex.join([sys.executable, "-c", visit, "%s"]),
    }
    done = machine.run("login", client_id="mine", client_scopes="a b,c", plain=plain)
    assert "Signed in" in done.stdout and "scope=a%20b%20c&" in done.stderr
    assert "Scopes asked for: a b c\n" in done.stderr and "refresh token" not in done.stderr
    api.queue = [api.route, Answer({"access_token": "short-lived", "expires_in": 60})]
    assert "no refresh token" in machine.run("login", client_id="mine", plain=plain).stderr


def test_a_client_that_is_only_for_login_is_told_to_log_in(machine, api):
    api.default = Answer({"error": "unsupported_grant_type"}, 400)
    settings = {"client_id": "a", "client_secret": "b", "client_token_url": f"{api.url}/token"}
    assert "`acme-mcp login`" in machine.run("call", "list_pets", status=1, **settings).stderr


def test_a_stray_request_is_ignored_and_a_denial_is_reported(machine, api):
    with logging_in(machine.project, api=api, client_id="x", **machine.settings) as (url, process):
        asked = query_of(url)
        for query in ({}, {"code": "stolen", "state": "é"}):
            assert WEB.get(asked["redirect_uri"], params=query).status_code == 400
        WEB.get(asked["redirect_uri"], params={"error": "access_denied", "state": asked["state"]})
        assert process.wait(30) == 1 and "access_denied" in process.stderr.read()
    assert not api.seen and not list(machine.home.rglob("*.json"))


def test_one_refresh_serves_all_calls_and_processes(machine, api):
    machine.log_in()
    machine.age_tokens()
    api.before_refresh = lambda: time.sleep(0.5)
    serve = machine.project.http
    with (
        serve(api, **machine.settings) as one,
        serve(api, **machine.settings) as other,
        ThreadPoolExecutor(12) as pool,
    ):
        calls = pool.map(lambda server: server.client().call("add_pet"), [one, other] * 6)
        assert not any(each.failed for each in calls)
    assert len(api.refreshes) == 1


def test_a_call_that_times_out_does_not_lose_the_new_tokens(machine, api):
    machine.log_in()
    machine.age_tokens()
    release = threading.Event()
    api.before_refresh = lambda: release.wait(30) and None
    with machine.serve() as client:
        assert "timed out" in client.call("brief").text
        release.set()
        eventually(lambda: api.tokens["access_token"] in machine.file.read_text())
        assert not client.call("list_pets").failed and len(api.refreshes) == 1


def test_after_a_401_only_a_read_is_sent_again(machine, api):
    machine.log_in()
    with machine.serve() as client:
        for tool, fails, paths in [
            ("list_pets", False, ["/pets", "/token", "/pets"]),
            ("add_pet", True, ["/pets", "/token"]),
        ]:
            api.seen, api.tokens["access_token"] = [], "another"
            assert client.call(tool).failed == fails
            assert [each.path for each in api.seen] == paths
        api.tokens = {}
        said = client.call("add_pet").text
        assert "`acme-mcp login`" in said and "Nothing was sent" not in said
        api.seen = []
        assert "has ended the sign-in" in client.call("list_pets").text and not api.seen


def test_an_outage_or_a_wrong_client_secret_ends_no_sign_in(machine, api):
    machine.log_in()
    with machine.serve() as client:
        for answer in [
            Answer("down", 503),
            Answer({"error": "slow_down"}, 429),
            Answer({"error": "invalid_client"}, 401),
            Answer({"error": "unauthorized_client"}, 401),
            Answer({"error": "unauthorized_client", "error_description": "Bad client secret"}, 400),
            Answer({"error": "access_denied", "error_description": "Unauthorized"}, 401),
            Answer({"error": "invalid_request"}, 400),
            Answer({"ok": False, "error": "ratelimited"}),
        ]:
            api.before_refresh = lambda answer=answer: answer
            machine.age_tokens(expires_at=time.time() + 600)
            assert not client.call("list_pets").failed
            machine.age_tokens()
            assert f"HTTP {answer.status}" in client.call("list_pets").text
        api.before_refresh = lambda: None
        assert not client.call("list_pets").failed


def test_a_dead_grant_ends_the_sign_in(machine, api):
    machine.log_in()
    machine.age_tokens()
    saved = machine.file.read_text()
    with machine.serve() as client:
        for answer in [
            Answer({"error": "invalid_grant"}, 400),
            Answer({"ok": False, "error": "invalid_refresh_token"}),
            Answer({"error": "bad_refresh_token"}),
            *(
                Answer({"error": "unauthorized_client", "error_description": said}, 400)
                for said in ("token was already used", "unable to parse refresh token")
            ),
        ]:
            machine.file.write_text(saved)
            api.before_refresh = lambda answer=answer: answer
            assert "`acme-mcp login`" in client.call("list_pets").text
            assert json.loads(machine.file.read_text())["tokens"] is None
        machine.file.write_text("{")
        assert "can't be read. Run `acme-mcp login`" in client.call("list_pets").text


def test_the_tokens_stay_with_their_person_and_their_address(machine, api):
    machine.log_in()
    api.seen = []
    machine.run("call", "list_pets", token="typed", status=1)
    assert api.only.headers["Authorization"] == "Bearer typed"
    other = machine.run("call", "list_pets", base_url=f"{api.url}/sandbox", status=1)
    assert "`acme-mcp login`" in other.stderr
    key = machine.run("keys", "add", "ann").stdout.strip()
    for auth in ("keys", "none"):
        with machine.project.http(api, auth=auth, **machine.settings) as server:
            said = server.client(key).call("list_pets").text
        assert "No API credential" in said and "login" not in said
    assert api.only


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"client_id": None}, "ACME_MCP_CLIENT_ID"),
        ({"client_redirect_uri": "https://127.0.0.1/back"}, "must be http on this machine"),
        ({"auth": "keys"}, "never uses"),
    ],
)
def test_login_says_what_is_wrong(machine, settings, message):
    settings = {"client_id": "mine", **settings}
    assert message in machine.run("login", "--no-browser", status=1, **settings).stderr


def test_a_sandbox_never_sends_anyone_to_productions_provider(tmp_path):
    flows = {"authorizationCode": {**FLOW, "authorizationUrl": "https://id.acme.example/authorize"}}
    schemes = {"securitySchemes": {"oauth": {"type": "oauth2", "flows": flows}}}
    project = generate(tmp_path, {**SPEC, "components": schemes})
    said = project.run("login", "--no-browser", client_id="mine", status=1).stderr
    assert "ACME_MCP_CLIENT_AUTHORIZATION_URL" in said


def test_a_sign_in_never_gives_way_to_the_clients_own_credentials(api, tmp_path):
    flows = {"authorizationCode": FLOW, "clientCredentials": {"tokenUrl": "/token", "scopes": {}}}
    schemes = {"securitySchemes": {"oauth": {"type": "oauth2", "flows": flows}}}
    machine = Machine(generate(tmp_path, {**SPEC, "components": schemes}), api, tmp_path)
    machine.log_in(client_secret="hush")
    with machine.serve(client_id="mine", client_secret="hush") as client:
        assert not client.call("list_pets").failed
        api.tokens = {}
        assert all("`acme-mcp login`" in client.call("list_pets").text for _ in range(2))
    assert "client_credentials" not in [each.form.get("grant_type") for each in api.seen]
