"""Regeneration keeps a project current, and never loses what its user wrote."""

import errno
import json
import os
import shutil
import subprocess
import sys
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor

import pytest
from xmcpgen.project.writer import locked

from tests.support.documents import document, operation, overlay, parameter
from tests.support.projects import ROOT, Project, eventually, generate, save, snapshot, xmcpgen

OLD = document({"GET /a": operation("a")})
NEW = document({"GET /a": operation("a", parameter("q", required=True)), "POST /b": operation("b")})


@pytest.fixture(scope="module")
def original(folder):
    generate(folder, OLD)
    return folder


@pytest.fixture
def project(original, tmp_path):
    shutil.copytree(original, tmp_path, dirs_exist_ok=True)
    return Project(tmp_path / "out")


def change_document(project, spec=NEW):
    save(project.folder.parent / "config.json", spec)


def again(project, *flags, status=0):
    return xmcpgen("generate", *flags, cwd=project.folder, status=status)


def test_unchanged_files_are_not_touched(project):
    def stamps():
        return {
            name: (project.folder / name).stat().st_mtime_ns for name in snapshot(project.folder)
        }

    before = stamps()
    assert "Up to date" in xmcpgen("generate", cwd=project.package).stdout
    assert stamps() == before
    change_document(project)
    said = again(project).stdout
    assert "breaking: a `q` is new and required" in said and "safety: b is a newly exposed" in said
    touched = {name.rpartition("/")[2] for name, stamp in stamps().items() if stamp != before[name]}
    assert touched == {
        "README.md",
        "TOOLS.md",
        "tools.json",
        "models.py",
        "api.py",
        ".xmcpgen.json",
    }


@pytest.mark.parametrize("command", ["generate", "docs"])
def test_check_shows_the_difference_and_writes_nothing(project, command):
    xmcpgen(command, "--check", cwd=project.folder)
    change_document(project)
    before = snapshot(project.folder)
    assert "+| [`b`](#b)" in xmcpgen(command, "--check", cwd=project.folder, status=1).stdout
    assert snapshot(project.folder) == before


def test_edited_and_foreign_files_are_not_overwritten(project, tmp_path):
    save(project.package / "api.py", "# mine")
    again(project, "--check", status=1)
    change_document(project)
    before = snapshot(project.folder)
    assert "api.py: error: this file was edited" in again(project, status=1).stderr
    assert snapshot(project.folder) == before
    again(project, "--force")
    again(project, "--check")
    for name in ("README.md", "pyproject.toml"):
        save(tmp_path / name.lower() / name, "# mine")
        said = xmcpgen(
            "generate", "config.json", "--out", name.lower(), cwd=tmp_path, status=1
        ).stderr
        assert "not written by xmcpgen" in said and snapshot(tmp_path / name.lower()) == {
            name: b"# mine"
        }


def test_docs_shares_the_projects_record_and_spares_other_files(project, tmp_path):
    change_document(project)
    xmcpgen("docs", cwd=project.folder)
    again(project, "--check", status=1)
    change_document(project, document({"GET /c": operation("c")}))
    again(project)
    save(tmp_path / "NOTES.md", "mine")
    xmcpgen("docs", "--out", "NOTES.md", cwd=tmp_path, status=1)
    xmcpgen("docs", cwd=tmp_path)
    assert (tmp_path / "TOOLS.md").read_bytes() == (project.folder / "TOOLS.md").read_bytes()


def test_only_our_own_stale_files_are_removed(project):
    again(project, "--hosting")
    save(mine := project.package / "runtime" / "mine.py", "")
    shutil.rmtree(project.folder / "tests")
    pyproject = project.folder / "pyproject.toml"
    save(pyproject, pyproject.read_text().replace("hosting = true", ""))
    again(project)
    assert not (project.package / "runtime" / "hosting").exists() and mine.exists()
    assert (project.folder / "Dockerfile").exists() and not (project.folder / "tests").exists()


def test_the_users_pyproject_survives_and_requirements_stay_current(project):
    path = project.folder / "pyproject.toml"
    text = path.read_text().replace('"mcp>=2.4.1,<2.5",', '"mcp>=1",\n    "pandas",  # for reports')
    save(path, text + "\n[tool.mine]\nkey = 1  # keep me\n")
    again(project, "--check", status=1)
    again(project)
    assert "# keep me" in path.read_text() and "# for reports" in path.read_text()
    listed = tomllib.loads(path.read_text())["project"]["dependencies"]
    assert {"pandas", "mcp>=2.4.1,<2.5"} <= set(listed) and "mcp>=1" not in listed


@pytest.mark.parametrize(
    ("project_line", "own_line", "message"),
    [
        ('dependencies = "pandas"', "", "[project] dependencies: Input should be a valid list"),
        ("dependencies = [1]", "", "[project] dependencies.0: Input should be a valid string"),
        ('optional-dependencies = {code = "x"}', "", "[project] optional-dependencies.code"),
        ("", "templates = 1", "[tool.xmcpgen] templates: Input should be a path"),
    ],
)
def test_a_mistyped_value_in_pyproject_is_named(project, project_line, own_line, message):
    path = project.folder / "pyproject.toml"
    own = path.read_text().rpartition("[tool.xmcpgen]")[2]
    save(path, f'[project]\nname = "a"\n{project_line}\n[tool.xmcpgen]\n{own_line}{own}')
    assert message in again(project, status=1).stderr


