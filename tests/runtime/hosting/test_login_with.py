"""LOGIN_WITH=api_key and api_oauth: each person connects with their own API account."""

import re
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import httpx2
import jwt
import pytest

from tests.support.accounts import AccountsApi, accounts_document
from tests.support.api import Answer
from tests.support.clients import LEGACY, MODERN
from tests.support.hosted import batch, open_database
from tests.support.mounting import free_port
from tests.support.projects import generate
from tests.support.provider import SECRET, Provider, Registered, browse, consent_form, query_of

ANN, BOB = "anns-key-0123456789", "bobs-key-0123456789"
CUSTOM = '''
from .api import Api
from .runtime.extend import tool


@tool(destructive=False)
async def add_then_list(api: Api) -> None:
    """Adds a note, then lists them."""
    await api.add_note()
    await api.list_notes()
'''


@pytest.fixture(scope="module")
def module_api():
    with AccountsApi() as api:
        yield api


@pytest.fixture(scope="module")
def project(folder):
    return generate(folder, accounts_document(token_check="whoami"), "--hosting", custom=CUSTOM)


def settings_for(method, port=9, **changes):
    return {
        "auth": "login",
        "login_with": method,
        "public_url": f"http://127.0.0.1:{port}",
        "secret": SECRET,
        "login_client_id": "mcp",
        "login_client_secret": "mcp-secret",
        "auth_failure_limit": "off",
        # None of these may ever reach the API.
        "token": "the-servers-own",
        "token_key": "the-servers-own",
        "token_oauth": "the-servers-own",
        "client_id": "the-servers-own",
        "client_secret": "the-servers-own",
        **changes,
    }


@contextmanager
def serving(project, api, method, **changes):
    settings = settings_for(method, port := free_port(), **changes)
    with project.http(api, port, **settings) as server:
        server.settings, server.app = settings, Registered(server.base)
        yield server


@pytest.fixture(scope="module")
def by_key(project, module_api):
    with serving(project, module_api, "api_key", login_account_field="login") as server:
        yield server


@pytest.fixture(scope="module")
def by_oauth(project, module_api):
    with serving(project, module_api, "api_oauth") as server:
        yield server


@pytest.fixture(autouse=True)
def the_servers_credentials_stay_unused(api):
    yield
    assert not any("the-servers-own" in f"{each.headers}{each.body}" for each in api.seen)


def connect(server, version=MODERN, **choices):
    tokens = server.app.sign_in(**choices)
    client = server.client(tokens["access_token"], version)
    client.tokens = tokens
    return client


def submit_key(server, key):
    """The page that a new browser ends on, or "connected"."""
    with httpx2.Client(trust_env=False) as browser:
        action, form = consent_form(browser.get(server.app.url()), api_key=key)
        location = browser.post(action, data=form).headers["location"]
        return "connected" if "code" in query_of(location) else browser.get(location).text


def stored(project, client):
    """The kinds of record that the store holds for the client's sign-in."""
    grant_id = jwt.decode(client.token, options={"verify_signature": False})["sid"]
    with open_database(project.folder / ".acme-mcp" / "store.db") as database:
        keys = [key for (key,) in database.execute("SELECT key FROM records")]
    return {key.partition(":")[0] for key in keys if key.endswith(grant_id)}


def assert_signed_out(response):
    assert response.status_code == 401
    assert 'error="invalid_token"' in response.headers["WWW-Authenticate"]
    assert "resource_metadata=" in response.headers["WWW-Authenticate"]


def assert_kept_secret(project, server, client, secrets):
    claims = [
        jwt.decode(client.tokens[name], options={"verify_signature": False})
        for name in ("access_token", "refresh_token")
    ]
    store = [path.read_bytes() for path in (project.folder / ".acme-mcp").iterdir()]
    listed = project.run("sign-ins", "list").stdout
    visible = str([claims, store, listed, client.call("list_notes"), server.log, server.audit])
    assert secrets and not any(secret in visible for secret in secrets)


