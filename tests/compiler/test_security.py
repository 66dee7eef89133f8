"""What the compiler reads from security schemes: a key's prefix, and the scopes to ask for."""

import pytest
from xmcpgen.compiler.key_prefixes import prefix_in

from tests.support.documents import document, operation
from tests.support.local_login import logging_in
from tests.support.projects import generate
from tests.support.provider import query_of


@pytest.mark.parametrize(
    ("prose", "prefix"),
    [
        ('Tokens must be prepended with "token" followed by a space.', "token "),
        ('Token-based authentication with required prefix "Token"', "Token "),
        ("Prefix the key with `Token `.", "Token "),
        ("The key, with the prefix Token.", "Token "),
        ("Enter 'Bearer' [space] and then your token.", "Bearer "),
        ("A JWT, by the bearer scheme.", "Bearer "),
        ("SSWS {API Token}", "SSWS "),
        ("Send `Authorization: Api-Key YOUR_KEY`.", "Api-Key "),
        ("The key, in the format `Token token=<KEY>`", "Token token="),
        ("Your API token.", ""),
        ("Token authentication", ""),
        ("Token (see the settings page)", ""),
        ("Visit [your settings](https://acme.example/keys) for a token.", ""),
        ('Keys are prefixed with "sk_", or with "test".', ""),
        ("Example: `Authorization: <key>`", ""),
        ("Send `Basic <base64 of user:password>`.", ""),
        ("The key, without the Bearer prefix.", ""),
        ("Do not put `Bearer` before it.", ""),
        ("Either `Token <key>` or `Bearer <jwt>`.", ""),
    ],
)
def test_a_prefix_is_read_only_from_plain_prose(prose, prefix):
    assert prefix_in(prose, "Authorization") == prefix


def test_another_header_needs_to_be_told_of_its_prefix():
    assert prefix_in("The same key as the bearer token.", "X-Key") == ""
    assert prefix_in('Needs the prefix "Bearer".', "X-Key") == "Bearer "


MANY = [f"area{number}" for number in range(12)]
READS = ("drive", "drive.appdata", "drive.photos.readonly", "drive.readonly")


def either(name, *scopes):
    alternatives = [dict.fromkeys(("implicit", "code"), each.split()) for each in scopes]
    return operation(name, more={"security": alternatives})


@pytest.fixture(scope="module")
def project(folder):
    scopes = dict.fromkeys(MANY, "") | {"drive.appdata": "Manage its own configuration data"}
    page = {"authorizationUrl": "/authorize", "scopes": scopes}
    flows = {
        "implicit": {"implicit": page},
        "code": {"authorizationCode": page | {"tokenUrl": "/t"}},
    }
    paths = {
        "GET /files": either("list_files", *READS),
        "GET /about": either("about", *READS),
        "POST /comments": either("comment", "drive", "drive.appdata", "drive.comments"),
        "DELETE /trash": either("empty_trash", "drive"),
        "GET /ping": either("ping", "none"),
        "GET /me": either("me", " ".join(MANY)),
    }
    schemes = {name: {"type": "oauth2", "flows": each} for name, each in flows.items()}
    return generate(folder, document(paths, schemes=schemes, servers=[{"url": "/"}]))


@pytest.mark.parametrize(
    ("settings", "scopes"),
    [
        ({"read_only": "true"}, "drive.readonly"),
        ({"tool_denylist": "empty_trash"}, "drive.readonly drive.comments"),
        ({}, "drive"),
        ({"client_scopes": "+mail"}, "drive mail"),
        ({"client_scopes": "offline_access"}, "drive offline_access"),
        ({"client_scopes": "mail offline_access"}, "mail offline_access"),
    ],
)
def test_login_asks_for_the_narrowest_scopes_that_serve_the_tools(project, settings, scopes):
    with logging_in(project, client_id="mine", **settings) as (url, _):
        assert sorted(query_of(url)["scope"].split()) == sorted(scopes.split())
