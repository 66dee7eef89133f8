"""The official suite, against a generated server. Each baseline lists what fails, and why."""

import subprocess
import time
from pathlib import Path

import pytest

from ..support.api import Answer
from ..support.clients import LEGACY, MODERN
from ..support.projects import generate

HERE = Path(__file__).parent
FILES = {"image": "image/png", "audio": "audio/wav", "document": "application/pdf"}


def answer(request, _):
    kind = request.path.split("/")[1]
    if kind in FILES:
        # An image is known by its first bytes, not by its label.
        start = b"\x89PNG\r\n\x1a\n" if kind == "image" else b""
        return Answer(start + b"\x00\x01", headers={"Content-Type": FILES[kind]})
    if kind == "slow":
        # The suite wants three progress notifications, and they come a second apart.
        time.sleep(5)
    status = 500 if kind == "failure" else 200
    return Answer(f"The text at {request.path}", status, {"Content-Type": "text/plain"})


@pytest.mark.parametrize("version", [MODERN, LEGACY])
def test_conformance(tmp_path, api, version):
    api.default = answer
    with generate(tmp_path, HERE / "api.yaml").http(api) as server:
        command = ["conformance", "server", "--url", server.url, "--requirements", version]
        baseline = ["--expected-failures", HERE / f"{version}.yaml"]
        assert subprocess.run([*command, *baseline], cwd=tmp_path).returncode == 0
