"""What a vendor ships: the README, the registry's entry and the bundle."""

import json
import os
import re
import shlex
import shutil
import sys
import tomllib
import zipfile
from importlib.metadata import Distribution

import pytest
import yaml

from tests.support.documents import document, operation
from tests.support.pages import broken_links, read_page
from tests.support.projects import Project, generate, init, save, snapshot, xmcpgen

KEY = {"type": "apiKey", "in": "header", "name": "X-Key"}
PUBLISHED = {"registry_name": "example.acme/acme-mcp", "public_url": "https://mcp.acme.example"}
CUSTOM = '''
from .api import Api
from .helpers.words import GREETING
from .runtime.extend import tool

@tool(read_only=True)
async def greet(api: Api) -> str:
    """Say hello."""
    return GREETING
'''


def spec(mcp=None, schemes=None, security=None, server="https://api.acme.example"):
    return document(
        {"GET /pets": operation("listPets")},
        mcp=mcp,
        schemes=schemes or {"key": KEY},
        security=security or [{"key": []}],
        servers=[{"url": server}],
    )


@pytest.fixture(scope="module")
def original(folder):
    return generate(folder, spec(PUBLISHED), "--hosting")


@pytest.fixture
def project(original, tmp_path):
    shutil.copytree(original.folder.parent, tmp_path, dirs_exist_ok=True)
    return Project(tmp_path / "out")


def edit_pyproject(project, old, new):
    path = project.folder / "pyproject.toml"
    assert old in path.read_text()
    save(path, path.read_text().replace(old, new))


def run(project, *arguments, status=0):
    return xmcpgen(*arguments, cwd=project.folder, status=status)


def entry(project):
    return json.loads((project.folder / "server.json").read_text("utf-8"))


def bundled(project):
    project.said = run(project, "bundle", "--out", "../a.mcpb").stderr
    with zipfile.ZipFile(project.folder.parent / "a.mcpb") as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def test_the_readme_works_away_from_the_repository(project):
    urls = '[project.urls]\ndocumentation = "https://docs.acme.example/mcp"\n[project.scripts]'
    edit_pyproject(project, "[project.scripts]", urls)
    run(project, "generate")
    path = project.folder / "README.md"
    page = read_page(path)
    links = [each["href"] for each in page.select("a")]
    assert all(each.startswith("https://") for each in links)
    assert "https://docs.acme.example/mcp" in links
    assert sum("install" in each for each in links) == 4
    assert "-- uvx acme-mcp" in page.text and "https://mcp.acme.example/mcp" in page.text
    assert "<!-- mcp-name: example.acme/acme-mcp -->" in path.read_text()
    guide = project.folder / "DEVELOPING.md"
    for words in ("xmcpgen generate", "custom.py", "/ready", "_AUTH=", "_PUBLIC_URL", "_REDIS_URL"):
        assert words in guide.read_text() and words not in page.text
    assert not broken_links(guide)


def test_an_unpublished_name_is_never_given_to_uvx(project):
    save(project.folder.parent / "config.json", spec())
    run(project, "generate")
    text = (project.folder / "README.md").read_text()
    assert "uvx --from PACKAGE acme-mcp" in text and "uvx acme-mcp" not in text
    assert "mcp-name" not in text and not (project.folder / "server.json").exists()


def test_a_guide_of_the_users_own_is_left_alone(tmp_path):
    guide = save(tmp_path / "out/DEVELOPING.md", "Ours")
    project = generate(tmp_path, spec())
    run(project, "generate", "--check")
    assert guide.read_text() == "Ours"
    guide.unlink()
    run(project, "generate")
    assert "xmcpgen generate" in guide.read_text()


def test_the_registry_entry(project):
    edit_pyproject(project, "An MCP server for Acme API", "Many words. " * 20)
    urls = '[project.urls]\n"Source Code" = "https://github.com/acme/mcp.git"\n[project.scripts]'
    edit_pyproject(project, "[project.scripts]", urls)
    run(project, "generate")
    listed = entry(project)
    assert listed["name"] == "example.acme/acme-mcp" and 90 < len(listed["description"]) <= 100
    assert listed["repository"] == {"url": "https://github.com/acme/mcp", "source": "github"}
    assert listed["remotes"] == [{"type": "streamable-http", "url": "https://mcp.acme.example/mcp"}]
    (package,) = listed["packages"]
    assert (package["registryType"], package["identifier"]) == ("pypi", "acme-mcp")
    token = package["environmentVariables"][0]
    assert token["name"] == "ACME_MCP_TOKEN" and token["isSecret"] and token["isRequired"]


