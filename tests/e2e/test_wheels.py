"""A generated project installs without a compiler, on each platform and supported Python."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

from ..support.hosted import SPEC
from ..support.projects import init

TARGETS = [
    (f"{processor}-{system}", python)
    for system in ("pc-windows-msvc", "apple-darwin", "manylinux_2_28")
    for processor in ("x86_64", "aarch64")
    for python in ("3.11", "3.12", "3.13", "3.14", "3.15")
]


def resolve(target, *arguments, pins=None):
    command = [sys.executable, "-m", "uv", "pip", "compile", "--no-annotate", *arguments]
    command += ["--python-platform", target[0], "--python-version", target[1]]
    # The search extra needs macOS 14.
    env = {**os.environ, "MACOSX_DEPLOYMENT_TARGET": "14.0"}
    return subprocess.run(command, input=pins, env=env, capture_output=True, text=True)


def test_every_requirement_has_a_wheel(tmp_path):
    pyproject = init(tmp_path, SPEC, "--hosting").folder / "pyproject.toml"

    def failure(target):
        # In two steps, because --only-binary falls back to old versions, and `pip install` won't.
        done = resolve(target, pyproject, "--all-extras")
        if done.returncode == 0:
            only_wheels = ("--no-deps", "--offline", "--only-binary", ":all:")
            done = resolve(target, "-", *only_wheels, pins=done.stdout)
        return "" if "\nmcp==" in done.stdout else f"{target}: {done.stderr}\n"

    with ThreadPoolExecutor(4) as pool:
        failures = "".join(pool.map(failure, TARGETS))
    assert not failures, failures
