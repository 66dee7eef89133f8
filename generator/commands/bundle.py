"""`xmcpgen bundle`."""

from __future__ import annotations

from pathlib import Path

from ..console import plural, say
from ..diagnostics import Diagnostics, shown
from ..project.job import Job
from ..project.packing import write_bundle
from .reporting import show


def bundle(given: Job, diagnostics: Diagnostics, *, out: Path | None) -> int:
    target, count = write_bundle(given, out, diagnostics)
    show(diagnostics)
    say(f"{shown(target)} is written: {plural(count, 'file')}, {target.stat().st_size // 1000} kB.")
    return 0
