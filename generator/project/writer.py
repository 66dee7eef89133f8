"""Lets one run at a time change a folder, and writes its changes.

A full disk or a kill loses nothing, and the next run recovers.
"""

from __future__ import annotations

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from ..console import say
from ..diagnostics import DiagnosticError, shown
from .changes import Change, Changes
from .manifest import FILE_NAME, Manifest, digest

WORK_FOLDER = ".xmcpgen-staging"
"""Holds the lock and the staged files while a run lasts. Projects have git ignore it."""
_POLL_SECONDS = 0.05


@contextmanager
def locked(folder: Path, *, check: bool = False) -> Iterator[None]:
    """Leaves nothing behind, not even `folder` if it is new and nothing was written there."""
    with ExitStack() as on_exit:
        if not check:  # `--check` writes nothing, not even a lock.
            work = folder / WORK_FOLDER
            on_exit.callback(_remove_if_empty, [work, *_missing_parents(work)])
            try:
                on_exit.callback(_release, _acquire(folder))
            except OSError as error:
                raise _unwritable(folder, error) from None
        yield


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


def _release(lock: BaseFileLock) -> None:
    # Removed while it is held: a waiting run then sees that it is gone, and makes another.
    # Windows refuses this, and there filelock removes the file on release.
    with suppress(OSError):
        Path(lock.lock_file).unlink()
    lock.release()


def write_file(folder: Path, path: str, content: bytes) -> None:
    """Creates or replaces one file that no manifest records. The folder must be locked."""
    changes = Changes(folder)
    changes.put(path, content, ours=True)
    write(changes, None)


def write(changes: Changes, manifest: Manifest | None) -> None:
    """Stages every file, then renames them into place, which works even on a full disk.

    The folder must have been locked since its manifest was read.
    """
    folder, steps = changes.folder, _steps(changes, manifest)
    staging = folder / WORK_FOLDER / "files"
    new_folders: list[Path] = []
    done: list[tuple[Path, Path | None]] = []
    try:
        shutil.rmtree(staging, ignore_errors=True)
        if not steps:
            return
        staging.mkdir(parents=True)
        for number, step in enumerate(steps):
            _stage(staging / str(number), step, folder / step.path)
        for number, step in enumerate(steps):
            target = (folder / step.path).resolve() if step.new is not None else folder / step.path
            new_folders += _missing_parents(target)
            target.parent.mkdir(parents=True, exist_ok=True)
            if step.new is None:
                target.unlink()
            else:
                os.replace(staging / str(number), target)
            done.append((target, None if step.old is None else staging / f"{number}.old"))
    except OSError as error:
        _undo(done)
        shutil.rmtree(staging, ignore_errors=True)
        _remove_if_empty(new_folders)
        raise _unwritable(folder, error) from None
    shutil.rmtree(staging, ignore_errors=True)
    emptied = {(folder / step.path).parent for step in steps if step.new is None}
    _remove_if_empty([each for each in emptied if each != folder])


def _unwritable(folder: Path, error: OSError) -> DiagnosticError:
    message = f"can't write here: {error.strerror or error}. Nothing was changed"
    return DiagnosticError("project", folder, message)


def _steps(changes: Changes, manifest: Manifest | None) -> list[Change]:
    if manifest is None:
        return changes.items
    before, steps = changes.present(FILE_NAME), []
    if changes.items:
        # Whenever the run is cut off, this manifest knows both the old and the new files as ours.
        interim = changes.manifest.model_copy(deep=True)
        interim.name, interim.fingerprint = manifest.name, ""
        recorded = {*manifest.generated, *manifest.fetched}
        for change in changes.items:
            if change.new is not None and change.path in recorded:
                known = interim.unfinished.setdefault(change.path, [])
                known.append(digest(change.new))
                if change.conflict and change.old is not None:  # Overwritten by --force.
                    known.append(digest(change.old))
        steps = [Change(FILE_NAME, before, interim.text()), *changes.items]
        before = interim.text()
    if before is None or digest(before) != digest(manifest.text()):
        steps.append(Change(FILE_NAME, before, manifest.text()))
    return steps


def _stage(staged: Path, step: Change, target: Path) -> None:
    for path, content in ((staged, step.new), (staged.with_suffix(".old"), step.old)):
        if content is not None:
            with path.open("wb") as file:
                file.write(content)
                if step.path.endswith((".toml", FILE_NAME)):
                    file.flush()
                    os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, path)


def _undo(done: list[tuple[Path, Path | None]]) -> None:
    # Stop at the first failure, so that the interim manifest stays for the next run.
    with suppress(OSError):
        for target, backup in reversed(done):
            if backup is None:
                target.unlink()
            else:
                os.replace(backup, target)


def _missing_parents(path: Path) -> list[Path]:
    return [each for each in path.parents if not each.exists()]


def _remove_if_empty(folders: list[Path]) -> None:
    for folder in sorted(set(folders), key=lambda each: -len(each.absolute().parts)):
        with suppress(OSError):
            if [each.name for each in folder.iterdir()] == ["__pycache__"]:
                shutil.rmtree(folder / "__pycache__")
            folder.rmdir()
