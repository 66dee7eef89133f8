"""`xmcpgen diff`."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from pydantic import ValidationError

from ..compiler.catalog import compile_document
from ..diagnostics import DiagnosticError, Diagnostics, FilePlace
from ..output.escaping import code_span, markdown_line, one_line
from ..project.job import Job, is_same_spec
from ..review.diff import KINDS, Difference, compare
from ..runtime.catalog.model import FORMAT, Catalog
from ..spec.document import apply_overlays, open_document
from ..spec.files import Files
from .console import progress, say


def diff(old: str, new: str, job: Job, form: str, diagnostics: Diagnostics) -> int:
    with progress("Comparing"):
        differences = compare(*(_catalog(each, job, diagnostics) for each in (old, new)))
    for line in {"text": _as_text, "markdown": _as_markdown, "json": _as_json}[form](differences):
        say(line)
    return int(any(each.needs_review for each in differences))


def _catalog(spec: str, job: Job, diagnostics: Diagnostics) -> Catalog:
    if not is_same_spec(spec, job):
        job = job.reading(spec)
    files = Files(job.location, set[Path]())
    data = files.entry.data
    if isinstance(data, dict) and "tools" in data and "format" in data:
        try:
            if data["format"] == FORMAT:
                return Catalog.model_validate(data)
        except ValidationError:
            pass
        raise DiagnosticError(
            "project", FilePlace(spec), "this tools.json is damaged, or of a newer xmcpgen"
        )
    reported = Diagnostics()
    try:
        document = apply_overlays(open_document(files), job.overlays, reported)
        # One overlay serves both documents. A lost target shows as a difference, not an error.
        kept = [each for each in reported if each.code != "overlay-unmatched"]
        reported.clear()
        for each in kept:
            reported.add(each)
        return compile_document(document, None, job.expose_all, reported, may_be_empty=True).catalog
    finally:
        for each in reported:
            if each.severity == "error" or each.code in ("unsendable", "reference"):
                diagnostics.add(each)


def _as_text(differences: Sequence[Difference]) -> Iterator[str]:
    for kind in KINDS:
        if group := [each for each in differences if each.kind == kind]:
            yield f"{kind.capitalize()}:"
            yield from (f"  {each.subject} {one_line(each.message)}" for each in group)
    if not differences:
        yield "No change to the tools."


def _as_markdown(differences: Sequence[Difference]) -> Iterator[str]:
    yield "## Changes to the MCP tools"
    for kind in KINDS:
        if group := [each for each in differences if each.kind == kind]:
            yield f"\n### {kind.capitalize()}\n"
            for each in group:
                argument = f"{code_span(each.argument)} " if each.argument else ""
                yield f"- {code_span(each.subject)}: {argument}{markdown_line(each.text)}"
    if not differences:
        yield "\nNone."


def _as_json(differences: Sequence[Difference]) -> Iterator[str]:
    entries = [
        {"kind": each.kind, "subject": each.subject, "message": each.message}
        for each in differences
    ]
    yield json.dumps(entries, indent=2)
