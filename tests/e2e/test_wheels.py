"""A generated project installs without a compiler, on each platform and supported Python."""

import os
import subprocess
import sys

import pytest

from ..support.hosted import SPEC
from ..support.projects import init

PYTHONS = ("3.11", "3.12", "3.13", "3.14", "3.15")
SYSTEMS = ("pc-windows-msvc", "apple-darwin", "manylinux_2_28")


@pytest.fixture(scope="module")
def project(folder):
    return init(folder, SPEC, "--hosting")


@pytest.mark.parametrize("python", PYTHONS)
@pytest.mark.parametrize("processor", ["x86_64", "aarch64"])
@pytest.mark.parametrize("system", SYSTEMS)
def test_every_requirement_has_a_wheel(project, system, processor, python):
    def resolve(*arguments, pins=None):
        command = [sys.executable, "-m", "uv", "pip", "compile", "--no-annotate", *arguments]
        command += ["--python-platform", f"{processor}-{system}", "--python-version", python]
        # The search extra needs macOS 14.
        env = {**os.environ, "MACOSX_DEPLOYMENT_TARGET": "14.0"}
        done = subprocess.run(command, input=pins, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    # In two steps, because --only-binary would fall back to old versions, and `pip install` won't.
    newest = resolve(project.folder / "pyproject.toml", "--all-extras")
    assert "\nmcp==" in newest
    resolve("-", "--no-deps", "--only-binary", ":all:", pins=newest)
