"""Which credential goes where, and where requests go."""

import base64
import json

import pytest

from tests.support.api import Answer, Api
from tests.support.certificates import TlsApi, certificate
from tests.support.documents import document, operation, parameter
from tests.support.projects import generate

SCHEMES = {
    "Bearer": {"type": "http", "scheme": "bearer"},
    "Basic": {"type": "http", "scheme": "basic"},
    "Sudo": {"type": "apiKey", "in": "header", "name": "Sudo"},
    "AppKey": {"type": "apiKey", "in": "header", "name": "X-App-Key"},
    "Prefixed": {
        "type": "apiKey",
        "in": "header",
        "name": "authorization",
        "description": 'Needs the prefix "Token".',
    },
    "Oidc": {"type": "openIdConnect", "openIdConnectUrl": "https://id.example/.well-known/x"},
    "Session": {"type": "apiKey", "in": "cookie", "name": "sid"},
    "Machine": {
        "type": "oauth2",
        "flows": {
            "clientCredentials": {"tokenUrl": "https://api.example/oauth/token", "scopes": {}}
        },
    },
    "Elsewhere": {
        "type": "oauth2",
        "flows": {"clientCredentials": {"tokenUrl": "https://id.example/token", "scopes": {}}},
    },
}


def secured(name, *alternatives, **more):
    security = [dict.fromkeys(each.split(), ["pets:read"]) for each in alternatives]
    return operation(name, more={"security": security, **more})


SPEC = document(
    {
        "GET /bearer": secured("bearer", "Basic", "Bearer"),
        "GET /basic": secured("basic", "Basic"),
        "GET /key": secured("key", "Sudo", "AppKey"),
        "GET /cookie": secured("cookie", "Session"),
        "GET /both": secured("both", "AppKey Bearer"),
        "GET /prefixed": secured("prefixed", "Prefixed"),
        "GET /oidc": secured("oidc", "Oidc"),
        "GET /twins": secured("twins", "Oidc Machine AppKey"),
        "GET /optional": secured("optional", "", "Bearer"),
        "GET /machine": secured("machine", "Machine"),
        "POST /machine": secured("machine_write", "Machine"),
        "GET /elsewhere": secured("elsewhere", "Elsewhere"),
        "GET /upload": secured("upload", "Bearer", servers=[{"url": "https://up.example/v2"}]),
        "GET /status": secured("status", servers=[{"url": "https://status.example"}]),
        "GET /team": operation("team", parameter("X-Team", "header", required=True)),
        "GET /silent": operation("silent", more={"servers": [{"url": "https://status.example"}]}),
        "GET /open": secured("open", servers=[{"url": "https://api.example/v2"}]),
        "GET /hasty": {**secured("hasty", "Machine"), "x-mcp": {"exposed": True, "timeout": 0.3}},
    },
    schemes=SCHEMES,
    servers=[{"url": "https://{host}/v1", "variables": {"host": {"default": "api.example"}}}],
)


@pytest.fixture(scope="module")
def project(folder):
    return generate(folder, SPEC)


def test_token_goes_to_each_operations_best_scheme(project, api):
    with project.stdio(api, token=" ann:pw\n") as client:
        for name in ("bearer", "basic", "key", "cookie"):
            assert not client.call(name).failed
        both = client.call("both")
    bearer, basic, key, cookie = (each.headers for each in api.seen)
    assert bearer["Authorization"] == "Bearer ann:pw"
    assert basic["Authorization"] == f"Basic {base64.b64encode(b'ann:pw').decode()}"
    assert (key["X-App-Key"], key["Sudo"], key["Authorization"]) == ("ann:pw", None, None)
    assert cookie["Cookie"] == "sid=ann:pw"
    assert both.failed and "ACME_MCP_TOKEN_BEARER and ACME_MCP_TOKEN_APP_KEY" in both.text


