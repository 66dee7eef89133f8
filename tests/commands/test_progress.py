"""A slow step shows its progress on a terminal, and never in a pipe."""

import os
import select
import subprocess
import sys

import pytest

from tests.support.documents import document, operation
from tests.support.projects import eventually, save

STEP = b"Validating the document"


def lint_with_a_slow_step(folder, validate, **streams):
    """Starts `xmcpgen lint`, with the expression `validate` run in place of the validation."""
    save(folder / "config.json", document({"GET /a": operation("a")}))
    code = (
        "import sys, time; from xmcpgen import cli, console;"
        "from xmcpgen.spec.validation import Excerpt;"
        f"Excerpt.validate = lambda *_: {validate}; cli.main(['lint'])"
    )
    # With FORCE_COLOR, rich would draw in a pipe too, if it were asked to.
    environment = {**os.environ, "TERM": "xterm", "FORCE_COLOR": "1"}
    command = [sys.executable, "-c", code]
    return subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE, **streams)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_a_slow_step_is_named_on_a_terminal(tmp_path):
    screen, terminal = os.openpty()
    shown = bytearray()

    def read_screen():
        if select.select([screen], [], [], 0)[0]:
            shown.extend(os.read(screen, 65536))
        return shown

    # The step lasts until the test has seen its name, and closes stdin.
    streams = {"stdin": subprocess.PIPE, "stderr": terminal}
    with lint_with_a_slow_step(tmp_path, "sys.stdin.read()", **streams) as process:
        try:
            eventually(lambda: STEP in read_screen())
            process.stdin.close()
            eventually(lambda: read_screen() and process.poll() is not None)
        finally:
            process.kill()
            os.close(screen)
            os.close(terminal)
        assert process.returncode == 0
        assert STEP not in process.stdout.read()


def test_a_slow_step_writes_nothing_to_a_pipe(tmp_path):
    slow = "time.sleep(console._QUIET_SECONDS * 1.5)"
    with lint_with_a_slow_step(tmp_path, slow, stderr=subprocess.PIPE) as process:
        results, progress = process.communicate(timeout=60)
    assert b"0 errors" in results
    assert progress == b""