def test_a_project_table_may_be_inline(project):
    path = project.folder / "pyproject.toml"
    own = path.read_text().rpartition("[tool.xmcpgen]")[2]
    save(path, f'project = {{name = "a", version = "1"}}\n[tool.xmcpgen]{own}')
    again(project)
    assert "search" in tomllib.loads(path.read_text())["project"]["optional-dependencies"]


def test_a_checkout_with_crlf_is_neither_an_edit_nor_drift(project):
    for name, content in snapshot(project.folder).items():
        save(project.folder / name, content.replace(b"\n", b"\r\n"))
    again(project, "--check")
    change_document(project)
    again(project)
    again(project, "--check")


def test_overlays_are_remembered_and_all_is_not(tmp_path):
    save(
        tmp_path / "config.json", document({f"GET /{n}": operation(n, exposed=None) for n in "ab"})
    )
    save(tmp_path / "o.json", overlay({"target": "$.paths['/a'].get", "update": {"x-mcp": True}}))
    project = Project(tmp_path / "acme-mcp")
    xmcpgen("generate", "--overlay", "o.json", "--all", cwd=tmp_path)
    again(project, "--check")
    xmcpgen("generate", "config.json", cwd=tmp_path)
    assert list(project.tools) == ["a"]


def test_a_project_is_not_renamed_away_from_its_custom_code(project):
    assert "copy custom.py" in again(project, "--name", "other", status=1).stderr


def test_a_manifest_cant_reach_outside_the_project(project):
    manifest = json.loads((project.folder / ".xmcpgen.json").read_text())
    manifest["generated"]["../config.json"] = "x"
    save(project.folder / ".xmcpgen.json", manifest)
    assert "damaged" in again(project, status=1).stderr
    again(project, "--force")
    assert (project.folder.parent / "config.json").exists()


class Killed(BaseException):
    pass


def failing_at(step, original, failure):
    calls = iter(range(1000))

    def sometimes(*arguments):
        if next(calls) == step:
            raise failure
        return original(*arguments)

    return sometimes


@pytest.mark.parametrize(("function", "step"), [("fsync", 0), ("fsync", 1), ("replace", 3)])
def test_a_full_disk_changes_nothing(project, monkeypatch, function, step):
    change_document(project)
    before, full = snapshot(project.folder), OSError(errno.ENOSPC, "No space left on device")
    monkeypatch.setattr(os, function, failing_at(step, getattr(os, function), full))
    assert "No space left" in again(project, status=1).stderr
    assert snapshot(project.folder) == before
    again(project)


@pytest.mark.parametrize("step", range(7))
def test_after_a_kill_the_next_run_recovers_without_force(project, monkeypatch, step):
    save(project.package / "custom.py", "# mine")
    change_document(project)
    monkeypatch.setattr(os, "replace", failing_at(step, os.replace, Killed))
    with pytest.raises(Killed):
        again(project)
    change_document(project, document({"GET /c": operation("c", parameter("z"))}))
    again(project)
    again(project, "--check")
    assert (project.package / "custom.py").read_text() == "# mine"
    assert not (project.folder / ".xmcpgen-staging").exists()


def test_templates_override_one_at_a_time(project):
    save(project.folder / "own/README.md.j2", "Ours: {{ catalog.command }}\n")
    again(project, "--templates", "own")
    assert (project.folder / "README.md").read_text() == "Ours: acme-mcp\n"
    save(project.folder / "own/README.md.j2", "\n{{ nothing }}")
    assert "README.md.j2:2: error" in again(project, status=1).stderr
    save(project.folder / "own/REDME.md.j2", "")
    assert "overrides nothing" in again(project, status=1).stderr


@pytest.mark.parametrize(
    ("template", "line", "missing"),
    [
        ("src/package/__main__.py", "from .runtime.serving import run", "serving.run"),
        ("src/package/__main__.py", "from .runtime import cli, gone", "gone"),
        ("src/package/__main__.py", "from .runtime.cli import gone", "cli.gone"),
        ("src/package/__init__.py", "def app():\n    from .runtime.web import *", "web"),
        ("src/package/api.py", "import {{ catalog.package }}.runtime.hosting", "hosting"),
    ],
)
def test_an_override_that_imports_what_has_moved_stops_the_run(project, template, line, missing):
    save(project.folder / f"own/{template}.j2", f"{line}\n")
    before = snapshot(project.folder)
    said = again(project, "--templates", "own", "--force", status=1).stderr
    assert f"{template}.j2: error: it imports acme_mcp.runtime.{missing}," in said
    assert snapshot(project.folder) == before


def test_a_module_that_the_run_removes_counts_as_moved(project):
    save(project.folder / "own/src/package/api.py.j2", "from .runtime import hosting\n")
    again(project, "--templates", "own", "--hosting")
    pyproject = project.folder / "pyproject.toml"
    save(pyproject, pyproject.read_text().replace("hosting = true", ""))
    for flags in ([], ["--check"]):
        assert "acme_mcp.runtime.hosting," in again(project, *flags, status=1).stderr


