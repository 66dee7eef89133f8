"""`--watch`: runs a command again whenever a file that it read changes."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from pathlib import Path

import watchfiles

from ..console import plural, say

Stamp = tuple[int, int] | None


class _StampedPaths(set[Path]):
    """Stamps each file as a run is about to read it, so that a save during the run shows."""

    def __init__(self) -> None:
        super().__init__()
        self._stamps: dict[Path, Stamp] = {}

    def add(self, path: Path) -> None:
        super().add(path)
        self._stamps.setdefault(path, _stamp(path))

    def update(self, *groups: Iterable[Path]) -> None:
        for group in groups:
            for path in group:
                self.add(path)

    def restamp(self) -> None:
        self._stamps = {path: _stamp(path) for path in self}

    def have_changed(self) -> bool:
        return any(_stamp(path) != stamp for path, stamp in self._stamps.items())


def watch(run: Callable[[set[Path]], int]) -> int:
    """`run` adds each file to the set before reading it.

    A failed run reads less, so the set only grows.
    """
    paths = _StampedPaths()
    while True:
        paths.restamp()
        status = run(paths)
        if not paths:
            return status
        if paths.have_changed():
            continue
        say(f"Watching {plural(len(paths), 'file')}. Ctrl-C stops.", err=True)
        # Folders, not files: editors save by replacing the file.
        folders = {path.absolute().parent for path in paths}
        for _ in watchfiles.watch(
            *filter(Path.is_dir, folders),
            watch_filter=None,
            recursive=False,
            rust_timeout=1000,
            yield_on_timeout=True,
        ):
            if paths.have_changed():
                break


def _stamp(path: Path) -> Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
