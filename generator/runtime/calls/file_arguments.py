"""With FILES_DIR, an argument that holds a file may be `{"path": ...}` in place of its content."""

from __future__ import annotations

import asyncio
import base64
from pathlib import PurePath

from ..catalog.model import Json, Schema
from ..catalog.schemas import Definitions, branches, map_children, members
from ..results.files import FilesFolder
from ..upstream.bodies import FILE_KEYS

_PATH = {"type": "string", "description": "A file in the server's folder, in place of the content."}
_BESIDE_PATH = {"path", "filename", "content_type"}
_MAX_DEPTH = 16


def offering_paths(schema: Schema) -> Schema:
    """A published schema, with `path` offered wherever it takes a file."""
    if _is_file(schema):
        rest = {key: value for key, value in schema.items() if key != "anyOf"}
        return {**rest, "properties": {"path": _PATH, **schema["properties"]}}
    if _is_base64(schema):
        return {"anyOf": [schema, {"type": "object", "properties": {"path": _PATH}}]}
    return map_children(schema, offering_paths)


async def with_files_loaded(
    arguments: dict[str, Json], schema: Schema, definitions: Definitions, files: FilesFolder
) -> dict[str, Json]:
    """The arguments with each file's content in place, so that the content is what is confirmed."""

    def load(value: Json, schemas: list[Schema], depth: int) -> Json:
        if not isinstance(value, dict | list) or not schemas or depth > _MAX_DEPTH:
            return value
        shapes = branches({"anyOf": schemas}, definitions)
        if isinstance(value, list):
            inner = [shape["items"] for shape in shapes if "items" in shape]
            return [load(item, inner, depth + 1) for item in value]
        if isinstance(path := value.get("path"), str):
            if value.keys() <= _BESIDE_PATH and any(map(_is_file, shapes)):
                rest = {key: item for key, item in value.items() if key != "path"}
                return {"filename": PurePath(path).name, **rest, "base64": encoded(path)}
            if len(value) == 1 and any(map(_is_base64, shapes)):
                return encoded(path)
        declared = members({"anyOf": shapes}, definitions)
        others = [s for each in shapes if isinstance(s := each.get("additionalProperties"), dict)]
        return {
            key: load(item, declared.get(key, others), depth + 1) for key, item in value.items()
        }

    def encoded(path: str) -> str:
        return base64.b64encode(files.read(path)).decode()

    loaded: dict[str, Json] = await asyncio.to_thread(load, arguments, [schema], 0)
    return loaded


def _is_file(schema: Schema) -> bool:
    return set(schema.get("properties", ())) == FILE_KEYS


def _is_base64(schema: Schema) -> bool:
    return schema.get("type") == "string" and schema.get("format") in ("byte", "base64")
