"""The project's copy of a vendor's document: making it, and noticing that it is behind."""

from __future__ import annotations

import os
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from ..diagnostics import Diagnostics, OptionError, shown
from ..spec.document import Document
from ..spec.files import is_url, mirror_path
from .job import Job
from .manifest import digest, read_manifest

COPIES = "spec"


def switch_to_copies(job: Job, document: Document) -> dict[str, bytes]:
    """Plans copies of the document from `job.url` or `job.origin`, and points the job at them."""
    sources = document.reader.references.load_all()
    if job.url:
        places = [mirror_path(each.uri) for each in sources]
        final = document.root.source.uri
        job.redirected_to = None if final == job.url else final
    else:
        paths = local_files(document)
        common = os.path.commonpath([path.parent for path in paths])
        places = [path.relative_to(common) for path in paths]
    job.spec = str(job.folder / COPIES / places[0])
    return {
        (COPIES / place).as_posix(): source.content
        for place, source in zip(places, sources, strict=True)
    }


def local_files(document: Document) -> list[Path]:
    """The files of a document that was read from disk, its entry file first."""
    sources = document.reader.references.load_all()
    return [Path(url2pathname(urlsplit(each.uri).path)) for each in sources]


def source_to_copy(
    job: Job,
    diagnostics: Diagnostics,
    check: bool = False,
    force: bool = False,
    refresh: bool = False,
) -> str | None:
    """The URL or path that this run copies the document from; None if it reads the copy."""
    if refresh and not (job.url or job.origin or is_url(job.spec)):
        raise OptionError("--refresh needs a `url` or `origin` in the project's [tool.xmcpgen].")
    if job.headers and not (refresh and job.url) and not is_url(job.spec):
        raise OptionError("--header needs --refresh from a URL, or a URL as SPEC.")
    if job.url:
        return job.url if refresh else None
    if job.origin is None:
        return None
    if not os.path.isfile(job.origin):
        if refresh:
            message = "the document's origin is not on this machine, so the copy is used as it is"
            remedy = "If the file has moved, correct `origin` in [tool.xmcpgen]."
            diagnostics.warn("project", job.origin, message, remedy)
        return None
    changed = _changed_originals(job, job.origin, force)
    if refresh:
        # With nothing new to copy, edits to the copy are in nobody's way.
        return str(job.origin) if changed or force or not os.path.exists(job.spec) else None
    for path in changed:
        remedy = (
            "Run `xmcpgen generate --refresh` to copy it again. "
            "To stop following it, delete `origin` in [tool.xmcpgen]."
        )
        message = f"this has changed since it was copied to {shown(job.folder / COPIES)}"
        diagnostics.warn("project", path, message, remedy)
    return str(job.origin) if changed and check else None


def _changed_originals(job: Job, origin: Path, force: bool) -> list[Path]:
    """Those that match neither what was copied nor the copy as it stands. Nothing is parsed."""
    entry = Path(job.spec).resolve()
    copied = {
        (job.folder / path).resolve(): known
        for path, known in read_manifest(job.folder, force).fetched.items()
    }
    changed = []
    for copy in copied if entry in copied else [entry]:
        beside = os.path.normpath(origin.parent / os.path.relpath(copy, entry.parent))
        original = origin if copy == entry else Path(beside)
        job.read_paths.add(original)
        present = _digest_of(original)
        if present is None or (present != copied.get(copy) and present != _digest_of(copy)):
            changed.append(original)
    return changed


def _digest_of(path: Path) -> str | None:
    return digest(path.read_bytes()) if path.is_file() else None
