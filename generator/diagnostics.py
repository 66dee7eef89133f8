"""Problems as values, gathered so that one run shows them all."""

from __future__ import annotations

import difflib
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol

Severity = Literal["error", "warning"]

CODES = {
    "unreadable": "A file or URL can't be read.",
    "syntax": "A file is not valid JSON or YAML.",
    "not-openapi": "The file is not an OpenAPI document of a supported version.",
    "limit": "The input is past a limit of size, nesting or expansion.",
    "duplicate-key": "A key stands twice in one mapping. An error where it decides a tool.",
    "reference": "A `$ref` leads nowhere, or somewhere that it may not.",
    "overlay": "An overlay, or one of its actions, is malformed.",
    "overlay-unmatched": "An action matches nothing. An error unless it only describes or exposes.",
    "unknown-key": "An `x-mcp` key is unknown. An error if it is near a known one.",
    "invalid-value": "An `x-mcp` key has a value or a place that can't be used.",
    "no-effect": "A key, such as `mask` or `pagination`, seems to apply to nothing.",
    "hidden-poll": "The read that `wait` polls is not exposed, so a model can't check on the job.",
    "nothing-exposed": "No operation is exposed.",
    "name-clash": "Two tools would have one name.",
    "unsendable": "An operation, or an optional parameter, can't be sent correctly.",
    "schema-dropped": "A pattern, required name or default that the document gets wrong.",
    "scheme-type": "A security scheme of an unknown type is taken for an API key.",
    "base-path": "The paths repeat the end of the server's URL.",
    "invalid-openapi": "A finding of openapi-spec-validator.",
    "custom-tool": "`custom.py` can't be read for TOOLS.md.",
    "project": "The project's settings or manifest can't be used.",
    "overwrite": "A file that was edited, or isn't ours, is in the way.",
    "template": "A template in `--templates` is unknown or fails.",
    "envelope": "Replies carry their outcome in a field, and no `success` rule reads it.",
    "unconfirmed-write": "Lint: a write is no plain create or edit, and needs no confirmation.",
    "unmerged-write": "Lint: a PUT may reset the fields that are left out, and `merge` fits.",
    "loose-write": "Lint: a destructive write inherits `validation: loose`, unconfirmed.",
    "credential-endpoint": "Lint: a tool hands out a credential, or has one unmasked in its reply.",
    "tool-name": "Lint: a derived name is long or repeats the route, and a better one exists.",
    "description": "Lint: a description is missing, shared, or too long for clients.",
    "intent-example": "Lint: intent examples are missing, shared, or lead to another tool.",
    "client-limit": "Lint: a name, a schema or the tool count is past a client's limit.",
}


def shown(path: Path) -> str:
    """A path as the user would type it here."""
    absolute = Path(os.path.abspath(path))
    return str(absolute.relative_to(Path.cwd()) if absolute.is_relative_to(Path.cwd()) else path)


class Place(Protocol):
    """Anything that can say where it stands in a file."""

    def where(self) -> tuple[str, int | None]:
        """The file and the line. Finding the line may be slow, so it is done only to report."""


@dataclass(frozen=True)
class FilePlace:
    """A file, and perhaps a line, that is already known."""

    file: str | Path
    line: int | None = None

    def where(self) -> tuple[str, int | None]:
        return shown(self.file) if isinstance(self.file, Path) else self.file, self.line


def _placed(place: Place | Path) -> Place:
    return FilePlace(place) if isinstance(place, Path) else place


def describe_place(place: Place) -> str:
    file, line = place.where()
    return f"{file}:{line}" if line else file


def did_you_mean(name: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """Empty if no known name is near."""
    nearest = difflib.get_close_matches(name, list(known), 1, cutoff)
    return f'Did you mean "{nearest[0]}"?' if nearest else ""


@dataclass(frozen=True)
class Diagnostic:
    """One error or warning, with its place and remedy."""

    severity: Severity
    code: str
    place: Place
    message: str
    remedy: str = ""

    def __post_init__(self) -> None:
        assert self.code in CODES, self.code


class DiagnosticError(Exception):
    """Raised for an error that stops the current step. It carries the diagnostic."""

    def __init__(self, code: str, place: Place | Path, message: str, remedy: str = "") -> None:
        super().__init__(message)
        self.diagnostic = Diagnostic("error", code, _placed(place), message, remedy)


class OptionError(Exception):
    """Raised for an option that doesn't fit the project. It is shown as wrong usage."""


class RunStoppedError(Exception):
    """Raised to end a run whose errors are already recorded."""


@dataclass
class Diagnostics:
    """A run's diagnostics, in order and without repeats."""

    _diagnostics: dict[Diagnostic, None] = field(default_factory=dict)

    def __iter__(self) -> Iterator[Diagnostic]:
        return iter(self._diagnostics)

    def add(self, diagnostic: Diagnostic) -> None:
        self._diagnostics[diagnostic] = None

    def error(self, code: str, place: Place | Path, message: str, remedy: str = "") -> None:
        self.add(Diagnostic("error", code, _placed(place), message, remedy))

    def warn(self, code: str, place: Place | Path, message: str, remedy: str = "") -> None:
        self.add(Diagnostic("warning", code, _placed(place), message, remedy))

    def clear(self, code: str | None = None) -> None:
        self._diagnostics = {each: None for each in self if code not in (None, each.code)}

    @property
    def failed(self) -> bool:
        return any(each.severity == "error" for each in self._diagnostics)

    def stop_on_errors(self) -> None:
        if self.failed:
            raise RunStoppedError
