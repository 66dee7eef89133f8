"""Runs the generator, and the servers that it makes."""

import json
import os
import subprocess
import sys
import time
from contextlib import chdir, contextmanager
from copy import copy
from pathlib import Path

import pytest
from click.testing import CliRunner
from xmcpgen.cli import main

from .clients import MODERN, HttpClient, StdioClient
from .forking import Forked

ROOT = Path(__file__).resolve().parents[2]
EXAMPLES = ROOT / "examples"
SHARED = ROOT.parent / "shared"
TEXT_PIPES = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE) | {"text": True}
# How the variables begin that Python, or a library of the warm process, reads as it loads.
READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ", "SSL", "OTEL_", "AIOHTTP_", "PYDANTIC_")


def vendor_document(name):
    if not (path := SHARED / "corpus" / name).exists():
        pytest.skip(f"the vendor's document is not ours to ship, and is not at {path}")
    return path


def xmcpgen(*arguments, cwd, status=0):
    with chdir(cwd):
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert status is None or result.exit_code == status, result.output
    return result


def save(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    text = content if isinstance(content, str | bytes) else json.dumps(content, indent=2)
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def generate(folder, spec, *flags, custom=None, name="acme"):
    """`spec` is a document or its path."""
    path = spec if isinstance(spec, Path) else save(folder / "config.json", spec)
    project = Project(folder / "out", name)
    if custom:
        save(project.package / "custom.py", custom)
    project.result = xmcpgen("generate", path, "--out", "out", "--name", name, *flags, cwd=folder)
    return project


def init(folder, spec, *flags, status=0):
    save(folder / "vendor.json", spec)
    project = Project(folder / "p")
    project.result = xmcpgen("init", "vendor.json", "p", *flags, cwd=folder, status=status)
    return project


def diff(folder, old, new, *flags):
    save(folder / "old.json", old)
    save(folder / "new.json", new)
    return xmcpgen("diff", "old.json", "new.json", *flags, cwd=folder, status=None)


def refusal(folder, spec, *flags, file="config.json"):
    """What `generate` says of a document that it must refuse."""
    save(folder / file, spec)
    result = xmcpgen("generate", file, "--out", "out", *flags, cwd=folder, status=1)
    assert not (folder / "out").exists()
    return result.stderr


def snapshot(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {p.relative_to(folder).as_posix(): p.read_bytes() for p in files if p.suffix != ".pyc"}


def eventually(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


class Project:
    may_fork = sys.platform == "linux" and not os.environ.get("COLD")

    def __init__(self, folder, name="acme"):
        self.folder, self.module = folder, f"{name}_mcp".replace("-", "_")
        self.package = folder / "src" / self.module
        self.command = [sys.executable, "-m", self.module]

    @property
    def tools(self):
        catalog = json.loads((self.package / "tools.json").read_text("utf-8"))
        return {tool["name"]: tool for tool in catalog["tools"]}

    def environment(self, api=None, plain=None, **settings):
        """Unless told otherwise, the API is a closed loopback port, never the document's host.

        Search goes by words, so that it ranks alike with and without a model on this machine.
        """
        base_url = api.url if api else "http://127.0.0.1:9"
        settings = {"base_url": base_url, "search_model": "off", **settings}
        own = {f"{self.module}_{k}".upper(): str(v) for k, v in settings.items() if v is not None}
        kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
        return {**kept, "PYTHONPATH": str(self.folder / "src"), **own, **(plain or {})}

    def start(self, command, env, **options):
        """`Popen`, but forked from a warm process where a new interpreter would do the same."""
        forks = (
            self.may_fork
            and command[:2] in ([sys.executable, "-m"], [sys.executable, "-c"])
            and not any(name.startswith(READ_AT_START) for name in env.keys() - {"PYTHONPATH"})
        )
        return (Forked if forks else subprocess.Popen)(command, env=env, **options)

    def run(self, *arguments, api=None, input="", status=0, **settings):
        command, environment = [*self.command, *arguments], self.environment(api, **settings)
        with self.start(command, environment, cwd=self.folder, **TEXT_PIPES) as process:
            try:
                outputs = process.communicate(input, timeout=60)
            finally:
                process.kill()
        done = subprocess.CompletedProcess(command, process.returncode, *outputs)
        assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
        return done

    def cold(self):
        """The same project in new interpreters, for tests of start-up, imports and memory."""
        other = copy(self)
        other.may_fork = False
        return other

    def patched(self, code):
        """The same project, with `code` run first in the server's process."""
        other = copy(self)
        start = f"from {self.module}.__main__ import main; raise SystemExit(main())"
        other.command = [sys.executable, "-c", f"{code}\n{start}"]
        return other

    def stdio(self, api=None, version=MODERN, person=None, **settings):
        environment = self.environment(api, **settings)
        return StdioClient(self.command, environment, version, person, self.start)

    @contextmanager
    def http(self, api=None, port=0, command=None, **settings):
        server = Server(
            command or [*self.command, "--http", "--port", str(port)], self, api, settings
        )
        try:
            yield server
        finally:
            server.process.kill()
            server.process.wait()


class Server:
    def __init__(self, command, project, api, settings):
        stem = project.folder.parent / f"server-{time.monotonic_ns()}"
        self._out, self._err = stem.with_suffix(".out"), stem.with_suffix(".err")
        with self._out.open("w") as out, self._err.open("w") as err:
            environment = project.environment(api, **settings)
            self.process = project.start(
                command, env=environment, cwd=project.folder, stdout=out, stderr=err
            )
        eventually(lambda: "/mcp\n" in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        self.url = self.log.partition("Serving ")[2].split()[0]
        self.base = self.url.removesuffix("/mcp")

    @property
    def log(self):
        return self._err.read_text()

    @property
    def audit(self):
        return [json.loads(line) for line in self._out.read_text().splitlines()]

    def audited(self, **fields):
        """A line is written just after its answer is sent, so it may need a moment."""
        return eventually(lambda: [e for e in self.audit if fields.items() <= e.items()], 10)

    def client(self, token=None, version=MODERN, person=None, query=""):
        return HttpClient(self.url + query, version, person, token)


def peak_megabytes(process):
    assert not isinstance(process, Forked), "a fork shares memory: start it from project.cold()"
    if not (status := Path(f"/proc/{process.pid}/status")).exists():
        pytest.skip("memory is read from Linux's /proc")
    return int(status.read_text().split("VmHWM:")[1].split()[0]) // 1024
