"""Prints text and progress."""

from __future__ import annotations

import re
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import click

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_QUIET_SECONDS = 1.0


def say(text: str = "", *, err: bool = False) -> None:
    """Text from a document must not steer the terminal."""
    click.echo(_CONTROL.sub("", text), err=err)


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"


@contextmanager
def progress(message: str) -> Iterator[None]:
    """A spinner, on a terminal, once the work has taken a second."""
    done = threading.Event()

    def spin() -> None:
        if not done.wait(_QUIET_SECONDS):
            from rich.console import Console

            with Console(stderr=True).status(message):
                done.wait()

    spinner = threading.Thread(target=spin, daemon=True)
    if sys.stderr.isatty():
        spinner.start()
    try:
        yield
    finally:
        done.set()
        if spinner.is_alive():
            spinner.join()