def test_an_override_may_import_all_that_is_there(project):
    main = (ROOT / "templates/src/package/__main__.py.j2").read_text()
    own = (
        "import json\nfrom .runtime import VERSION\nfrom .runtime.extend import *\n"
        "try:\n    from .runtime import gone\nexcept ImportError:\n    pass\n"
    )
    save(project.folder / "own/src/package/__main__.py.j2", own + main)
    again(project, "--templates", "own")
    project.run("list")


def test_watch_follows_every_input_and_survives_a_half_saved_file(tmp_path):
    save(tmp_path / "config.json", {**OLD, "paths": {"/a": {"$ref": "parts/a.json"}}})
    save(tmp_path / "parts/a.json", {"get": operation("first")})
    save(tmp_path / "o.json", overlay())
    log, catalog = tmp_path / "log", tmp_path / "acme-mcp/src/acme_mcp/tools.json"
    command = [sys.executable, "-m", "xmcpgen", "generate", "--overlay", "o.json", "--watch"]
    with log.open("w") as output:
        process = subprocess.Popen(command, cwd=tmp_path, stdout=output, stderr=output)
    try:
        eventually(lambda: "Watching" in log.read_text())
        save(tmp_path / "parts/a.json", '{"get": {')
        eventually(lambda: "not valid JSON" in log.read_text())
        save(tmp_path / "parts/a.json", {"get": operation("second")})
        eventually(lambda: "second" in catalog.read_text())
        save(tmp_path / "o.json", overlay({"target": "$.info.title", "update": "Acme API v3"}))
        eventually(lambda: "Acme API v3" in catalog.read_text())
    finally:
        process.kill()


def test_watch_sees_a_save_during_its_first_run(tmp_path):
    save(tmp_path / "config.json", OLD), save(tmp_path / "new.json", NEW)
    saving = (
        "import os; from xmcpgen import cli; from xmcpgen.spec.validation import Excerpt;"
        "Excerpt.validate = lambda *_: os.path.exists('new.json') and "
        "os.replace('new.json', 'config.json'); cli.main(['generate', '--watch'])"
    )
    log = tmp_path / "log"
    with log.open("w") as output:
        process = subprocess.Popen([sys.executable, "-c", saving], cwd=tmp_path, stderr=output)
    try:
        eventually(lambda: "Watching" in log.read_text())
        assert list(Project(tmp_path / "acme-mcp").tools) == ["a", "b"]
    finally:
        process.kill()


def test_runs_take_turns_and_each_sees_what_the_last_recorded(project, tmp_path):
    change_document(project)
    logs, runs = [tmp_path / f"log{n}" for n in range(3)], []
    with locked(project.folder):
        for log, flags in zip(logs, ([], ["--hosting"], []), strict=True):
            with log.open("w") as output:
                command = [sys.executable, "-m", "xmcpgen", "generate", *flags]
                runs.append(subprocess.Popen(command, cwd=project.folder, stderr=output))
        eventually(lambda: all("Waiting for another run" in log.read_text() for log in logs))
        assert list(project.tools) == ["a"]
    assert [run.wait(60) for run in runs] == [0, 0, 0]
    again(project, "--check")
    assert (project.package / "runtime" / "hosting").exists()
    assert not (project.folder / ".xmcpgen-staging").exists()


def test_the_lock_admits_one_at_a_time_though_its_file_comes_and_goes(tmp_path):
    def enter(_):
        with locked(tmp_path / "new" / "out"):
            (tmp_path / "inside").mkdir()
            time.sleep(0.001)
            (tmp_path / "inside").rmdir()

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(enter, range(300)))
    assert not snapshot(tmp_path)


@pytest.mark.parametrize(("spec", "flags"), [(OLD, ["--check"]), (document({}), [])])
def test_a_first_run_that_writes_nothing_leaves_no_folder(tmp_path, spec, flags):
    save(tmp_path / "config.json", spec)
    xmcpgen("generate", "--out", "new/out", *flags, cwd=tmp_path, status=1)
    assert os.listdir(tmp_path) == ["config.json"]


def test_an_unchanged_run_misses_no_change(tmp_path):
    save(tmp_path / "q.json", {"type": "string"})
    save(tmp_path / "o.json", overlay({"target": "$.info", "update": {"title": "First"}}))
    spec = document({"GET /a": operation("a", parameter("q", schema={"$ref": "q.json"}))})
    project = generate(tmp_path, spec, "--overlay", "o.json")
    again(project, "--check", "--hosting", status=1)
    custom = "@tool()\nasync def report() -> None: ...\n"
    for path, old, new in (
        (tmp_path / "q.json", "string", "number"),
        (tmp_path / "o.json", "First", "Other"),
        (project.package / "custom.py", '"""Your', f'{custom}"""Your'),
    ):
        original = path.read_text()
        save(path, original.replace(old, new))
        again(project, "--check", status=1)
        save(path, original)
        again(project, "--check")
