"""`xmcpgen lint`."""

from __future__ import annotations

from dataclasses import replace

from ..compiler.catalog import compile_document
from ..diagnostics import Diagnostics
from ..project.job import Job
from ..review.lint import lint
from ..spec.document import load_document
from ..spec.validation import Excerpt
from .building import Build, custom_tools
from .console import plural, progress, say
from .reporting import as_github, as_json, as_text


def run_checks(job: Job, diagnostics: Diagnostics) -> int:
    with progress("Checking the document"):
        document = load_document(job.location, job.overlays, diagnostics)
        whole = Excerpt(document, None)
        whole.validate(diagnostics)
        for error in whole.dangling:
            diagnostics.add(replace(error.diagnostic, severity="warning"))
        compiled = compile_document(document, job.name, job.expose_all, diagnostics)
        lint(document, compiled, diagnostics)
        built = Build(document, compiled)
        custom_tools(job, job.project, compiled.catalog, diagnostics, lambda: built.client)
    return 0


def print_findings(diagnostics: Diagnostics, form: str) -> None:
    for line in {"text": as_text, "json": as_json, "github": as_github}[form](diagnostics):
        say(line)
    if form == "text":
        errors = sum(each.severity == "error" for each in diagnostics)
        say(f"{plural(errors, 'error')}, {plural(len(list(diagnostics)) - errors, 'warning')}.")
