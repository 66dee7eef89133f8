"""`xmcpgen docs`."""

from __future__ import annotations

from pathlib import Path

import click

from ..diagnostics import Diagnostics
from ..output.reference import FILE_NAME, NOTICE, render_reference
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
    with progress("Writing the reference"):
        text = render_reference(catalog, custom, Templates(job.templates)).encode()
    if str(out) == "-":
        click.echo(text, nl=False)
        return 0
    target = out or (job.project or Path()) / FILE_NAME
    with exclusively(target.parent, check=check):
        changes, manifest = _plan(target, text)
        if check:
            show(diagnostics)
            return report_drift(changes, "xmcpgen docs")
        changes.report_conflicts(diagnostics, "Move it away, or choose another --out.")
        diagnostics.stop_on_errors()
        if changes.items:
            write(changes, manifest)
    show(diagnostics)
    state = "written" if changes.items else "up to date"
    say(f"{shown(target)} is {state}: {plural(len(catalog.exposed) + len(custom), 'tool')}.")
    return 0


def _plan(target: Path, text: bytes) -> tuple[Changes, Manifest | None]:
    changes = Changes(target.parent, read_manifest(target.parent))
    manifest: Manifest | None = None
    if target.name in changes.manifest.generated:
        changes.put(target.name, text)
        # Record the new digest, so that `generate` doesn't take this file for an edit. Clear the
        # fingerprint, so that it still renders the other files.
        generated = {**changes.manifest.generated, target.name: digest(text)}
        manifest = changes.manifest.model_copy(update={"generated": generated, "fingerprint": ""})
    else:
        present = changes.present(target.name) or b""
        changes.put(target.name, text, ours=not present or NOTICE.encode() in present[:2000])
    return changes, manifest
