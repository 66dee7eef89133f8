"""A project in a team's repository: merges, versions, and hooks for a project in a subfolder."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys

import pytest
import yaml
from xmcpgen.runtime import VERSION

from tests.support.documents import document, operation, parameter
from tests.support.projects import ROOT, generate, save, snapshot, xmcpgen


def git(folder, *words):
    who = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "core.editor=true"]
    done = subprocess.run(["git", *who, *words], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0 or "CONFLICT" in done.stdout, done.stdout + done.stderr
    return done.stdout


def commit(folder, *flags, **summaries):
    paths = {
        f"GET /{name}": operation(name, more={"summary": text}) for name, text in summaries.items()
    }
    generate(folder, document(paths), *flags)
    git(folder, "add", "-A"), git(folder, "commit", "-m", "Change")


@pytest.fixture
def branches(original, tmp_path):
    return shutil.copytree(original, tmp_path, dirs_exist_ok=True)


@pytest.fixture(scope="module")
def original(folder):
    """Each changes an operation and adds one. The other also adds hosting, less its Dockerfile."""
    git(folder, "init", "-b", "main")
    commit(folder, a="First", m="Middle", z="Last")
    git(folder, "checkout", "-b", "other")
    commit(folder, "--hosting", a="One", b="Added", m="Middle", z="Last")
    git(folder, "rm", "out/Dockerfile"), git(folder, "commit", "--amend", "--no-edit")
    git(folder, "checkout", "main")
    commit(folder, a="First", m="Middle", y="Also added", z="End")
    return folder


MERGES = {
    "conflict": ["merge other"],
    "diff3": ["-c merge.conflictStyle=diff3 merge other"],
    "our manifest": ["merge other", "checkout --ours out/.xmcpgen.json", "commit -am Merge"],
    "theirs": ["merge -X theirs other"],
    "squash": ["merge --squash other", "branch -D other"],
    "rebase": ["rebase other"],
    "cherry-pick": ["cherry-pick other"],
}


@pytest.mark.parametrize("kind", MERGES)
def test_after_a_merge_a_plain_generate_puts_things_right(branches, kind):
    for command in MERGES[kind]:
        git(branches, *command.split())
    out = branches / "out"
    xmcpgen("generate", cwd=out), xmcpgen("generate", "--check", cwd=out)
    page = (out / "TOOLS.md").read_text()
    assert all(text in page for text in ("One", "Added", "Also added", "End")) and "<<<" not in page
    assert not (out / "Dockerfile").exists()


def test_conflicts_may_be_settled_one_by_one(branches):
    commit(branches, a="Foremost", m="Middle", z="End")
    git(branches, "merge", "other")
    page = branches / "out" / "TOOLS.md"
    git(branches, "checkout", "--ours", "config.json")
    both = re.sub(r"(?m)^(<{7}|={7}|>{7}).*\n", "", page.read_text())
    assert both != page.read_text()
    save(page, both)
    xmcpgen("generate", cwd=page.parent)


def test_two_merges_in_a_row_need_one_generate(branches):
    git(branches, "checkout", "-b", "third", "main^")
    commit(branches, a="First", m="Centre", z="Last")
    for command in ("checkout main", "merge -X theirs other", "merge -X ours third"):
        git(branches, *command.split())
    xmcpgen("generate", cwd=branches / "out")
    page = (branches / "out" / "TOOLS.md").read_text()
    assert all(text in page for text in ("One", "Centre", "End"))


def test_a_merge_may_drop_a_line_that_both_sides_have(tmp_path):
    git(tmp_path, "init", "-b", "main")
    commit(tmp_path, a="Same", m="Middle", z="Same")
    git(tmp_path, "checkout", "-b", "other")
    commit(tmp_path, a="One", m="Middle", z="Same")
    git(tmp_path, "checkout", "main")
    commit(tmp_path, a="Same", m="Middle", z="End")
    git(tmp_path, "merge", "other")
    assert "Same" not in (tmp_path / "out/TOOLS.md").read_text()
    xmcpgen("generate", cwd=tmp_path / "out")


EDITS = {
    "a new line": lambda text: f"{text}My note\n",
    "a deleted line": lambda text: text.replace("### `m`\n", ""),
    "a moved line": lambda text: text.replace("### `m`\n", "") + "### `m`\n",
    "a repeated line": lambda text: f"{text}### `m`\n",
}


@pytest.mark.parametrize("edit", EDITS)
def test_an_edit_made_during_a_merge_is_not_lost(branches, edit):
    git(branches, "merge", "other")
    page = branches / "out" / "TOOLS.md"
    save(page, EDITS[edit](page.read_text()))
    before = snapshot(branches / "out")
    assert (
        "TOOLS.md: error: this file was edited"
        in xmcpgen("generate", cwd=page.parent, status=1).stderr
    )
    assert snapshot(branches / "out") == before


def vendor_publishes(folder, first="First", last="Last"):
    parameters = (parameter("p", required=False), parameter("r", required=True))
    summaries = {"a": first, "m": "Middle", "z": last}
    paths = {
        f"GET /{name}": operation(name, *parameters, more={"summary": text})
        for name, text in summaries.items()
    }
    save(folder.parent / "vendor.json", document(paths))


def refresh_and_commit(folder, **summaries):
    vendor_publishes(folder, **summaries)
    xmcpgen("generate", "--refresh", cwd=folder)
    git(folder, "commit", "-am", "Refresh")


@pytest.fixture
def follower(tmp_path):
    """A project with a copy of a vendor's document, which each of two branches has refreshed."""
    vendor_publishes(folder := tmp_path / "p")
    xmcpgen("init", "vendor.json", "p", cwd=tmp_path)
    for command in ("init -b main", "add -A", "commit -m Start", "checkout -b other"):
        git(folder, *command.split())
    refresh_and_commit(folder, first="One")
    git(folder, "checkout", "main")
    refresh_and_commit(folder, last="End")
    return folder


