"""AUTH=login: the built-in authorization server."""

import json
import re
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from urllib.parse import urlencode

import httpx2
import jwt
import pytest
from xmcpgen.runtime.hosting.crypto import ServerCrypto
from xmcpgen.runtime.hosting.login.allowlist import Account, Allowlist
from xmcpgen.runtime.hosting.settings import HostingSettings
from xmcpgen.runtime.upstream.public_hosts import is_public

from tests.support.clients import WEB
from tests.support.hosted import SPEC, open_database
from tests.support.mounting import free_port, mounted
from tests.support.projects import generate
from tests.support.provider import (
    REDIRECT,
    SECRET,
    Provider,
    Registered,
    browse,
    call_with_sdk,
    consent_form,
    query_of,
)

ALLOW = "ann@team.example=write payroll,Gone@guests.example=none,guests.example"


@pytest.fixture(scope="module")
def module_provider():
    with Provider() as provider:
        yield provider


@pytest.fixture
def provider(module_provider):
    module_provider.person = {"email": "Ann@team.example", "email_verified": True}
    return module_provider


@pytest.fixture(scope="module")
def project(folder):
    return generate(folder, SPEC, "--hosting")


def serving(project, api, provider, port, **changes):
    settings = {**provider.login_settings(f"http://127.0.0.1:{port}"), "login_allow": ALLOW}
    return project.http(
        api, port, auth="login", auth_failure_limit="off", **{**settings, **changes}
    )


@pytest.fixture(scope="module")
def server(project, module_api, module_provider):
    with serving(project, module_api, module_provider, free_port()) as server:
        yield server


@pytest.fixture
def app(server, provider):
    return Registered(server.base)


def status_with(server, tokens, tool="list_pets"):
    return server.client(tokens["access_token"]).attempt(tool).status_code


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_the_sdks_client_needs_only_the_url(server, provider, api, mode):
    assert not call_with_sdk(server.url, "add_pet", mode=mode).is_error
    assert api.only.headers["Authorization"] == "Bearer the-api-token"
    assert server.audited(caller="login:ann@team.example", tool="add_pet")


@pytest.mark.parametrize("root_routes", [False, True])
def test_under_a_path_prefix(project, provider, api, root_routes):
    settings = provider.login_settings(f"http://127.0.0.1:{(port := free_port())}/tools")
    with mounted(
        project, api, port, root_routes, auth="login", login_allow=ALLOW, **settings
    ) as server:
        assert not call_with_sdk(server.url, "list_pets").is_error
        metadata = WEB.get(f"{server.base}/.well-known/openid-configuration").json()
        assert metadata["subject_types_supported"] and WEB.get(metadata["jwks_uri"]).is_success


def test_behind_a_tls_proxy_every_url_is_the_public_one(project, provider, api):
    with serving(project, api, provider, 0, public_url="https://mcp.example") as server:
        metadata = WEB.get(f"{server.base}/.well-known/oauth-authorization-server").json()
        page = WEB.get(Registered(server.base).url())
    assert metadata["token_endpoint"] == "https://mcp.example/oauth/token"
    assert consent_form(page)[0] == "https://mcp.example/oauth/consent"
    assert (
        page.headers["Set-Cookie"].startswith("__Host-") and "Secure" in page.headers["Set-Cookie"]
    )


def test_the_answer_names_its_issuer_and_the_tokens_their_lifetimes(server, app):
    answer = browse(app.url(resource=server.url))
    assert (answer["iss"], answer["state"]) == (server.base, "st")
    tokens = app.redeem(answer["code"])
    access, refresh = (
        jwt.decode(tokens[name], options={"verify_signature": False})
        for name in ("access_token", "refresh_token")
    )
    assert (tokens["expires_in"], access["aud"]) == (3600, server.url)
    assert abs(refresh["exp"] - access["exp"] - (30 * 86_400 - 3600)) <= 1
    assert status_with(server, {"access_token": tokens["refresh_token"]}) == 401
    for changes in ({"exp": int(time.time()) - 1}, {"aud": "https://other.example/mcp"}):
        resigned = ServerCrypto(SECRET).sign("access", {**access, **changes})
        assert status_with(server, {"access_token": resigned}) == 401
    assert status_with(server, {"access_token": ServerCrypto(SECRET).sign("access", access)}) == 200
    assert status_with(server, {"access_token": jwt.encode(access, None, "none")}) == 401


