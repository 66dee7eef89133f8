"""`xmcpgen lint`."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

from ..console import plural, progress, say
from ..diagnostics import Diagnostics
from ..project.building import build, read_document
from ..project.job import Job, resolve_in_own_project
from ..review.lint import lint
from ..spec.validation import Excerpt
from .reporting import as_github, as_json, as_text


def run_checks(given: Job, diagnostics: Diagnostics) -> int:
    job = resolve_in_own_project(given)
    document = read_document(job, diagnostics)
    with progress("Validating the document"):
        whole = Excerpt(document, None)
        whole.validate(diagnostics)
        for error in whole.dangling:
            diagnostics.add(replace(error.diagnostic, severity="warning"))
    built = build(job, diagnostics, document)
    with progress("Reviewing the tools"):
        lint(document, built.compiled, diagnostics)
    built.read_custom_tools()
    return 0


def print_findings(diagnostics: Diagnostics, form: str, only: str | None) -> int:
    """Returns how many there are. `only` keeps the errors, and the warnings with that code."""
    findings = [
        each for each in diagnostics if only in (None, each.code) or each.severity == "error"
    ]
    text = partial(as_text, in_full=bool(only))
    for line in {"json": as_json, "github": as_github}.get(form, text)(findings):
        say(line)
    if form == "text":
        errors = sum(each.severity == "error" for each in findings)
        say(f"{plural(errors, 'error')}, {plural(len(findings) - errors, 'warning')}.")
    return len(findings)
