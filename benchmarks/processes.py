"""Starts the programs that are compared, and reads what they use."""

import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

from .figures import Usage

PROGRAMS = Path(__file__).parent / "programs"
RENTALS = Path(__file__).parent.parent / "examples" / "rentals" / "config.json"
NOWHERE = "http://127.0.0.1:9"
SILENT = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


@dataclass(frozen=True)
class Program:
    command: list[str]
    environment: dict[str, str] = field(default_factory=dict)

    def start(self, *more: object, **options: object) -> subprocess.Popen[bytes]:
        environment = {"PATH": os.environ["PATH"], **self.environment}
        return subprocess.Popen([*self.command, *map(str, more)], env=environment, **options)

    def usage(self, printing: str = "") -> Usage:
        """Runs it to its end. It must print `printing` if that is given, and otherwise succeed."""
        with tempfile.TemporaryFile("w+", encoding="utf-8") as output:
            began, process = time.perf_counter(), self.start(stdout=output, stderr=output)
            megabytes = watched_megabytes(process.pid, until=lambda: process.poll() is not None)
            seconds = time.perf_counter() - began
            output.seek(0)
            said = output.read()
        assert printing in said if printing else process.returncode == 0, said[-2000:]
        return Usage(seconds, megabytes)

    @contextmanager
    def listening(self, *flags: str) -> Iterator[tuple[int, str]]:
        """Its process id and URL. The port is its last argument."""
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        process = self.start(*flags, port, **SILENT)
        try:
            while not _accepts(port):
                assert process.poll() is None, self.command
                time.sleep(0.05)
            yield process.pid, f"http://127.0.0.1:{port}"
        finally:
            process.kill()
            process.wait()


def _accepts(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def generator(*arguments: object) -> Program:
    return Program([sys.executable, "-m", "xmcpgen", *map(str, arguments)])


def generating(spec: Path, out: Path, *flags: str) -> Program:
    return generator("generate", spec, "--name", "bench", "--out", out, *flags)


def ours(spec: Path, out: Path, *flags: str, **settings: str) -> Program:
    assert generating(spec, out, *flags).start(**SILENT).wait() == 0
    settings = {"base_url": NOWHERE, "token": "the-api-token", **settings}
    environment = {f"BENCH_MCP_{name.upper()}": value for name, value in settings.items()}
    environment["PYTHONPATH"] = str(out / "src")
    return Program([sys.executable, "-m", "bench_mcp"], environment)


def peer(python: str, spec: Path, url: str = NOWHERE) -> Program:
    command = [python, str(PROGRAMS / "peer.py"), str(spec), url]
    return Program(command, {"FASTMCP_CHECK_FOR_UPDATES": "off"})


def cpu_seconds(pid: int) -> float:
    """Of all its threads."""
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(each.read_text().split()[0]) for each in threads) / 1e9


def watched_megabytes(pid: int, until: Callable[[], bool]) -> float:
    """The sum of its own peak and those of its children, which may end before it does."""
    peaks = {}
    while not until():
        peaks |= peak_megabytes(pid)
        time.sleep(0.01)
    return sum((peaks | peak_megabytes(pid)).values())


def peak_megabytes(pid: int) -> dict[int, float]:
    """The most that it, and each of its children, has held so far."""
    peaks = {}
    with suppress(OSError, TypeError):
        status = Path(f"/proc/{pid}/status").read_text()
        peaks[pid] = int(re.search(r"VmHWM:\s+(\d+)", status)[1]) * 1024 / 1e6
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            for child in children.read_text().split():
                peaks |= peak_megabytes(int(child))
    return peaks