def test_read_only_by_choice_or_by_the_allow_list(server, app, provider):
    chosen = app.sign_in(access="read")
    provider.person["email"] = "bob@guests.example"
    for tokens in (chosen, app.refresh(chosen["refresh_token"]), app.sign_in()):
        assert tokens["scope"] == "read"
        assert (status_with(server, tokens), status_with(server, tokens, "add_pet")) == (200, 403)


@pytest.mark.parametrize(
    "person",
    [
        {"email_verified": False},
        {"email_verified": None},
        {"email_verified": None, "xms_edov": False},
        {"email_verified": False, "xms_edov": True},
        {"email": "bob@team.example"},
        {"email": "eve@evil.guests.example"},
        {"email": "eve@evil.example@guests.example"},
        {"email": "gone@guests.example"},
        {"email": "bob@guests.example", "hd": "evil.example"},
        {"nonce": "another"},
        {"aud": "another-client"},
    ],
)
def test_who_is_kept_out(app, provider, person):
    provider.person |= person
    answer = browse(app.url())
    assert answer["error"] == "access_denied" and "code" not in answer


@pytest.mark.parametrize(
    ("changes", "error"),
    [
        ({"code_challenge": None}, "invalid_request"),
        ({"code_challenge_method": "plain"}, "invalid_request"),
        ({"response_type": "token"}, "unsupported_response_type"),
        ({"resource": "https://other.example/mcp"}, "invalid_target"),
    ],
)
def test_bad_authorization_requests(app, changes, error):
    assert browse(app.url(**changes))["error"] == error


def test_a_code_needs_its_verifier_client_and_resource_and_works_once(server, app):
    code = browse(app.url())["code"]
    assert app.redeem(code, code_verifier="w" * 50)["error"] == "invalid_grant"
    assert app.redeem(code, redirect_uri=REDIRECT + "/x")["error"] == "invalid_grant"
    assert app.redeem(code, resource="https://other.example/mcp")["error"] == "invalid_target"
    assert Registered(server.base).redeem(code)["error"] == "invalid_grant"
    tokens = app.redeem(code)
    assert status_with(server, tokens) == 200
    assert app.redeem(code)["error"] == "invalid_grant" and status_with(server, tokens) == 401


def end_the_grace(project):
    with open_database(project.folder / ".acme-mcp" / "store.db") as database:
        found = database.execute("SELECT max(expiry) FROM records WHERE key GLOB 'grace:*'")
        assert found.fetchone()[0] <= time.time() + 30
        database.execute("DELETE FROM records WHERE key GLOB 'grace:*'")


def test_a_refresh_token_reused_after_the_grace_ends_the_grant(project, server, app):
    first = app.sign_in()
    second = app.refresh(first["refresh_token"])
    assert status_with(server, second) == 200
    end_the_grace(project)
    assert app.refresh(first["refresh_token"])["error"] == "invalid_grant"
    assert status_with(server, second) == 401 and "error" in app.refresh(second["refresh_token"])


def test_parallel_refreshes_on_two_replicas_share_one_successor(
    project, server, app, provider, api
):
    with serving(project, api, provider, 0, public_url=server.base) as replica:
        (other := Registered(replica.base)).id = app.id
        token = app.sign_in()["refresh_token"]
        with ThreadPoolExecutor(8) as pool:
            answers = list(pool.map(lambda each: each.refresh(token), [app, other] * 4))
    assert [status_with(server, each) for each in answers] == [200] * 8
    # The client may keep any of the answers, even after one of them has been used again.
    app.refresh(answers[0]["refresh_token"])
    end_the_grace(project)
    latest = app.refresh(answers[1]["refresh_token"])
    assert status_with(server, latest) == 200
    # So one who stole a token during the grace is caught at the next refresh.
    end_the_grace(project)
    assert "error" in app.refresh(answers[2]["refresh_token"])
    assert status_with(server, latest) == 401


