"""AUTH=oauth: the server as a resource of the vendor's own provider."""

import time

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.api import Answer
from tests.support.clients import WEB
from tests.support.hosted import SPEC
from tests.support.mounting import free_port, mounted
from tests.support.projects import generate
from tests.support.provider import Provider, call_with_sdk

AUDIENCE = "https://mcp.example/mcp"


@pytest.fixture(scope="module")
def provider():
    with Provider() as provider:
        yield provider


@pytest.fixture(scope="module")
def project(folder):
    return generate(folder, SPEC, "--hosting")


@pytest.fixture(scope="module")
def settings(provider):
    return {
        "auth": "oauth",
        "public_url": "https://mcp.example",
        "oauth_issuer": provider.url,
        "oauth_credential": "shared",
        "token": "shared-token",
        "auth_failure_limit": "off",
    }


@pytest.fixture(scope="module")
def server(project, module_api, settings):
    own = {
        "oauth_allowed_clients": "approved-assistant",
        "oauth_context_claims": '{"org_id": "org.id"}',
    }
    with project.http(module_api, **{**settings, **own, "auth": "oauth,forward"}) as server:
        yield server


def test_the_401_points_to_the_metadata_at_the_public_url(server, provider):
    challenge = server.client().attempt("list_pets").headers["WWW-Authenticate"]
    path = "/.well-known/oauth-protected-resource/mcp"
    assert f'resource_metadata="https://mcp.example{path}"' in challenge
    metadata = WEB.get(server.base + path).json()
    assert (metadata["resource"], metadata["authorization_servers"]) == (AUDIENCE, [provider.url])


def test_claims_give_scopes_and_context_and_the_token_stays_here(server, provider, api):
    client = server.client(provider.token(AUDIENCE, scope="read", org={"id": 7}))
    assert client.attempt("add_pet").status_code == 403
    assert client.call("list_bills", org_id=8).failed
    assert (
        server.client(provider.token(AUDIENCE, org={"id": "*"})).call("list_bills", org_id=8).failed
    )
    assert not client.call("list_bills").failed
    assert (api.only.query, api.only.headers["Authorization"]) == (
        {"org_id": "7"},
        "Bearer shared-token",
    )


# Claims by which providers mark a token that is not a bearer access token.
OTHER_KINDS = {
    "refresh-use": {"token_use": "refresh_token"},
    "refresh-type": {"token_type": "refresh_token"},
    "refresh-typ": {"typ": "Refresh"},
    "offline": {"typ": "Offline"},
    "id-use": {"token_use": "id"},
    "id-typ": {"typ": "ID"},
    "id-name": {"tokenName": "id_token"},
    "id-nonce": {"nonce": "n"},
    "id-hash": {"at_hash": "h"},
    "dpop-key": {"cnf": {"jkt": "thumbprint"}},
    "dpop-type": {"token_type": "DPoP"},
    "certificate": {"cnf": {"x5t#S256": "thumbprint"}},
}
FORGERIES = {
    **{name: lambda p, own=own: p.token(AUDIENCE, **own) for name, own in OTHER_KINDS.items()},
    "refresh-header": lambda p: p.token(AUDIENCE, {"typ": "rt+jwt"}),
    "id-header": lambda p: p.token(AUDIENCE, {"typ": "id_token+jwt"}),
    "audience": lambda p: p.token("https://other.example/mcp"),
    "no-audience": lambda p: p.token(None),
    "expired": lambda p: p.token(AUDIENCE, exp=int(time.time()) - 60),
    "no-expiry": lambda p: p.token(AUDIENCE, exp=None),
    "not-yet": lambda p: p.token(AUDIENCE, nbf=int(time.time()) + 600),
    "client": lambda p: p.token(AUDIENCE, client_id="stranger"),
    "unsigned": lambda p: jwt.encode(p.claims(AUDIENCE), None, "none"),
    "symmetric": lambda p: jwt.encode(p.claims(AUDIENCE), "k" * 32, "HS256", {"kid": p.key_id}),
    "other-key": lambda p: jwt.encode(
        p.claims(AUDIENCE), ec.generate_private_key(ec.SECP256R1()), "ES256", {"kid": p.key_id}
    ),
}


@pytest.mark.parametrize("forge", FORGERIES.values(), ids=FORGERIES)
def test_a_bad_token_is_refused_and_falls_through_to_nothing(server, provider, api, forge):
    assert server.client(forge(provider)).attempt("list_pets").status_code == 401 and not api.seen


@pytest.mark.parametrize(
    "own",
    [
        {"header": {"typ": "at+jwt"}},
        {"header": {"typ": None}},
        {"token_use": "access"},
        {"typ": "Bearer", "nonce": "n"},
        {"scope": None, "scp": "read", "nonce": "n"},
    ],
)
def test_access_tokens_as_providers_mark_them(server, provider, api, own):
    assert not server.client(provider.token(AUDIENCE, **own)).call("list_pets").failed


@pytest.mark.parametrize(
    ("scope", "status"),
    [
        ("note:a,write", 403),
        ("note:a\twrite", 403),
        ("note:a\u00a0write", 403),
        (["note:a write"], 403),
        ("note:a  write", 200),
        (["note:a", "write"], 200),
    ],
)
def test_only_a_space_separates_scopes(server, provider, api, scope, status):
    client = server.client(provider.token(AUDIENCE, scope=scope))
    assert client.attempt("add_pet").status_code == status