def test_each_person_acts_with_their_own_key(project, by_key, api):
    ann, bob = connect(by_key, api_key=f" {ANN}\n"), connect(by_key, api_key=BOB, access="read")
    assert [each.call("list_notes").json["login"] for each in (ann, bob)] == ["ann", "bob"]
    assert [each.attempt("add_note").status_code for each in (ann, bob)] == [200, 403]
    assert by_key.audited(caller="login:ann", tool="add_note")
    assert_kept_secret(project, by_key, ann, [ANN, BOB])

    assert stored(project, bob) == {"grant", "credential"}
    assert "  bob" in project.run("sign-ins", "revoke", "bob").stdout
    by_key.app.post("revoke", token=ann.token)
    for client in (ann, bob):
        assert_signed_out(client.attempt("list_notes"))
        assert not stored(project, client)


@pytest.mark.parametrize("name", [None, "", {"id": 1}, ANN])
def test_an_account_with_no_usable_name_is_not_signed_in(by_key, api, name):
    api.default = Answer({"login": name})
    assert "check your key just now" in submit_key(by_key, ANN)
    assert "whose account" in by_key.log


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (Answer("<p>Back soon</p>", 200, {"Content-Type": "text/html"}), "just now"),
        (Answer("0", 200, {"Content-Type": "text/html"}), "just now"),
        (Answer('{"error": "Invalid API key"}', 200, {"Content-Type": "text/html"}), "just now"),
        (Answer("no route", 404), "just now"),
        (Answer("<p>Sign in</p>", 401, {"Content-Type": "text/html"}), "accept that key"),
        (Answer({"error": "API key not valid"}, 400), "accept that key"),
    ],
)
def test_only_a_refusal_makes_a_key_wrong(by_key, api, answer, words):
    api.default = answer
    assert words in submit_key(by_key, ANN)


def test_json_that_is_labelled_as_html_is_judged_by_the_success_rule(api, tmp_path):
    spec = accounts_document(token_check="whoami", success={"field": "code", "values": [0]})
    label = {"Content-Type": "text/html; charset=UTF-8"}
    with serving(generate(tmp_path, spec, "--hosting"), api, "api_key") as server:
        api.default = Answer('{"code": 0}', 200, label)
        client = connect(server, api_key=ANN)
        assert not client.call("list_notes").failed
        api.default = Answer('{"message": "Forbidden"}', 403, label)
        assert "accept that key" in submit_key(server, ANN)
        assert_signed_out(client.attempt("list_notes"))


def test_a_401_in_an_envelope_ends_the_sign_in(api, tmp_path):
    spec = accounts_document(token_check="whoami", success={"field": "code", "values": [0]})
    with serving(generate(tmp_path, spec, "--hosting"), api, "api_key") as server:
        api.default = Answer({"code": 0})
        client = connect(server, api_key=ANN)
        api.default = Answer({"code": 429})
        assert client.call("list_notes").failed
        api.default = Answer({"code": 401})
        assert_signed_out(client.attempt("list_notes"))


def test_wrong_keys_can_be_corrected_and_are_throttled(project, api):
    with serving(project, api, "api_key", auth_failure_limit="3/hour") as server:
        submit = partial(submit_key, server)
        wrong = submit("a-wrong-key")
        assert "accept that key" in wrong and "a-wrong-key" not in wrong
        assert all("and nothing else" in submit(key) for key in ("", "two\nlines", "ключ"))
        api.by_path["/me"] = Answer({}, 429)
        assert "just now" in submit(ANN)
        del api.by_path["/me"]
        # Neither an outage nor a right key counts.
        for _ in range(3):
            assert not connect(server, api_key=ANN).call("list_notes").failed
        assert len({line["caller"] for line in server.audited(tool="list_notes")}) == 1

        api.seen.clear()
        with ThreadPoolExecutor(6) as pool:
            throttled = ["Too many wrong keys" in each for each in pool.map(submit, "uvwxyz")]
        assert sum(throttled) == 4 and len(api.seen) == 2
        assert "Too many wrong keys" in submit(ANN)


