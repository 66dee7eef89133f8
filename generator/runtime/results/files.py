"""FILES_DIR: the one folder that the server reads files from and saves files in."""

from __future__ import annotations

import itertools
import mimetypes
import re
from contextlib import suppress
from pathlib import Path, PureWindowsPath

from ..config.settings import Settings
from ..errors import InvalidArgumentsError, SettingsError, ToolError
from ..values.reply import Reply

MAX_UPLOAD_BYTES = 64 * 1024 * 1024


class FilesFolder:
    """Nothing outside the folder is read or written, and nothing in it is overwritten."""

    def __init__(self, root: Path) -> None:
        self._root = root

    def read(self, name: str) -> bytes:
        outside = InvalidArgumentsError(f'"{name[:200]}" is not a file in {self._root}.')
        if leaves_the_drive(str(self._root), name):
            raise outside
        try:
            # Links are followed first, so one that leads outside is refused like `..`.
            path = (self._root / name).resolve()
            if not path.is_relative_to(self._root) or not path.is_file():
                raise outside
            if path.stat().st_size > MAX_UPLOAD_BYTES:
                raise InvalidArgumentsError(
                    f'"{name}" is larger than {MAX_UPLOAD_BYTES >> 20} MiB.'
                )
            return path.read_bytes()
        except (OSError, ValueError, RuntimeError) as error:
            reason = getattr(error, "strerror", error)
            raise InvalidArgumentsError(f'Can\'t read "{name[:200]}": {reason}.') from None

    def save(self, name: str, content: bytes) -> str:
        """Saves under that name, or a numbered one if it is taken. Says what it did."""
        plain = re.sub(r"[^\w .()+-]", "_", PureWindowsPath(name).name).strip(". ")[-100:]
        wanted = self._root / (plain.lstrip(".") or "file")
        numbered = (wanted.with_stem(f"{wanted.stem}-{number}") for number in itertools.count(2))
        candidates, file = itertools.chain([wanted], numbered), None
        try:
            while file is None:
                path = next(candidates)
                with suppress(FileExistsError):
                    file = path.open("xb")
            with file:
                file.write(content)
        except OSError as error:
            if file is not None:
                path.unlink()
            raise ToolError(f"Can't save in {self._root}: {error.strerror}.") from None
        return f'Saved as "{path.name}" in {self._root}: {len(content)} bytes.'


def leaves_the_drive(root: str, name: str) -> bool:
    """By the text alone: to resolve a network path, Windows signs in at the host that it names."""
    own, given = PureWindowsPath(root).drive, PureWindowsPath(root, name).drive
    # Where the root has no drive, this isn't Windows, and `a:b.txt` is an ordinary name.
    return given.lower() != own.lower() and (bool(own) or given.startswith("\\"))


def open_files_folder(settings: Settings, prefix: str) -> FilesFolder | None:
    if settings.files_dir is None:
        return None
    if settings.auth:
        raise SettingsError(
            f"{prefix}FILES_DIR can't be set with {prefix}AUTH: callers would share the folder."
        )
    root = Path(settings.files_dir).expanduser().resolve()
    if not root.is_dir():
        raise SettingsError(f"{prefix}FILES_DIR: {root} is not a folder.")
    return FilesFolder(root)


def file_name_for(reply: Reply, tool_name: str) -> str:
    extension = mimetypes.guess_extension(reply.image_type or reply.media_type) or ".bin"
    return reply.file_name or tool_name + extension
