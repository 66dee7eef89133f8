"""Decides which of the project's files a run writes, and with what."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from ..output.reference import NOTICE
from ..output.rendering import MAINTAINERS_GUIDE, Rendering
from .changes import Changes
from .job import PYPROJECT, Job, read_recorded
from .manifest import Manifest, digest, normalised
from .pyproject import merged_pyproject

COPIES = "spec"
_ATTRIBUTES = ".gitattributes"


@dataclass(frozen=True)
class Extras:
    """What `init` and `--refresh` write in the same step as the project."""

    fetched: Mapping[str, bytes] | None = None
    given: Mapping[str, bytes] = field(default_factory=dict)
    """Files that are written once, and then belong to the user."""
    seeds: tuple[str, ...] = ()


def is_current(rendering: Rendering, changes: Changes) -> bool:
    """Whether the generated files came from the same inputs, and are all still as written."""
    old = changes.manifest
    return (
        old.fingerprint == rendering.fingerprint
        and (MAINTAINERS_GUIDE in old.generated or _has_own_guide(changes))
        and changes.are_intact(old.generated)
    )


def plan_changes(
    job: Job, rendering: Rendering, texts: Mapping[str, str], extras: Extras, changes: Changes
) -> Manifest:
    """Fills `changes`. With no rendered `texts`, the generated files stay as they are."""
    old = changes.manifest
    generated, fetched = old.generated, old.fetched
    if texts:
        files = {path: text.encode() for path, text in texts.items()}
        if _has_own_guide(changes):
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
        name=rendering.catalog.name,
        fingerprint=rendering.fingerprint,
        generated=generated,
        fetched=fetched,
        made_from=rendering.models.earlier.digests_for(texts) if texts else old.made_from,
        seeded=sorted({*old.seeded, *seeds, _ATTRIBUTES}),
    )


def _has_own_guide(changes: Changes) -> bool:
    """A DEVELOPING.md that the user wrote stays, and the project goes without ours."""
    manifest, present = changes.manifest, changes.present(MAINTAINERS_GUIDE)
    is_recorded = MAINTAINERS_GUIDE in {*manifest.generated, *manifest.unfinished}
    return not is_recorded and present is not None and f"<!-- {NOTICE}".encode() not in present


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
    settings = job.record(rendering.catalog.name)
    scripts = rendering.catalog.tool_mode == "code"
    merged = merged_pyproject(text, fresh, settings, job.hosting, scripts).encode()
    if present and b"\r\n" in present:
        merged = merged.replace(b"\n", b"\r\n")
    changes.put(PYPROJECT, merged, ours=is_ours)
