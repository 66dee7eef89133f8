"""`xmcpgen diff`."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence

from ..console import progress, say
from ..diagnostics import Diagnostics
from ..output.escaping import code_span, markdown_line, one_line
from ..project.building import catalog_to_compare
from ..project.job import Job, enclosing_project, resolve_job
from ..review.diff import KINDS, Difference, compare


def diff(given: Job, diagnostics: Diagnostics, *, old: str, new: str, form: str) -> int:
    given.project = None if given.overlays else enclosing_project()
    given.spec = "" if given.project else new
    job = resolve_job(given)
    with progress("Comparing"):
        differences = compare(*(catalog_to_compare(each, job, diagnostics) for each in (old, new)))
    for line in {"text": _as_text, "markdown": _as_markdown, "json": _as_json}[form](differences):
        say(line)
    return int(any(each.needs_review for each in differences))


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
