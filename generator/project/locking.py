"""Lets one run at a time change a folder."""

from __future__ import annotations

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from ..console import say
from ..diagnostics import shown
from .writer import WORK_FOLDER, unwritable

_POLL_SECONDS = 0.05


@contextmanager
def locked(folder: Path, *, check: bool = False) -> Iterator[None]:
    """Leaves nothing behind, not even `folder` if it is new and nothing was written there."""
    if check:  # `--check` writes nothing, not even a lock.
        yield
        return
    work = folder / WORK_FOLDER
    temporary = [work, *(each for each in work.parents if not each.exists())]
    try:
        try:
            lock = _acquire(folder)
        except OSError as error:
            raise unwritable(folder, error) from None
        try:
            yield
        finally:
            # Removed while it is held: a waiting run then sees that it is gone, and makes another.
            # Windows refuses this, and there filelock removes the file on release.
            with suppress(OSError):
                Path(lock.lock_file).unlink()
            lock.release()
    finally:
        for each in temporary:
            with suppress(OSError):
                each.rmdir()


def _acquire(folder: Path) -> BaseFileLock:
    path = folder / WORK_FOLDER / "lock"
    if lock := _try_lock(path):
        return lock
    say(f"Waiting for another run to finish with {shown(folder)}.", err=True)
    while (lock := _try_lock(path)) is None:
        time.sleep(_POLL_SECONDS)
    return lock


def _try_lock(path: Path, remakes: int = 10) -> BaseFileLock | None:
    """None if another run holds the file, or has just removed it."""
    opened: list[os.stat_result] = []
    lock = FileLock(path, on_acquired=lambda descriptor: opened.append(os.fstat(descriptor)))
    try:
        lock.acquire(blocking=False)
        if os.path.samestat(opened[0], path.stat()):
            return lock
    except Timeout:
        pass
    except (FileNotFoundError, FileExistsError):
        # A folder that was removed in between can be made again. If it can't, that is the error.
        if remakes == 0:
            raise
        lock.release()
        return _try_lock(path, remakes - 1)
    lock.release()
    return None
