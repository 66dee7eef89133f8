"""Writes a request's body."""

from __future__ import annotations

import mimetypes
import re
import secrets
from collections.abc import Iterator

from ..catalog.model import Argument, Body, Json
from ..errors import InvalidArgumentsError
from ..values.base64_text import from_base64
from ..values.jsontext import MISSING, dumps, loads, scalar_text
from . import styles

FILE_KEYS = {"base64", "text", "filename", "content_type"}
_OCTETS = "application/octet-stream"
_MEDIA_TYPE = re.compile(r"[\w.+-]+/[\w.+-]+(;[ -~]*)?", re.ASCII)


def encode_body(body: Body, value: Json, fields: dict[str, Argument]) -> tuple[str, bytes]:
    """The content type and the bytes. `fields` says how to write a form's members."""
    match body.format:
        case "json":
            return body.media_type, dumps(value).encode()
        case "lines":
            return body.media_type, "".join(f"{dumps(item)}\n" for item in value).encode()
        case "text":
            text, media_type = scalar_text(value), body.media_type
            if media_type == "*/*":
                media_type = "text/plain" if loads(text) is MISSING else "application/json"
            plain = text.isascii() or "charset" in media_type
            return media_type + ("" if plain else "; charset=utf-8"), text.encode()
        case "binary":
            return _file_type("body", value, body.media_type), _file_bytes("body", value)
        case "form":
            return body.media_type, form_text(value, fields).encode()
        case "multipart":
            if body.takes_any_file:
                fields = {key: _free_field(key, item) for key, item in value.items()} | fields
            boundary = secrets.token_hex(16)
            parts = b"".join(
                f"--{boundary}\r\n".encode() + part + b"\r\n" for part in _parts(value, fields)
            )
            return f"{body.media_type}; boundary={boundary}", parts + f"--{boundary}--\r\n".encode()


def form_text(value: dict[str, Json], fields: dict[str, Argument]) -> str:
    return "&".join(
        pair
        for key, item in value.items()
        for pair in styles.query_pairs(_field(key, fields), item)
    )


def _field(key: str, fields: dict[str, Argument]) -> Argument:
    return fields.get(key) or Argument(name=key, location="field", key=key, style="plain")


def _free_field(key: str, value: Json) -> Argument:
    items = value if isinstance(value, list) else [value]
    return _field(key, {}).model_copy(update={"file": any(map(is_file, items))})


def is_file(value: Json) -> bool:
    """Other objects go as JSON, even if they have a member called `text`."""
    if not isinstance(value, dict) or value.keys().isdisjoint(("base64", "text")):
        return False
    return value.keys() <= FILE_KEYS and all(isinstance(each, str) for each in value.values())


def _parts(value: dict[str, Json], fields: dict[str, Argument]) -> Iterator[bytes]:
    # Files go last: servers that stream them need the other fields first.
    for key in sorted(value, key=lambda key: _field(key, fields).file):
        field, given = _field(key, fields), value[key]
        if field.style == "json":
            yield _part(key, dumps(given).encode(), field.media_type or "application/json")
        elif field.style != "plain" and not field.file:
            yield from (
                _part(name, text.encode()) for name, text in styles.pairs(field, given, str)
            )
        else:
            for item in given if isinstance(given, list) else [given]:
                yield _plain_part(field, item)


def _plain_part(field: Argument, value: Json) -> bytes:
    if field.file and is_file(value):
        media_type = _file_type(field.name, value, field.media_type or "*/*")
        filename = value.get("filename") or field.key
        return _part(field.key, _file_bytes(field.name, value), media_type, filename)
    if isinstance(value, dict | list):
        return _part(field.key, dumps(value).encode(), field.media_type or "application/json")
    return _part(field.key, b"" if value is None else scalar_text(value).encode(), field.media_type)


def _part(name: str, data: bytes, media_type: str | None = None, filename: str = "") -> bytes:
    head = f'Content-Disposition: form-data; name="{_in_quotes(name)}"'
    if filename:
        head += f'; filename="{_in_quotes(filename)}"'
    if media_type:
        head += f"\r\nContent-Type: {media_type}"
    return f"{head}\r\n\r\n".encode() + data


def _in_quotes(text: str) -> str:
    return re.sub(r'["\\\x00-\x1f]', lambda match: styles.percent(match[0]), text)


def _file_bytes(name: str, file: dict[str, str]) -> bytes:
    if ("text" in file) == ("base64" in file):
        raise InvalidArgumentsError(f"{name} needs either base64 or text.")
    if "text" in file:
        return file["text"].encode()
    try:
        return from_base64(file["base64"])
    except ValueError:
        raise InvalidArgumentsError(f"{name}.base64 is not valid base64.") from None


def _file_type(name: str, file: dict[str, str], declared: str) -> str:
    if given := file.get("content_type"):
        if not _MEDIA_TYPE.fullmatch(given):
            raise InvalidArgumentsError(f"{name}.content_type is not a media type.")
        return given
    if _MEDIA_TYPE.fullmatch(declared):
        return declared
    return mimetypes.guess_type(file.get("filename", ""))[0] or _OCTETS
