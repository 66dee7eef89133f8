"""`xmcpgen generate`."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path

from ..compiler.catalog import default_name
from ..diagnostics import DiagnosticError, Diagnostics, FilePlace
from ..output.rendering import catalog_path
from ..project.changes import Changes
from ..project.job import PYPROJECT, Job, is_same_spec, recorded_job
from ..project.manifest import normalised, read_manifest
from ..project.releases import check_registry_entry
from ..project.writer import write
from ..review.diff import Difference, compare
from ..review.lint import check_envelope
from ..runtime import VERSION
from ..runtime.catalog.model import Catalog
from ..spec.document import load_document
from ..spec.files import shown
from .building import Build, build, exclusively, rendering_of, report_drift
from .console import say
from .copies import source_to_copy, with_copies
from .draft import name_new_operations
from .planning import Extras, plan
from .reporting import show
from .summary import headline, print_differences, print_summary

_CONFLICT_REMEDY = "Move your changes to an overlay, custom.py or --templates; or pass --force."


def generate(
    job: Job,
    resolve_job: Callable[[], Job],
    diagnostics: Diagnostics,
    *,
    check: bool,
    force: bool,
    refresh: bool,
) -> int:
    """`resolve_job` reads the options and the project's settings again, once the lock is held."""
    job = _at_default_folder(job)
    with ExitStack() as locks:
        if job.project:
            locks.enter_context(exclusively(job.project, check=check))
            # The run that had the lock before may have recorded an overlay, or hosting.
            fresh = replace(resolve_job(), read_paths=job.read_paths)
            job = _at_default_folder(replace(fresh, name=fresh.name or job.name))
        source = source_to_copy(job, diagnostics, check=check, force=force, refresh=refresh)
        built, extras = build(job.reading(source) if source else job, diagnostics), Extras()
        folder = job.project or Path(built.catalog.command)
        if job.project is None:
            locks.enter_context(exclusively(folder, check=check))
        if source:
            job, extras = with_copies(job, folder, built.document)
        status = produce(job, folder, built, extras, diagnostics, check=check, force=force)
        name_new_operations(job, built.document)
        return status


def _at_default_folder(job: Job) -> Job:
    """If the default folder `./NAME-mcp` is a project already, the job keeps its settings."""
    if job.project:
        return job
    projects = [
        each for each in Path().glob(f"{job.name or '*'}-mcp") if (each / PYPROJECT).exists()
    ]
    if not projects:
        return job
    name = job.name or default_name(load_document(job.location, job.overlays, Diagnostics()))
    if (recorded := recorded_job(Path(f"{name}-mcp"))) is None:
        return job
    return replace(
        recorded if is_same_spec(job.spec, recorded) else recorded.reading(job.spec),
        name=name,
        expose_all=job.expose_all,
        headers=job.headers,
        read_paths=job.read_paths,
        overlays=job.overlays or recorded.overlays,
        hosting=job.hosting or recorded.hosting,
        templates=job.templates or recorded.templates,
    )


def produce(
    job: Job,
    folder: Path,
    built: Build,
    extras: Extras,
    diagnostics: Diagnostics,
    *,
    check: bool = False,
    force: bool = False,
) -> int:
    """Writes the project, for which the caller must have locked `folder`, or only checks it."""
    rendering = rendering_of(job, folder, built, diagnostics)
    catalog, custom = built.catalog, rendering.custom
    changes = Changes(folder, read_manifest(folder, force))
    _refuse_renaming(changes, catalog)
    check_registry_entry(folder, rendering.distribution, catalog)
    check_envelope(built.document, built.compiled, diagnostics)
    manifest = plan(job, built, rendering, extras, changes, diagnostics)
    differences = _differences(changes, catalog)
    if changes.manifest.version != VERSION:
        say(
            f"This takes the server from xmcpgen {changes.manifest.version} to {VERSION}. Read "
            "xmcpgen's CHANGELOG.md, and install the project again afterwards.\n"
        )
    if check:
        show(diagnostics)
        print_differences(differences)
        return report_drift(changes, f"xmcpgen generate{' --refresh' if extras.fetched else ''}")
    if not force:
        changes.report_conflicts(diagnostics, _CONFLICT_REMEDY)
    diagnostics.stop_on_errors()
    write(changes, manifest)
    show(diagnostics)
    print_differences(differences)
    say(headline(catalog, custom))
    print_summary(catalog, custom, changes)
    return 0


def _refuse_renaming(changes: Changes, catalog: Catalog) -> None:
    """The new package would start without the old one's custom tools and hooks."""
    if changes.manifest.name not in ("", catalog.name):
        raise DiagnosticError(
            "project",
            FilePlace(shown(changes.folder)),
            f'this project is named "{changes.manifest.name}", not "{catalog.name}"',
            "To rename it, generate into a new folder and copy custom.py there.",
        )


def _differences(changes: Changes, catalog: Catalog) -> list[Difference]:
    for change in changes.items:
        if change.path == catalog_path(catalog.package) and change.old:
            # A tools.json that was edited by hand may be anything.
            with suppress(ValueError, LookupError, TypeError, AttributeError):
                return compare(Catalog.model_validate_json(normalised(change.old)), catalog)
    return []
