"""Decides which of the project's files a run writes, and with what."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..diagnostics import Diagnostics
from ..output.reference import NOTICE
from ..output.rendering import MAINTAINERS_GUIDE, Rendering
from ..project.changes import Changes
from ..project.job import PYPROJECT, Job, read_recorded
from ..project.manifest import Manifest, digest, normalised
from ..project.pyproject import merged_pyproject
from ..spec.validation import Excerpt
from .building import Build
from .console import progress

COPIES = "spec"
_ATTRIBUTES = ".gitattributes"


@dataclass(frozen=True)
class Extras:
    """What `init` and `--refresh` write in the same step as the project."""

    fetched: Mapping[str, bytes] | None = None
    given: Mapping[str, bytes] = field(default_factory=dict)
    """Files that are written once, and then belong to the user."""
    seeds: tuple[str, ...] = ()


def plan(
    job: Job,
    built: Build,
    rendering: Rendering,
    extras: Extras,
    changes: Changes,
    diagnostics: Diagnostics,
) -> Manifest:
    old = changes.manifest
    generated, fetched = old.generated, old.fetched
    has_own_guide = _has_own_guide(changes)
    is_complete = has_own_guide or MAINTAINERS_GUIDE in generated
    if (
        old.fingerprint != rendering.fingerprint
        or not is_complete
        or not changes.are_intact(generated)
    ):
        files = _rendered(built, rendering, diagnostics)
        if has_own_guide:
            del files[MAINTAINERS_GUIDE]
        leftovers = [name for name in old.unfinished if not name.startswith(f"{COPIES}/")]
        changes.replace_set({**old.generated, **dict.fromkeys(leftovers)}, files)
        generated = {path: digest(content) for path, content in sorted(files.items())}
    if extras.fetched is not None:
        changes.replace_set(old.fetched, extras.fetched)
        fetched = {path: digest(content) for path, content in sorted(extras.fetched.items())}
    else:
        # An interrupted --refresh may have replaced some copies. Those are not the user's edits.
        for path in old.unfinished.keys() - generated.keys():
            content = changes.present(path) if path.startswith(f"{COPIES}/") else None
            if content is not None and old.is_ours(path, content):
                fetched = {**fetched, path: digest(content)}
    for path, content in extras.given.items():
        changes.put(path, content)
    seeds = rendering.seed_names() | {name: name for name in extras.seeds}
    for path, template in seeds.items():
        is_new = path not in old.seeded and changes.present(path) is None
        if is_new and not (old.seeded and changes.history.was_seeded(path)):
            changes.put(path, rendering.file(template)[1].encode())
    _plan_attributes(rendering, changes)
    _plan_pyproject(job, rendering, changes)
    return Manifest(
        name=built.catalog.name,
        fingerprint=rendering.fingerprint,
        generated=generated,
        fetched=fetched,
        seeded=sorted({*old.seeded, *seeds, _ATTRIBUTES}),
    )


def _has_own_guide(changes: Changes) -> bool:
    """A DEVELOPING.md that the user wrote stays, and the project goes without ours."""
    manifest, present = changes.manifest, changes.present(MAINTAINERS_GUIDE)
    is_recorded = MAINTAINERS_GUIDE in {*manifest.generated, *manifest.unfinished}
    return not is_recorded and present is not None and f"<!-- {NOTICE}".encode() not in present


def _rendered(built: Build, rendering: Rendering, diagnostics: Diagnostics) -> dict[str, bytes]:
    with progress(f"Writing {len(built.catalog.tools)} tools"):
        Excerpt(built.document, list(built.compiled.operations.values())).validate(diagnostics)
        return {path: text.encode() for path, text in rendering.generated().items()}


def _plan_attributes(rendering: Rendering, changes: Changes) -> None:
    """Our lines are added once, below any that the user has."""
    present = changes.present(_ATTRIBUTES) or b""
    if _ATTRIBUTES not in changes.manifest.seeded and b"xmcpgen" not in present:
        lines = rendering.file(_ATTRIBUTES)[1].encode()
        lines = lines.replace(b"\n", b"\r\n") if b"\r\n" in present else lines
        separator = b"\n" if present and not present.endswith(b"\n") else b""
        changes.put(_ATTRIBUTES, present + separator + lines, ours=True)


def _plan_pyproject(job: Job, rendering: Rendering, changes: Changes) -> None:
    present = changes.present(PYPROJECT)
    is_ours = read_recorded(changes.folder) is not None or bool(changes.manifest.generated)
    text = normalised(present).decode() if present and is_ours else None
    fresh = "" if text and "[project]" in text else rendering.file(PYPROJECT)[1]
    settings = job.record(changes.folder, rendering.catalog.name)
    merged = merged_pyproject(text, fresh, settings, job.hosting).encode()
    if present and b"\r\n" in present:
        merged = merged.replace(b"\n", b"\r\n")
    changes.put(PYPROJECT, merged, ours=is_ours)
