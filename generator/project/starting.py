"""Starts a project from a vendor's document: its copy, a drafted overlay and the server."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

import tomlkit

from ..compiler.catalog import default_name
from ..compiler.replies import Replies
from ..console import progress
from ..diagnostics import DiagnosticError, Diagnostics, FilePlace, shown
from ..output.templates import Templates
from ..runtime.catalog.model import Catalog
from ..runtime.catalog.portable import shorten_prose
from ..scaffold.additions import within_filters
from ..scaffold.drafts import draft_blocks
from ..scaffold.envelopes import find_envelope
from ..scaffold.listing import are_few_enough, are_short_enough
from ..spec.document import Document, load_document
from ..spec.files import is_url
from ..spec.model import Operation
from ..spec.source import Source
from .building import Build, build
from .changes import Changes
from .copies import local_files, with_copies
from .drafting import OVERLAY
from .generating import Plan, plan_project
from .job import PYPROJECT, Job, checked_spec, read_recorded
from .locking import locked
from .manifest import Manifest, digest
from .planning import Extras
from .writer import write

WORKFLOW = ".github/workflows/xmcpgen.yml"
REVIEW_GUIDE = "AGENTS.md"
_LIST_NOTHING = """
overlay: 1.0.0
info: {title: List nothing, version: 1.0.0}
actions: [{target: $, update: {x-mcp: {listed: false}}}]
"""


def start_project(given: Job, writes: bool, diagnostics: Diagnostics) -> tuple[Plan, int]:
    """Also returns how many of the selected operations the overlay leaves unexposed."""
    with locked(given.folder):
        return _start(replace(given, spec=checked_spec(given.spec)), writes, diagnostics)


def _start(job: Job, writes: bool, diagnostics: Diagnostics) -> tuple[Plan, int]:
    folder = job.folder
    if read_recorded(folder):
        remedy = "Run `xmcpgen generate` there, or choose another folder."
        raise DiagnosticError("project", folder, "this is a project already", remedy)
    with progress("Drafting the overlay"):
        document = load_document(job.files(), (), diagnostics)
        diagnostics.stop_on_errors()
        selected = _select(document, job.tags, job.paths)
        envelope = find_envelope(document.operations, Replies(document.reader))
        envelope = envelope if document.block.keys.success is None else None
        rules, groups = draft_blocks(document, selected, writes, envelope)
        exposed = sum(draft.exposed for _, drafts in groups for draft in drafts)
        decided = document.block.keys.model_fields_set
        listed = None if {"tool_mode", "listed"} & decided else are_few_enough(exposed)
        render = partial(
            Templates().render,
            OVERLAY,
            title=document.title,
            envelope=envelope,
            rules=rules,
            result_keys=[key for key in ("brief", "select") if key not in decided],
            unchecked_calls="unchecked_calls" not in decided,
            groups=groups,
        )
        text = render(listed=listed)
        job, copies = _with_own_copy(job, document)
    name = job.name or default_name(document)
    job = replace(job, name=name, overlays=(folder / OVERLAY,), drafted=folder / OVERLAY)
    extras = Extras(copies, given={OVERLAY: text.encode()}, seeds=(WORKFLOW, REVIEW_GUIDE))
    if envelope and not envelope.values:
        _leave_unfinished(job, extras, diagnostics)
        raise DiagnosticError(
            "envelope",
            FilePlace(folder / OVERLAY, text.count("\n", 0, text.index("values: []")) + 1),
            f'replies carry their outcome in "{envelope.field}", and the document doesn\'t say '
            "which values mean success",
            f"List them there, then run `xmcpgen generate` in {shown(folder)}.",
        )
    if not exposed:
        remedy = "Select other operations" + ("." if writes else ", or pass --writes.")
        message = "no selected operation is safe to expose"
        raise DiagnosticError("nothing-exposed", document.place, message, remedy)
    built = _build_with(text, job, document, diagnostics)
    # The list's size is known only now that the tools are compiled.
    if listed and not are_short_enough(built.catalog.exposed):
        built = _build_with(_LIST_NOTHING, job, built.document, diagnostics)
        extras = replace(extras, given={OVERLAY: render(listed=False).encode()})
    plan = plan_project(job, built, extras, diagnostics)
    plan.write(diagnostics)
    return plan, len(selected) - len(plan.built.catalog.exposed)


def _build_with(overlay: str, job: Job, document: Document, diagnostics: Diagnostics) -> Build:
    source = Source(OVERLAY, shown(job.folder / OVERLAY), overlay.encode())
    document = load_document(document.reader.references.files, [source], diagnostics)
    return build(job, diagnostics, document)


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


def _with_own_copy(job: Job, document: Document) -> tuple[Job, dict[str, bytes] | None]:
    if is_url(job.spec):
        return with_copies(replace(job, url=job.spec), document)
    if all(path.is_relative_to(os.path.abspath(job.folder)) for path in local_files(document)):
        return job, None
    return with_copies(replace(job, origin=Path(job.spec)), document)


def _leave_unfinished(job: Job, extras: Extras, diagnostics: Diagnostics) -> None:
    """Only what `xmcpgen generate` needs to finish the project, once the overlay is complete."""
    changes, name = Changes(job.folder, Manifest()), job.name or ""
    settings = {key: value for key, value in job.record(name).items() if value}
    files = {
        **(extras.fetched or {}),
        **extras.given,
        WORKFLOW: Templates().render(WORKFLOW).encode(),
        PYPROJECT: tomlkit.dumps({"tool": {"xmcpgen": settings}}).encode(),
    }
    if changes.present(REVIEW_GUIDE) is None:
        names = Catalog.model_construct(name=name)
        files[REVIEW_GUIDE] = Templates().render(REVIEW_GUIDE, catalog=names).encode()
    changes.replace_set({}, files)
    changes.report_conflicts(diagnostics, "Choose another folder.")
    diagnostics.stop_on_errors()
    fetched = {path: digest(content) for path, content in (extras.fetched or {}).items()}
    write(changes, Manifest(name=name, fetched=fetched))
