"""`xmcpgen init`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from pathlib import Path

import tomlkit

from ..compiler.catalog import compile_document, default_name
from ..compiler.replies import Replies
from ..diagnostics import DiagnosticError, Diagnostics, FilePlace
from ..output.templates import Templates
from ..project.changes import Changes
from ..project.job import PYPROJECT, Job, read_recorded
from ..project.manifest import Manifest, digest
from ..project.writer import write
from ..runtime.catalog.portable import shorten_prose
from ..scaffold.additions import within_filters
from ..scaffold.drafts import draft_blocks
from ..scaffold.envelopes import find_envelope
from ..spec.document import Document, apply_overlays, load_document
from ..spec.files import is_url, shown
from ..spec.model import Operation
from ..spec.source import Source
from .building import Build
from .console import plural, progress, say
from .copies import local_files, with_copies
from .draft import OVERLAY
from .generate import produce
from .planning import Extras

WORKFLOW = ".github/workflows/xmcpgen.yml"


def init(
    job: Job,
    folder: Path,
    tags: Sequence[str],
    globs: Sequence[str],
    writes: bool,
    diagnostics: Diagnostics,
) -> int:
    if read_recorded(folder):
        remedy = "Run `xmcpgen generate` there, or choose another folder."
        raise DiagnosticError(
            "project", FilePlace(shown(folder)), "this is a project already", remedy
        )
    with progress("Drafting the overlay"):
        document = load_document(job.location, (), diagnostics)
        diagnostics.stop_on_errors()
        selected = _select(document, tags, globs)
        envelope = find_envelope(document.operations, Replies(document.reader))
        envelope = envelope if document.block.keys.success is None else None
        paging, groups = draft_blocks(document, selected, writes, envelope)
        text = Templates().render(
            OVERLAY, title=document.title, envelope=envelope, paging=paging, groups=groups
        )
        job, extras = _with_own_copy(job, folder, document)
    job = replace(job, overlays=(folder / OVERLAY,), name=job.name or default_name(document))
    job = replace(job, drafted=folder / OVERLAY, tags=tuple(tags), paths=tuple(globs))
    extras = replace(extras, given={**extras.given, OVERLAY: text.encode()}, seeds=(WORKFLOW,))
    if envelope and not envelope.values:
        _leave_unfinished(job, folder, extras, diagnostics)
        raise DiagnosticError(
            "envelope",
            FilePlace(shown(folder / OVERLAY), text.count("\n", 0, text.index("values: []")) + 1),
            f'replies carry their outcome in "{envelope.field}", and the document doesn\'t say '
            "which values mean success",
            f"List them there, then run `xmcpgen generate` in {shown(folder)}.",
        )
    if not any(draft.exposed for _, drafts in groups for draft in drafts):
        remedy = "Select other operations" + ("." if writes else ", or pass --writes.")
        message = "no selected operation is safe to expose"
        raise DiagnosticError("nothing-exposed", document.place, message, remedy)
    overlay = Source(OVERLAY, shown(folder / OVERLAY), text.encode())
    document = apply_overlays(document.reader.references.files, [overlay], diagnostics)
    built = Build(document, compile_document(document, job.name, False, diagnostics))
    produce(job, folder, built, extras, diagnostics)
    left = len(selected) - len(built.catalog.exposed)
    say(f"\nEdit {shown(folder / OVERLAY)} to change the tools, then run `xmcpgen generate` there.")
    if left > 0:
        say(f"It says why it leaves {plural(left, 'operation')} unexposed.")
    return 0


def _select(document: Document, tags: Sequence[str], globs: Sequence[str]) -> list[Operation]:
    place, operations = document.place, document.operations
    known = dict.fromkeys(tag for each in operations for tag in each.tags)
    for tag in tags:
        if tag.lower() not in map(str.lower, known):
            remedy = shorten_prose(f"Its tags are: {', '.join(known) or 'none'}", 1500)
            raise DiagnosticError(
                "nothing-exposed", place, f'no operation has the tag "{tag}"', remedy
            )
    for glob in globs:
        if not any(fnmatchcase(each.path, glob) for each in operations):
            remedy = "Write it as in the document, with * for any text: '/pets*'."
            raise DiagnosticError("nothing-exposed", place, f'no path matches "{glob}"', remedy)
    return within_filters(operations, tags, globs)


def _with_own_copy(job: Job, folder: Path, document: Document) -> tuple[Job, Extras]:
    if is_url(job.spec):
        return with_copies(replace(job, url=job.spec), folder, document)
    if all(path.is_relative_to(os.path.abspath(folder)) for path in local_files(document)):
        return job, Extras()
    return with_copies(replace(job, origin=Path(job.spec)), folder, document)


def _leave_unfinished(job: Job, folder: Path, extras: Extras, diagnostics: Diagnostics) -> None:
    """Only what `xmcpgen generate` needs to finish the project, once the overlay is complete."""
    changes, name = Changes(folder, Manifest()), job.name or ""
    settings = {key: value for key, value in job.record(folder, name).items() if value}
    files = {
        **(extras.fetched or {}),
        **extras.given,
        WORKFLOW: Templates().render(WORKFLOW).encode(),
        PYPROJECT: tomlkit.dumps({"tool": {"xmcpgen": settings}}).encode(),
    }
    changes.replace_set({}, files)
    changes.report_conflicts(diagnostics, "Choose another folder.")
    diagnostics.stop_on_errors()
    fetched = {path: digest(content) for path, content in (extras.fetched or {}).items()}
    write(changes, Manifest(name=name, fetched=fetched))
