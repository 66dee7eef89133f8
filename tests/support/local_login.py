"""Runs a generated server's `login`, with the test in the browser's place."""

from contextlib import contextmanager

from .projects import TEXT_PIPES


@contextmanager
def logging_in(project, **settings):
    """The address that `login` asks the person to open, and its process."""
    command = [*project.command, "login", "--no-browser"]
    environment = project.environment(**settings)
    with project.start(command, environment, **TEXT_PIPES) as process:
        try:
            opening, _, url = (process.stderr.readline().strip() for _ in range(3))
            assert opening.startswith("Sign in at"), opening
            yield url, process
        finally:
            process.kill()
