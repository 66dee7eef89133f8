"""The drafted overlay: `init` starts a project with it, and `draft` keeps it in step."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path

import tomlkit

from ..compiler.catalog import default_name
from ..compiler.replies import Replies
from ..console import progress
from ..diagnostics import DiagnosticError, Diagnostics, FilePlace, shown
from ..output.rendering import OVERLAY, REVIEW_GUIDE, WORKFLOW
from ..output.templates import Templates
from ..runtime.catalog.model import Catalog
from ..runtime.catalog.portable import shorten_prose
from ..scaffold.additions import draft_additions, unmentioned, within_filters
from ..scaffold.drafts import draft_blocks
from ..scaffold.envelopes import find_envelope
from ..scaffold.listing import are_few_enough, are_short_enough
from ..spec.document import Document, load_document
from ..spec.files import is_url, read_file
from ..spec.model import Operation
from ..spec.source import Source
from .building import Build, build
from .changes import Changes
from .copies import local_files, source_to_copy, switch_to_copies
from .generating import Plan
from .job import PYPROJECT, Job, checked_spec, read_recorded, require_project, resolve_job
from .manifest import Manifest
from .writer import locked, write, write_file

_LIST_NOTHING = """
overlay: 1.0.0
info: {title: List nothing, version: 1.0.0}
actions: [{target: $, update: {x-mcp: {listed: false}}}]
"""


def start_project(job: Job, writes: bool, diagnostics: Diagnostics) -> tuple[Plan, int]:
    """Writes the copy of a vendor's document, a drafted overlay and the server.

    Also returns how many of the selected operations the overlay leaves unexposed.
    """
    with locked(job.folder):
        return _start(job, writes, diagnostics)


def _start(job: Job, writes: bool, diagnostics: Diagnostics) -> tuple[Plan, int]:
    folder, job.spec = job.folder, checked_spec(job.spec)
    if read_recorded(folder):
        remedy = "Run `xmcpgen generate` there, or choose another folder."
        raise DiagnosticError("project", folder, "this is a project already", remedy)
    with progress("Drafting the overlay"):
        document = load_document(job.files(), (), diagnostics)
        diagnostics.stop_on_errors()
        _check_filters(job, document)
        selected = _selected(job, document)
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
        copies = _own_copy(job, document)
    job.name = job.name or default_name(document)
    job.overlays, job.drafted = [folder / OVERLAY], folder / OVERLAY
    if envelope and not envelope.values:
        _leave_unfinished(job, copies or {}, text, diagnostics)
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
        text = render(listed=False)
    plan = Plan(built, copies, text)
    plan.write()
    return plan, len(selected) - len(built.catalog.exposed)


def _build_with(overlay: str, job: Job, document: Document, diagnostics: Diagnostics) -> Build:
    source = Source(OVERLAY, shown(job.folder / OVERLAY), overlay.encode())
    document = load_document(document.reader.references.files, [source], diagnostics)
    return build(job, diagnostics, document)


def _check_filters(job: Job, document: Document) -> None:
    place, operations = document.place, document.operations
    known = dict.fromkeys(tag for each in operations for tag in each.tags)
    for tag in job.tags:
        if tag.lower() not in map(str.lower, known):
            remedy = shorten_prose(f"Its tags are: {', '.join(known) or 'none'}", 1500)
            raise DiagnosticError(
                "nothing-exposed", place, f'no operation has the tag "{tag}"', remedy
            )
    for glob in job.paths:
        if not any(fnmatchcase(each.path, glob) for each in operations):
            remedy = "Write it as in the document, with * for any text: '/pets*'."
            raise DiagnosticError("nothing-exposed", place, f'no path matches "{glob}"', remedy)


def _own_copy(job: Job, document: Document) -> dict[str, bytes] | None:
    """None for a document that is in the project already."""
    if is_url(job.spec):
        job.url = job.spec
    elif all(path.is_relative_to(os.path.abspath(job.folder)) for path in local_files(document)):
        return None
    else:
        job.origin = Path(job.spec)
    return switch_to_copies(job, document)


def _leave_unfinished(
    job: Job, copies: Mapping[str, bytes], overlay: str, diagnostics: Diagnostics
) -> None:
    """Only what `xmcpgen generate` needs to finish the project, once the overlay is complete."""
    changes, name = Changes(job.folder), job.name or ""
    manifest = Manifest(name=name, fetched=changes.replace_set((), copies))
    settings = {key: value for key, value in job.record().items() if value}
    changes.put(OVERLAY, overlay.encode())
    changes.put(WORKFLOW, Templates().render(WORKFLOW).encode())
    changes.put(PYPROJECT, tomlkit.dumps({"tool": {"xmcpgen": settings}}).encode())
    if changes.present(REVIEW_GUIDE) is None:
        names = Catalog.model_construct(name=name)
        changes.put(REVIEW_GUIDE, Templates().render(REVIEW_GUIDE, catalog=names).encode())
    changes.stop_on_conflicts(diagnostics, "Choose another folder.")
    write(changes, manifest)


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
    with locked(require_project(given, "init")):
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
        return _append(built, additions) if additions.new else additions


def _append(built: Build, additions: Additions) -> Additions:
    from ..scaffold.appending import append_actions

    job, document, path, new = built.job, built.document, additions.overlay, additions.new
    custom_names = [tool.name for tool in built.read_custom_tools()]
    names = {operation: name for name, operation in built.compiled.operations.items()}
    with progress("Drafting"):
        groups = draft_additions(document, _selected(job, document), new, names, custom_names)
        text = Templates().render(
            OVERLAY, title=document.title, listed=None, envelope=None, rules={}, groups=groups
        )
        content = append_actions(read_file(path), text)
    write_file(job.folder, str(path.resolve()), content)
    exposed = {tool.name for tool in built.catalog.exposed}
    return Additions(path, new, [each for each in new if names.get(each) in exposed])


def _selected(job: Job, document: Document) -> list[Operation]:
    return within_filters(document.operations, job.tags, job.paths)