def test_a_private_package_is_listed_by_its_address_alone(project):
    private = 'name = "ours"\nclassifiers = ["Private :: Do Not Upload"]'
    edit_pyproject(project, 'name = "acme-mcp"', private)
    run(project, "generate")
    assert "packages" not in entry(project) and entry(project)["remotes"]
    assert "uvx acme-mcp" not in (project.folder / "README.md").read_text()
    save(project.folder.parent / "config.json", spec({"registry_name": "example.acme/a"}))
    assert "no `public_url`" in run(project, "generate", status=1).stderr


def test_everything_follows_the_projects_version(project):
    assert project.run("--version", read_only="nonsense").stdout == "acme-mcp 0.1.0\n"
    edit_pyproject(project, 'version = "0.1.0"', 'version = "2.5.0"')
    assert project.run("--version").stdout == "acme-mcp 2.5.0\n"
    assert '+  "version": "2.5.0"' in run(project, "generate", "--check", status=1).stdout
    run(project, "generate")
    assert entry(project)["version"] == entry(project)["packages"][0]["version"] == "2.5.0"
    assert "build/acme-mcp-2.5.0.mcpb is written" in run(project, "bundle").stdout
    assert json.loads(bundled(project)["manifest.json"])["version"] == "2.5.0"


@pytest.mark.parametrize(
    "old, new, message",
    [
        ('version = "0.1.0"', 'dynamic = ["version"]', "needs the project's version"),
        ('version = "0.1.0"', 'version = "../1"', "needs the project's version"),
        ('version = "0.1.0"', "version = 1.0", "[project] version: Input should be"),
        ('name = "acme-mcp"', 'name = "other"', "`uvx acme-mcp` would run somebody else's"),
    ],
)
def test_a_project_that_cant_be_listed_is_refused(project, old, new, message):
    edit_pyproject(project, old, new)
    assert message in run(project, "generate", status=1).stderr


def test_only_the_bundle_minds_a_dynamic_version_in_an_unlisted_project(tmp_path):
    project = generate(tmp_path, spec())
    edit_pyproject(project, 'version = "0.1.0"', 'dynamic = ["version"]')
    run(project, "generate", "--check")
    assert "a bundle needs the project's version" in run(project, "bundle", status=1).stderr


def test_the_bundle_has_what_belongs_and_no_secret(project, tmp_path, api):
    own = {"custom.py": CUSTOM, "helpers/words.py": "GREETING = 'hi'", "rates.csv": "1"}
    own["pages/error.html"] = "Ours"
    for name, text in own.items():
        save(project.package / name, text)
    save(project.folder / "LICENSE", "Terms")
    edit_pyproject(project, '"py.typed"', '"py.typed", "rates.csv", "*.json", "**/*"')
    for name in (".env", "prod.env", "keys.json", "tls.key", "store.db", ".acme-mcp/store.db"):
        save(project.folder / name, "hunter2")
        save(project.package / name, "hunter2")
    save(project.folder / "src/.venv/site.py", "hunter2")
    outside = save(tmp_path / "outside/secrets.py", "KEY = 'hunter2'")
    (project.package / "linked.py").symlink_to(outside)
    (project.package / "folder").symlink_to(outside.parent)
    (project.package / "settings.py").symlink_to(project.folder / "prod.env")
    run(project, "generate")

    files = bundled(project)

    assert not [name for name, content in files.items() if b"hunter2" in content]
    assert {"LICENSE", "README.md", *(f"src/acme_mcp/{name}" for name in own)} <= files.keys()
    assert b"config.json" not in files["pyproject.toml"] and "left out" in project.said
    unpacked = Project(tmp_path / "unpacked")
    for name, content in files.items():
        save(unpacked.folder / name, content)
    manifest = json.loads(files["manifest.json"])
    unpacked.command = [sys.executable, unpacked.folder / manifest["server"]["entry_point"]]
    with unpacked.stdio(api, token="t") as client:
        assert client.tools().keys() == {each["name"] for each in manifest["tools"]}
        assert client.call("greet").body == "hi" and not client.call("list_pets").failed
    assert api.only.headers["X-Key"] == "t"


