"""Keeps the overlay that `init` drafted in step with the document."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path

from ..console import progress
from ..diagnostics import DiagnosticError, Diagnostics
from ..output.templates import Templates
from ..scaffold.additions import (
    draft_additions,
    unmentioned,
    within_filters,
)
from ..spec.document import Document
from ..spec.files import read_file
from ..spec.model import Operation
from .building import Build, build, custom_tools
from .changes import Changes
from .copies import source_to_copy
from .job import PYPROJECT, Job, existing_project, resolve_job
from .locking import locked
from .manifest import Manifest
from .writer import write

OVERLAY = "overlay.yaml"


@dataclass(frozen=True)
class Additions:
    """The operations that a drafted overlay doesn't mention."""

    overlay: Path
    new: list[Operation]
    hidden: list[Operation] = field(default_factory=list)
    """Those that were tools, until their blocks were appended."""


def find_additions(job: Job, document: Document) -> Additions | None:
    """None if the project has no drafted overlay."""
    for path in job.overlays:
        if job.drafted and path.resolve() == job.drafted.resolve():
            return Additions(path, unmentioned(document, _selected(job, document)))
    return None


def append_additions(given: Job, diagnostics: Diagnostics) -> Additions:
    given = existing_project(given, "init")
    with locked(given.folder):
        job = resolve_job(given)
        source_to_copy(job, diagnostics)  # Warns if the copy is behind its origin.
        built = build(job, diagnostics)
        if (additions := find_additions(job, built.document)) is None:
            raise DiagnosticError(
                "project",
                job.folder / PYPROJECT,
                "this project has no overlay that `init` drafted",
                "To have one of its `overlays` extended, name it as `drafted` in [tool.xmcpgen].",
            )
        return _append(job, built, additions, diagnostics) if additions.new else additions


def _append(job: Job, built: Build, additions: Additions, diagnostics: Diagnostics) -> Additions:
    from ..scaffold.appending import append_actions

    document, path, new = built.document, additions.overlay, additions.new
    custom_names = [tool.name for tool in custom_tools(job, built, diagnostics)]
    names = {operation: name for name, operation in built.compiled.operations.items()}
    with progress("Drafting"):
        groups = draft_additions(document, _selected(job, document), new, names, custom_names)
        text = Templates().render(
            OVERLAY, title=document.title, listed=None, envelope=None, rules={}, groups=groups
        )
        content = append_actions(read_file(path), text)
    changes = Changes(job.folder, Manifest())
    changes.put(str(path.resolve()), content, ours=True)
    write(changes, None)
    exposed = {tool.name for tool in built.catalog.exposed}
    return Additions(path, new, [each for each in new if names.get(each) in exposed])


def _selected(job: Job, document: Document) -> list[Operation]:
    return within_filters(document.operations, job.tags, job.paths)