def test_schemes_that_are_needed_together(project, api):
    headers = '{"X-Team": "blue"}'
    project.run("call", "both", api=api, token="user", token_app_key="app", headers=headers)
    sent = api.only.headers
    assert (sent["Authorization"], sent["X-App-Key"], sent["X-Team"]) == (
        "Bearer user",
        "app",
        "blue",
    )


def test_schemes_that_fill_one_header_are_one_credential(project, api):
    for variable in ("token", "token_oidc", "token_machine"):
        project.run("call", "twins", api=api, token_app_key="app", **{variable: "user"})
    sent = [(each.headers["Authorization"], each.headers["X-App-Key"]) for each in api.seen]
    assert sent == [("Bearer user", "app")] * 3


def test_a_bare_token_gets_the_prefix_that_the_prose_names(project, api):
    api.default = Answer(status=401)
    for token in ("abc123", "Token abc123"):
        said = project.run("call", "prefixed", api=api, token=token, status=1).stderr
        assert 'document says: "Needs the prefix "Token"."' in said
    assert [each.headers["Authorization"] for each in api.seen] == ["Token abc123"] * 2


def test_any_bearer_scheme_gets_a_token_from_a_token_url(project, api):
    api.default = Answer({"access_token": "fetched-0123456789"})
    settings = {"client_id": "id", "client_secret": "hush", "client_token_url": f"{api.url}/token"}
    with project.stdio(api, **settings) as client:
        assert not any(client.call(name).failed for name in ("bearer", "oidc"))
        assert "No API credential" in client.call("key").text
        api.queue = [Answer(status=401), Answer({"error": "invalid_scope"}, 400)]
        assert "invalid_scope" in client.call("oidc").text
    assert [each.form.get("scope") for each in api.seen[:4:2]] == [None, "pets:read"]
    assert {each.headers["Authorization"] for each in api.seen[1:4:2]} == {
        "Bearer fetched-0123456789"
    }


def test_a_missing_credential_is_named(project, api):
    with project.stdio(api) as client:
        assert "ACME_MCP_TOKEN " in client.call("bearer").text and not api.seen
        assert not client.call("optional").failed


def test_a_missing_base_url_is_named(tmp_path):
    project = generate(tmp_path, document({"GET /a": operation("a")}, servers=[{"url": "/api"}]))
    done = project.run("call", "a", base_url=None, status=1)
    assert "ACME_MCP_BASE_URL" in done.stderr and '"/api"' in done.stderr


def test_base_url_replaces_every_server(project, api):
    shown = project.run("call", "upload", "--dry-run", base_url=None, token="secret-1").stdout
    assert shown.startswith("GET https://up.example/v2/upload\n") and "secret-1" not in shown
    project.run("call", "upload", base_url=f"{api.url}/sandbox/", token="t")
    assert api.only.target == "/sandbox/upload"
    with Api() as uploads:
        project.run("call", "upload", api=api, token="t", base_url_up_example=uploads.url)
        assert uploads.only.target == "/upload"


def test_client_credentials_are_fetched_kept_and_renewed(project, api):
    issued, refused = [], set()

    def answer(request, _):
        if request.path != "/oauth/token":
            return Answer(status=401 if request.headers["Authorization"] in refused else 200)
        issued.append(request)
        lifetime = 0.001 if len(issued) == 1 else 3600
        return Answer({"access_token": f"access-{len(issued)}", "expires_in": lifetime})

    api.default = answer
    more = '{"audience": "pets"}'
    with project.stdio(
        api, client_id="id", client_secret="secret", client_token_params=more
    ) as client:
        assert not any(client.call("machine").failed for _ in range(3))
        assert len(issued) == 2 and api.seen[-1].headers["Authorization"] == "Bearer access-2"
        refused.add("Bearer access-2")
        assert not client.call("machine").failed
        refused.add("Bearer access-3")
        assert client.call("machine_write").failed
        assert not client.call("machine_write").failed
        assert "ACME_MCP_CLIENT_TOKEN_URL" in client.call("elsewhere").text
    assert issued[0].form == {
        "grant_type": "client_credentials",
        "scope": "pets:read",
        "audience": "pets",
    }
    assert issued[0].headers["Authorization"] == f"Basic {base64.b64encode(b'id:secret').decode()}"
    assert sum(each.path == "/machine" and each.method == "POST" for each in api.seen) == 2


