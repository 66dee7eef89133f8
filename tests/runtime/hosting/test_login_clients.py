"""AUTH=login with clients that are known by a metadata document."""

import json
import secrets
import time

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.clients import WEB
from tests.support.hosted import SPEC
from tests.support.mounting import free_port
from tests.support.projects import generate, save
from tests.support.provider import REDIRECT, Provider, Registered, browse

KEY, OTHER_KEY = (ec.generate_private_key(ec.SECP256R1()) for _ in "ab")
KEY_SET = {"keys": [jwt.algorithms.ECAlgorithm.to_jwk(KEY.public_key(), True)]}
# No public host can be reached from a test, so the fetch alone is replaced.
FROM_A_FILE = """
import json
from acme_mcp.runtime.hosting.login.metadata_documents import MetadataDocuments

async def fetch(self, url):
    return json.load(open("documents.json")).get(url)

MetadataDocuments._fetch = fetch
"""


@pytest.fixture(scope="module")
def project(folder):
    return generate(folder, SPEC, "--hosting")


@pytest.fixture(scope="module")
def server(project, module_api):
    with Provider() as provider:
        settings = provider.login_settings(f"http://127.0.0.1:{(port := free_port())}")
        with project.patched(FROM_A_FILE).http(
            module_api, port, auth="login", login_allow="team.example", **settings
        ) as server:
            yield server


@pytest.fixture
def published(project, server):
    def publish(query="", **metadata):
        app = Registered(server.base)
        app.id = f"https://app.example/{secrets.token_hex(4)}/client.json{query}"
        document = {"client_id": app.id, "client_name": "App", **metadata}
        document["redirect_uris"] = [REDIRECT, "https://evil.example/"]
        documents = {app.id: document, "https://app.example/keys": KEY_SET}
        documents["https://app.example/copy.json"] = document
        save(project.folder / "documents.json", json.dumps(documents))
        return app

    return publish


def proof(app, key=KEY, **changes):
    claims = {"iss": app.id, "sub": app.id, "aud": f"{app.base}/oauth/token"}
    claims |= {"exp": int(time.time()) + 60, "jti": secrets.token_hex(8), **changes}
    return {
        "client_assertion_type": "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
        "client_assertion": jwt.encode(claims, key, "ES256" if key else "none"),
    }


def test_a_client_id_with_a_query(published):
    app = published("?token_endpoint_auth_method=none", token_endpoint_auth_method="none")
    assert "published by app.example" in WEB.get(app.url()).text
    assert "access_token" in app.refresh(app.sign_in()["refresh_token"])
    assert WEB.get(app.url(redirect_uri="https://evil.example/")).status_code == 400
    assert WEB.get(app.url(client_id="https://app.example/copy.json")).status_code == 400


@pytest.mark.parametrize("keys", [{"jwks": KEY_SET}, {"jwks_uri": "https://app.example/keys"}])
def test_a_client_that_declares_only_its_key_must_use_it(published, keys):
    app = published(token_endpoint_auth_method="private_key_jwt", **keys)
    code = browse(app.url())["code"]
    for wrong in (
        {},
        proof(app, OTHER_KEY),
        proof(app, None),
        proof(app, aud="https://other.example/token"),
        proof(app, sub="https://app.example/another.json"),
        proof(app, exp=int(time.time()) - 60),
        proof(app, exp=int(time.time()) + 86_400),
        {**proof(app), "client_assertion": "nonsense"},
    ):
        assert app.redeem(code, **wrong)["error"] == "invalid_client"
    token = app.redeem(code, **(used := proof(app)))["refresh_token"]
    refresh = {"grant_type": "refresh_token", "refresh_token": token, "client_id": ""}
    assert app.refresh(token)["error"] == "invalid_client"
    assert app.post("token", **refresh, **used).status_code == 401
    assert app.post("token", **refresh, **proof(app, aud=app.base)).status_code == 200


def test_a_client_that_also_declares_none_may_use_either(published):
    app = published(
        token_endpoint_auth_method="private_key_jwt",
        token_endpoint_auth_methods_supported=["none", "private_key_jwt"],
        jwks=KEY_SET,
    )
    assert "access_token" in app.sign_in()
    assert "access_token" in app.redeem(browse(app.url())["code"], **proof(app))


def test_metadata_that_is_out_of_reach_does_not_cost_a_client_its_tokens(published):
    (app := published()).id = "https://app.example/down.json"
    assert app.refresh("any")["error"] == "temporarily_unavailable"
