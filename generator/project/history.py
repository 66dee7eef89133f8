"""Tells what a git merge did to generated files from what a person did to them.

After a merge, a generated file mixes two versions, and matches the digest of neither. So the merge
is done again, and the file counts as generated only if it is the result, byte for byte.
"""

from __future__ import annotations

import os
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, cached_property, partial
from itertools import combinations
from pathlib import Path
from tempfile import TemporaryDirectory

from .manifest import CONFLICT, FILE_NAME, Manifest, conflict_sides, normalised, parse_manifest

_MAX_COMMITS = 30


class History:
    """The recent commits that changed a project's manifest. Without git, there are none."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._git = cache(partial(_git, folder))

    def is_generated(self, path: str, content: bytes) -> bool:
        """Whether the content is a committed generated version, or a merge of such versions."""
        versions: dict[str, bytes] = {}
        for commit, manifest in reversed(self._recent):
            committed = self._show(commit, path)
            # A merge may have been committed as it came, and then merged again.
            if manifest.is_ours(path, committed) or self._is_merge(path, committed, versions):
                versions[commit] = committed
        return all(self._is_merge(path, side, versions) for side in conflict_sides(content))

    def was_seeded(self, path: str) -> bool:
        """A conflict that is settled by taking one side's manifest forgets the other's record."""
        return any(path in manifest.seeded for _, manifest in self._manifests("HEAD"))

    def _is_merge(self, path: str, content: bytes, versions: dict[str, bytes]) -> bool:
        if not content or content in versions.values():
            return bool(content)
        lines = set(content.split(b"\n"))
        foreign = {commit: lines - set(text.split(b"\n")) for commit, text in versions.items()}
        for ours, theirs in combinations(versions, 2):
            # This only saves time: no merge has a line that neither side has.
            if foreign[ours] & foreign[theirs] or versions[ours] == versions[theirs]:
                continue
            fork = self._git("merge-base", ours, theirs).decode().strip()
            if fork in ("", ours, theirs):
                continue
            # A rebase or a cherry-pick merges from the parent of the commit that it picks.
            for base in {self._show(each, path) for each in (fork, f"{ours}^", f"{theirs}^")}:
                if _is_resolution(content, _merged(base, versions[ours], versions[theirs])):
                    return True
        return False

    @cached_property
    def _recent(self) -> list[tuple[str, Manifest]]:
        # After a rebase or a squash, only the reflog may still lead to the other side.
        return list(self._manifests("--all", "--reflog"))

    def _manifests(self, *starts: str) -> Iterator[tuple[str, Manifest]]:
        options = ("--full-history", "--date-order", "--ignore-missing", f"-n{_MAX_COMMITS}")
        listed = self._git("rev-list", *options, *starts, "MERGE_HEAD", "--", FILE_NAME)
        for commit in listed.decode().split():
            with suppress(ValueError):
                yield commit, parse_manifest(self._show(commit, FILE_NAME))

    def _show(self, commit: str, path: str) -> bytes:
        return normalised(_git(self._folder, "show", f"{commit}:./{path}"))


def _merged(base: bytes, ours: bytes, theirs: bytes) -> bytes:
    """Merges in a scratch repository, since `git merge-file` aligns lines in another way."""
    branches = b"".join(
        b"commit refs/heads/%b\ncommitter <> 0 +0000\ndata 0\n%bM 644 inline file\ndata %d\n%b\n"
        % (name, b"" if name == b"base" else b"from refs/heads/base\n", len(text), text)
        for name, text in ((b"base", base), (b"ours", ours), (b"theirs", theirs))
    )
    with TemporaryDirectory() as scratch:
        # The user's settings stay out, and so does the GIT_DIR that is set in a hook.
        env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
        env |= {"HOME": scratch, "XDG_CONFIG_HOME": scratch, "GIT_CONFIG_NOSYSTEM": "1"}
        merge = "-c user.name=x -c user.email=x merge --no-commit theirs"
        for command in ("init", "fast-import", "checkout ours", merge):
            _git(Path(scratch), *command.split(), input=branches, env=env)
        result = Path(scratch, "file")
        return result.read_bytes() if result.exists() else b""


def _is_resolution(content: bytes, merged: bytes) -> bool:
    """Whether `content` is `merged`, with each conflict settled for one side or for both."""
    first, *rest = CONFLICT.split(merged)
    ends = {len(first)} if content.startswith(first) else set()
    for ours, theirs, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        choices = [each + after for each in (ours, theirs, ours + theirs, theirs + ours)]
        ends = {at + len(each) for at in ends for each in choices if content.startswith(each, at)}
    return len(content) in ends


def _git(folder: Path, *words: str, input: bytes = b"", env: dict[str, str] | None = None) -> bytes:
    try:
        return subprocess.check_output(
            ["git", *words], cwd=folder, input=input, env=env, stderr=subprocess.DEVNULL
        )
    except (OSError, subprocess.CalledProcessError):
        return b""
