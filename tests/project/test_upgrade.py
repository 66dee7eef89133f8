"""A hosted project that an earlier release made keeps working after a plain `generate`.

Only commands, settings and HTTP are used, so that the runtime's modules are free to move.
"""

import os
import re
import shutil
import subprocess
import sys
from urllib.request import urlopen

import pytest

from tests.support.accounts import AccountsApi, accounts_document
from tests.support.api import Answer
from tests.support.clients import agree
from tests.support.hosted import add_key
from tests.support.local_login import logging_in
from tests.support.mounting import free_port
from tests.support.projects import ROOT, Project, save, xmcpgen
from tests.support.provider import Provider, Registered
from tests.support.redis_server import running_redis

RELEASES = {"0.1.0": "a34c96d", "0.2.0": "60f5608"}


def run(*command, cwd, **options):
    done = subprocess.run(command, cwd=cwd, capture_output=True, timeout=300, **options)
    assert done.returncode == 0, (done.stdout + done.stderr).decode()
    return done.stdout


def python_blocks(page):
    return re.findall(r"(?ms)^```python\n(.*?)^```", page.read_text("utf-8"))


def unpack(version, folder):
    """The release's source, with its package under the name that it is installed by."""
    commit = RELEASES[version]
    known = ["git", "cat-file", "-e", commit]
    if not shutil.which("git") or subprocess.run(known, cwd=ROOT).returncode:
        pytest.skip(f"needs a git clone whose history has {commit}")
    (source := folder / version).mkdir()
    archive = run("git", "archive", commit, "generator", "templates", "docs", cwd=ROOT)
    run("tar", "-x", cwd=source, input=archive)
    (source / "generator").rename(source / "xmcpgen")
    return source


def released(source, *arguments, cwd):
    environment = {**os.environ, "PYTHONPATH": str(source)}
    run(sys.executable, "-m", "xmcpgen", *arguments, cwd=cwd, env=environment)


def upgrade(project, source):
    # The notice also shows that the installed xmcpgen did not stand in for the release.
    assert f"from xmcpgen {source.name} to" in xmcpgen("generate", cwd=project.folder).stdout
    xmcpgen("generate", "--check", cwd=project.folder)


@pytest.fixture(scope="module", params=RELEASES)
def release(request, tmp_path_factory):
    return unpack(request.param, tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="module")
def released_project(release):
    """The release's tutorial project, with the tools and the hooks of its how-to."""
    folder = release.parent
    shutil.copy(release / "docs" / "bookshop.yaml", folder)
    released(release, "init", "bookshop.yaml", "shop", "--writes", "--hosting", cwd=folder)
    project = Project(folder / "shop", "bookshop")
    overlay, spec = project.folder / "overlay.yaml", project.folder / "spec" / "bookshop.yaml"
    save(overlay, overlay.read_text().replace("tool_name: list_orders", "tool_name: search_orders"))
    reason = "        - {name: reason, in: query, required: true, schema: {type: string}}\n"
    save(spec, re.sub(r".*name: id, in: path.*\n", rf"\g<0>{reason}", spec.read_text()))
    *additions, _ = python_blocks(release / "docs" / "how-to" / "custom-tools.md")
    custom = project.package / "custom.py"
    save(custom, "\n".join([custom.read_text(), *additions]))
    released(release, "generate", cwd=project.folder)
    return project


@pytest.fixture(params=["sqlite", "redis"])
def store(request, tmp_path):
    """The settings that choose the store."""
    if request.param == "sqlite":
        yield {}
    elif program := shutil.which("redis-server"):
        with running_redis(program, tmp_path) as redis:
            yield {"redis_url": redis.url}
    else:
        pytest.skip("redis-server is not on PATH; `make e2e` runs this")


@pytest.fixture
def provider():
    with Provider() as provider:
        yield provider


def test_all_that_was_stored_still_works(released_project, release, store, provider, api, tmp_path):
    project = Project(shutil.copytree(released_project.folder, tmp_path / "shop"), "bookshop")
    port = free_port()
    settings = {
        **store,
        **provider.login_settings(f"http://127.0.0.1:{port}"),
        "auth": "keys,login",
        "login_allow": "team.example=write",
        "plain": {"TOKEN_OF_LOGIN:ANN@TEAM.EXAMPLE": "anns-token"},
    }
    flags = ("--scope", "write", "--credential-stdin")
    key = add_key(project, "bob", *flags, input="bobs-token\n", **settings)
    with project.http(api, port, **settings) as server:
        app = Registered(server.base)
        tokens = app.sign_in()
    own = [project.package / "custom.py", project.folder / "overlay.yaml"]
    own += (project.folder / "spec").iterdir()
    stored = [path.read_bytes() for path in own]

    upgrade(project, release)

    assert [path.read_bytes() for path in own] == stored
    assert "bob  added" in project.run("keys", "list", **settings).stdout
    assert "ann@team.example" in project.run("sign-ins", "list", **settings).stdout
    api.default = Answer([{"id": 4, "address": "1 High St"}])
    with project.http(api, port, **settings) as server:
        bob = server.client(key, person=agree)
        assert bob.call("cancel_open_orders", reason="flood").json == [4]
        assert "test order" in bob.call("cancel_order", id=1, reason="x").text
        renewed = app.refresh(tokens["refresh_token"])
        ann, ann_again = (server.client(each["access_token"]) for each in (tokens, renewed))
        for client in (ann, ann_again):
            assert client.call("search_orders").json == [{"id": 4, "address": None}]
        project.run("sign-ins", "revoke", "ann@team.example", **settings)
        assert ann_again.attempt("search_orders").status_code == 401
    assert [(each.target, each.headers["Authorization"]) for each in api.seen] == [
        ("/orders?status=open", "Bearer bobs-token"),
        ("/orders/4/cancel?reason=flood", "Bearer bobs-token"),
        *[("/orders", "Bearer anns-token")] * 2,
    ]
    environment = project.environment(api, **settings)
    mounting = python_blocks(release / "docs" / "how-to" / "custom-tools.md")[-1]
    run(sys.executable, "-c", mounting, cwd=project.folder, env=environment)
    run(sys.executable, "-m", "pytest", "--quiet", cwd=project.folder, env=environment)


def test_a_local_sign_in_is_still_used_and_refreshed(tmp_path):
    source, project = unpack("0.2.0", tmp_path), Project(tmp_path / "acme-mcp")
    save(tmp_path / "config.json", accounts_document())
    released(source, "generate", "--name", "acme", cwd=tmp_path)
    home = {"HOME": str(tmp_path), "USERPROFILE": str(tmp_path)}
    with AccountsApi() as api:
        with logging_in(project, api=api, client_id="mine", plain=home) as (url, process):
            urlopen(url).close()
            assert process.wait(30) == 0

        upgrade(project, source)

        with project.stdio(api, plain=home) as client:
            assert client.call("whoami").json["login"] == "ann"
            assert not api.refreshes
            api.access.clear()
            assert client.call("whoami").json["login"] == "ann"
        assert [each.form["client_id"] for each in api.refreshes] == ["mine"]
        assert "Signed out" in project.run("logout", api=api, plain=home).stdout
