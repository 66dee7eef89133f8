"""Gathers a run's diagnostics, and prints them and any drift."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING

import click

from ..console import plural, say
from ..diagnostics import (
    Diagnostic,
    DiagnosticError,
    Diagnostics,
    FilePlace,
    OptionError,
    RunStoppedError,
    describe_place,
)

if TYPE_CHECKING:
    from ..project.changes import Changes

_MAX_SHOWN = {"warning": 3, "error": 20}


def collecting(work: Callable[[Diagnostics], int], diagnostics: Diagnostics) -> int:
    """Returns the work's exit status. An error that ends the work is added to `diagnostics`."""
    try:
        return work(diagnostics)
    except DiagnosticError as error:
        diagnostics.add(error.diagnostic)
    except OptionError as error:
        raise click.UsageError(str(error), click.get_current_context()) from None
    except RecursionError:
        diagnostics.error("limit", FilePlace("SPEC"), "its schemas nest too deeply to compile")
    except BrokenPipeError:
        raise  # click ends the run quietly.
    except OSError as error:
        diagnostics.error("unreadable", FilePlace(str(error.filename or ".")), str(error.strerror))
    except RunStoppedError:
        pass
    return 1


def reporting(work: Callable[[Diagnostics], int]) -> int:
    diagnostics = Diagnostics()
    status = collecting(work, diagnostics)
    show(diagnostics)
    return status


def show(diagnostics: Diagnostics) -> None:
    """Prints what has been found so far, and forgets it."""
    for line in as_text(diagnostics):
        say(line, err=True)
    diagnostics.clear()


def report_drift(changes: Changes, command: str) -> int:
    for line in changes.difference():
        say(line)
    count = len(changes.items)
    say(f"{plural(count, 'file')} out of date. Run `{command}`." if count else "Up to date.")
    return int(count > 0)


def as_text(diagnostics: Iterable[Diagnostic], in_full: bool = False) -> Iterator[str]:
    """Errors come last, nearest the prompt. Findings with one code and remedy are grouped."""
    groups: dict[tuple[str, str, str], list[Diagnostic]] = {}
    for each in sorted(diagnostics, key=lambda each: each.severity == "error"):
        groups.setdefault((each.severity, each.code, each.remedy), []).append(each)
    for (severity, code, remedy), group in groups.items():
        limit = len(group) if in_full else _MAX_SHOWN[severity]
        for each in group[:limit]:
            message = " ".join(each.message.split())
            yield f"{describe_place(each.place)}: {severity}: {message} [{code}]"
        if len(group) > limit:
            yield f"  … and {len(group) - limit} more like these"
        if remedy:
            yield f"  {' '.join(remedy.split())}"
