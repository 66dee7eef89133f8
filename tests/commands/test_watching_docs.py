"""`docs --watch` follows the project's templates, as `generate --watch` does."""

import subprocess
import sys

from tests.support.documents import document, operation
from tests.support.projects import eventually, generate, save


def test_an_edit_to_a_template_writes_the_reference_again(tmp_path):
    template = save(tmp_path / "own/TOOLS.md.j2", "First\n")
    project = generate(tmp_path, document({"GET /a": operation("a")}), "--templates", "own")
    log, command = tmp_path / "log", [sys.executable, "-m", "xmcpgen", "docs", "--watch"]
    with log.open("w") as output:
        process = subprocess.Popen(command, cwd=project.folder, stdout=output, stderr=output)
    try:
        eventually(lambda: "Watching" in log.read_text())
        save(template, "The second\n")
        eventually(lambda: (project.folder / "TOOLS.md").read_text() == "The second\n")
    finally:
        process.kill()
