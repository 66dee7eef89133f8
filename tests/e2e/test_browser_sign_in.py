"""`login` in Chromium, with Gitea as the provider, across two replicas on Redis."""

from playwright.sync_api import sync_playwright

from ..support.hosted import SPEC
from ..support.projects import ROOT, generate
from ..support.provider import SECRET, call_with_sdk
from ..support.round_robin import RoundRobin
from .conftest import program


def test_a_person_signs_in_and_calls_a_tool(gitea, redis, api, tmp_path):
    project = generate(tmp_path, SPEC, "--hosting")

    def person(url):
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=program("chromium"))
            page = browser.new_page(viewport={"width": 720, "height": 620})
            page.goto(url)
            page.screenshot(path=ROOT / "build" / "consent.png")
            page.get_by_label("Read only").check()
            page.get_by_role("button", name="Allow and sign in").click()
            page.fill("#user_name", gitea.user)
            page.fill("#password", gitea.password)
            page.press("#password", "Enter")
            page.click("#authorize-app")
            page.get_by_text("You can close this tab").wait_for()

    with RoundRobin() as front:
        settings = {
            "auth": "login",
            "public_url": front.url,
            "secret": SECRET,
            "redis_url": redis.url,
            "token": "the-api-token",
            "login_issuer": gitea.url,
            **gitea.register_client(front.url),
            "login_allow": f"{gitea.email}=write",
            "server_info": "true",
        }
        with project.http(api, **settings) as one, project.http(api, **settings) as other:
            front.replicas = [one, other]
            info = call_with_sdk(f"{front.url}/mcp", "server_info", browser=person).content[0].text
    assert f'"identity":"login:{gitea.email}","scopes":["read"]' in info
