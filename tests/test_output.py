"""What the generated project looks like. `make refresh` rewrites the expected files."""

import ast
import json
import os
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from .support.documents import document, operation, parameter, record
from .support.expected import assert_expected
from .support.projects import EXAMPLES, Project, generate, save, snapshot, xmcpgen

GOLDEN = Path(__file__).parent / "golden"
MARKDOWN = MarkdownIt().enable(["table", "strikethrough"])


@pytest.fixture(scope="module")
def rentals(folder):
    return generate(folder, EXAMPLES / "rentals/config.json", "--hosting", name="rentals")


@pytest.mark.parametrize("case", sorted(GOLDEN.iterdir()), ids=lambda path: path.name)
def test_golden(tmp_path, case):
    project = generate(tmp_path, save(tmp_path / "api.yaml", (case / "api.yaml").read_bytes()))
    for name, content in snapshot(project.folder).items():
        if "/runtime/" not in name and name != ".xmcpgen.json":
            # The suffix keeps tools from taking these for the repository's own files.
            assert_expected(case / "expected" / f"{name}.txt", content.decode())


@pytest.mark.parametrize(
    "check",
    ["black --check .", "ruff check .", "mypy --strict src tests", "pytest -q -p no:cacheprovider"],
)
def test_the_project_passes_its_checks(rentals, check):
    done = subprocess.run(
        [sys.executable, "-m", *check.split()], cwd=rentals.folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_output_is_repeatable_in_another_process(tmp_path):
    results = []
    for seed in "12":
        spec = save(
            tmp_path / seed / "config.json", (EXAMPLES / "rentals/config.json").read_bytes()
        )
        command = [sys.executable, "-m", "xmcpgen", "generate", str(spec)]
        subprocess.run(
            command, cwd=spec.parent, env={**os.environ, "PYTHONHASHSEED": seed}, check=True
        )
        results.append(snapshot(spec.parent))
    assert results[0] == results[1]


def test_the_summary(rentals):
    said = rentals.result.stdout
    assert "21 tools (9 read, 12 write, 5 need confirmation)" in said
    assert re.search(r"Reservations +6 +2 +4 +1", said) and "rentals-mcp list" in said


def test_the_references_links_and_example_calls_work(rentals, api):
    text = (rentals.folder / "TOOLS.md").read_text("utf-8")
    headings = {each.strip("`").lower() for each in re.findall(r"(?m)^#+ (.*)", text)}
    assert set(re.findall(r"\]\(#(.*?)\)", text)) <= headings
    calls = [json.loads(token.content) for token in MARKDOWN.parse(text) if token.type == "fence"]
    with rentals.stdio(api, token="t", confirm="client") as client:
        for call in calls:
            client.call(call["name"], **call["arguments"])
    assert len(api.seen) == len(calls) == 21


def test_stdio_never_imports_hosting(rentals):
    imports = rentals.run(plain={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "runtime.server.protocol" in imports and "hosting" not in imports


PIECES = [
    *("'", '"', '"""', "\\", "\\n", "\n", "\r", "\n\n", "\t", "\x00", "\u2028", " "),
    *("é", "名", "x", "{{ 7*7 }}", "{% raw %}", "${X}", "$(id)", "`", "```", "|", "*", "_"),
    *("# ", "- ", "1. ", "~~", "<script>", "[a](b)", "&amp;", "---", "__import__('os')"),
    *("class", "__x", "self", "): #", "%s"),
]
HOSTILE = st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join)


def hostile_project(folder, text):
    field = {"type": "string", "description": text, "enum": [text], "customTypePath": "os.system"}
    declared = operation(
        "act",
        parameter(text, description=text),
        body=record(outer=record(**{text: field})),
        intent_examples=[text],
        since_version=text,
        more={"summary": text, "tags": [text]},
    )
    schemes = {text: {"type": "apiKey", "in": "query", "name": "k", "description": text}}
    spec = document({"POST /a": declared}, schemes=schemes, servers=[{"url": f"https://h/{text}"}])
    spec["info"] = {"title": text, "version": text}
    save(folder / "config.json", spec)
    xmcpgen("init", "config.json", "out", "--name", "acme", "--writes", cwd=folder)
    return Project(folder / "out")


def outline(project):
    """The structure of each file, which no text may change."""
    found = {}
    for name in ("__init__.py", "api.py"):
        found[name] = [
            type(node) for node in ast.walk(ast.parse((project.package / name).read_bytes()))
        ]
    for name in ("README.md", "TOOLS.md"):
        tokens = MARKDOWN.parse((project.folder / name).read_text("utf-8"))
        tokens += [child for token in tokens for child in token.children or ()]
        kinds = (token.type for token in tokens if token.type != "inline")
        found[name] = [kind for kind in kinds if not re.search("text|paragraph|break", kind)]
    lines = (project.folder / ".env.example").read_text("utf-8").splitlines()
    found["env"] = [line for line in lines if line and not line.startswith("#")]
    found["overlay"] = yaml.safe_load((project.folder / "overlay.yaml").read_bytes())["actions"]
    return found


@pytest.fixture(scope="module")
def harmless(tmp_path_factory):
    return outline(hostile_project(tmp_path_factory.mktemp("harmless"), "a plain text"))


@settings(max_examples=30)
@given(HOSTILE)
@example("".join(PIECES))
def test_text_stays_text_in_every_file(tmp_path_factory, harmless, noise):
    text = f"{noise}a{noise}"
    project = hostile_project(tmp_path_factory.mktemp("hostile"), text)
    own = outline(project)
    if "{" in text:
        own["env"] = [line for line in own["env"] if "BASE_URL" not in line]
    assert own == harmless
    models = (project.package / "models.py").read_text("utf-8")
    imported = {
        node.module for node in ast.walk(ast.parse(models)) if isinstance(node, ast.ImportFrom)
    }
    assert imported <= {"__future__", "typing"}
    exec(re.sub("from __future__.*", "", models), namespace := {})
    assert list(namespace["Outer"].__annotations__) == [text]
    assert tomllib.loads((project.folder / "pyproject.toml").read_text("utf-8"))["project"][
        "description"
    ].endswith(" ".join(text.split()))
    shown = MARKDOWN.parse((project.folder / "TOOLS.md").read_text("utf-8"))[1].children
    assert shown[0].content == " ".join(text.replace("\x00", "").split()) + ": MCP tools"