@pytest.mark.parametrize("is_committed", [False, True])
@pytest.mark.parametrize("history", ["status", "commit --amend -m Reworded", "merge -X ours other"])
def test_a_refresh_keeps_an_edit_of_known_lines_whatever_git_holds(follower, history, is_committed):
    git(follower, *history.split())
    copy = follower / "spec/vendor.json"
    save(copy, copy.read_text().replace('"required": false', '"required": true', 1))
    if is_committed:
        xmcpgen("generate", cwd=follower), git(follower, "commit", "-am", "Require p")
    vendor_publishes(follower, first="Newest")
    before = snapshot(follower / "spec")
    said = xmcpgen("generate", "--refresh", cwd=follower, status=1).stderr
    assert "vendor.json: error: this file was edited" in said
    assert snapshot(follower / "spec") == before


def test_a_refresh_replaces_a_copy_that_git_merged(follower, monkeypatch):
    git(follower, "merge", "other")
    vendor_publishes(follower, first="Newest")
    index = (follower / ".git/index").read_bytes()
    monkeypatch.setenv("GIT_INDEX_FILE", str(follower / ".git/index"))  # As in a hook.
    xmcpgen("generate", "--refresh", cwd=follower)
    assert "Newest" in (follower / "spec/vendor.json").read_text()
    assert (follower / ".git/index").read_bytes() == index


def test_a_downgrade_is_refused_and_an_upgrade_announced(tmp_path):
    out = generate(tmp_path, document({"GET /a": operation("a")})).folder
    manifest = json.loads((out / ".xmcpgen.json").read_text())
    save(out / ".xmcpgen.json", {**manifest, "version": "0.10.0"})
    for command in ("generate", "docs"):
        assert "a newer xmcpgen (0.10.0)" in xmcpgen(command, cwd=out, status=1).stderr
    del manifest["version"]
    save(out / ".xmcpgen.json", {**manifest, "format": 1})
    assert f"from xmcpgen 0.1.0 to {VERSION}" in xmcpgen("generate", cwd=out).stdout
    assert "from xmcpgen" not in xmcpgen("generate", cwd=out).stdout


def test_generated_files_are_marked_beside_the_users_own_attributes(tmp_path):
    save(tmp_path / "out" / ".gitattributes", "*.png binary")
    out = generate(tmp_path, document({"GET /a": operation("a")})).folder
    git(out, "init")
    generated = json.loads((out / ".xmcpgen.json").read_text())["generated"]
    said = git(out, "check-attr", "linguist-generated", *generated, "src/acme_mcp/custom.py")
    unmarked = [line.partition(":")[0] for line in said.splitlines() if not line.endswith(": set")]
    assert unmarked == ["src/acme_mcp/py.typed", "src/acme_mcp/custom.py"]
    assert (out / ".gitattributes").read_text().startswith("*.png binary\n")


def test_every_hook_works_for_a_project_in_a_subfolder(tmp_path):
    xmcpgen("init", ROOT / "docs" / "bookshop.yaml", "servers/shop", cwd=tmp_path)
    for hook in yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text()):
        xmcpgen(*shlex.split(hook["entry"])[1:], "--project", "servers/shop", cwd=tmp_path)
    assert os.listdir(tmp_path) == ["servers"]


def test_the_workflow_reports_what_a_pull_request_breaks(tmp_path):
    xmcpgen("init", ROOT / "docs" / "bookshop.yaml", "shop", cwd=tmp_path)
    shop = tmp_path / "shop"
    git(shop, "init"), git(shop, "add", "-A"), git(shop, "commit", "-m", "Start")
    save(
        shop / "overlay.yaml", (shop / "overlay.yaml").read_text().replace("list_orders", "orders")
    )
    xmcpgen("generate", cwd=shop), git(shop, "commit", "-am", "Rename")
    workflow = yaml.safe_load((shop / ".github/workflows/xmcpgen.yml").read_text())
    script = f'xmcpgen() {{ "{sys.executable}" -m xmcpgen "$@"; }}\n'
    script += workflow["jobs"]["diff"]["steps"][-1]["run"]
    variables = {**os.environ, "RUNNER_TEMP": tmp_path, "GITHUB_STEP_SUMMARY": tmp_path / "summary"}
    done = subprocess.run(["bash", "-eo", "pipefail", "-c", script], cwd=shop, env=variables)
    assert done.returncode == 1 and "### Breaking" in (tmp_path / "summary").read_text()