def test_a_refresh_that_arrives_late_gets_the_latest_token(project, server, app):
    first = app.sign_in()["refresh_token"]
    app.refresh(app.refresh(first)["refresh_token"])
    late = app.refresh(first)
    end_the_grace(project)
    assert status_with(server, app.refresh(late["refresh_token"])) == 200


def test_a_resource_may_have_a_query_and_be_repeated(server, app):
    own = [f"{server.url}?org_id=7", server.url]
    code = browse(f"{app.url()}&{urlencode({'resource': own}, doseq=True)}")["code"]
    for mixed in ([*own, "https://other.example/mcp"], ["https://other.example/mcp", *own]):
        assert app.redeem(code, resource=mixed)["error"] == "invalid_target"
    assert app.redeem([code, code])["error"] == "invalid_request"
    assert status_with(server, app.redeem(code, resource=own)) == 200


def test_entra_vouches_for_an_email_with_its_own_claim(server, app, provider):
    provider.person |= {"email_verified": None, "xms_edov": True}
    assert status_with(server, app.sign_in()) == 200


ADMIT = """
from .runtime.extend import admit


@admit
async def customers_only(caller):
    return None if caller.identity == "login:eve@far.example" else caller
"""


def test_only_a_star_and_an_admit_hook_together_admit_any_account(project, provider, api, tmp_path):
    def outcome(server, email, **claims):
        provider.person = {"email": email, "email_verified": True, **claims}
        app = Registered(server.base)
        code = browse(app.url()).get("code")
        return code and status_with(server, app.redeem(code))

    allow = "*=write,gone@far.example=none,rival.example=none"
    settings = {**provider.login_settings("http://127.0.0.1:9"), "login_allow": allow}
    assert "@admit" in project.run("--http", status=1, auth="login", **settings).stderr
    hooked = generate(tmp_path, SPEC, "--hosting", custom=ADMIT)
    with serving(hooked, api, provider, free_port(), login_allow=allow) as server:
        assert outcome(server, "bob@far.example") == 200
        assert outcome(server, "eve@far.example") == 403
        assert not outcome(server, "bob@far.example", email_verified=False)
        assert not outcome(server, "gone@far.example")
        assert not outcome(server, "bob@rival.example", hd="another.example")
    for unchanged in (ALLOW, None):
        with serving(hooked, api, provider, free_port(), login_allow=unchanged) as server:
            assert not outcome(server, "bob@far.example")
            assert ("set it to *=read" in server.log) == (unchanged is None)


def change_grant(project, tokens, change):
    """Rewrites a sign-in's stored record, and returns the record's expiry."""
    key = "grant:" + jwt.decode(tokens["access_token"], options={"verify_signature": False})["sid"]
    with open_database(project.folder / ".acme-mcp" / "store.db") as database:
        found = database.execute("SELECT value, expiry FROM records WHERE key = ?", [key])
        ((value, expiry),) = found.fetchall()
        changed = json.dumps(change(json.loads(value)))
        database.execute("UPDATE records SET value = ? WHERE key = ?", [changed, key])
    return expiry


def as_first_stored(grant):
    return {name: grant[name] for name in ("email", "client", "scopes", "read_only")}


def test_a_sign_in_ends_30_days_after_the_provider_vouched_for_it(project, server, app):
    def signed_in(**ago):
        return lambda grant: {**grant, "signed_in": str(datetime.now(UTC) - timedelta(**ago))}

    tokens = app.sign_in()
    expiry = change_grant(project, tokens, signed_in(days=29, hours=23))
    assert expiry == pytest.approx(time.time() + 30 * 86_400, abs=600)
    tokens = app.refresh(tokens["refresh_token"])
    assert status_with(server, tokens) == 200
    assert change_grant(project, tokens, signed_in(days=30)) == expiry
    assert status_with(server, tokens) == 401
    assert app.refresh(tokens["refresh_token"])["error"] == "invalid_grant"


def test_a_sign_in_with_no_date_lasts_only_as_long_as_its_record(project, server, app):
    tokens = app.sign_in()
    expiry = change_grant(project, tokens, as_first_stored)
    tokens = app.refresh(tokens["refresh_token"])
    assert status_with(server, tokens) == 200 and change_grant(project, tokens, dict) == expiry


