"""The steps that `generate`, `bundle`, `docs` and `lint` share."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from ..compiler.catalog import Compiled, compile_document
from ..compiler.client_types import Client, compile_client
from ..compiler.custom import read_custom_tools
from ..compiler.custom_sources import Package
from ..diagnostics import Diagnostics
from ..output.python import render_models
from ..output.rendering import Rendering
from ..output.templates import Templates
from ..project.changes import Changes
from ..project.job import PYPROJECT, Job
from ..project.locking import locked
from ..project.releases import read_distribution
from ..runtime.catalog.model import Catalog, Tool
from ..spec.document import Document, load_document
from ..spec.files import shown
from .console import plural, progress, say


@dataclass(frozen=True)
class Build:
    """A document, and what it compiles to."""

    document: Document
    compiled: Compiled

    @property
    def catalog(self) -> Catalog:
        return self.compiled.catalog

    @cached_property
    def client(self) -> Client:
        return compile_client(self.document, self.compiled)


def build(job: Job, diagnostics: Diagnostics) -> Build:
    job.read_paths.update(job.overlays)
    with progress("Reading the document"):
        document = load_document(job.location, job.overlays, diagnostics, job.read_paths)
        return Build(document, compile_document(document, job.name, job.expose_all, diagnostics))


def custom_tools(
    job: Job,
    folder: Path | None,
    catalog: Catalog,
    diagnostics: Diagnostics,
    client: Callable[[], Client] | None = None,
) -> list[Tool]:
    """With `client`, types from `models.py` are read as this run makes them, not from disk."""
    if folder is None:
        return []
    models = (lambda: render_models(client())) if client else None
    package = Package(folder / "src" / catalog.package, models, job.read_paths)
    tools = read_custom_tools(package, catalog, diagnostics)
    diagnostics.stop_on_errors()
    return tools


def rendering_of(job: Job, folder: Path, built: Build, diagnostics: Diagnostics) -> Rendering:
    custom = custom_tools(job, folder, built.catalog, diagnostics, lambda: built.client)
    templates = Templates(job.templates)
    job.read_paths.update(templates.paths.values() if job.templates else ())
    rendering = Rendering(built.catalog, built.client, custom, job.hosting, templates)
    distribution = read_distribution(folder, lambda: rendering.file(PYPROJECT)[1])
    return replace(rendering, distribution=distribution)


def exclusively(folder: Path, *, check: bool = False) -> AbstractContextManager[None]:
    """Keeps other runs out of `folder`. `--check` writes nothing, so it takes no lock either."""
    waiting = f"Waiting for another run to finish with {shown(folder)}."
    return nullcontext() if check else locked(folder, lambda: say(waiting, err=True))


def report_drift(changes: Changes, command: str) -> int:
    for line in changes.difference():
        say(line)
    if changes.items:
        say(f"{plural(len(changes.items), 'file')} out of date. Run `{command}`.")
    else:
        say("Up to date.")
    return int(bool(changes.items))
