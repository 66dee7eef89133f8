"""What the generated project looks like. `make refresh` rewrites the expected files."""

import ast
import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tests.support.documents import document, operation, parameter, record
from tests.support.expected import assert_expected
from tests.support.pages import MARKDOWN, broken_links, example_calls
from tests.support.projects import EXAMPLES, Project, generate, save, snapshot, xmcpgen

GOLDEN = Path(__file__).parents[1] / "golden"
# One case holds a whole project, and the others only the files that depend on the kind of document.
FROM_THE_DOCUMENT = ("TOOLS.md", "tools.json", "api.py", "models.py")


@pytest.fixture(scope="module")
def rentals(folder):
    return generate(folder, EXAMPLES / "rentals/config.json", "--hosting", name="rentals")


@pytest.mark.parametrize("case", sorted(GOLDEN.iterdir()), ids=lambda path: path.name)
def test_golden(tmp_path, case):
    shutil.copytree(case, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("expected"))
    flags = ["--overlay", "overlay.yaml"] if (case / "overlay.yaml").exists() else []
    project = generate(tmp_path, tmp_path / "api.yaml", *flags)
    for name, content in snapshot(project.folder).items():
        is_own = "/runtime/" not in name and name != ".xmcpgen.json"
        if is_own and (case.name == "library" or Path(name).name in FROM_THE_DOCUMENT):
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
    assert "23 tools (10 read, 13 write, 5 need confirmation)" in said
    assert re.search(r"Reservations +6 +2 +4 +1", said) and "rentals-mcp list" in said


def test_the_references_links_and_example_calls_work(rentals, api):
    assert not broken_links(rentals.folder / "TOOLS.md")
    calls = example_calls(rentals.folder / "TOOLS.md")
    with rentals.stdio(api, token="t", confirm="client") as client:
        for call in calls:
            client.call(call["name"], **call["arguments"])
    assert len(api.seen) == len(calls) == 23


@pytest.mark.parametrize(
    "pattern",
    [
        r"^[A-Z]{2}-\d+$",
        r"^(?:ab|cd){2,}\.(x|y)?$",
        r"^(?!-)[^\W\d]{4,9}\+\x41$",
        r"^[\u4e00-\u9fff]+[\]|(]$",
        r"^\{[0-9a-f]{8}(-[0-9a-f]{4}){3}\}$|^none$",
    ],
)
def test_an_example_call_matches_its_pattern(tmp_path, pattern):
    code = parameter("code", schema={"type": "string", "pattern": pattern}, required=True)
    project = generate(tmp_path, document({"GET /a": operation("a", code)}))
    (call,) = example_calls(project.folder / "TOOLS.md")
    assert re.search(pattern, call["arguments"]["code"])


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
    """The descriptions that TOOLS.md renders as Markdown are tried in test_tools_page.py."""
    field = {"type": "string", "enum": [text], "customTypePath": "os.system"}
    declared = operation(
        "act",
        parameter(text),
        body=record(outer=record(**{text: field})),
        reply={**record(**{text: {**field, "description": text}}), "description": text},
        intent_examples=[text],
        since_version=text,
        description="Acts.",
        tool_name="act",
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
        tree = ast.parse((project.package / name).read_bytes())
        # Only a parameter that Python spells differently adds a keyword to its decorator.
        for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
            call.keywords = [k for k in call.keywords if not isinstance(k.value, ast.Constant)]
        found[name] = [type(node) for node in ast.walk(tree)]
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
    # With a space inside, the parameter is always renamed, as the harmless one is.
    text = f"{noise}a b{noise}"
    project = hostile_project(tmp_path_factory.mktemp("hostile"), text)
    own = outline(project)
    if "{" in text:
        own["env"] = [line for line in own["env"] if "BASE_URL" not in line]
    assert own == harmless
    models = (project.package / "models.py").read_text("utf-8")
    imported = {
        node.module for node in ast.walk(ast.parse(models)) if isinstance(node, ast.ImportFrom)
    }
    assert imported <= {"__future__", "typing", "typing_extensions"}
    exec(models, namespace := {})
    for name in ("Outer", "ActReply"):
        assert list(namespace[name].__annotations__) == [text]
    # A TypedDict's own call is the only code that runs.
    calls = [node for node in ast.walk(ast.parse(models)) if isinstance(node, ast.Call)]
    assert {ast.unparse(call.func) for call in calls} <= {"TypedDict"}
    assert tomllib.loads((project.folder / "pyproject.toml").read_text("utf-8"))["project"][
        "description"
    ].endswith(" ".join(text.split()))
    shown = MARKDOWN.parse((project.folder / "TOOLS.md").read_text("utf-8"))[2].children
    assert shown[0].content == " ".join(text.replace("\x00", "").split()) + ": MCP tools"