@pytest.mark.parametrize("name", ["src/acme_mcp/custom.py", "README.md"])
def test_a_needed_file_outside_the_project_stops_the_bundle(project, tmp_path, name):
    moved = shutil.move(project.folder / name, tmp_path)
    (project.folder / name).symlink_to(moved)
    assert "not a file of the project" in run(project, "bundle", status=1).stderr
    assert not (project.folder / "build").exists()


def test_the_files_that_pyproject_names_are_packed(project):
    save(project.folder / "legal/TERMS.txt", "Terms")
    save(project.package / "rates.csv", "1")
    edit_pyproject(project, "readme =", 'license-files = ["legal/*.txt", ""]\nreadme =')
    edit_pyproject(project, "acme_mcp = [", '"*" = ["rates.csv"]\nacme_mcp = [')
    assert {"legal/TERMS.txt", "src/acme_mcp/rates.csv"} <= bundled(project).keys()
    assert not project.said


def test_a_stale_server_is_not_bundled(project):
    hidden = document({"GET /pets": operation("listPets", requires_confirmation=True)})
    save(project.folder.parent / "config.json", hidden)
    before = snapshot(project.folder)
    assert "Run `xmcpgen generate` first" in run(project, "bundle", status=1).stderr
    assert snapshot(project.folder) == before


def test_bundle_says_how_it_is_used(project, tmp_path):
    assert "--project" in xmcpgen("bundle", cwd=tmp_path, status=2).stderr
    assert ".mcpb" in run(project, "bundle", "--out", "pyproject.toml", status=2).stderr
    for name in ("a.mcpb", "b.mcpb"):
        xmcpgen("bundle", "--project", "out", "--out", name, cwd=tmp_path)
        (project.package / "custom.py").touch()
    assert (tmp_path / "a.mcpb").read_bytes() == (tmp_path / "b.mcpb").read_bytes()


TWO_KEYS = {"key": KEY, "app": {**KEY, "name": "X-App"}}
FLOW = {"clientCredentials": {"tokenUrl": "https://api.acme.example/token", "scopes": {}}}


@pytest.mark.parametrize(
    "given, secret, required",
    [
        (spec(), {"token"}, {"token"}),
        (spec(server="/v1", security=[{"key": []}, {}]), {"token"}, {"base_url"}),
        (
            spec(schemes=TWO_KEYS, security=[{"key": [], "app": []}]),
            {"token_key", "token_app"},
            {"token_key", "token_app"},
        ),
        (
            spec(schemes=TWO_KEYS, security=[{"key": []}, {"app": []}]),
            {"token", "token_key", "token_app"},
            set(),
        ),
        (
            spec(schemes={"key": {"type": "oauth2", "flows": FLOW}}),
            {"token", "client_secret"},
            set(),
        ),
    ],
    ids=["one key", "an optional key", "both keys", "either key", "client credentials"],
)
def test_the_bundle_asks_for_each_credential(tmp_path, api, given, secret, required):
    project = generate(tmp_path, given)
    manifest = json.loads(bundled(project)["manifest.json"])
    settings = manifest["user_config"]
    assert {key for key, each in settings.items() if each["sensitive"]} == secret
    assert {key for key, each in settings.items() if each["required"]} == required
    # As a host does it: what has neither a value nor a default stays a placeholder.
    values = {key: each["default"] for key, each in settings.items() if "default" in each}
    values |= {**dict.fromkeys(required or ["token"], "typed"), "base_url": api.url}
    placeholders = {f"${{user_config.{key}}}": str(value) for key, value in values.items()}
    asked = manifest["server"]["mcp_config"]["env"]
    environment = {name: placeholders.get(value, value) for name, value in asked.items()}
    project.run("call", "list_pets", plain=environment)
    assert "user_config" not in str(api.only.headers)
    assert ("typed" in str(api.only.headers)) == (required != {"base_url"})