@pytest.mark.parametrize("version", [MODERN, LEGACY])
@pytest.mark.parametrize("tool", ["list_notes", "add_note"])
def test_a_revoked_key_gets_401_on_that_very_request(project, by_key, api, version, tool):
    client = connect(by_key, version, api_key=ANN)
    del api.keys[ANN]
    assert_signed_out(client.attempt(tool))
    assert not stored(project, client)
    assert by_key.app.refresh(client.tokens["refresh_token"])["error"] == "invalid_grant"


def test_a_key_that_the_api_refuses_with_403(by_key, api):
    client = connect(by_key, api_key=ANN)
    api.default = Answer({"message": "Forbidden"}, 403)
    assert_signed_out(batch(client, "list_notes", "list_notes"))
    assert len(api.sent_to("/notes")) == 1


def test_a_request_that_has_written_is_not_answered_with_401(by_key, api):
    client = connect(by_key, api_key=ANN)
    api.queue, api.keys = [Answer()], {}
    result = client.call("add_then_list")
    assert result.failed and "may have taken effect: add_note" in result.text
    assert_signed_out(client.attempt("list_notes"))


@pytest.mark.parametrize(
    "answers",
    [
        [Answer({}, 401)],
        [Answer({}, 401)] * 2,
        [Answer({}, 401), Answer({}, 429, {"Retry-After": "600"})],
        [Answer({}, 403, {"X-RateLimit-Remaining": "0"})] * 3,
        [Answer("<p>Blocked</p>", 403, {"Content-Type": "text/html"})] * 3,
    ],
)
def test_an_odd_endpoint_or_an_outage_signs_nobody_out(by_key, api, answers):
    client = connect(by_key, api_key=ANN)
    api.queue = list(answers)
    assert client.call("list_notes").failed
    api.queue = []
    assert not client.call("list_notes").failed


def test_each_person_acts_with_their_own_token(project, by_oauth, api):
    ann = connect(by_oauth)
    api.person = "bob"
    bob = connect(by_oauth, access="read")
    assert [each.call("list_notes").json["login"] for each in (ann, bob)] == ["ann", "bob"]
    assert [set(each.query["scope"].split()) for each in api.sent_to("/authorize")] == [
        {"profile", "notes:read", "notes:write"},
        {"profile", "notes:read"},
    ]
    assert ann.call("get_odd").failed and not api.refreshes
    assert_kept_secret(project, by_oauth, ann, [*api.access, *api.refresh])


def test_an_echoed_refresh_token_is_masked_before_and_after_a_renewal(by_oauth, api):
    def echo(*_):
        return Answer({"seen": [*api.access, *api.refresh, "mcp-secret"]})

    client = connect(by_oauth)
    api.queue = [echo]
    assert client.call("list_notes").json == {"seen": ["[redacted]"] * 3}
    api.access.clear()
    # The call, the two checks, the refresh and the check of the new token come first.
    api.queue = [api.route] * 5 + [echo]
    assert client.call("list_notes").json == {"seen": ["[redacted]"] * 3}
    assert len(api.refreshes) == 1


def test_a_person_who_declines_at_the_api_gets_no_code(by_oauth, api):
    def decline(request, _):
        back = f"{request.query['redirect_uri']}?error=access_denied&state={request.query['state']}"
        return Answer("", 302, {"Location": back})

    api.queue = [decline]
    assert browse(by_oauth.app.url())["error"] == "access_denied"


def expired(server, api):
    api.lifetime = 0.05
    client = connect(server)
    time.sleep(api.lifetime)
    api.lifetime = 3600
    api.access.clear()
    return client


