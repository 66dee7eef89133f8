"""Writes the tools reference alone, in a project or outside one."""

from __future__ import annotations

from pathlib import Path

from ..diagnostics import Diagnostics
from ..output.reference import NOTICE, page_mark, pages_folder
from .changes import Changes
from .manifest import Manifest, read_manifest
from .writer import locked, write


def write_pages(
    target: Path, pages: dict[str, str], diagnostics: Diagnostics, *, check: bool
) -> Changes:
    files = {path: text.encode() for path, text in pages.items()}
    with locked(target.parent, check=check):
        changes, manifest = Changes(target.parent, read_manifest(target.parent)), None
        if target.name in changes.manifest.generated:
            manifest = _plan_by_manifest(changes, target.name, files)
        else:
            _plan_by_marks(changes, target.name, files)
        if changes.items and not check:
            changes.stop_on_conflicts(diagnostics, "Move it away, or choose another --out.")
            write(changes, manifest)
    return changes


def _plan_by_manifest(changes: Changes, index: str, files: dict[str, bytes]) -> Manifest:
    known = changes.manifest.generated
    pages = {path for path in known if path.startswith(f"{pages_folder(index)}/")}
    # Record the new digests, so that `generate` doesn't take these files for edits. Clear the
    # fingerprint, so that it still renders the other files.
    generated = {path: each for path, each in known.items() if path not in pages}
    generated |= changes.replace_set(pages, files)
    update = {"generated": dict(sorted(generated.items())), "fingerprint": ""}
    return changes.manifest.model_copy(update=update)


def _plan_by_marks(changes: Changes, index: str, files: dict[str, bytes]) -> None:
    """With no manifest to go by, a file is ours if it says so at its top."""
    folder = pages_folder(index)
    found = [each for each in (changes.folder / folder).glob("*.md") if each.is_file()]
    for path in sorted({*files, *(f"{folder}/{each.name}" for each in found)}):
        mark = NOTICE if path == index else page_mark(path)
        present = changes.present(path) or b""
        is_marked = mark.encode() in present[:2000]
        if path in files or is_marked:
            changes.put(path, files.get(path), ours=is_marked or not present)
