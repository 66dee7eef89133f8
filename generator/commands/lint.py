"""`xmcpgen lint`."""

from __future__ import annotations

import json
import re
from dataclasses import replace
from functools import partial

from ..console import plural, progress, say
from ..diagnostics import Diagnostic, Diagnostics
from ..project.building import build, read_document
from ..project.job import Job, resolve_in_own_project
from ..review.lint import lint as check_tools
from ..spec.validation import Excerpt
from .reporting import as_text, collecting


def lint(given: Job, diagnostics: Diagnostics, *, strict: bool, only: str | None, form: str) -> int:
    """The findings are its result, so they go to stdout. `only` never hides an error."""
    status = collecting(partial(_run_checks, given), diagnostics)
    findings = [
        each for each in diagnostics if only in (None, each.code) or each.severity == "error"
    ]
    diagnostics.clear()
    if form == "json":
        say(json.dumps(list(map(_as_json, findings)), indent=2))
    elif form == "github":
        for each in findings:
            say(_as_github(each))
    else:
        for line in as_text(findings, in_full=bool(only)):
            say(line)
        errors = sum(each.severity == "error" for each in findings)
        say(f"{plural(errors, 'error')}, {plural(len(findings) - errors, 'warning')}.")
    return 1 if strict and findings else status


def _run_checks(given: Job, diagnostics: Diagnostics) -> int:
    job = resolve_in_own_project(given)
    document = read_document(job, diagnostics)
    with progress("Validating the document"):
        whole = Excerpt(document, None)
        whole.validate(diagnostics)
        for error in whole.dangling:
            diagnostics.add(replace(error.diagnostic, severity="warning"))
    built = build(job, diagnostics, document)
    with progress("Reviewing the tools"):
        check_tools(document, built.compiled, diagnostics)
    built.read_custom_tools()
    return 0


def _as_json(finding: Diagnostic) -> dict[str, object]:
    file, line = finding.place.where()
    return {
        "severity": finding.severity,
        "code": finding.code,
        "file": file,
        "line": line,
        "message": finding.message,
        "remedy": finding.remedy,
    }


def _as_github(finding: Diagnostic) -> str:
    def escaped(text: str, special: str = "") -> str:
        return re.sub(f"[%\r\n{special}]", lambda match: f"%{ord(match[0]):02X}", text)

    file, line = finding.place.where()
    place = f"file={escaped(file, ':,')},line={line or 1},title={finding.code}"
    message = f"{finding.message} {finding.remedy}".strip()
    return f"::{finding.severity} {place}::{escaped(message)}"
