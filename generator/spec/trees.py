"""Plain JSON trees: paths into them, copies of them, and errors in reading them."""

from __future__ import annotations

from collections.abc import Iterator

from ..diagnostics import DiagnosticError, FilePlace, Place
from ..runtime.catalog.model import Json
from .limits import MAX_COPIED_VALUES, MAX_NESTING

Pointer = tuple[str | int, ...]
_NESTED = (dict, list)


def syntax_error(label: str, line: int | None, message: str, remedy: str) -> DiagnosticError:
    return DiagnosticError("syntax", FilePlace(label, line), message, remedy)


def too_deep(label: str, line: int | None = None) -> DiagnosticError:
    message = f"nesting is deeper than {MAX_NESTING} levels"
    return DiagnosticError("limit", FilePlace(label, line), message)


class Copier:
    """Copies values for a tree, until there are too many or they would nest too deeply."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        self._message = f"{cause} {MAX_COPIED_VALUES:,} values or {MAX_NESTING} levels"
        self._remedy, self._count = remedy, 0

    def copy(self, value: Json, place: Place, level: int = 0) -> Json:
        """`level` is how deep in the tree the copy will stand."""
        self._count += 1
        if self._count > MAX_COPIED_VALUES or (level > MAX_NESTING and isinstance(value, _NESTED)):
            raise DiagnosticError("limit", place, self._message, self._remedy)
        if isinstance(value, dict):
            return {key: self.copy(each, place, level + 1) for key, each in value.items()}
        if isinstance(value, list):
            return [self.copy(each, place, level + 1) for each in value]
        return value


def objects_in(tree: Json) -> Iterator[tuple[Pointer, dict[str, Json]]]:
    """Every object with its place, in the order in which they are written."""
    pending: list[tuple[Pointer, Json]] = [((), tree)] if isinstance(tree, _NESTED) else []
    while pending:
        pointer, value = pending.pop()
        if isinstance(value, dict):
            yield pointer, value
        steps = value.items() if isinstance(value, dict) else enumerate(value)
        inner = [((*pointer, step), each) for step, each in steps if isinstance(each, _NESTED)]
        pending += reversed(inner)
