"""Content in other forms: `{"text": ...}` for base64 and, with FILES_DIR, `{"path": ...}`."""

from __future__ import annotations

import base64
import re
from collections.abc import Callable
from pathlib import PurePath

from ..catalog.model import Json, Schema, Tool
from ..catalog.schemas import (
    Definitions,
    branches,
    children,
    is_base64,
    map_children,
    members,
    reachable,
)
from ..errors import InvalidArgumentsError
from ..masks.replies import masked_text
from ..results.files import FilesFolder
from ..upstream.bodies import FILE_KEYS
from ..values import jsontext
from ..values.base64_text import text_in_base64
from ..values.masked_values import MaskedValues

Conversion = Callable[[Json, list[Schema], str], Json]

_PATH = {"type": "string", "description": "A file in the server's folder, in place of the content."}
_BESIDE_PATH = {"path", "filename", "content_type"}
_MAX_DEPTH = 16
_HALF_A_CHARACTER = re.compile(r"[\ud800-\udfff]")


def offering_paths(schema: Schema) -> Schema:
    """A published schema, with `path` offered wherever it takes a file."""
    if _is_file(schema):
        rest = {key: value for key, value in schema.items() if key != "anyOf"}
        return {**rest, "properties": {"path": _PATH, **schema["properties"]}}
    if is_base64(schema):
        return {"anyOf": [schema, {"type": "object", "properties": {"path": _PATH}}]}
    return map_children(schema, offering_paths)


def takes_base64(schema: Schema, definitions: Definitions) -> bool:
    pending = [schema, *reachable([schema], definitions).values()]
    for each in pending:
        pending += children(each)
    return any(map(is_base64, pending))


def load_file(files: FilesFolder, value: Json, shapes: list[Schema], _: str) -> Json:
    """Puts a file's content in place of its path, so that the content is what is confirmed."""
    if isinstance(value, dict) and isinstance(path := value.get("path"), str):
        if value.keys() <= _BESIDE_PATH and any(map(_is_file, shapes)):
            rest = {key: item for key, item in value.items() if key != "path"}
            content = _encoded(files.read(path), [])
            return {"filename": PurePath(path).name, **rest, "base64": content}
        if len(value) == 1 and any(map(is_base64, shapes)):
            return _encoded(files.read(path), shapes)
    return value


def encode_text(value: Json, shapes: list[Schema], place: str) -> Json:
    """Puts base64 in place of a `{"text": ...}` that stands for it."""
    # Where the API takes an object too, the object is meant as it is.
    if not any(map(is_base64, shapes)) or any(s.get("type") == "object" for s in shapes):
        return value
    # Some clients send an object as its JSON text, which no base64 resembles.
    given = jsontext.loads(value) if isinstance(value, str) and value[:1] == "{" else value
    if not isinstance(given, dict) or given.keys() != {"text"}:
        return value
    if not isinstance(text := given["text"], str) or _HALF_A_CHARACTER.search(text):
        raise InvalidArgumentsError(f"{place}.text must be text.")
    return _encoded(text.encode(), shapes)


def decode_text(value: Json, shapes: list[Schema], _: str) -> Json:
    """For a person to read. It is masked, since a question may pass through the model."""
    is_file = isinstance(value, dict) and any(map(_is_file, shapes))
    content = value.get("base64") if is_file else any(map(is_base64, shapes)) and value
    if not (text := text_in_base64(content)):
        return value
    rest = {key: value[key] for key in value if key != "base64"} if is_file else {}
    return {**rest, "text": masked_text(text, MaskedValues())}


def converted(arguments: Json, tool: Tool, definitions: Definitions, convert: Conversion) -> Json:
    """Offers `convert` each value, with the shapes that it may have and its path."""

    def visit(value: Json, schemas: list[Schema], place: str, depth: int) -> Json:
        if not isinstance(value, dict | list | str) or not schemas or depth > _MAX_DEPTH:
            return value
        shapes = branches({"anyOf": schemas}, definitions)
        if (new := convert(value, shapes, place[1:])) is not value or isinstance(value, str):
            return new
        if isinstance(value, list):
            inner = [shape["items"] for shape in shapes if "items" in shape]
            return [visit(v, inner, f"{place}[{at}]", depth + 1) for at, v in enumerate(value)]
        declared = members({"anyOf": shapes}, definitions)
        others = [s for each in shapes if isinstance(s := each.get("additionalProperties"), dict)]
        return {
            key: visit(item, declared.get(key, others), f"{place}.{key}", depth + 1)
            for key, item in value.items()
        }

    return visit(arguments, [tool.exact_schema], "", 0)


def _encoded(content: bytes, shapes: list[Schema]) -> str:
    is_url_safe = any(shape.get("format") == "base64url" for shape in shapes)
    return base64.b64encode(content, b"-_" if is_url_safe else None).decode()


def _is_file(schema: Schema) -> bool:
    return set(schema.get("properties", ())) == FILE_KEYS
