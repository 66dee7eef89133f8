"""`xmcpgen generate`."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from ..compiler.catalog import default_name
from ..diagnostics import Diagnostics, FilePlace, Problem
from ..output.changes import Changes
from ..output.manifest import normalised, read_manifest
from ..output.rendering import Rendering, catalog_path
from ..output.templates import Templates
from ..output.writer import write
from ..review.diff import Difference, compare
from ..review.lint import check_envelope
from ..runtime.catalog import Catalog
from ..spec.document import load_document
from ..spec.files import shown
from .building import Build, build, custom_tools, report_drift
from .console import say
from .job import PYPROJECT, Job, recorded_job
from .last_run import LastRun, recall, remember
from .planning import MANY_TOOLS, Extras, plan, with_copies
from .reporting import show
from .summary import headline, print_differences, print_summary

_CONFLICT_REMEDY = "Move your changes to an overlay, custom.py or --templates; or pass --force."


def generate(
    job: Job, diagnostics: Diagnostics, *, check: bool, force: bool, refresh: bool = False
) -> int:
    if job.project is None:
        job = _at_default_folder(job)
    if not refresh and job.project and (last := recall(job, job.project)):
        job.read_paths.update(map(Path, last.inputs))
        return _repeat(last, check)
    extras, read = Extras(), job
    if refresh and job.url:
        read = replace(job, spec=job.url, url=None, redirected_to=None)
    built = build(read, diagnostics)
    folder = job.project or Path(built.catalog.command)
    if read is not job:
        job, extras = with_copies(job, folder, built.document)
    return produce(job, folder, built, extras, diagnostics, check=check, force=force)


def _repeat(last: LastRun, check: bool) -> int:
    for line in last.warnings:
        say(line, err=True)
    say("Up to date." if check else f"{last.headline}\nUp to date.")
    return 0


def _at_default_folder(job: Job) -> Job:
    """`./NAME-mcp` may be a project already, whose overlays and hosting must not be forgotten."""
    projects = [
        each for each in Path().glob(f"{job.name or '*'}-mcp") if (each / PYPROJECT).exists()
    ]
    if not projects:
        return job
    name = job.name or default_name(load_document(job.location, job.overlays, Diagnostics()))
    if (recorded := recorded_job(Path(f"{name}-mcp"))) is None:
        return job
    return replace(
        job,
        project=recorded.project,
        name=name,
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
    catalog = built.catalog
    custom = custom_tools(job, folder, catalog, diagnostics)
    templates = Templates(job.templates)
    job.read_paths.update(templates.paths.values() if job.templates else ())
    rendering = Rendering(catalog, custom, job.hosting, templates)
    changes = Changes(folder, read_manifest(folder, force))
    _refuse_renaming(changes, catalog)
    check_envelope(built.document, built.compiled, diagnostics)
    manifest = plan(job, built, rendering, extras, changes, diagnostics)
    differences = _differences(changes, catalog)
    if check:
        show(diagnostics)
        print_differences(differences)
        return report_drift(changes, "xmcpgen generate")
    if not force:
        changes.report_conflicts(diagnostics, _CONFLICT_REMEDY)
    diagnostics.stop_on_errors()
    write(changes, manifest)
    opening = headline(catalog, custom)
    if len(catalog.tools) > MANY_TOOLS and extras == Extras():
        remember(replace(job, name=catalog.name), changes, manifest, diagnostics, opening)
    show(diagnostics)
    print_differences(differences)
    say(opening)
    print_summary(catalog, custom, changes)
    return 0


def _refuse_renaming(changes: Changes, catalog: Catalog) -> None:
    """The new package would start without the old one's custom tools and hooks."""
    if changes.manifest.name not in ("", catalog.name):
        raise Problem(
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
