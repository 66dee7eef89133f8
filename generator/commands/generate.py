"""`xmcpgen generate`."""

from __future__ import annotations

import gc
import multiprocessing
from collections.abc import Mapping
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from ..compiler.catalog import default_name
from ..diagnostics import Diagnostics, FilePlace, Problem
from ..output.changes import Changes
from ..output.manifest import Manifest, digest, normalised, read_manifest
from ..output.pyproject import merged_pyproject
from ..output.rendering import Rendering, catalog_path
from ..output.templates import Templates
from ..output.writer import write
from ..review.diff import Difference, compare
from ..review.lint import check_envelope
from ..runtime.catalog import Catalog
from ..spec.document import Document, load_document
from ..spec.files import Location, mirror_path, shown
from ..spec.validation import Excerpt, validate
from .building import Build, build, custom_tools, report_drift
from .console import progress, show
from .job import PYPROJECT, Job, read_recorded, recorded_job
from .summary import print_differences, print_summary

COPIES = "spec"
_TOOLS_WORTH_A_PROCESS = 60
_CONFLICT_REMEDY = "Move your changes to an overlay, custom.py or --templates; or pass --force."


@dataclass(frozen=True)
class Extras:
    """What `init` and `--refresh` write in the same step as the project."""

    fetched: Mapping[str, bytes] | None = None
    given: Mapping[str, bytes] = field(default_factory=dict)
    """Files that are the user's from then on."""
    seeds: tuple[str, ...] = ()


def generate(
    job: Job, diagnostics: Diagnostics, *, check: bool, force: bool, refresh: bool = False
) -> int:
    if job.project is None:
        job = _at_default_folder(job)
    extras, read = Extras(), job
    if refresh and job.url:
        read = replace(job, spec=job.url, url=None, redirected_to=None)
    built = build(read, diagnostics)
    folder = job.project or Path(built.catalog.command)
    if read is not job:
        job, extras = with_copies(job, folder, built.document)
    return produce(job, folder, built, extras, diagnostics, check=check, force=force)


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
        overlays=job.overlays or recorded.overlays,
        hosting=job.hosting or recorded.hosting,
        templates=job.templates or recorded.templates,
    )


def with_copies(job: Job, folder: Path, document: Document) -> tuple[Job, Extras]:
    """For a document just fetched from `job.url`: its files, and the job that reads them."""
    sources = document.reader.references.load_all()
    fetched = {(COPIES / mirror_path(each.uri)).as_posix(): each.content for each in sources}
    final = document.root.source.uri
    copy = Location(str(folder / COPIES / mirror_path(final)))
    job = replace(job, spec=copy.spec, redirected_to=None if final == job.url else final)
    return job, Extras(fetched)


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
    manifest = _plan(job, built, rendering, extras, changes, diagnostics)
    differences = _differences(changes, catalog)
    if not check:
        if not force:
            changes.report_conflicts(diagnostics, _CONFLICT_REMEDY)
        diagnostics.stop_on_errors()
        write(changes, manifest)
    show(diagnostics)
    print_differences(differences)
    if check:
        return report_drift(changes, "xmcpgen generate")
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


def _plan(
    job: Job,
    built: Build,
    rendering: Rendering,
    extras: Extras,
    changes: Changes,
    diagnostics: Diagnostics,
) -> Manifest:
    old = changes.manifest
    generated, fetched = old.generated, old.fetched
    if old.fingerprint != rendering.fingerprint or not changes.are_intact(old.generated):
        files = _rendered(built, rendering, diagnostics)
        leftovers = [name for name in old.unfinished if not name.startswith(f"{COPIES}/")]
        changes.replace_set({**old.generated, **dict.fromkeys(leftovers)}, files)
        generated = {path: digest(content) for path, content in sorted(files.items())}
    if extras.fetched is not None:
        changes.replace_set(old.fetched, extras.fetched)
        fetched = {path: digest(content) for path, content in sorted(extras.fetched.items())}
    else:
        # A cut-off refresh may have replaced some copies, which are no edits.
        for path in old.unfinished.keys() - generated.keys():
            content = changes.present(path) if path.startswith(f"{COPIES}/") else None
            if content is not None and old.is_ours(path, content):
                fetched = {**fetched, path: digest(content)}
    for path, content in extras.given.items():
        changes.put(path, content)
    seeds = rendering.seed_names() | {name: name for name in extras.seeds}
    for path, template in seeds.items():
        if path not in old.seeded and changes.present(path) is None:
            changes.put(path, rendering.file(template)[1].encode())
    plan_pyproject(job, rendering, changes)
    return Manifest(
        name=built.catalog.name,
        fingerprint=rendering.fingerprint,
        generated=generated,
        fetched=fetched,
        seeded=sorted({*old.seeded, *seeds}),
    )


def _rendered(built: Build, rendering: Rendering, diagnostics: Diagnostics) -> dict[str, bytes]:
    executor: Executor = ThreadPoolExecutor(1)
    if len(built.catalog.tools) > _TOOLS_WORTH_A_PROCESS:
        executor = ProcessPoolExecutor(2, multiprocessing.get_context("spawn"), gc.disable)
    with progress(f"Writing {len(built.catalog.tools)} tools"), executor:
        excerpt = Excerpt(built.document, list(built.compiled.operations.values()))
        findings = executor.submit(validate, excerpt.data)
        files = rendering.generated(executor)
        excerpt.report(findings.result(), diagnostics)
    return {path: text.encode() for path, text in files.items()}


def plan_pyproject(job: Job, rendering: Rendering, changes: Changes) -> None:
    present = changes.present(PYPROJECT)
    is_ours = read_recorded(changes.folder) is not None or bool(changes.manifest.generated)
    text = normalised(present).decode() if present and is_ours else None
    fresh = "" if text and "[project]" in text else rendering.file(PYPROJECT)[1]
    settings = job.record(changes.folder, rendering.catalog.name)
    merged = merged_pyproject(text, fresh, settings, job.hosting).encode()
    if present and b"\r\n" in present:
        merged = merged.replace(b"\n", b"\r\n")
    changes.put(PYPROJECT, merged, ours=is_ours)


def _differences(changes: Changes, catalog: Catalog) -> list[Difference]:
    for change in changes.items:
        if change.path == catalog_path(catalog.package) and change.old:
            # A tools.json that was edited by hand may be anything.
            with suppress(ValueError, LookupError, TypeError, AttributeError):
                return compare(Catalog.model_validate_json(normalised(change.old)), catalog)
    return []
