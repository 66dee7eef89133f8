"""The record of what was generated, which shows whether the user has edited a file."""

from __future__ import annotations

import hashlib
from pathlib import Path, PurePosixPath, PureWindowsPath

from pydantic import BaseModel, ValidationError

from ..diagnostics import DiagnosticError, FilePlace
from ..spec.files import shown

FILE_NAME = ".xmcpgen.json"
FORMAT = 1


class Manifest(BaseModel):
    """The content of `.xmcpgen.json`."""

    format: int = FORMAT
    name: str = ""
    fingerprint: str = ""
    generated: dict[str, str] = {}
    """Each file's digest."""
    fetched: dict[str, str] = {}
    """The same for the copies of a document, as they were fetched or copied."""
    seeded: list[str] = []
    """Files that were written once. If the user deletes one, it stays deleted."""
    unfinished: dict[str, list[str]] = {}
    """Digests that a run was about to write, while that run is not known to have ended."""

    def is_ours(self, path: str, content: bytes) -> bool:
        known = (self.generated.get(path), self.fetched.get(path), *self.unfinished.get(path, ()))
        return digest(content) in known

    def text(self) -> bytes:
        fields = self.model_dump_json(
            indent=2, exclude=set() if self.unfinished else {"unfinished"}
        )
        return f"{fields}\n".encode()


def normalised(content: bytes) -> bytes:
    """Git on Windows checks out CRLF, and some editors add a BOM. Neither is an edit."""
    return content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")


def digest(content: bytes) -> str:
    return hashlib.sha256(normalised(content)).hexdigest()[:32]


def read_manifest(folder: Path, force: bool = False) -> Manifest:
    path = folder / FILE_NAME
    place = FilePlace(shown(path))
    try:
        manifest = Manifest.model_validate_json(normalised(path.read_bytes()))
        if any(map(_leads_outside, (*manifest.generated, *manifest.fetched, *manifest.unfinished))):
            raise ValueError
    except (FileNotFoundError, NotADirectoryError):
        return Manifest()
    except (ValidationError, ValueError):
        if force:
            return Manifest()
        remedy = "Restore it from version control, or pass --force to write all files anew."
        raise DiagnosticError("project", place, "the manifest is damaged", remedy) from None
    if manifest.format > FORMAT:
        raise DiagnosticError(
            "project", place, "a newer xmcpgen made this project", "Upgrade xmcpgen."
        )
    return manifest


def _leads_outside(name: str) -> bool:
    kinds = (PurePosixPath(name), PureWindowsPath(name))
    return any(path.anchor or ".." in path.parts for path in kinds)