def test_a_token_is_refreshed_once_for_all_calls_and_replicas(project, by_oauth, api):
    with project.http(api, **by_oauth.settings) as other:
        token, api.refresh_seconds = expired(by_oauth, api).token, 0.5
        clients = [server.client(token) for server in (by_oauth, other) * 5]
        with ThreadPoolExecutor(10) as pool:
            assert not any(pool.map(lambda client: client.call("list_notes").failed, clients))
            assert len(api.refreshes) == 1
            # Now the token dies before its time, so only the API's 401 tells.
            api.access.clear()
            assert not any(pool.map(lambda client: client.call("list_notes").failed, clients))
        assert len(api.refreshes) == 2


def test_a_write_is_not_repeated_after_a_refresh(by_oauth, api):
    client = connect(by_oauth)
    api.access.clear()
    assert "now renewed" in client.call("add_note").text and len(api.sent_to("/notes")) == 1
    assert not client.call("add_note").failed


@pytest.mark.parametrize(
    "answer",
    [
        Answer({}, 503),
        *(
            Answer({"error": code}, 401)
            for code in ("invalid_client", "unauthorized_client", "access_denied")
        ),
    ],
)
def test_a_failing_token_endpoint_signs_nobody_out(by_oauth, api, answer):
    client, api.by_path["/token"] = expired(by_oauth, api), answer
    assert client.attempt("list_notes").status_code == 503
    del api.by_path["/token"]
    assert not client.call("list_notes").failed


@pytest.mark.parametrize("make_client", [expired, lambda server, _: connect(server, LEGACY)])
def test_a_revoked_grant_gets_401(project, by_oauth, api, make_client):
    client = make_client(by_oauth, api)
    api.access, api.refresh = {}, {}
    assert_signed_out(client.attempt("list_notes"))
    assert not stored(project, client)


def test_a_locked_account_that_still_gets_tokens(by_oauth, api):
    client = connect(by_oauth)
    api.by_path |= dict.fromkeys(("/me", "/notes"), Answer({}, 401))
    assert_signed_out(client.attempt("list_notes"))


def test_without_token_check_another_read_is_the_witness(api, tmp_path):
    project = generate(tmp_path, accounts_document(), "--hosting")
    assert "token_check" in project.run("--http", status=1, **settings_for("api_key")).stderr
    with serving(project, api, "api_oauth") as server:
        client = connect(server)
        api.refresh.clear()
        assert client.call("get_odd").failed and not client.call("list_notes").failed
        api.access.clear()
        assert_signed_out(client.attempt("list_notes"))


def test_a_sign_in_is_valid_only_under_the_method_that_made_it(project, by_key, api):
    token = connect(by_key, api_key=ANN).token
    api.keys["mails-key"] = "ann@team.example"
    with Provider() as provider:
        settings = {**provider.login_settings(by_key.base), "login_allow": "team.example"}
        with project.http(api, auth="login", **settings) as server:
            for each in (token, connect(by_key, api_key="mails-key").token):
                assert_signed_out(server.client(each).attempt("list_notes"))


@pytest.mark.parametrize(
    ("method", "changes", "message"),
    [
        ("api_key", {"login_allow": "team.example"}, "LOGIN_ALLOW .* would not apply"),
        ("api_key", {"headers": '{"Authorization": "Bearer x"}'}, "ACME_MCP_HEADERS would be sent"),
        ("api_oauth", {"login_client_id": None}, "needs ACME_MCP_LOGIN_CLIENT_ID"),
    ],
)
def test_settings_that_stop_the_server(project, method, changes, message):
    said = project.run("--http", status=1, **settings_for(method, **changes)).stderr
    assert re.search(message, said)


def test_the_servers_credential_never_completes_a_persons_own(tmp_path):
    spec = accounts_document(token_check="whoami")
    spec["paths"]["/odd"]["get"]["security"] = [{"key": [], "oauth": []}]
    project = generate(tmp_path, spec, "--hosting")
    said = project.run("--http", status=1, **settings_for("api_key")).stderr
    assert re.search(r"ACME_MCP_TOKEN_\w+ would be sent", said)
