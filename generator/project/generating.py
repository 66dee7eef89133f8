"""Runs `generate`: finds the folder, locks it, compiles, renders, then checks or writes."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from ..compiler.catalog import default_name
from ..console import progress
from ..diagnostics import DiagnosticError, Diagnostics
from ..output.rendering import Rendering, catalog_path
from ..review.diff import Difference, compare
from ..review.lint import check_envelope
from ..runtime.catalog.model import Catalog
from ..spec.document import Document
from ..spec.validation import Excerpt
from .building import Build, build, read_document, rendering_of
from .changes import Changes
from .copies import source_to_copy, with_copies
from .imports import check_imports
from .job import Job, checked_spec, enclosing_project, resolve_job
from .locking import locked
from .manifest import Manifest, normalised, read_manifest
from .planning import Extras, is_current, plan_changes
from .releases import check_registry_entry
from .stored_catalog import open_catalog
from .writer import write

_CONFLICT_REMEDY = "Move your changes to an overlay, custom.py or --templates; or pass --force."


@dataclass(frozen=True)
class Plan:
    """What a run makes of a project, whether it then writes that or only shows it."""

    job: Job
    built: Build
    rendering: Rendering
    extras: Extras
    changes: Changes
    manifest: Manifest

    def differences(self) -> list[Difference]:
        """What changes for callers."""
        catalog = self.built.catalog
        for change in self.changes.items:
            if change.path == catalog_path(catalog.package) and change.old:
                # A tools.json that was edited by hand may be anything.
                with suppress(ValueError, LookupError, TypeError, AttributeError):
                    return compare(open_catalog(json.loads(normalised(change.old))), catalog)
        return []

    def write(self, diagnostics: Diagnostics, force: bool = False) -> None:
        if not force:
            self.changes.report_conflicts(diagnostics, _CONFLICT_REMEDY)
        diagnostics.stop_on_errors()
        write(self.changes, self.manifest)


def generate_project(
    given: Job, diagnostics: Diagnostics, *, check: bool, force: bool, refresh: bool
) -> Plan:
    given, document = _find_folder(given, diagnostics)
    with locked(given.folder, check=check):
        job, copies = resolve_job(given), None
        if job != given:
            # The project's own settings, such as its overlays, may change how the document reads.
            document = None
            diagnostics.clear()
        source = source_to_copy(job, diagnostics, check, force, refresh)
        built = build(job.reading(source) if source else job, diagnostics, document)
        if source:
            job, copies = with_copies(job, built.document)
        plan = plan_project(job, built, Extras(copies), diagnostics, force)
        if not check:
            plan.write(diagnostics, force)
    return plan


def plan_project(
    job: Job, built: Build, extras: Extras, diagnostics: Diagnostics, force: bool = False
) -> Plan:
    """Validates, renders, and compares the result with the job's folder. It writes nothing."""
    rendering = rendering_of(job, built, diagnostics)
    changes = Changes(job.folder, read_manifest(job.folder, force))
    _refuse_renaming(changes, built.catalog)
    check_registry_entry(job.folder, rendering.distribution, built.catalog)
    check_envelope(built.document, built.compiled, diagnostics)
    texts: dict[str, str] = {}
    if not is_current(rendering, changes):
        with progress("Validating the document"):
            Excerpt(built.document, list(built.compiled.operations.values())).validate(diagnostics)
        with progress(f"Writing {len(built.catalog.tools)} tools"):
            texts = rendering.generated()
    manifest = plan_changes(job, rendering, texts, extras, changes)
    check_imports(rendering.templates, built.catalog.package, changes, manifest, diagnostics)
    diagnostics.stop_on_errors()
    return Plan(job, built, rendering, extras, changes, manifest)


def _find_folder(given: Job, diagnostics: Diagnostics) -> tuple[Job, Document | None]:
    """Also returns the document, if it had to be read to name the default folder."""
    if project := given.project or enclosing_project():
        return replace(given, project=project), None
    given, document = replace(given, spec=checked_spec(given.spec)), None
    name = given.name or default_name(document := read_document(given, diagnostics))
    return replace(given, name=name, project=Path(f"{name}-mcp")), document


def _refuse_renaming(changes: Changes, catalog: Catalog) -> None:
    """The new package would start without the old one's custom tools and hooks."""
    if changes.manifest.name not in ("", catalog.name):
        raise DiagnosticError(
            "project",
            changes.folder,
            f'this project is named "{changes.manifest.name}", not "{catalog.name}"',
            "To rename it, generate into a new folder and copy custom.py there.",
        )
