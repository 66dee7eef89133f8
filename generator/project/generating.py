"""Runs `generate`: finds the folder, locks it, compiles, renders, then checks or writes."""

from __future__ import annotations

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from ..compiler.catalog import default_name
from ..console import progress
from ..diagnostics import DiagnosticError, Diagnostics
from ..output.reference import NOTICE
from ..output.rendering import (
    MAINTAINERS_GUIDE,
    OVERLAY,
    REVIEW_GUIDE,
    WORKFLOW,
    Rendering,
    catalog_path,
)
from ..review.diff import Difference, compare
from ..review.lint import check_envelope
from ..spec.document import Document
from ..spec.validation import Excerpt
from .building import Build, build, read_document
from .changes import Changes
from .copies import COPIES, source_to_copy, switch_to_copies
from .imports import check_imports
from .job import PYPROJECT, Job, checked_spec, enclosing_project, read_recorded, resolve_job
from .manifest import Manifest, digest, normalised, read_manifest
from .pyproject import Pyproject
from .stored_catalog import open_catalog
from .writer import locked, write

_ATTRIBUTES = ".gitattributes"
_CONFLICT_REMEDY = "Move your changes to an overlay, custom.py or --templates; or pass --force."


def generate_project(
    given: Job, diagnostics: Diagnostics, *, check: bool, force: bool, refresh: bool
) -> Plan:
    document = _find_folder(given, diagnostics)
    with locked(given.folder, check=check):
        job = resolve_job(given)
        if dict(job) != dict(given):
            # The project's own settings, such as its overlays, may change how the document reads.
            document = None
            diagnostics.clear()
        source = source_to_copy(job, diagnostics, check, force, refresh)
        document = document or read_document(job.reading(source) if source else job, diagnostics)
        built = build(job, diagnostics, document)
        plan = Plan(built, switch_to_copies(job, document) if source else None, force=force)
        if not check:
            plan.write(force)
    return plan


def _find_folder(given: Job, diagnostics: Diagnostics) -> Document | None:
    """Sets `given.project`. Returns the document, if it had to be read to name the folder."""
    given.project, document = given.project or enclosing_project(), None
    if given.project is None:
        given.spec = checked_spec(given.spec)
        if not given.name:
            document = read_document(given, diagnostics)
            given.name = default_name(document)
        given.project = Path(f"{given.name}-mcp")
    return document


