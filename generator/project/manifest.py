"""The record of what was generated, which shows whether the user has edited a file."""

from __future__ import annotations

import hashlib
import re
from pathlib import Path, PurePosixPath, PureWindowsPath

from pydantic import BaseModel, Field

from ..diagnostics import DiagnosticError
from ..runtime import VERSION

FILE_NAME = ".xmcpgen.json"
# Format 2 adds `version`. The new number makes 0.1.0 refuse to downgrade a project too.
FORMAT = 2
CONFLICT = re.compile(
    rb"^<{7}(?: [^\n]*)?\n(.*?)^(?:\|{7}[^\n]*\n.*?^)?={7}\n(.*?)^>{7}[^\n]*\n?",
    re.MULTILINE | re.DOTALL,
)


class Manifest(BaseModel):
    """The content of `.xmcpgen.json`."""

    format: int = FORMAT
    version: str = Field(default=VERSION, pattern=r"^\d+(\.\d+)*$")
    """Of the xmcpgen that wrote the generated files."""
    name: str = ""
    fingerprint: str = ""
    generated: dict[str, str] = {}
    """Each file's digest."""
    fetched: dict[str, str] = {}
    """The same for the copies of a document, as they were fetched or copied."""
    made_from: dict[str, str] = {}
    """For each file that is slow to make, a digest of the file together with its input."""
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


def conflict_sides(content: bytes) -> list[bytes]:
    """The file as each side of a merge conflict has it; the file alone if it has no conflict."""
    text = normalised(content)
    return list(dict.fromkeys(CONFLICT.sub(side, text) for side in (rb"\1", rb"\2")))


def read_manifest(folder: Path, force: bool = False) -> Manifest:
    path = folder / FILE_NAME
    try:
        manifest = parse_manifest(path.read_bytes())
    except (FileNotFoundError, NotADirectoryError):
        return Manifest()
    except ValueError:
        if force:
            return Manifest()
        remedy = "Restore it from version control, or pass --force to write all files anew."
        raise DiagnosticError("project", path, "the manifest is damaged", remedy) from None
    if manifest.format > FORMAT or (_number(manifest.version) > _number(VERSION) and not force):
        raise DiagnosticError(
            "project",
            path,
            f"a newer xmcpgen ({manifest.version}) made this project, and this is {VERSION}",
            "Upgrade xmcpgen: an older one would take fixes out of the server.",
        )
    return manifest


def parse_manifest(content: bytes) -> Manifest:
    """With a merge conflict in it, the files of both sides count as generated."""
    ours, *others = map(_parse_side, conflict_sides(content))
    for theirs in others:
        for path, known in (*theirs.generated.items(), *theirs.fetched.items()):
            ours.unfinished.setdefault(path, []).append(known)
        ours.format = max(ours.format, theirs.format)
        ours.version = max(ours.version, theirs.version, key=_number)
        ours.fingerprint = ""
        ours.seeded = sorted({*ours.seeded, *theirs.seeded})
    return ours


def _parse_side(text: bytes) -> Manifest:
    manifest = Manifest.model_validate_json(text)
    if any(map(_leads_outside, (*manifest.generated, *manifest.fetched, *manifest.unfinished))):
        raise ValueError
    return manifest.model_copy(update={"version": "0.1.0"}) if manifest.format == 1 else manifest


def _number(version: str) -> list[int]:
    return list(map(int, version.split(".")))


def _leads_outside(name: str) -> bool:
    kinds = (PurePosixPath(name), PureWindowsPath(name))
    return any(path.anchor or ".." in path.parts for path in kinds)
