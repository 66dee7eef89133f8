"""Runs a generated server's `login`, with the test in the browser's place."""

import subprocess
from contextlib import contextmanager


@contextmanager
def logging_in(project, **settings):
    """The address that `login` asks the person to open, and its process."""
    command, pipe = [*project.command, "login", "--no-browser"], subprocess.PIPE
    environment = project.environment(**settings)
    with subprocess.Popen(command, env=environment, stdout=pipe, stderr=pipe, text=True) as process:
        try:
            opening, _, url = (process.stderr.readline().strip() for _ in range(3))
            assert opening.startswith("Sign in at"), opening
            yield url, process
        finally:
            process.kill()
