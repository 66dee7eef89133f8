"""The time and memory of the generator's other commands, on a small document and on GitHub's."""

import json
import shutil
import tomllib
from functools import partial
from pathlib import Path

from .figures import Usage, paired, report_usage
from .processes import RENTALS, generator


def measure_commands(corpus: Path, _: str, work: Path) -> None:
    for name, spec, rounds in (("rentals", RENTALS, 3), ("GitHub", corpus / "github.json", 1)):
        folder = work / f"commands-{name}"
        (runs,) = paired(rounds, partial(_each_command, spec, folder))
        for command in runs[0]:
            report_usage(f"{command}, {name}", [each[command] for each in runs])


def _each_command(spec: Path, folder: Path) -> dict[str, Usage]:
    """A project begins from the document without one path, which the vendor then adds."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    old, project = _without_a_path(spec, folder / "old.json"), folder / "project"
    usages = {"init --writes": generator("init", old, project, "--writes").usage()}
    shutil.copy(spec, _copy_of_document(project))
    return usages | {
        "draft, of one new path": generator("draft", "--project", project).usage(),
        "bundle": generator("bundle", "--project", project, "--out", folder / "a.mcpb").usage(),
        "docs --all": generator("docs", spec, "--all", "--out", folder / "TOOLS.md").usage(),
        "lint --all": generator("lint", spec, "--all").usage(),
        # A change that needs a review makes it exit with 1.
        "diff --all": generator("diff", old, spec, "--all", "--format", "json").usage('"kind"'),
    }


def _without_a_path(spec: Path, file: Path) -> Path:
    document = json.loads(spec.read_bytes())
    document["paths"].popitem()
    file.write_text(json.dumps(document))
    return file


def _copy_of_document(project: Path) -> Path:
    settings = tomllib.loads((project / "pyproject.toml").read_text("utf-8"))
    return project / settings["tool"]["xmcpgen"]["spec"]
