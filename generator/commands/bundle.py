"""`xmcpgen bundle`."""

from __future__ import annotations

from pathlib import Path

from ..diagnostics import DiagnosticError, Diagnostics, FilePlace
from ..output.listings import bundle_files
from ..project.changes import Changes
from ..project.job import PYPROJECT, Job
from ..project.manifest import Manifest, read_manifest
from ..project.packing import project_files, zipped
from ..project.releases import require_version
from ..project.writer import write
from ..spec.files import shown
from .building import build, exclusively, rendering_of
from .console import plural, say
from .planning import Extras, plan
from .reporting import show


def bundle(job: Job, folder: Path, out: Path | None, diagnostics: Diagnostics) -> int:
    with exclusively(folder):
        built = build(job, diagnostics)
        rendering = rendering_of(job, folder, built, diagnostics)
        catalog, distribution = built.catalog, rendering.distribution
        require_version(folder, distribution, "a bundle")
        changes = Changes(folder, read_manifest(folder))
        manifest = plan(job, built, rendering, Extras(), changes, diagnostics)
        _refuse_stale_server(changes)
        files = project_files(folder, catalog.package, manifest.generated, diagnostics)
    diagnostics.stop_on_errors()
    own = bundle_files(catalog, rendering.custom, distribution)
    files |= {name: text.encode() for name, text in own.items()}
    # Not in dist/, all of which gets uploaded to PyPI.
    target = out or folder / "build" / f"{catalog.command}-{distribution.version}.mcpb"
    content = zipped(files)
    with exclusively(target.parent):
        archive = Changes(target.parent, Manifest())
        archive.put(target.name, content, ours=True)
        write(archive, None)
    show(diagnostics)
    say(f"{shown(target)} is written: {plural(len(files), 'file')}, {len(content) // 1000} kB.")
    return 0


def _refuse_stale_server(changes: Changes) -> None:
    """The bundle would lack whatever the overlay has hidden or guarded since."""
    for change in changes.items:
        if change.path.startswith("src/") or change.path == PYPROJECT:
            place = FilePlace(shown(changes.folder / change.path))
            raise DiagnosticError(
                "project", place, "this file is out of date", "Run `xmcpgen generate` first."
            )
