"""`xmcpgen docs`."""

from __future__ import annotations

from pathlib import Path

import click

from ..diagnostics import Diagnostics
from ..output.reference import FILE_NAME, NOTICE, Reference, page_mark, pages_folder
from ..output.templates import Templates
from ..project.changes import Changes
from ..project.job import Job
from ..project.manifest import Manifest, digest, read_manifest
from ..project.writer import write
from ..spec.files import shown
from .building import build, custom_tools, exclusively, report_drift
from .console import plural, progress, say
from .reporting import show


def write_docs(job: Job, out: Path | None, diagnostics: Diagnostics, *, check: bool) -> int:
    built = build(job, diagnostics)
    catalog = built.catalog
    custom = custom_tools(job, job.project, catalog, diagnostics, lambda: built.client)
    target = out or (job.project or Path()) / FILE_NAME
    with progress("Writing the reference"):
        reference = Reference(catalog, custom, Templates(job.templates))
        files = {"-": reference.single_page()} if str(out) == "-" else reference.files(target.name)
    if str(out) == "-":
        click.echo(files["-"].encode(), nl=False)
        return 0
    with exclusively(target.parent, check=check):
        changes, manifest = _plan(target, {path: text.encode() for path, text in files.items()})
        if check:
            show(diagnostics)
            return report_drift(changes, "xmcpgen docs")
        changes.report_conflicts(diagnostics, "Move it away, or choose another --out.")
        diagnostics.stop_on_errors()
        if changes.items:
            write(changes, manifest)
    show(diagnostics)
    state = "written" if changes.items else "up to date"
    tools = plural(len(catalog.exposed) + len(custom), "tool")
    folder = shown(target.parent / pages_folder(target.name))
    pages = f", on {plural(len(files) - 1, 'page')} in {folder}" if len(files) > 1 else ""
    say(f"{shown(target)} is {state}: {tools}{pages}.")
    return 0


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