@pytest.mark.parametrize("mode", ["list", "code"])
def test_the_bundle_offers_scripts_only_if_it_installs_the_sandbox(tmp_path, mode):
    files = bundled(generate(tmp_path, spec({"tool_mode": mode})))
    offered = json.loads(files["manifest.json"])["user_config"]["tool_mode"]["description"]
    needed = tomllib.loads(files["pyproject.toml"].decode())["project"]["dependencies"]
    assert ("code" in offered) == ("pydantic-monty" in str(needed)) == (mode == "code")


@pytest.mark.parametrize(
    "given, semver", [(">= 3.11, !=3.12.1, <3.15", ">=3.11 <3.15"), ("~=3.12", ">=3.12")]
)
def test_the_bundles_python_version_is_a_semver_range(project, given, semver):
    edit_pyproject(project, '">=3.11"', f'"{given}"')
    manifest = json.loads(bundled(project)["manifest.json"])
    assert manifest["compatibility"] == {"runtimes": {"python": semver}}


@pytest.mark.parametrize("client", ["claude-desktop", "cursor", "vscode"])
def test_a_printed_entry_starts_the_server_from_anywhere(project, api, client):
    said = project.run("connect", client, token="hunter2")
    (servers,) = json.loads(said.stdout).values()
    (entry,) = servers.values()
    assert entry["env"] == {"ACME_MCP_TOKEN": "YOUR_TOKEN"} and "hunter2" not in said.stderr
    project.command = [entry["command"], *entry["args"]]
    assert os.path.isabs(entry["command"])
    assert "list_pets" in project.run("list", plain={"PATH": ""}).stdout


@pytest.mark.parametrize("client", ["claude-code", "codex"])
def test_a_printed_command_names_the_env_file_and_none_of_its_values(project, client):
    file = save(project.folder / "my settings.env", "ACME_MCP_TOKEN=hunter2")
    words = shlex.split(project.run("--env-file", file.name, "connect", client).stdout)
    assert words[:3] == [client.partition("-")[0], "mcp", "add"]
    assert words[4:] == ["--", sys.executable, "-P", "-m", "acme_mcp", "--env-file", str(file)]


def test_old_requirements_are_replaced_once(project):
    edit_pyproject(project, "sse-starlette>=3.2", "sse-starlette>=3")
    path = project.folder / "pyproject.toml"
    path.write_text(re.sub(r'; python_version[^"]*', "", path.read_text()))
    run(project, "generate")
    run(project, "generate", "--check")
    assert re.findall(r'sse-starlette[^"]*', path.read_text()) == ["sse-starlette>=3.2"]
    assert re.findall(r"onnxruntime[\d.>=]*(.)", path.read_text()) == [";"]


@pytest.mark.parametrize(
    "url, pinned",
    [("https://git.example/x", "git+https://git.example/x@abc"), ("https://a:b@git.example/x", "")],
)
def test_the_workflow_needs_nothing_that_a_fork_lacks(tmp_path, monkeypatch, url, pinned):
    record = tmp_path / "site/xmcpgen-9.dist-info/direct_url.json"
    save(record, {"url": url, "vcs_info": {"vcs": "git", "commit_id": "abc"}})
    monkeypatch.setattr(
        "importlib.metadata.distributions", lambda **_: [Distribution.at(record.parent)]
    )
    text = (init(tmp_path, spec()).folder / ".github/workflows/xmcpgen.yml").read_text()
    assert yaml.safe_load(text)["env"] == {"XMCPGEN": pinned} and "${{" not in text


def test_on_windows_with_the_document_on_another_drive(tmp_path, monkeypatch):
    def relpath(path, start=".", real=os.path.relpath):
        if "drive-d" in str(path) and "drive-d" not in os.path.abspath(start):
            raise ValueError("path is on mount 'D:', start on mount 'C:'")
        return real(path, start)

    monkeypatch.setattr("os.path.relpath", relpath)
    monkeypatch.setattr("platform.system", lambda: "Windows")
    far = save(tmp_path / "drive-d/config.json", spec())
    said = xmcpgen("generate", far, "--out", "out", "--name", "acme", cwd=tmp_path).stdout
    assert '$env:ACME_MCP_TOKEN = "YOUR_TOKEN"' in said and "export" not in said
    xmcpgen("generate", "--check", cwd=tmp_path / "out")
    xmcpgen("init", far, "copied", "--name", "acme", cwd=tmp_path)
    xmcpgen("generate", "--refresh", cwd=tmp_path / "copied")
