"""`xmcpgen draft`, and the note in which `generate` suggests it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from ..diagnostics import DiagnosticError, Diagnostics, FilePlace
from ..output.escaping import one_line
from ..output.templates import Templates
from ..project.changes import Changes
from ..project.job import PYPROJECT, Job
from ..project.manifest import Manifest
from ..project.writer import write
from ..scaffold.additions import (
    draft_additions,
    unmentioned,
    within_filters,
    within_guessed_filters,
)
from ..spec.document import Document
from ..spec.files import read_file, shown
from ..spec.model import Operation
from .building import build, custom_tools
from .console import plural, progress, say
from .copies import source_to_copy
from .reporting import show

OVERLAY = "overlay.yaml"
# How the overlay of a project with no `drafted` key shows that `init` wrote it.
_DRAFTED_HEADING = b"# Which operations become tools, and how a model sees them."
_MAX_NAMED = 8


def draft(job: Job, folder: Path, diagnostics: Diagnostics) -> int:
    """The caller must have locked `folder`."""
    from ..scaffold.appending import append_actions

    if (path := _drafted_overlay(job)) is None:
        raise DiagnosticError(
            "project",
            FilePlace(shown(folder / PYPROJECT)),
            "this project has no overlay that `init` drafted",
            "To have one of its `overlays` extended, name it as `drafted` in [tool.xmcpgen].",
        )
    source_to_copy(job, diagnostics, check=False, force=False, refresh=False)
    built = build(job, diagnostics)
    document, selected = built.document, _selected(job, built.document)
    if new := unmentioned(document, selected):
        custom = custom_tools(job, folder, built.catalog, diagnostics, lambda: built.client)
        names = {operation: name for name, operation in built.compiled.operations.items()}
        with progress("Drafting"):
            groups = draft_additions(document, selected, new, names, (t.name for t in custom))
            text = Templates().render(
                OVERLAY, title=document.title, envelope=None, paging=None, groups=groups
            )
            content = append_actions(read_file(path), text)
        changes = Changes(folder, Manifest())
        changes.put(os.path.relpath(path.resolve(), folder.resolve()), content, ours=True)
        write(changes, None)
        show(diagnostics)
        say(f"Appended {plural(len(new), 'operation')} to {shown(path)}, unexposed:")
        _name(new)
        exposed = {tool.name for tool in built.catalog.exposed}
        if hidden := [each for each in new if names.get(each) in exposed]:
            say(f"That hides {plural(len(hidden), 'tool')} that no overlay had chosen:")
            _name(hidden)
        say("Set `exposed: true` on those that you want, then run `xmcpgen generate`.")
    else:
        show(diagnostics)
        say(f"Nothing to add to {shown(path)}.")
    if not job.has_filter_record:
        _explain_guess(len(unmentioned(document, document.operations)) - len(new))
    return 0


def name_new_operations(job: Job, document: Document) -> None:
    path = _drafted_overlay(job)
    if path and (new := unmentioned(document, _selected(job, document))):
        say(f"\n{shown(path)} doesn't mention {plural(len(new), 'operation')}:")
        _name(new)
        say("`xmcpgen draft` appends a block for each, unexposed.")


def _drafted_overlay(job: Job) -> Path | None:
    for path in job.overlays if job.project else ():
        if path.resolve() == job.drafted.resolve() if job.drafted else _looks_drafted(path):
            return path
    return None


def _looks_drafted(path: Path) -> bool:
    return path.is_file() and _DRAFTED_HEADING in path.read_bytes()


def _selected(job: Job, document: Document) -> list[Operation]:
    if job.has_filter_record:
        return within_filters(document.operations, job.tags, job.paths)
    return within_guessed_filters(document)


def _explain_guess(left_out: int) -> None:
    if left_out:
        say(
            f"Left out {plural(left_out, 'operation')} that `init`'s filters probably excluded. "
            'To choose, set `tags` or `paths` in [tool.xmcpgen]; paths = ["*"] takes all.'
        )


def _name(operations: Sequence[Operation]) -> None:
    for each in operations[:_MAX_NAMED]:
        say(f"  {one_line(each.route)}")
    if len(operations) > _MAX_NAMED:
        say(f"  … and {len(operations) - _MAX_NAMED} more")
