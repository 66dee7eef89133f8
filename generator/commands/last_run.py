"""Remembers the run that left a project up to date, so that repeating it needs no compiling.

The record is in the user's cache, because the project's own files depend on its tools alone.
"""

from __future__ import annotations

import hashlib
import json
import os
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path

from platformdirs import user_cache_path

from ..diagnostics import Diagnostics
from ..output.changes import Changes
from ..output.manifest import FILE_NAME, Manifest
from ..output.templates import Templates, generator_sources
from ..spec.files import is_url
from .job import PYPROJECT, Job
from .reporting import as_text

# File times come from a coarser clock than ours.
_CLOCK_SLACK = 0.1


@dataclass(frozen=True)
class LastRun:
    inputs: list[str]
    outputs: list[str]
    digest: str
    warnings: list[str]
    headline: str


def recall(job: Job, folder: Path) -> LastRun | None:
    """The last run, if it was of this job and no byte of what it read or wrote has changed."""
    with suppress(OSError, ValueError, TypeError):
        last = LastRun(**json.loads(_record_of(folder).read_bytes()))
        if last.digest == _digest(job, folder, [*last.inputs, *last.outputs]):
            return last
    return None


def remember(
    job: Job, changes: Changes, manifest: Manifest, found: Diagnostics, headline: str
) -> None:
    if is_url(job.spec) or job.templates:
        return
    folder = Path(os.path.abspath(changes.folder))
    inputs = sorted(map(os.path.abspath, job.read_paths))
    outputs = [str(folder / name) for name in (PYPROJECT, FILE_NAME, *manifest.generated)]
    others = set(inputs) - {str(folder / change.path) for change in changes.items}
    # The validator's findings come only with new files.
    warnings = list(as_text(each for each in found if each.code != "invalid-openapi"))
    # Without a cache, the next run is only slower.
    with suppress(OSError):
        digest = _digest(job, folder, [*inputs, *outputs])
        # An input that was saved during the run may not be the one that was compiled.
        if all(_saved_at(path) < job.started - _CLOCK_SLACK for path in others):
            record = _record_of(folder)
            record.parent.mkdir(parents=True, exist_ok=True)
            last = LastRun(inputs, outputs, digest, warnings, headline)
            record.write_text(json.dumps(asdict(last)))


def _saved_at(path: str) -> float:
    status = os.stat(path if os.path.exists(path) else os.path.dirname(path))
    return max(status.st_mtime, status.st_ctime)


def _record_of(project: Path) -> Path:
    name = hashlib.sha256(os.fsencode(project.resolve())).hexdigest()[:32]
    return user_cache_path("xmcpgen") / f"{name}.json"


def _digest(job: Job, project: Path, paths: list[str]) -> str:
    # Warnings name their files as seen from here.
    settings = [os.getcwd(), os.path.abspath(job.spec), job.record(project, job.name)]
    digest = hashlib.sha256(json.dumps(settings).encode())
    for path in (*map(Path, paths), *generator_sources(), *Templates().paths.values()):
        content = hashlib.sha256(path.read_bytes()).digest() if path.exists() else b"absent"
        digest.update(os.fsencode(path) + content)
    return digest.hexdigest()
