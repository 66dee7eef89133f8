"""Writes the tools reference alone, in a project or outside one."""

from __future__ import annotations

from pathlib import Path

from ..diagnostics import Diagnostics
from ..output.reference import NOTICE, Reference, page_mark, pages_folder
from ..output.templates import Templates
from .building import build, custom_tools
from .changes import Changes
from .job import Job
from .locking import locked
from .manifest import Manifest, digest, read_manifest
from .writer import write


def reference_of(job: Job, diagnostics: Diagnostics) -> tuple[Reference, int]:
    """The reference, and how many tools it covers."""
    built = build(job, diagnostics)
    catalog, custom = built.catalog, custom_tools(job, built, diagnostics)
    return Reference(catalog, custom, Templates(job.templates)), len(catalog.exposed) + len(custom)


def write_pages(
    target: Path, pages: dict[str, str], diagnostics: Diagnostics, *, check: bool
) -> Changes:
    with locked(target.parent, check=check):
        changes, manifest = _plan(target, {path: text.encode() for path, text in pages.items()})
        if changes.items and not check:
            changes.report_conflicts(diagnostics, "Move it away, or choose another --out.")
            diagnostics.stop_on_errors()
            write(changes, manifest)
    return changes


def _plan(target: Path, files: dict[str, bytes]) -> tuple[Changes, Manifest | None]:
    changes = Changes(target.parent, read_manifest(target.parent))
    folder, known = pages_folder(target.name), changes.manifest.generated
    if target.name not in known:
        _plan_by_marks(changes, target.name, files)
        return changes, None
    pages = {path: None for path in known if path.startswith(f"{folder}/")}
    changes.replace_set(pages, files)
    # Record the new digests, so that `generate` doesn't take these files for edits. Clear the
    # fingerprint, so that it still renders the other files.
    generated = {path: each for path, each in known.items() if path not in pages}
    generated |= {path: digest(content) for path, content in files.items()}
    update = {"generated": dict(sorted(generated.items())), "fingerprint": ""}
    return changes, changes.manifest.model_copy(update=update)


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
