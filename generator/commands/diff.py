"""`xmcpgen diff`."""

from __future__ import annotations

import json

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
    by_kind = {kind: [each for each in differences if each.kind == kind] for kind in KINDS}
    groups = {kind.capitalize(): group for kind, group in by_kind.items() if group}
    if form == "json":
        entries = [
            {"kind": each.kind, "subject": each.subject, "message": each.message}
            for each in differences
        ]
        say(json.dumps(entries, indent=2))
    elif form == "markdown":
        _print_markdown(groups)
    else:
        _print_text(groups)
    return int(any(each.needs_review for each in differences))


def _print_text(groups: dict[str, list[Difference]]) -> None:
    for heading, group in groups.items():
        say(f"{heading}:")
        for each in group:
            say(f"  {each.subject} {one_line(each.message)}")
    if not groups:
        say("No change to the tools.")


def _print_markdown(groups: dict[str, list[Difference]]) -> None:
    say("## Changes to the MCP tools")
    for heading, group in groups.items():
        say(f"\n### {heading}\n")
        for each in group:
            argument = f"{code_span(each.argument)} " if each.argument else ""
            say(f"- {code_span(each.subject)}: {argument}{markdown_line(each.text)}")
    if not groups:
        say("\nNone.")
