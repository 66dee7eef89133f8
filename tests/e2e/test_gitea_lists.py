"""`_all_pages`, with the rules that `init` drafts, against the lists of a real Gitea."""

import pytest

from ..support.clients import WEB
from ..support.projects import Project, xmcpgen

REPO = {"owner": "ann", "repo": "lists"}


@pytest.fixture(scope="module")
def post(gitea):
    def post(path, **body):
        headers = {"Authorization": f"token {gitea.token}"}
        WEB.post(f"{gitea.url}/api/v1/{path}", headers=headers, json=body).raise_for_status()

    post("user/repos", name="lists", auto_init=True, default_branch="main")
    return post


@pytest.fixture(scope="module")
def read(gitea, folder):
    paths = ("--path", "/repos/*/labels", "--path", "/repos/*/commits/*/status*")
    xmcpgen("init", f"{gitea.url}/swagger.v1.json", "out", "--name", "gitea", *paths, cwd=folder)
    project = Project(folder / "out", "gitea")
    names = {tool["endpoint"]["path"].split("/")[-1]: name for name, tool in project.tools.items()}
    with project.stdio(base_url=None, token=f"token {gitea.token}") as client:
        yield lambda path, **more: client.call(names[path], **REPO, _all_pages=True, **more)


def test_35_labels(post, read):
    names = [f"label {n:02}" for n in range(35)]
    for name in names:
        post("repos/ann/lists/labels", name=name, color="#00aabb")
    for size in ({}, {"limit": 10}, {"limit": 100}):
        result = read("labels", _select="[].name", **size)
        assert result.json == names and "These are all 35 items" in result.text


def test_45_statuses_of_which_one_failed(gitea, post, read):
    sha = WEB.get(f"{gitea.url}/api/v1/repos/ann/lists/branches/main").json()["commit"]["id"]
    checks = [f"check {n:02}" for n in range(45)]
    for check in checks:
        state = "failure" if check == "check 03" else "success"
        post(f"repos/ann/lists/statuses/{sha}", context=check, state=state)

    result = read("status", ref=sha, _select="{state: state, checks: statuses[].context}")
    assert sorted(result.json["checks"]) == checks and "These are all 45 items" in result.text
    assert result.json["state"] is None and "differ from page to page: state" in result.text

    result = read("statuses", ref=sha, _select="[].context")
    assert sorted(result.json) == checks and "These are all 45 items" in result.text