def test_a_token_parameter_that_most_operations_carry_is_the_credential(tmp_path, api):
    token = parameter("token", required=True)
    operations = {f"GET /{name}": operation(name, token) for name in "abc"}
    project = generate(tmp_path, document(operations))
    assert project.tools["a"]["input_schema"]["properties"] == {}
    project.run("call", "a", api=api, token="xyz")
    assert api.only.target == "/a?token=xyz"


def test_a_credential_reaches_another_host_only_where_the_operation_asks(project, api):
    headers = json.dumps({"X-Api-Key": "fixed-key", "X-Team": "blue"})
    with project.stdio(api, token="secret", headers=headers) as client:
        assert not any(client.call(name).failed for name in ("status", "silent", "upload", "open"))
    sent = [
        [e.headers[name] for name in ("Authorization", "X-Api-Key", "X-Team")] for e in api.seen
    ]
    assert sent == [[None, None, "blue"]] * 2 + [["Bearer secret", "fixed-key", "blue"]] * 2


def test_waiting_for_a_token_is_within_the_calls_timeout(project, api):
    api.default = lambda _, handler: handler.rfile.read(1) and None
    with project.stdio(api, client_id="id", client_secret="secret") as client:
        said = client.call("hasty").text
    assert "timed out after 0.3 s" in said and "Nothing was sent" in said


@pytest.mark.parametrize("token", ["Basic YW5uOnNlY3JldA==", "Token abc123", "SSWS 00x:y"])
def test_a_token_keeps_the_scheme_that_it_was_typed_with(project, api, token):
    project.run("call", "bearer", api=api, token=token)
    assert api.only.headers["Authorization"] == token


def test_a_401_names_the_scheme_and_the_variable(project, api):
    api.default = Answer(status=401)
    with project.stdio(api, token="secret", token_app_key="secret") as client:
        assert "ACME_MCP_TOKEN by the Bearer scheme" in client.call("bearer").text
        assert "ACME_MCP_TOKEN_APP_KEY as it is, in the header X-App-Key" in client.call("key").text


def test_a_header_that_the_settings_give_is_not_asked_of_the_model(project, api):
    with project.stdio(api, headers='{"x-team": "blue"}') as client:
        assert client.tools()["team"]["inputSchema"]["properties"] == {}
        assert not client.call("team").failed and api.only.headers["X-Team"] == "blue"


def test_client_certificates_and_what_mends_a_tls_failure(project, api, tmp_path):
    own, key = certificate(tmp_path, "client", b"open sesame")
    with TlsApi(tmp_path, client=own) as secured:
        trusting = {"plain": {"SSL_CERT_FILE": str(secured.certificate)}}

        def failure(**settings):
            return project.run("call", "optional", api=secured, status=1, **settings).stderr

        assert "set SSL_CERT_FILE" in failure()
        assert "set ACME_MCP_TLS_CLIENT_CERT" in failure(**trusting)
        by_address = secured.url.replace("localhost", "127.0.0.1")
        assert "name on the certificate in ACME_MCP_BASE_URL" in failure(
            base_url=by_address, **trusting
        )
        trusting |= {"tls_client_cert": own, "tls_client_key": key}
        assert "ACME_MCP_TLS_CLIENT_KEY_PASSWORD" in failure(**trusting)
        project.run(
            "call", "optional", api=secured, tls_client_key_password="open sesame", **trusting
        )
        assert secured.only.path == "/optional"
