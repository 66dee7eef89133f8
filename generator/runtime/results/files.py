"""FILES_DIR: the one folder that the server reads files from and saves files in."""

from __future__ import annotations

import itertools
import mimetypes
import os
import re
import unicodedata
from contextlib import suppress
from pathlib import Path, PurePath, PureWindowsPath

from ..config.settings import Settings
from ..errors import InvalidArgumentsError, SettingsError, ToolError
from ..upstream.download import MAX_LOADED_BYTES, Download, partial_file_in
from ..values.reply import Reply

# The masks have not searched a larger download, so it must not be read back.
MAX_UPLOAD_BYTES = MAX_LOADED_BYTES
_HAS_SECRETS = "It holds secrets, so it can't be read or uploaded until the user renames it."
# File systems allow 255 bytes, and a number or a mark may be added.
_MAX_NAME_BYTES = 220
_WINDOWS_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d) *(\.|$)")
_JOINERS = "\u200c\u200d"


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
            # Unlike `Path.exists`, this is false for a name that is too long.
            if os.path.exists(_secrets_mark(path)):
                raise InvalidArgumentsError(f'Can\'t read "{name}". {_HAS_SECRETS}')
            if path.stat().st_size > MAX_UPLOAD_BYTES:
                raise InvalidArgumentsError(
                    f'"{name}" is larger than {MAX_UPLOAD_BYTES >> 20} MiB.'
                )
            return path.read_bytes()
        except (OSError, ValueError, RuntimeError) as error:
            reason = getattr(error, "strerror", error)
            raise InvalidArgumentsError(f'Can\'t read "{name[:200]}": {reason}.') from None

    def save(self, name: str, content: bytes | Path, *, has_secrets: bool = False) -> str:
        """Saves under that name, or a numbered one if it is taken. Says what it did.

        A path is that of a partial file, which is moved. No file gets its name before it is whole.
        """
        partial = content if isinstance(content, Path) else partial_file_in(self._root)
        try:
            if isinstance(content, bytes):
                partial.touch(0o600 if has_secrets else 0o666)
                partial.write_bytes(content)
            size, path = partial.stat().st_size, self._reserve(_safe_name(name))
            try:
                if has_secrets:
                    _secrets_mark(path).touch()
                else:
                    _secrets_mark(path).unlink(missing_ok=True)
                partial.replace(path)
            except OSError:
                path.unlink()
                raise
        except OSError as error:
            with suppress(OSError):
                partial.unlink()
            raise ToolError(f"Can't save in {self._root}: {error.strerror}.") from None
        said = f'Saved as "{path.name}" in {self._root}: {size} bytes.'
        return f"{said} {_HAS_SECRETS}" if has_secrets else said

    def save_reply(self, reply: Reply, tool_name: str) -> str:
        """Saves the bytes that came. `reply` is masked, and so tells whether they hold secrets."""
        extension = mimetypes.guess_extension(reply.image_type or reply.media_type) or ".bin"
        name, true = reply.file_name or tool_name + extension, reply.unmasked.body
        return self.save(name, reply.on_disk or true, has_secrets=true != reply.body)

    def download(self, timeout: float, has_hooks: bool) -> Download:
        return Download(self._root, timeout, has_hooks)

    def _reserve(self, name: str) -> Path:
        """Creates an empty file, since to move one into place would overwrite another."""
        wanted = path = self._root / name
        for number in itertools.count(2):
            with suppress(FileExistsError):
                path.touch(exist_ok=False)
                break
            path = wanted.with_stem(f"{wanted.stem}-{number}")
        return path


def _safe_name(name: str) -> str:
    """A name in any script, without a folder, or characters that hide or mean something else."""
    plain = "".join(each if _is_safe(each) else "_" for each in PureWindowsPath(name).name)
    plain = plain.strip(". ") or "file"
    suffix = PurePath(plain).suffix[:20]
    stem = plain.removesuffix(suffix).encode()[: _MAX_NAME_BYTES - len(suffix.encode())]
    prefix = "_" if _WINDOWS_DEVICE.match(plain) else ""
    return prefix + stem.decode(errors="ignore") + suffix


def _is_safe(character: str) -> bool:
    if character.isascii():
        return character.isalnum() or character in "_ .()+-"
    is_invisible = unicodedata.category(character) in ("Cc", "Cf", "Cs", "Zl", "Zp")
    return not is_invisible or character in _JOINERS


def _secrets_mark(path: Path) -> Path:
    """An empty file beside one that must not be read back. It outlasts the server."""
    return path.with_name(f".{path.name}.secret")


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
