"""`login` in Chromium and a refresh, with a real Gitea as the API."""

import json

from playwright.sync_api import sync_playwright

from ..support.clients import WEB
from ..support.documents import overlay
from ..support.local_login import logging_in
from ..support.projects import Project, save, xmcpgen
from .conftest import program


def oauth_overlay(url):
    flow = {
        "type": "oauth2",
        "flow": "accessCode",
        "authorizationUrl": f"{url}/login/oauth/authorize",
        "tokenUrl": f"{url}/login/oauth/access_token",
        "scopes": {"read:user": "Read the account"},
    }
    exposed = {"x-mcp": {"exposed": True}, "security": [{"OAuth": ["read:user"]}]}
    return overlay(
        {"target": "$.securityDefinitions", "update": {"OAuth": flow}},
        {"target": "$.paths['/user'].get", "update": exposed},
    )


def test_a_person_logs_in_and_the_server_refreshes(gitea, tmp_path):
    save(tmp_path / "oauth.json", oauth_overlay(gitea.url))
    xmcpgen("generate", f"{gitea.url}/swagger.v1.json", "--overlay", "oauth.json", cwd=tmp_path)
    project = Project(tmp_path / "gitea-mcp", "gitea")
    applications = f"{gitea.url}/api/v1/user/applications/oauth2"
    owner = {"Authorization": f"token {gitea.token}"}
    public_client = {"name": "Local", "redirect_uris": ["http://127.0.0.1/callback"]}
    application = WEB.post(applications, headers=owner, json=public_client).json()
    settings = {"base_url": None, "plain": {"HOME": str(tmp_path)}}

    def expire_tokens():
        (path,) = tmp_path.glob(".gitea-mcp/*.json")
        saved = json.loads(path.read_text())
        save(path, {**saved, "tokens": {**saved["tokens"], "renew_at": 1, "expires_at": 2}})
        return path

    with project.stdio(**settings) as client:
        assert "`gitea-mcp login`" in client.call("user_get_current").text
        with (
            logging_in(project, client_id=application["client_id"], **settings) as (url, process),
            sync_playwright() as playwright,
        ):
            page = playwright.chromium.launch(executable_path=program("chromium")).new_page()
            page.goto(url)
            page.fill("#user_name", gitea.user)
            page.fill("#password", gitea.password)
            page.press("#password", "Enter")
            page.get_by_text("read:user").wait_for()
            page.click("#authorize-app")
            page.get_by_text("You are signed in").wait_for()
            assert process.wait(30) == 0
        assert client.call("user_get_current").json["login"] == gitea.user

        path = expire_tokens()
        assert client.call("user_get_current").json["login"] == gitea.user
        assert json.loads(path.read_text())["tokens"]["expires_at"] > 2

        WEB.delete(f"{applications}/{application['id']}", headers=owner).raise_for_status()
        assert "`gitea-mcp login`" in client.call("user_get_current").text
