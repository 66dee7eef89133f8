"""A real Redis on loopback."""

import subprocess
from contextlib import contextmanager
from dataclasses import dataclass

from .mounting import free_port
from .projects import eventually


@dataclass
class Redis:
    url: str
    process: subprocess.Popen


@contextmanager
def running_redis(program, folder):
    port, log = free_port(), folder / "redis.log"
    command = [program, "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    process = subprocess.Popen([*command, "--logfile", log], cwd=folder)
    try:
        eventually(lambda: log.exists() and "Ready to accept" in log.read_text())
        yield Redis(f"redis://127.0.0.1:{port}", process)
    finally:
        process.kill()
        process.wait()
