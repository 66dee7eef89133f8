"""Shows how two versions of a file differ, briefly however long the file or its lines."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator, Sequence

from .manifest import normalised

_MAX_LINES = 60
_MAX_LINES_PER_SIDE = 25
_MAX_COMPARED_LINES = 3000
_CONTEXT_LINES = 3
_MAX_LINE_LENGTH = 300
# Cut at punctuation, not at fixed columns, so that the pieces after an insertion still match.
_PIECE = re.compile(r'(?:[^,{]|\{(?!")){0,159}.\n?')


def short_diff(old: bytes, new: bytes, name: str) -> Iterator[str]:
    """A long line, such as a whole minified document, is compared and shown in pieces."""
    yield from (f"--- {name}", f"+++ {name}")
    for count, line in enumerate(_hunks(_pieces(old), _pieces(new))):
        if count == _MAX_LINES:
            yield f"… and more in {name}"
            return
        yield line.removesuffix("\n")


def _pieces(content: bytes) -> list[str]:
    """Only the last piece of each line ends with a line break."""
    pieces: list[str] = []
    for line in normalised(content).decode(errors="replace").split("\n"):
        pieces += _PIECE.findall(f"{line}\n") if len(line) > _MAX_LINE_LENGTH else [f"{line}\n"]
    return pieces


def _hunks(before: list[str], after: list[str]) -> Iterator[str]:
    """difflib is quadratic, so it sees only a window that opens at the next difference."""
    old_at = new_at = 0
    while True:
        same = _common_length(before, old_at, after, new_at)
        if (old_at + same, new_at + same) == (len(before), len(after)):
            return
        skipped = max(same - _CONTEXT_LINES, 0)
        old_at, new_at = old_at + skipped, new_at + skipped
        old = before[old_at : old_at + _MAX_COMPARED_LINES]
        new = after[new_at : new_at + _MAX_COMPARED_LINES]
        steps, *_ = difflib.SequenceMatcher(None, old, new).get_grouped_opcodes(_CONTEXT_LINES)
        yield _heading("".join(before[: old_at + steps[0][1]]))
        for kind, old_start, old_end, new_start, new_end in steps:
            yield from _marked(" " if kind == "equal" else "-", old[old_start:old_end])
            if kind != "equal":
                yield from _marked("+", new[new_start:new_end])
        old_at, new_at = old_at + old_end, new_at + new_end


def _common_length(before: list[str], old_at: int, after: list[str], new_at: int) -> int:
    most = min(len(before) - old_at, len(after) - new_at)
    return next((n for n in range(most) if before[old_at + n] != after[new_at + n]), most)


def _heading(preceding: str) -> str:
    line, column = preceding.count("\n") + 1, len(preceding) - preceding.rfind("\n")
    return f"@@ line {line} @@" if column == 1 else f"@@ line {line}, column {column} @@"


def _marked(mark: str, lines: Sequence[str]) -> Iterator[str]:
    """Cut short, so that a long removal leaves room to show what replaces it."""
    yield from (mark + line for line in lines[:_MAX_LINES_PER_SIDE])
    if len(lines) > _MAX_LINES_PER_SIDE:
        yield f"{mark}…"