class Plan:
    """What a run makes of a project, whether it then writes that or only shows it."""

    def __init__(
        self,
        built: Build,
        copies: Mapping[str, bytes] | None = None,
        overlay: str | None = None,
        force: bool = False,
    ) -> None:
        """Validates, renders, and compares the result with the job's folder. It writes nothing.

        `init` and `--refresh` write `copies` of the document in the same step as the project.
        `init` adds its `overlay`, which is written once and then belongs to the user.
        """
        self.built, self.copies = built, copies
        job, catalog, diagnostics = built.job, built.catalog, built.diagnostics
        custom, templates = built.read_custom_tools(), built.read_templates()
        self._old = read_manifest(job.folder, force)
        self.changes = Changes(job.folder, self._old)
        self._refuse_renaming()

        # The other files say what `pyproject.toml` says of the package, so that one is made first.
        rendering = Rendering(catalog, built.models, custom, job.hosting, templates)
        present = self.changes.present(PYPROJECT) or b""
        is_ours = read_recorded(job.folder) is not None or bool(self._old.generated)
        kept = normalised(present).decode() if is_ours else ""
        self.pyproject = Pyproject(job, catalog, kept, partial(rendering.text, PYPROJECT))
        self.pyproject.check_registry_entry()
        self.rendering = replace(rendering, distribution=self.pyproject.distribution)
        check_envelope(built.document, built.compiled, diagnostics)

        self.manifest = Manifest(name=catalog.name, fingerprint=self.rendering.fingerprint)
        self._plan_generated()
        self._plan_copies()
        if overlay is not None:
            self.changes.put(OVERLAY, overlay.encode())
        self._plan_seeds(rendering.seeds + ((WORKFLOW, REVIEW_GUIDE) if overlay else ()))
        self._plan_attributes()
        # Last, so that a run that is killed leaves no settings that name a missing file.
        updated = _with_line_ends_of(present, self.pyproject.document.as_string())
        self.changes.put(PYPROJECT, updated, ours=is_ours)
        check_imports(self.rendering, self.changes, self.manifest, diagnostics)
        diagnostics.stop_on_errors()

    def differences(self) -> list[Difference]:
        """What changes for callers."""
        catalog = self.built.catalog
        for change in self.changes.items:
            if change.path == catalog_path(catalog.package) and change.old:
                # A tools.json that was edited by hand may be anything.
                with suppress(ValueError, LookupError, TypeError, AttributeError):
                    return compare(open_catalog(json.loads(normalised(change.old))), catalog)
        return []

    def write(self, force: bool = False) -> None:
        if not force:
            self.changes.stop_on_conflicts(self.built.diagnostics, _CONFLICT_REMEDY)
        write(self.changes, self.manifest)

    def _refuse_renaming(self) -> None:
        """The new package would start without the old one's custom tools and hooks."""
        old, new = self._old.name, self.built.catalog.name
        if old not in ("", new):
            message = f'this project is named "{old}", not "{new}"'
            remedy = "To rename it, generate into a new folder and copy custom.py there."
            raise DiagnosticError("project", self.changes.folder, message, remedy)

    def _plan_generated(self) -> None:
        built, old = self.built, self._old
        if self._is_current():
            self.manifest.generated, self.manifest.made_from = old.generated, old.made_from
            return
        with progress("Validating the document"):
            excerpt = Excerpt(built.document, list(built.compiled.operations.values()))
            excerpt.validate(built.diagnostics)
        with progress(f"Writing {len(built.catalog.tools)} tools"):
            texts = self.rendering.generated()
        if self._has_own_guide():
            del texts[MAINTAINERS_GUIDE]
        files = {path: text.encode() for path, text in texts.items()}
        leftovers = [path for path in old.unfinished if not path.startswith(f"{COPIES}/")]
        self.manifest.generated = self.changes.replace_set([*old.generated, *leftovers], files)
        self.manifest.made_from = built.models.earlier.digests_for(texts)

    def _is_current(self) -> bool:
        """Whether the generated files came from the same inputs, and are all still as written."""
        return (
            self._old.fingerprint == self.manifest.fingerprint
            and (MAINTAINERS_GUIDE in self._old.generated or self._has_own_guide())
            and self.changes.are_intact(self._old.generated)
        )

    def _has_own_guide(self) -> bool:
        """A DEVELOPING.md that the user wrote stays, and the project goes without ours."""
        present = self.changes.present(MAINTAINERS_GUIDE)
        is_recorded = MAINTAINERS_GUIDE in {*self._old.generated, *self._old.unfinished}
        return not is_recorded and present is not None and f"<!-- {NOTICE}".encode() not in present

    def _plan_copies(self) -> None:
        if self.copies is not None:
            self.manifest.fetched = self.changes.replace_set(self._old.fetched, self.copies)
            return
        self.manifest.fetched = dict(self._old.fetched)
        # An interrupted --refresh may have replaced some copies. Those are not the user's edits.
        for path in self._old.unfinished:
            content = self.changes.present(path) if path.startswith(f"{COPIES}/") else None
            if content is not None and self._old.is_ours(path, content):
                self.manifest.fetched[path] = digest(content)

    def _plan_seeds(self, templates: tuple[str, ...]) -> None:
        seeds = {self.rendering.path(each): each for each in templates}
        for path, template in seeds.items():
            is_new = path not in self._old.seeded and self.changes.present(path) is None
            if is_new and not (self._old.seeded and self.changes.history.was_seeded(path)):
                self.changes.put(path, self.rendering.text(template).encode())
        self.manifest.seeded = sorted({*self._old.seeded, *seeds, _ATTRIBUTES})

    def _plan_attributes(self) -> None:
        """Our lines are added once, below any that the user has."""
        present = self.changes.present(_ATTRIBUTES) or b""
        if _ATTRIBUTES not in self._old.seeded and b"xmcpgen" not in present:
            lines = _with_line_ends_of(present, self.rendering.text(_ATTRIBUTES))
            separator = b"\n" if present and not present.endswith(b"\n") else b""
            self.changes.put(_ATTRIBUTES, present + separator + lines, ours=True)


def _with_line_ends_of(present: bytes, text: str) -> bytes:
    return (text.replace("\n", "\r\n") if b"\r\n" in present else text).encode()
