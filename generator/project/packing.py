"""Packs a project from a list of what belongs, so that no secret or store gets into a bundle."""

from __future__ import annotations

import glob
import io
import os
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any

from ..diagnostics import DiagnosticError, Diagnostics
from ..output.listings import bundle_files
from .building import build
from .changes import Changes
from .generating import Plan
from .job import PYPROJECT, Job, require_project, resolve_job
from .writer import locked, write_file

_LICENCES = ("LICEN[CS]E", "LICEN[CS]E.md", "LICEN[CS]E.txt")
_LINK_REMEDY = "Put the file itself in the project."
_DATA_REMEDY = "If the server needs it, give its exact name in [tool.setuptools.package-data]."


def write_bundle(given: Job, out: Path | None, diagnostics: Diagnostics) -> tuple[Path, int]:
    """Returns the bundle's path, and how many files it holds."""
    with locked(require_project(given, "generate")):
        job = resolve_job(given)
        plan = Plan(build(job, diagnostics))
        catalog, distribution = plan.built.catalog, plan.rendering.distribution
        plan.pyproject.require_version("a bundle")
        _refuse_stale_server(plan.changes)
        files = _project_files(plan, diagnostics)
    diagnostics.stop_on_errors()
    own = bundle_files(catalog, plan.rendering.custom, distribution)
    files |= {name: text.encode() for name, text in own.items()}
    # Not in dist/, all of which gets uploaded to PyPI.
    target = out or job.folder / "build" / f"{catalog.command}-{distribution.version}.mcpb"
    with locked(target.parent):
        write_file(target.parent, target.name, _zipped(files))
    return target, len(files)


def _refuse_stale_server(changes: Changes) -> None:
    """The bundle would lack whatever the overlay has hidden or guarded since."""
    for change in changes.items:
        if change.path.startswith("src/") or change.path == PYPROJECT:
            message, remedy = "this file is out of date", "Run `xmcpgen generate` first."
            raise DiagnosticError("project", changes.folder / change.path, message, remedy)


def _project_files(plan: Plan, diagnostics: Diagnostics) -> dict[str, bytes]:
    """Warns of each file in `src/` that is left out, since the user's code may need it."""
    folder, package = plan.changes.folder, plan.built.catalog.package
    pyproject = plan.pyproject.document
    # The document's URL may hold a token, and its paths are those of the maintainer's machine.
    del pyproject["tool"]["xmcpgen"]
    needed = {name for name in plan.manifest.generated if name.startswith("src/")}
    needed |= set(_named_files(folder, package, pyproject.unwrap()))
    # Without its hooks, the server would start, and let through calls that they refuse.
    needed |= {name for name in [f"src/{package}/custom.py"] if os.path.lexists(folder / name)}
    files = {PYPROJECT: pyproject.as_string().encode()}
    for name in sorted({*needed, *_source_files(folder)}):
        place = folder / name
        if name not in needed and not _is_code(PurePosixPath(name), package):
            diagnostics.warn("project", place, "this is left out of the bundle", _DATA_REMEDY)
        elif _is_in_project(folder, name):
            files[name] = place.read_bytes()
        elif name in needed:
            message = "the bundle needs this, but it is hidden or not a file of the project"
            diagnostics.error("project", place, message, _LINK_REMEDY)
        else:
            diagnostics.warn("project", place, "this link is left out of the bundle", _LINK_REMEDY)
    return files


def _named_files(folder: Path, package: str, pyproject: dict[str, Any]) -> Iterator[str]:
    """Those without which the package can't be built, and the data that the user named."""
    project = pyproject["project"]
    readme, licence = project.get("readme"), project.get("license")
    if isinstance(readme, str):
        yield readme
    yield from (str(e["file"]) for e in (readme, licence) if isinstance(e, dict) and "file" in e)
    patterns = project.get("license-files")
    for pattern in patterns if isinstance(patterns, list) else _LICENCES:
        yield from (Path(each).as_posix() for each in glob.glob(str(pattern), root_dir=folder))
    package_data = pyproject.get("tool", {}).get("setuptools", {}).get("package-data", {})
    for owner, entries in package_data.items():
        parent = package if owner == "*" else owner.replace(".", "/")
        # A pattern such as *.json counts for nothing: it would take in a key file too.
        names = (f"src/{parent}/{entry}" for entry in entries)
        yield from (name for name in names if os.path.lexists(folder / name))


def _source_files(folder: Path) -> Iterator[str]:
    """A link to a folder is listed, and not followed."""
    for parent, folders, names in os.walk(folder / "src"):
        folders[:] = [e for e in folders if e != "__pycache__" and not e.endswith(".egg-info")]
        links = [each for each in folders if Path(parent, each).is_symlink()]
        yield from (Path(parent, each).relative_to(folder).as_posix() for each in names + links)


def _is_code(path: PurePosixPath, package: str) -> bool:
    """A module that Python could import, or an overridden sign-in page."""
    if path.suffix == ".html":
        return path.is_relative_to(f"src/{package}/pages") and not path.name.startswith(".")
    return path.suffix == ".py" and all(map(str.isidentifier, path.with_suffix("").parts))


def _is_in_project(folder: Path, name: str) -> bool:
    """A link counts only if it leads to the same kind of file in the project, and not to `.env`."""
    path, real = PurePosixPath(name), Path(os.path.realpath(folder / name))
    is_same_kind = real.suffix == path.suffix and not real.name.startswith(".")
    is_inside = not path.is_absolute() and ".." not in path.parts
    return is_inside and is_same_kind and real.is_relative_to(folder.resolve()) and real.is_file()


def _zipped(files: Mapping[str, bytes]) -> bytes:
    """With no dates, so that the same files give the same archive."""
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name in sorted(files):
            entry = zipfile.ZipInfo(PurePosixPath(name).as_posix())
            entry.external_attr = 0o100644 << 16
            archive.writestr(entry, files[name], zipfile.ZIP_DEFLATED)
    return content.getvalue()
