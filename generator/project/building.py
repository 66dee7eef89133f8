"""Reads and compiles a job's document and its custom tools."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from ..compiler.catalog import Compiled, compile_document
from ..compiler.client_types import compile_client
from ..compiler.custom import read_custom_tools
from ..compiler.custom_sources import Package
from ..console import progress
from ..diagnostics import DiagnosticError, Diagnostics, FilePlace
from ..output.python import EarlierFiles, Models
from ..output.templates import Templates
from ..runtime.catalog.model import Catalog, Tool
from ..spec.document import Document, load_document
from .changes import Changes
from .job import Job, is_same_spec
from .manifest import normalised, read_manifest
from .stored_catalog import open_catalog


@dataclass(frozen=True)
class Build:
    """A job's document and what it compiles to. The rest is made when a command asks for it."""

    job: Job
    diagnostics: Diagnostics
    document: Document
    compiled: Compiled

    @property
    def catalog(self) -> Catalog:
        return self.compiled.catalog

    @cached_property
    def models(self) -> Models:
        client = compile_client(self.document, self.compiled)
        return Models(client, self.catalog.package, _earlier_files(self.job.project))

    def read_custom_tools(self) -> list[Tool]:
        """Types from `models.py` are read as this run makes them, not from disk."""
        if self.job.project is None:
            return []
        folder = self.job.project / "src" / self.catalog.package
        package = Package(folder, lambda: self.models.text, self.job.read_paths)
        with progress("Reading the custom tools and their types"):
            tools = read_custom_tools(package, self.catalog, self.diagnostics)
        self.diagnostics.stop_on_errors()
        return tools

    def read_templates(self) -> Templates:
        templates = Templates(self.job.templates)
        if self.job.templates:
            self.job.read_paths.update(templates.paths.values())
        return templates


def _earlier_files(project: Path | None) -> EarlierFiles:
    if project is None:
        return EarlierFiles()
    try:
        files = Changes(project, read_manifest(project))
    except DiagnosticError:
        return EarlierFiles()  # `generate` reports this, unless it is forced.
    return EarlierFiles(
        files.manifest.made_from, lambda path: normalised(files.present(path) or b"")
    )


def read_document(job: Job, diagnostics: Diagnostics) -> Document:
    job.read_paths.update(job.overlays)
    with progress("Reading the document"):
        return load_document(job.files(), job.overlays, diagnostics)


def build(job: Job, diagnostics: Diagnostics, document: Document | None = None) -> Build:
    """Pass the job's `document` if it has been read already."""
    document = document or read_document(job, diagnostics)
    with progress("Compiling the tools"):
        compiled = compile_document(document, job.name, job.expose_all, diagnostics)
    return Build(job, diagnostics, document, compiled)


def catalog_to_compare(spec: str, job: Job, diagnostics: Diagnostics) -> Catalog:
    """For `diff`. `spec` is a document, which gets the job's overlays, or a `tools.json`."""
    if not is_same_spec(spec, job):
        job = job.reading(spec)
    files = job.files()
    data = files.entry.data
    if isinstance(data, dict) and "tools" in data and "format" in data:
        with suppress(ValueError):
            return open_catalog(data)
        raise DiagnosticError(
            "project", FilePlace(spec), "this tools.json is damaged, or of a newer xmcpgen"
        )
    reported = Diagnostics()
    try:
        document = load_document(files, job.overlays, reported)
        # One overlay serves both documents. A lost target shows as a difference, not an error.
        reported.clear("overlay-unmatched")
        return compile_document(document, None, job.expose_all, reported, may_be_empty=True).catalog
    finally:
        for each in reported:
            if each.severity == "error" or each.code in ("unsendable", "reference"):
                diagnostics.add(each)
