"""The sign-in pages: their settings, and a project's own templates."""

import re
import tomllib

import pytest

from tests.support.clients import WEB
from tests.support.hosted import SPEC
from tests.support.projects import generate, save, xmcpgen
from tests.support.provider import SECRET, Registered

SETTINGS = {
    "auth": "login",
    "login_with": "api_key",
    "public_url": "http://127.0.0.1:9",
    "secret": SECRET,
}


@pytest.fixture
def project(tmp_path):
    return generate(tmp_path, SPEC, "--hosting")


def test_settings_and_overrides_shape_the_pages(project):
    pages = project.package / "pages"
    save(
        pages / "consent.html",
        '\ufeff{% extends "default/consent.html" %}'
        '{% block key_help %}{% include "_help.html" %}{% endblock %}',
    )
    save(pages / "_help.html", "Ask {{ client_name }} nothing.")
    save(pages / "error.html", "{{ no_such_value }}")
    xmcpgen("generate", "--force", cwd=project.folder)
    xmcpgen("generate", "--check", cwd=project.folder)
    links = {
        "login_logo_url": 'https://acme.example/logo.png?a=1&b="',
        "login_terms_url": "https://acme.example/terms",
        "login_privacy_url": "https://acme.example/privacy",
    }
    with project.http(**SETTINGS, **links) as server:
        consent = WEB.get(Registered(server.base, client_name="<b>").url()).text
        error = WEB.get(f"{server.base}/oauth/authorize")
        assert "no_such_value" in server.log
    assert "Ask &lt;b&gt; nothing." in consent
    assert error.status_code == 400 and "not registered" in error.text
    for page in (consent, error.text):
        assert re.findall(r'(?:src|href)="https://acme.example/(.*?)"', page) == [
            "logo.png?a=1&amp;b=&#34;",
            "terms",
            "privacy",
        ]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [("concent.html", "", "overrides nothing"), ("base.html", "\n{% if %}", "base.html:2: ")],
)
def test_a_faulty_override_stops_the_server(project, name, text, message):
    save(project.package / "pages" / name, text)
    assert message in project.run("--http", status=1, **SETTINGS).stderr


def test_a_link_must_be_a_web_address(project):
    said = project.run("--http", status=1, login_terms_url="javascript:x", **SETTINGS).stderr
    assert "LOGIN_TERMS_URL: must be a URL" in said


def test_hosting_adds_the_pages_to_an_existing_projects_wheel(tmp_path):
    project = generate(tmp_path, SPEC)
    xmcpgen("generate", "--hosting", cwd=project.folder)
    tools = tomllib.loads((project.folder / "pyproject.toml").read_text())["tool"]
    patterns = tools["setuptools"]["package-data"]["acme_mcp"]
    packaged = {path.name for pattern in patterns for path in project.package.glob(pattern)}
    assert {"tools.json", "consent.html"} <= packaged
