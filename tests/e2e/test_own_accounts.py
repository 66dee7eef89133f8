"""People connect with their own Gitea accounts, in Chromium, across two replicas on Redis."""

from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import pytest
from playwright.sync_api import sync_playwright

from ..support.api import Answer, Api
from ..support.clients import LEGACY, MODERN, WEB, HttpClient
from ..support.documents import overlay
from ..support.projects import ROOT, Project, save, xmcpgen
from ..support.provider import SECRET, Registered, query_of
from ..support.round_robin import RoundRobin
from .conftest import program

PHONE, DESKTOP = {"width": 360, "height": 740}, {"width": 1100, "height": 800}
LOGO = (
    "data:image/svg+xml,<svg xmlns='http://www.w3.org/2000/svg' width='48' height='48'>"
    "<circle cx='24' cy='24' r='24' fill='seagreen'/></svg>"
)


@dataclass
class Person:
    name: str
    key: str
    password: str


@pytest.fixture(scope="module")
def people(gitea):
    """Each has a private repository, and an API key."""
    made = []
    for name in ("cara", "dan"):
        person = Person(name, gitea.add_user(name), gitea.password)
        repository = {"name": f"{name}-diary", "private": True}
        WEB.post(
            f"{gitea.url}/api/v1/user/repos", json=repository, auth=(name, person.password)
        ).raise_for_status()
        made.append(person)
    return made


@pytest.fixture(scope="module")
def project(gitea, folder):
    flow = {
        "type": "oauth2",
        "flow": "accessCode",
        "authorizationUrl": f"{gitea.url}/login/oauth/authorize",
        "tokenUrl": f"{gitea.url}/login/oauth/access_token",
        "scopes": {"read:user": "The account", "read:repository": "Its repositories"},
    }

    def exposing(path, scope):
        update = {"x-mcp": {"exposed": True}, "security": [{"OAuth": [scope]}]}
        return {"target": f"$.paths['{path}'].get", "update": update}

    changes = overlay(
        {"target": "$", "update": {"x-mcp": {"token_check": "user_get_current"}}},
        {"target": "$.securityDefinitions", "update": {"OAuth": flow}},
        exposing("/user", "read:user"),
        exposing("/repos/search", "read:repository"),
        exposing("/repos/{owner}/{repo}", "read:repository"),
    )
    flags = ("--overlay", save(folder / "oauth.json", changes), "--hosting")
    xmcpgen("generate", f"{gitea.url}/swagger.v1.json", *flags, cwd=folder)
    return Project(folder / "gitea-mcp", "gitea")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"))


@pytest.fixture
def front():
    with RoundRobin() as front:
        yield front


@contextmanager
def two_replicas(project, front, gitea, redis, **own):
    settings = {
        "base_url": None,
        "auth": "login",
        "public_url": front.url,
        "secret": SECRET,
        "redis_url": redis.url,
        "token": f"token {gitea.token}",
        "login_account_field": "login",
        "login_logo_url": LOGO,
        "login_terms_url": f"{gitea.url}/terms",
        "login_privacy_url": f"{gitea.url}/privacy",
    }
    with ExitStack() as stack:
        front.replicas = [stack.enter_context(project.http(**settings, **own)) for _ in "ab"]
        yield


def photograph(page, name):
    for size in (DESKTOP, PHONE):
        page.set_viewport_size(size)
        page.screenshot(path=ROOT / "build" / f"{name}-{size['width']}.png", full_page=True)
        assert page.evaluate("document.documentElement.scrollWidth") <= size["width"]
    assert page.evaluate("document.images[0].naturalWidth") == 48


def connect(browser, front, version, steps):
    """Returns an MCP client, and the person's browser tab."""
    with Api() as assistant:
        assistant.default = Answer("Connected", headers={"Content-Type": "text/plain"})
        redirect = {"redirect_uri": f"{assistant.url}/back"}
        app, page = Registered(front.url, client_name="Assistant"), browser.new_page()
        page.goto(app.url(**redirect))
        steps(page)
        page.wait_for_url(f"{assistant.url}/**")
    tokens = app.redeem(query_of(page.url)["code"], **redirect)
    return HttpClient(f"{front.url}/mcp", version, None, tokens["access_token"]), page


def assert_each_sees_only_their_own(front, people, clients):
    for person, other, client in zip(people, people[::-1], clients, strict=True):
        for _ in front.replicas:
            found = client.call("repo_search", q="diary").json["data"]
            assert [each["name"] for each in found] == [f"{person.name}-diary"]
        assert "404" in client.call("repo_get", owner=other.name, repo=f"{other.name}-diary").text
        assert all(each.audited(caller=f"login:{person.name}") for each in front.replicas)


def assert_only_the_first_is_signed_out(clients):
    for _ in "ab":
        response = clients[0].attempt("repo_search")
        assert response.status_code == 401
        assert "invalid_token" in response.headers["WWW-Authenticate"]
    assert not clients[1].call("repo_search").failed


def test_by_api_key(gitea, project, people, browser, front, redis):
    def pasting(key):
        def steps(page):
            photograph(page, "api-key")
            page.get_by_label("Your API key").fill("not-a-key")
            page.get_by_role("button", name="Allow and connect").click()
            page.get_by_role("alert").wait_for()
            photograph(page, "wrong-key")
            page.get_by_label("Your API key").fill(key)
            page.keyboard.press("Enter")

        return steps

    with two_replicas(project, front, gitea, redis, login_with="api_key"):
        clients = [connect(browser, front, MODERN, pasting(each.key))[0] for each in people]
        assert_each_sees_only_their_own(front, people, clients)

        keys = f"{gitea.url}/api/v1/users/{people[0].name}/tokens"
        (key,) = WEB.get(keys, auth=(login := (people[0].name, people[0].password))).json()
        WEB.delete(f"{keys}/{key['id']}", auth=login).raise_for_status()
        assert_only_the_first_is_signed_out(clients)

        page = browser.new_page()
        page.goto(f"{front.url}/oauth/callback")
        photograph(page, "error")


def test_by_api_oauth(gitea, project, people, browser, front, redis):
    def agreeing(person):
        def steps(page):
            photograph(page, "api-oauth")
            page.get_by_role("button", name="Allow and sign in").click()
            page.fill("#user_name", person.name)
            page.fill("#password", person.password)
            page.press("#password", "Enter")
            page.click("#authorize-app")

        return steps

    with two_replicas(
        project, front, gitea, redis, login_with="api_oauth", **gitea.register_client(front.url)
    ):
        connected = [connect(browser, front, LEGACY, agreeing(each)) for each in people]
        clients, (tab, _) = zip(*connected, strict=True)
        assert_each_sees_only_their_own(front, people, clients)

        tab.goto(f"{gitea.url}/user/settings/applications")
        tab.get_by_role("button", name="Revoke").click()
        tab.locator("#revoke-gitea-oauth2-grant .ok").click()
        tab.locator(".flash-success").wait_for()
        assert_only_the_first_is_signed_out(clients)
