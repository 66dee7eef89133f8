"""Spares a run the slow steps whose input is the same as in the run before."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from .templates import generator_digest


@dataclass(frozen=True)
class EarlierFiles:
    """The files that the last run wrote, and what the manifest says that they were made from."""

    digests: Mapping[str, str] = field(default_factory=dict)
    read: Callable[[str], bytes] = lambda path: b""
    _inputs: dict[str, bytes] = field(default_factory=dict)

    def reused_or_made(self, path: str, made_from: bytes, make: Callable[[], str]) -> str:
        self._inputs[path] = made_from
        content = self.read(path)
        return content.decode() if self.digests.get(path) == self._digest(path, content) else make()

    def digests_for(self, texts: Mapping[str, str]) -> dict[str, str]:
        """What the manifest must record, so that the next run can reuse the files of this one."""
        return {path: self._digest(path, texts[path].encode()) for path in sorted(self._inputs)}

    def _digest(self, path: str, content: bytes) -> str:
        # Of input and file together, so that no edit or merge can pair an input with another file.
        return hashlib.sha256(generator_digest() + self._inputs[path] + content).hexdigest()[:32]
