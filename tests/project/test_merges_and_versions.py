"""A project in a team's repository: merges, versions, and hooks for a project in a subfolder."""

import json
import os
import shlex
import subprocess
import sys

import pytest
import yaml
from xmcpgen.runtime import VERSION

from tests.support.documents import document, operation
from tests.support.projects import ROOT, generate, save, snapshot, xmcpgen


def git(folder, *words):
    who = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "core.editor=true"]
    return subprocess.run(["git", *who, *words], cwd=folder, capture_output=True, text=True).stdout


def commit(folder, *flags, **summaries):
    paths = {
        f"GET /{name}": operation(name, more={"summary": text}) for name, text in summaries.items()
    }
    generate(folder, document(paths), *flags)
    git(folder, "add", "-A"), git(folder, "commit", "-m", "Change")


@pytest.fixture
def branches(tmp_path):
    """Each changes an operation and adds one. The other also adds hosting, less its Dockerfile."""
    git(tmp_path, "init", "-b", "main")
    commit(tmp_path, a="First", m="Middle", z="Last")
    git(tmp_path, "checkout", "-b", "other")
    commit(tmp_path, "--hosting", a="One", b="Added", m="Middle", z="Last")
    git(tmp_path, "rm", "out/Dockerfile"), git(tmp_path, "commit", "--amend", "--no-edit")
    git(tmp_path, "checkout", "main")
    commit(tmp_path, a="First", m="Middle", y="Also added", z="End")
    return tmp_path


MERGES = {
    "conflict": ["merge other"],
    "diff3": ["-c merge.conflictStyle=diff3 merge other"],
    "our manifest": ["merge other", "checkout --ours out/.xmcpgen.json", "commit -am Merge"],
    "theirs": ["merge -X theirs other"],
    "squash": ["merge --squash other", "branch -D other"],
    "rebase": ["rebase other"],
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


@pytest.mark.parametrize(
    "edit", [lambda text: f"{text}My note\n", lambda text: text.replace("### `m`\n", "")]
)
def test_an_edit_made_during_a_merge_is_not_lost(branches, edit):
    git(branches, "merge", "other")
    page = branches / "out" / "TOOLS.md"
    save(page, edit(page.read_text()))
    before = snapshot(branches / "out")
    assert (
        "TOOLS.md: error: this file was edited"
        in xmcpgen("generate", cwd=page.parent, status=1).stderr
    )
    assert snapshot(branches / "out") == before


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
