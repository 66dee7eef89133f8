"""Works out what a run would change in a folder, and whether it may."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from ..diagnostics import DiagnosticError, Diagnostics, shown
from .differences import short_diff
from .history import History
from .manifest import Manifest, digest


@dataclass(frozen=True)
class Change:
    """A file to create, replace or remove."""

    path: str
    old: bytes | None
    new: bytes | None
    conflict: str = ""
    """Why the old content is not ours to replace."""


@dataclass
class Changes:
    """All that a run would change in one folder."""

    folder: Path
    manifest: Manifest = field(default_factory=Manifest)
    """As it stands on disk."""
    items: list[Change] = field(default_factory=list)

    def present(self, path: str) -> bytes | None:
        file = self.folder / path
        try:
            return file.read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            message = f"a file must go here, but: {error.strerror}"
            raise DiagnosticError("overwrite", file, message, "Move what is in the way.") from None

    def coming(self, path: str) -> bytes | None:
        """The file as it will be once the changes are written."""
        return next((each.new for each in self.items if each.path == path), self.present(path))

    def are_intact(self, digests: Mapping[str, str]) -> bool:
        contents = ((self.present(path), known) for path, known in digests.items())
        return all(content is not None and digest(content) == known for content, known in contents)

    def put(self, path: str, new: bytes | None, *, ours: bool = False) -> None:
        """None removes the file. With `ours`, replacing it is never a conflict."""
        old = self.present(path)
        if old == new or (old is not None and new is not None and digest(old) == digest(new)):
            return
        conflict = ""
        if old is not None and not ours and not self._was_generated(path, old):
            recorded = path in self.manifest.generated or path in self.manifest.fetched
            conflict = "was edited" if recorded else "was not written by xmcpgen"
        self.items.append(Change(path, old, new, conflict))

    @cached_property
    def history(self) -> History:
        return History(self.folder)

    def _was_generated(self, path: str, content: bytes) -> bool:
        if self.manifest.is_ours(path, content):
            return True
        return bool(self.manifest.generated) and self.history.is_generated(path, content)

    def replace_set(self, recorded: Iterable[str], files: Mapping[str, bytes]) -> dict[str, str]:
        """Puts `files` in place of those `recorded`, and returns their digests for the manifest."""
        for path, content in files.items():
            self.put(path, content)
        for path in set(recorded) - files.keys():
            self.put(path, None)
        return {path: digest(files[path]) for path in sorted(files)}

    def stop_on_conflicts(self, diagnostics: Diagnostics, remedy: str) -> None:
        for change in self.items:
            if change.conflict:
                fate = "removed" if change.new is None else "overwritten"
                message = f"this file {change.conflict}, and would be {fate}"
                diagnostics.error("overwrite", self.folder / change.path, message, remedy)
        diagnostics.stop_on_errors()

    def difference(self) -> Iterator[str]:
        for change in self.items:
            name = shown(self.folder / change.path)
            if change.old is None or change.new is None:
                yield f"{name}: {'missing' if change.old is None else 'no longer generated'}"
                continue
            yield from short_diff(change.old, change.new, name)