def test_with_google_a_domain_needs_an_account_that_it_manages(provider, api, tmp_path):
    # No public host can be reached from a test, so the loopback provider is called Google.
    custom = 'from .runtime.hosting.login import allowlist\n\nallowlist.GOOGLE_HOST = "127.0.0.1"\n'
    project = generate(tmp_path, SPEC, "--hosting", custom=custom)
    context = json.dumps({each: {"org_id": ["7"]} for each in ("team.example", "guests.example")})
    with serving(project, api, provider, free_port(), login_context=context) as server:
        app = Registered(server.base)
        by_own_entry = server.client(app.sign_in()["access_token"])
        assert "no granted value" in by_own_entry.call("list_bills", org_id=7).text
        provider.person["email"] = "bob@guests.example"
        assert browse(app.url())["error"] == "access_denied"
        provider.person["hd"] = "guests.example"
        tokens = app.refresh(app.sign_in()["refresh_token"])
        for change in (dict, as_first_stored):
            change_grant(project, tokens, change)
            assert not server.client(tokens["access_token"]).call("list_bills", org_id=7).failed


def test_google_is_known_by_its_issuer_and_vouches_for_gmail():
    issuer = "https://accounts.google.com/"
    settings = HostingSettings(login_issuer=issuer, login_allow="team.example,gmail.com")
    allowlist = Allowlist(settings, ["read"], "")
    assert not allowlist.scopes_of(Account(email="ann@team.example", hosted_domain=""))
    assert allowlist.scopes_of(Account(email="ann@gmail.com", hosted_domain=""))


@pytest.mark.parametrize("entry", ["!bob@a.example", "-bob@a.example", "bob@a.example=none read"])
def test_an_exclusion_that_would_not_work_stops_the_server(project, provider, entry):
    settings = {**provider.login_settings("http://127.0.0.1:9"), "login_allow": entry}
    assert "EMAIL=none" in project.run("--http", status=1, auth="login", **settings).stderr


def test_sign_ins_are_listed_and_revoked(project, server, app, provider):
    def statuses():
        return [status_with(server, each) for each in (bob, reader, writer)]

    project.run("sign-ins", "revoke", "--all")
    assert "no sign-ins" in project.run("sign-ins", "list").stderr
    reader, writer = app.sign_in(access="read"), app.sign_in()
    provider.person["email"] = "bob@guests.example"
    bob = app.sign_in()
    listed = project.run("sign-ins", "list").stdout
    (short_id,) = re.findall(r"(\w+)  Ann@team.example  ends [\d-]+  scopes=read  client=", listed)
    assert len(listed.splitlines()) == 3 and statuses() == [200, 200, 200]
    project.run("sign-ins", "revoke", short_id)
    assert statuses() == [200, 401, 200]
    project.run("sign-ins", "revoke", "ann@TEAM.example")
    assert statuses() == [200, 401, 401] and "error" in app.refresh(writer["refresh_token"])
    assert "No sign-in" in project.run("sign-ins", "revoke", "", status=1).stderr
    project.run("sign-ins", "revoke", status=2)
    assert "bob@guests.example" in project.run("sign-ins", "revoke", "--all").stdout
    assert statuses() == [401, 401, 401]


def test_a_custom_scope_is_granted_only_by_a_choice_that_names_it(server, app, api):
    labels = re.findall(r'(?s)<label.*?value="(.*?)"(.*?)</label>', WEB.get(app.url()).text)
    naming = {value: "payroll" in text for value, text in labels}
    assert list(naming.items()) == [("read", False), ("read-more", True), ("write", True)]
    assert [value for value, text in labels if " checked" in text] == ["write"]
    for access in (*naming, "unknown"):
        tokens = app.sign_in(access=access)
        assert ("payroll" in tokens["scope"]) == naming.get(access, False)
        assert status_with(server, tokens, "payroll") == (200 if naming.get(access) else 403)
        assert status_with(server, tokens, "add_pet") == (200 if access == "write" else 403)
    assert "payroll" not in WEB.get(app.url(scope="read write")).text


def test_a_confidential_client_needs_its_secret(server, provider):
    app = Registered(server.base, token_endpoint_auth_method="client_secret_post")
    code = browse(app.url())["code"]
    assert app.redeem(code)["error"] == "invalid_client"
    assert "access_token" in app.redeem(code, client_secret=app.response.json()["client_secret"])


