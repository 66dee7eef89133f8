"""`--watch`: runs a command again whenever a file that it read changes."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path

import watchfiles

from .console import plural, say

Stamp = tuple[int, int] | None


def watch(run: Callable[[set[Path]], int]) -> int:
    """`run` adds what it reads to the set. A failed run reads less, so the set only grows."""
    paths: set[Path] = set()
    while True:
        before = {path: _stamp(path) for path in paths}
        status = run(paths)
        if not paths:
            return status
        stamps = {path: before.get(path, _stamp(path)) for path in paths}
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
            if any(_stamp(path) != stamp for path, stamp in stamps.items()):
                break


def _stamp(path: Path) -> Stamp:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size
