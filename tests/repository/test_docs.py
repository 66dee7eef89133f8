"""The manual says what the product does: its tables are generated, and its tutorial is run."""

import json
import os
import re
import shutil
import subprocess
import sys

import jsonschema_rs
import pytest
import yaml

from tests.support.api import Answer
from tests.support.clients import agree
from tests.support.expected import assert_expected
from tests.support.projects import EXAMPLES, ROOT, Project, save, xmcpgen
from tests.support.reference_tables import editor_schema, tables

DOCS = ROOT / "docs"
PAGES = [
    ROOT / "README.md",
    ROOT / "CHANGELOG.md",
    *DOCS.rglob("*.md"),
    *EXAMPLES.glob("*/README.md"),
]


def blocks(page):
    return re.findall(r"(?ms)^```(\w+)\n(.*?)^```", page.read_text("utf-8"))


def test_the_reference_tables_are_fresh():
    unused = tables()
    for page in (DOCS / "reference").glob("*.md"):
        text = re.sub(
            r"(?s)(<!-- table: (\w+) -->\n).*?(<!-- end -->)",
            lambda match: f"{match[1]}\n{unused.pop(match[2])}\n\n{match[3]}",
            page.read_text("utf-8"),
        )
        assert_expected(page, text)
    assert not unused


def test_the_editor_schema_takes_the_examples_and_refuses_a_misspelling():
    assert_expected(DOCS / "x-mcp.schema.json", json.dumps(editor_schema(), indent=2) + "\n")
    validator = jsonschema_rs.validator_for(editor_schema())
    for path in (*EXAMPLES.glob("*/*.yaml"), *EXAMPLES.glob("*/*.json")):
        validator.validate(yaml.safe_load(path.read_text("utf-8")))
    wrong = {"x-mcp": {"requires_confirmaton": True}}
    assert not validator.is_valid({"paths": {"/a": {"post": wrong}}})
    assert not validator.is_valid({"actions": [{"update": wrong}]})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.relative_to(ROOT).as_posix())
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8").lower())
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


class Reader:
    """Follows a page. In place of `pip install`, the project's command runs from its source."""

    def __init__(self, folder, project):
        self.cwd, self._project = folder, project
        for name, module in (("xmcpgen", "xmcpgen"), ("bookshop-mcp", project.module)):
            script = f'#!/bin/sh\nexec "{sys.executable}" -m {module} "$@"\n'
            save(folder / "bin" / name, script).chmod(0o755)
        path = f"{folder / 'bin'}{os.pathsep}{os.defpath}"
        self._environment = project.environment(base_url=None, plain={"PATH": path})

    def console(self, text):
        for step in re.split(r"(?m)^\$ ", text)[1:]:
            command, *shown = step.splitlines()
            if command.startswith("cd "):
                self.cwd /= command.removeprefix("cd ")
            elif not command.startswith("pip "):
                options = {"cwd": self.cwd, "env": self._environment, "text": True}
                printed = subprocess.check_output(command, shell=True, **options)
                assert set(shown) <= set(printed.splitlines()), printed

    def diff(self, text):
        name, *lines = text.splitlines(keepends=True)
        old, new = ("".join(each[1:] for each in lines if each[0] != other) for other in "+-")
        path = self.cwd / name.removeprefix("--- ").strip()
        assert path.read_text().count(old) == 1
        save(path, path.read_text().replace(old, new))

    def python(self, text):
        path = self._project.package / "custom.py"
        save(path, f"{path.read_text()}\n{text}")


def test_the_readme_shows_real_output(tmp_path):
    save(tmp_path / "docs" / "bookshop.yaml", (DOCS / "bookshop.yaml").read_text("utf-8"))
    session = dict(blocks(ROOT / "README.md"))["console"]
    Reader(tmp_path, Project(tmp_path / "shop", "bookshop")).console(session)


@pytest.fixture(scope="module")
def bookshop(folder):
    shutil.copy(DOCS / "bookshop.yaml", folder)
    project = Project(folder / "shop", "bookshop")
    reader = Reader(folder, project)
    for kind, text in blocks(DOCS / "tutorial.md"):
        getattr(reader, kind)(text)
    return project, reader


def test_the_tutorial_loses_nothing(bookshop, api):
    project, _ = bookshop
    api.default = Answer([{"id": 4}, {"id": 5}])
    with project.stdio(api, token="secret") as client:
        assert "not shipped yet" in client.tools()["search_orders"]["description"]
        assert client.call("count_open_orders").json == 2 and not client.call("list_orders").failed
        assert "reason" in client.call("cancel_order", id=4).text
    assert [each.target for each in api.seen] == ["/orders?status=open", "/orders"]
    assert "count_open_orders" in (project.folder / "TOOLS.md").read_text()


def test_the_guide_to_custom_tools(bookshop, api):
    project, reader = bookshop
    *additions, mounting = (text for _, text in blocks(DOCS / "how-to" / "custom-tools.md"))
    reader.python("\n".join(additions))
    xmcpgen("generate", cwd=project.folder)
    api.default = Answer([{"id": 4, "address": "1 High St"}])
    with project.stdio(api, person=agree, token="secret") as client:
        assert client.call("cancel_open_orders", reason="flood").json == [4]
        assert client.call("search_orders").json == [{"id": 4, "address": None}]
        assert "test order" in client.call("cancel_order", id=1, reason="x").text
    assert api.seen[1].target == "/orders/4/cancel?reason=flood" and len(api.seen) == 3
    environment = project.environment(api, auth="none")
    subprocess.run([sys.executable, "-c", mounting], env=environment, check=True)