def test_keys_are_cached_and_rotation_is_followed(server, provider):
    assert server.client(provider.token(AUDIENCE)).tools()
    provider.seen.clear()
    assert server.client(provider.token(AUDIENCE, sub="bob")).tools() and not provider.seen
    provider.rotate()
    assert server.client(provider.token(AUDIENCE)).tools() and provider.only.path == "/keys"


def test_introspection(project, settings, provider, api):
    provider.opaque = {
        "good": provider.claims(AUDIENCE, token_type="Bearer", token_use="access_token"),
        **{name: provider.claims(AUDIENCE, **own) for name, own in OTHER_KINDS.items()},
        "audience": provider.claims("other"),
        "issuer": provider.claims(AUDIENCE, iss="https://other.example"),
        "expired": provider.claims(AUDIENCE, exp=1),
    }
    own = {"oauth_introspection_url": f"{provider.url}/introspect", "token_cache_seconds": 0}
    # Any inactive token may be one that expired, so none gets 429.
    own |= {"auth_failure_limit": "1/day"}
    own |= {"oauth_client_id": "mcp", "oauth_client_secret": "s", "oauth_credential": "caller"}
    with project.http(api, **{**settings, **own}) as server:
        assert not server.client("good").call("list_pets").failed
        del provider.opaque["good"]
        for token in ("good", *provider.opaque):
            assert server.client(token).attempt("list_pets").status_code == 401
    assert api.only.headers["Authorization"] == "Bearer good"


def test_a_provider_that_is_down_is_no_verdict_on_the_token(project, settings, provider, api):
    with project.http(api, **settings, oauth_jwks_url="http://127.0.0.1:9/keys") as server:
        assert server.client(provider.token(AUDIENCE)).attempt("list_pets").status_code == 503


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"oauth_credential": None}, "caller, hook or shared"),
        ({"oauth_credential": "hook"}, "@api_credential"),
        ({"token": None}, "ACME_MCP_TOKEN"),
        ({"oauth_issuer": "http://id.example"}, "must be https"),
        ({"oauth_algorithms": "none"}, "ACME_MCP_OAUTH_ALGORITHMS"),
    ],
)
def test_unsafe_settings_stop_the_server(project, settings, changes, message):
    assert message in project.run("--http", status=1, **{**settings, **changes}).stderr


def test_the_sdks_client_needs_only_the_url_even_under_a_prefix(project, settings, provider, api):
    base = f"http://127.0.0.1:{(port := free_port())}/tools"
    with mounted(project, api, port, **{**settings, "public_url": base}) as server:
        assert not call_with_sdk(server.url, "add_pet").is_error and api.only.method == "POST"
        foreign = provider.token(server.url, iss="https://other.example")
        assert "another issuer" in server.client(foreign).attempt("list_pets").text


def test_an_expired_token_gets_its_challenge_whoever_else_failed(
    project, settings, provider, tmp_path
):
    own = {"auth_failure_limit": "1/hour", "store_path": tmp_path / "store.db"}
    with project.http(**{**settings, **own}) as server:
        guesses = [server.client("guess").attempt("list_pets") for _ in range(2)]
        expired = server.client(provider.token(AUDIENCE, exp=1)).attempt("list_pets")
    assert [each.status_code for each in (*guesses, expired)] == [401, 429, 401]
    assert "resource_metadata" in expired.headers["WWW-Authenticate"]


def test_the_issuer_is_advertised_as_the_provider_spells_it(project, settings, api):
    path = "/.well-known/oauth-protected-resource/mcp"
    with Provider() as provider:
        provider.queue = [Answer({"issuer": f"{provider.url}/"})]
        with project.http(api, **{**settings, "oauth_issuer": provider.url}) as server:
            for _ in range(2):
                advertised = WEB.get(server.base + path).json()["authorization_servers"]
                assert advertised == [f"{provider.url}/"] and provider.only
    with project.http(api, **{**settings, "oauth_issuer": "http://127.0.0.1:9"}) as server:
        assert WEB.get(server.base + path).json()["authorization_servers"] == ["http://127.0.0.1:9"]


def test_entra_tokens_of_both_versions(project, settings, provider, api):
    tenant, other = ("-".join(digit * n for n in (8, 4, 4, 4, 12)) for digit in "12")
    own = {
        "oauth_issuer": (issuer := f"https://login.microsoftonline.com/{tenant}/v2.0"),
        # With the keys' URL given, checking a token asks nothing of the issuer.
        "oauth_jwks_url": f"{provider.url}/keys",
        "oauth_audience": "app-id,api://app-id",
        "oauth_allowed_clients": "assistant",
        "oauth_scope_map": '{"api://app-id/Pets.Read": "read", "api://app-id/Pets.Edit": "write"}',
    }
    common = {"tid": tenant, "scp": "Pets.Read", "scope": None, "client_id": None}
    first = {**common, "iss": f"https://sts.windows.net/{tenant}/", "appid": "assistant"}
    with project.http(api, **{**settings, **own}) as server:
        for token in (
            provider.token("api://app-id", **first),
            provider.token("app-id", **common, iss=issuer, azp="assistant"),
        ):
            assert not server.client(token).call("list_pets").failed
            challenge = server.client(token).attempt("add_pet").headers["WWW-Authenticate"]
            assert 'scope="api://app-id/Pets.Edit"' in challenge
        for changes, status in [
            ({"iss": f"https://sts.windows.net/{other}/"}, 401),
            ({"appid": "stranger"}, 401),
            ({"tid": None}, 403),
        ]:
            token = provider.token("app-id", **{**first, **changes})
            assert server.client(token).attempt("list_pets").status_code == status
