"""Writes changes so that a full disk or a kill loses nothing, and the next run recovers."""

from __future__ import annotations

import os
import shutil
from contextlib import suppress
from pathlib import Path

from ..diagnostics import DiagnosticError
from .changes import Change, Changes
from .manifest import FILE_NAME, Manifest, digest

WORK_FOLDER = ".xmcpgen-staging"
"""Holds the lock and the staged files while a run lasts. Projects have git ignore it."""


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
            new_folders += [each for each in target.parents if not each.exists()]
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
        raise unwritable(folder, error) from None
    shutil.rmtree(staging, ignore_errors=True)
    emptied = {(folder / step.path).parent for step in steps if step.new is None}
    _remove_if_empty([each for each in emptied if each != folder])


def unwritable(folder: Path, error: OSError) -> DiagnosticError:
    message = f"can't write here: {error.strerror or error}. Nothing was changed"
    return DiagnosticError("project", folder, message)


def _steps(changes: Changes, manifest: Manifest | None) -> list[Change]:
    if manifest is None:
        return changes.items
    before, steps = changes.present(FILE_NAME), []
    if changes.items:
        # Whenever the run is cut off, this manifest knows both the old and the new files as ours.
        unfinished = {path: list(each) for path, each in changes.manifest.unfinished.items()}
        recorded = {*manifest.generated, *manifest.fetched}
        for change in changes.items:
            if change.new is not None and change.path in recorded:
                forced = [change.old] if change.conflict and change.old is not None else []
                unfinished.setdefault(change.path, []).extend(map(digest, [change.new, *forced]))
        interim = changes.manifest.model_copy(
            update={"name": manifest.name, "fingerprint": "", "unfinished": unfinished}
        )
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


def _remove_if_empty(folders: list[Path]) -> None:
    for folder in sorted(set(folders), key=lambda each: -len(each.absolute().parts)):
        with suppress(OSError):
            if [each.name for each in folder.iterdir()] == ["__pycache__"]:
                shutil.rmtree(folder / "__pycache__")
            folder.rmdir()
