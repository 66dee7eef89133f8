"""A reference that is too large for one page."""

import pytest

from tests.support.documents import document, operation, parameter
from tests.support.pages import broken_links, example_calls
from tests.support.projects import generate, save, snapshot, xmcpgen

LONG = "Some words. " * 5000


def large(**counts):
    """Each tool takes 60 kB."""
    names = [(tag, f"tool_{at}_{n}") for at, tag in enumerate(counts) for n in range(counts[tag])]
    return document({f"GET /{n}": operation(n, category=tag, description=LONG) for tag, n in names})


def pages(folder):
    return sorted(path.name for path in folder.glob("*"))


def test_each_category_gets_pages_that_fit(tmp_path):
    project = generate(tmp_path, large(**{"Pets": 8, "pets": 1, "../Aux": 1, "Ünï code": 1}))
    folder = project.folder / "tools"
    assert pages(folder) == ["aux-tools.md", "pets-2.md", "pets-3.md", "pets.md", "ünï-code.md"]
    paths = [project.folder / "TOOLS.md", *folder.iterdir()]
    assert all(path.stat().st_size <= 400_000 and not broken_links(path) for path in paths)
    assert "(tools/%C3%BCn%C3%AF-code.md#tool_3_0)" in paths[0].read_text("utf-8")
    shown = [call["name"] for path in paths for call in example_calls(path)]
    assert sorted(shown) == sorted(project.tools)


@pytest.mark.parametrize(
    ("command", "folder"),
    [
        (["generate", "config.json", "--out", "out"], "out/tools"),
        (["docs", "--out", "out/TOOLS.md"], "out/tools"),
        (["docs", "--out", "site/api.md"], "site/api"),
    ],
)
def test_pages_are_checked_and_removed_and_others_left_alone(tmp_path, command, folder):
    def run(spec, *flags, status=0):
        save(tmp_path / "config.json", spec)
        return xmcpgen(*command, *flags, cwd=tmp_path, status=status).output

    folder, first = tmp_path / folder, large(a=4, b=4, c=1)
    foreign = save(folder / "a.md", "Mine")
    assert "a.md: error" in run(first, status=1) and foreign.read_text() == "Mine"
    foreign.unlink()
    run(first)
    save(folder / "copy.md", (folder / "b.md").read_bytes())
    run(first, "--check")
    (folder / "b.md").unlink()
    assert "b.md: missing" in run(first, "--check", status=1)
    assert "c.md: no longer generated" in run(large(a=4, b=4), "--check", status=1)
    run(large(a=4, b=4))
    assert pages(folder) == ["a.md", "b.md", "copy.md"]
    run(large(a=1))
    assert pages(folder) == ["copy.md"]


def test_docs_in_a_project_keeps_the_manifest_right(tmp_path):
    project = generate(tmp_path, large(a=4, b=4))
    save(tmp_path / "config.json", large(a=4, c=4))
    xmcpgen("docs", cwd=project.folder)
    written = snapshot(project.folder / "tools")
    xmcpgen("generate", cwd=project.folder)
    assert snapshot(project.folder / "tools") == written and written.keys() == {"a.md", "c.md"}
    save(project.folder / "tools/a.md", written["a.md"] + b"My note")
    assert "was edited" in xmcpgen("docs", cwd=project.folder, status=1).stderr


def test_stdout_gets_one_page(tmp_path):
    save(tmp_path / "config.json", large(a=4, b=4))
    assert xmcpgen("docs", "--out", "-", cwd=tmp_path).stdout.count("### `tool_") == 8
    assert pages(tmp_path) == ["config.json"]


RELEASED_TEMPLATE = """\
{{ notice }}: {{ total.tools | length }} {{ resources }}
{% for category, anchor, entries in sections %}
## {{ category.name | md }}
{% for entry in entries %}
#{{ anchor }} #{{ entry.anchor }} {{ entry.effect }} {{ entry.call | json(None) }}
{{ entry.tool.description | prose }}
{% for row in entry.rows %}
| {{ row.name }} | {{ row.kind }} | {{ row.required }} | {{ row.details }} |
{% endfor %}
{% endfor %}
{% endfor %}
"""


def test_a_template_of_the_first_release_still_gives_one_whole_page(tmp_path):
    spec = large(Connect=8)
    spec["paths"]["/tool_0_0"]["get"]["parameters"] = [parameter("q", description="Or:\n- a\n- b")]
    save(tmp_path / "own/TOOLS.md.j2", RELEASED_TEMPLATE)
    project = generate(tmp_path, spec, "--templates", "own")
    text = (project.folder / "TOOLS.md").read_text("utf-8")
    assert "#connect #tool_0_7 read-only" in text and "| Or: • a • b. |" in text
    assert not (project.folder / "tools").exists()
