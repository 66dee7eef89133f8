"""The name that an API gives a file, and the name that it is saved under."""

from __future__ import annotations

import re
import unicodedata
from contextlib import suppress
from email.errors import HeaderParseError
from email.header import decode_header, make_header
from email.message import Message
from email.utils import collapse_rfc2231_value
from pathlib import PurePath, PureWindowsPath
from urllib.parse import unquote

# File systems allow 255 bytes, and a number or a mark may be added.
_MAX_NAME_BYTES = 220
_WINDOWS_DEVICE = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d) *(\.|$)")
_JOINERS = "\u200c\u200d"


def file_name_in(disposition: str) -> str | None:
    """`filename*` wins over `filename`, which is then only its stand-in (RFC 6266)."""
    message = Message()
    # Bytes that are not UTF-8 arrive as surrogates, and are Latin-1.
    message["content-disposition"] = re.sub(
        "[\udc80-\udcff]", lambda byte: chr(ord(byte[0]) & 0xFF), disposition
    )
    parameters = message.get_params([], "content-disposition")
    names = [value for key, value in parameters if key.lower() == "filename"]
    for name in sorted(names, key=lambda each: isinstance(each, str)):
        with suppress(ValueError, LookupError, HeaderParseError):
            if not isinstance(name, str):
                return collapse_rfc2231_value(name, errors="strict")
            # Neither encoding is standard here, but servers use both, and browsers read them.
            if name.startswith("=?"):
                return str(make_header(decode_header(name)))
            return unquote(name, errors="strict")
    return message.get_filename()


def safe_file_name(name: str) -> str:
    """A name in any script, without a folder, or characters that hide or mean something else."""
    plain = "".join(each if _is_safe(each) else "_" for each in PureWindowsPath(name).name)
    plain = plain.strip(". ") or "file"
    suffix = PurePath(plain).suffix[:20]
    stem = plain.removesuffix(suffix).encode()[: _MAX_NAME_BYTES - len(suffix.encode())]
    return "_" * bool(_WINDOWS_DEVICE.match(plain)) + stem.decode(errors="ignore") + suffix


def _is_safe(character: str) -> bool:
    if character.isascii():
        return character.isalnum() or character in "_ .()+-"
    is_invisible = unicodedata.category(character) in ("Cc", "Cf", "Cs", "Zl", "Zp")
    return not is_invisible or character in _JOINERS
