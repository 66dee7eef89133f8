"""xmcpgen and what it generates, installed outside the checkout."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from ..support.clients import WEB
from ..support.mounting import free_port
from ..support.projects import EXAMPLES, ROOT, Project, generate, save, vendor_document, xmcpgen
from ..support.provider import SECRET
from .conftest import program


def run(*command, cwd=None, env=None):
    done = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def installed(folder, requirement):
    run(sys.executable, "-m", "venv", folder)
    run(folder / "bin/pip", "install", "--quiet", requirement)
    return folder / "bin"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_xmcpgen_generates_once_installed(tmp_path, source):
    run("git", "clone", "--quiet", ROOT, tmp_path / "clone")
    requirement = f"git+{(tmp_path / 'clone').as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "./clone", cwd=tmp_path)
        (requirement,) = tmp_path.glob("*.whl")
    programs = installed(tmp_path / "venv", requirement)
    shutil.rmtree(tmp_path / "clone")
    run(
        programs / "xmcpgen",
        "init",
        EXAMPLES / "rentals/config.json",
        "p",
        "--hosting",
        cwd=tmp_path,
    )
    run(programs / "xmcpgen", "lint", cwd=tmp_path / "p")
    xmcpgen("generate", "--check", cwd=tmp_path / "p")


def test_the_dockerfiles_steps_give_a_server_that_runs_without_xmcpgen(tmp_path, api):
    project = generate(tmp_path, EXAMPLES / "rentals/config.json", "--hosting", name="rentals")
    own_page = '{% extends "default/error.html" %}{% block footer %}Our own footer{% endblock %}'
    save(project.package / "pages" / "error.html", own_page)
    steps, image = (project.folder / "Dockerfile").read_text(), tmp_path / "image"
    image.mkdir()
    for name in (name for line in re.findall(r"COPY (.*) \S+", steps) for name in line.split()):
        copy = shutil.copytree if (project.folder / name).is_dir() else shutil.copy
        copy(project.folder / name, image / name)
    programs = installed(
        tmp_path / "venv", f"{image}{re.search(r'pip install .* ..(.*).', steps)[1]}"
    )
    shutil.rmtree(image)
    assert "xmcpgen" not in run(programs / "pip", "list")
    (tmp_path / "data").mkdir()
    running = Project(tmp_path / "data", "rentals")
    command = json.loads(re.search(r"(?m)^CMD (.*)", steps)[1])
    command = [programs / command[0], *command[1:-3], "127.0.0.1", "--port", str(free_port())]
    key = run(command[0], "keys", "add", "first", cwd=running.folder).strip()
    api.default.body = {"error_code": 0}
    with running.http(api, command=command, auth="keys", token="t") as server:
        assert not server.client(key).call("list_properties").failed
        assert WEB.get(f"{server.base}/health").json()["version"]
    login = {"login_with": "api_key", "public_url": "http://127.0.0.1:9", "secret": SECRET}
    with running.http(api, command=command, auth="login", **login) as server:
        page = WEB.get(f"{server.base}/oauth/authorize").text
        assert "not registered" in page and "Our own footer" in page


def test_the_inspector_lists_and_calls_the_hostex_server(tmp_path, api):
    spec = vendor_document("hostex.json")
    project = generate(tmp_path, spec, "--overlay", EXAMPLES / "hostex/overlay.yaml", name="hostex")
    api.default.body = {"error_code": 200}
    env = {**os.environ, "HOME": str(tmp_path)}
    with project.http(api, token="t") as server:
        for era in ("legacy", "modern"):
            inspector = [
                program("mcp-inspector"),
                "--cli",
                server.url,
                "--protocol-era",
                era,
                "--method",
            ]
            listed = json.loads(run(*inspector, "tools/list", "--strict", env=env))["tools"]
            assert len({tool["name"] for tool in listed} - {"read_result"}) == 27
            run(
                *inspector,
                "tools/call",
                "--tool-name",
                "list_properties",
                "--tool-arg",
                "limit=5",
                env=env,
            )
    assert [each.target for each in api.seen] == ["/properties?limit=5"] * 2
