"""`xmcpgen docs`."""

from __future__ import annotations

from pathlib import Path

import click

from ..console import plural, progress, say
from ..diagnostics import Diagnostics, shown
from ..output.reference import FILE_NAME, Reference, pages_folder
from ..project.building import build
from ..project.job import Job, resolve_in_own_project
from ..project.reference_pages import write_pages
from .reporting import report_drift, show


def docs(given: Job, diagnostics: Diagnostics, *, out: Path | None, check: bool) -> int:
    job = resolve_in_own_project(given)
    built = build(job, diagnostics)
    custom = built.read_custom_tools()
    reference = Reference(built.catalog, custom, built.read_templates())
    target = out or job.folder / FILE_NAME
    with progress("Writing the reference"):
        pages = {"-": reference.single_page()} if str(out) == "-" else reference.files(target.name)
    if str(out) == "-":
        click.echo(pages["-"].encode(), nl=False)
        return 0
    changes = write_pages(target, pages, diagnostics, check=check)
    show(diagnostics)
    if check:
        return report_drift(changes, "xmcpgen docs")
    state = "written" if changes.items else "up to date"
    folder = shown(target.parent / pages_folder(target.name))
    split = f", on {plural(len(pages) - 1, 'page')} in {folder}" if len(pages) > 1 else ""
    count = plural(len(built.catalog.exposed) + len(custom), "tool")
    say(f"{shown(target)} is {state}: {count}{split}.")
    return 0
