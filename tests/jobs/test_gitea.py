"""Gitea, with an unedited draft: files are base64, and a write needs the old file's hash."""

import pytest

from . import services
from .conftest import draft, serve
from .sample_data import README, REPO, fill_gitea


@pytest.fixture(scope="module")
def gitea(folder):
    with services.gitea(folder) as service:
        fill_gitea(service)
        yield service


@pytest.fixture(scope="module")
def client(gitea):
    with serve(gitea, draft(gitea)) as started:
        yield started


def test_edit_a_file(newcomer, gitea):
    newcomer.learn("get_repo_contents", "update_repo_file")
    file = {"owner": "ann", "repo": "shop", "filepath": "README.md"}
    old = newcomer.call("get_repo_contents", **file).json
    text = old["content"]["text"].replace("5 days", "2 días")
    assert not newcomer.call(
        "update_repo_file", **file, sha=old["sha"], content={"text": text}
    ).failed
    assert gitea.http.get(f"{REPO}/raw/README.md").text == README.replace("5 days", "2 días")
