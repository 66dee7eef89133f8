"""Tells what a git merge did to generated files from what a person did to them.

After a merge, a generated file mixes two versions, and matches the digest of neither.
"""

from __future__ import annotations

import re
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from .manifest import FILE_NAME, Manifest, conflict_sides, normalised, parse_manifest

_MAX_COMMITS = 30


class History:
    """The recent commits that changed a project's manifest. Without git, there are none."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def is_merge_of_generated(self, path: str, content: bytes) -> bool:
        """Whether the content is a generated version, or mixes some and adds or drops nothing."""
        versions = dict(self._generated_versions(path))
        if normalised(content) in versions.values():
            return True
        tips = self._git("merge-base", "--independent", *versions).decode().split()
        if len(tips) < 2:
            return False
        lines = {commit: set(text.split(b"\n")) for commit, text in versions.items()}
        present = {line for side in conflict_sides(content) for line in side.split(b"\n")}
        in_every_branch = set.intersection(*(lines[commit] for commit in tips))
        return in_every_branch <= present <= set().union(*lines.values())

    def was_seeded(self, path: str) -> bool:
        """A conflict that is settled by taking one side's manifest forgets the other's record."""
        ancestors = self._commits("HEAD", "MERGE_HEAD")
        return any(path in manifest.seeded for _, manifest in self._manifests_of(ancestors))

    def _generated_versions(self, path: str) -> Iterator[tuple[str, bytes]]:
        for commit, manifest in self._recent:
            content = self._git("show", f"{commit}:./{path}")
            if manifest.is_ours(path, content):
                yield commit, normalised(content)

    @cached_property
    def _recent(self) -> list[tuple[str, Manifest]]:
        # After a rebase or a squash, only the reflog may still lead to the other side.
        return list(self._manifests_of(self._commits("--all", "--reflog", "MERGE_HEAD")))

    def _commits(self, *starts: str) -> list[str]:
        options = ("--full-history", "--ignore-missing", f"--max-count={_MAX_COMMITS}")
        listed = self._git("rev-list", *options, *starts, "--", FILE_NAME).decode()
        return re.findall(r"[0-9a-f]{40,}", listed)

    def _manifests_of(self, commits: list[str]) -> Iterator[tuple[str, Manifest]]:
        for commit in commits:
            with suppress(ValueError):
                yield commit, parse_manifest(self._git("show", f"{commit}:./{FILE_NAME}"))

    def _git(self, *arguments: str) -> bytes:
        try:
            command = ["git", *arguments]
            return subprocess.run(command, cwd=self._folder, capture_output=True, check=True).stdout
        except (OSError, subprocess.CalledProcessError):
            return b""