def test_a_restart_signs_nobody_out_and_revives_nothing(project, provider, api):
    with serving(project, api, provider, port := free_port()) as server:
        app = Registered(server.base)
        kept, revoked = app.sign_in(), app.sign_in()
        Registered(server.base).post("revoke", token=kept["access_token"])
        assert app.post("revoke", token=revoked["refresh_token"]).status_code == 200
    with serving(project, api, provider, port) as server:
        assert (status_with(server, kept), status_with(server, revoked)) == (200, 401)
        assert "error" in app.refresh(revoked["refresh_token"])
        kept = app.refresh(kept["refresh_token"])
    with serving(project, api, provider, port, login_allow=None) as server:
        assert status_with(server, kept) == 401 and browse(app.url())["error"] == "access_denied"


@pytest.mark.parametrize(
    ("uri", "kind", "status"),
    [
        ("https://claude.ai/api/mcp/auth_callback", "web", 201),
        ("https://platform.openai.com/apps-manage/oauth", "web", 201),
        ("http://localhost:1234/cb", "native", 201),
        ("cursor://anysphere.cursor-mcp/oauth/callback", None, 201),
        ("http://localhost:1234/cb", "web", 400),
        ("https://evil.example/cb", None, 400),
        ("http://claude.ai/cb", None, 400),
        ("https://claude.ai.evil.example/cb", None, 400),
        ("https://claude.ai@evil.example/cb", None, 400),
        ("https://evil.example\\@claude.ai/cb", None, 400),
        ("javascript://localhost/%0Aalert(1)", None, 400),
        ("javascript:alert(1)", "native", 400),
    ],
)
def test_registration(server, uri, kind, status):
    assert (
        Registered(server.base, redirect_uris=[uri], application_type=kind).response.status_code
        == status
    )


def test_an_oversized_request_is_refused(server, app):
    assert app.post("token", code="x" * 20_000).status_code == 413
    assert Registered(server.base, client_name="x" * 20_000).response.status_code == 413


def test_only_the_loopback_port_may_differ_from_the_registration(app):
    assert "code" in browse(app.url(redirect_uri="http://127.0.0.1:7/back"))
    for uri in ("https://claude.ai/back", REDIRECT + "/more"):
        response = WEB.get(app.url(redirect_uri=uri))
        assert response.status_code == 400 and "location" not in response.headers


def test_the_consent_page(server, provider):
    app = Registered(server.base, client_name='<img src=x onerror="alert(1)">')
    with httpx2.Client(trust_env=False) as browser, httpx2.Client(trust_env=False) as other:
        page = browser.get(app.url())
        assert "<img" not in page.text and "&lt;img" in page.text and "127.0.0.1:9" in page.text
        assert "frame-ancestors 'none'" in page.headers["Content-Security-Policy"]
        action, form = consent_form(page)
        other.get(app.url())
        assert other.post(action, data=form).status_code == 403
        assert other.post(action, data={**form, "decision": "deny"}).status_code == 403
        # Nor can someone else be sent to finish a sign-in that they never consented to.
        callback = other.get(browser.post(action, data=form).headers["location"]).headers[
            "location"
        ]
        assert other.get(callback).status_code == 403
        code = query_of(browser.get(callback).headers["location"])["code"]
        again = browser.get(callback)
        assert code not in again.text
        way_back = re.search(r'href="(.*?)">Continue', again.text)[1]
        assert other.get(way_back).status_code == 403
        assert query_of(browser.get(way_back).headers["location"])["code"] == code
        app.redeem(code)
        assert "You are connected" in browser.get(way_back).text


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1", "2130706433", "0x7f.1"])
def test_client_metadata_is_never_fetched_from_a_private_address(app, host):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"https://{host}:{listener.getsockname()[1]}/client.json"
        assert WEB.get(app.url(client_id=url)).status_code == 400
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()


def test_which_addresses_are_public():
    private = [
        "10.0.0.1",
        "100.64.0.1",
        "169.254.0.1",
        "::1",
        "fd00::1",
        "::ffff:10.0.0.1",
        "64:ff9b::a00:1",
    ]
    assert not any(map(is_public, private))
    assert is_public("93.184.216.34")
