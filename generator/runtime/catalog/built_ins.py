"""Tools that the server itself provides."""

from __future__ import annotations

from collections.abc import Container

from .listing import SELECT_ARGUMENT
from .model import SELECT, Schema, Tool

_READ_RESULT: Schema = {
    "result": {"type": "string", "description": "The handle that a cut result gave."},
    "path": {"type": "string", "description": "A part of the JSON, such as items[3].log."},
    "offset": {
        "type": "integer",
        "description": "Items or characters to skip. Negative counts from the end.",
    },
    "find": {"type": "string", "description": "Gives only the lines or items that hold this text."},
    SELECT: SELECT_ARGUMENT,
}
_SAVING: Schema = {
    "save": {"type": "string", "description": "Saves that part under this file name instead."},
    "decode_base64": {"type": "boolean", "description": "With save: the part is a base64 string."},
}


def built_in(name: str, description: str, properties: Schema, writes: bool = False) -> Tool:
    """Its first argument is required."""
    schema = {
        "type": "object",
        "properties": properties,
        "required": list(properties)[:1],
        "additionalProperties": False,
    }
    return Tool(
        name=name,
        title=name.replace("_", " ").capitalize(),
        description=description,
        category="Built in",
        read_only=not writes,
        destructive=writes,
        idempotent=not writes,
        input_schema=schema,
        exact_schema=schema,
    )


def reader_tool(taken: Container[str], saves: bool = False) -> Tool:
    """`read_result`, under another name if the API has a tool of that one."""
    return built_in(
        "read_kept_result" if "read_result" in taken else "read_result",
        "Read more of a result that was cut, or search it, without calling the API again.",
        {**_READ_RESULT, **(_SAVING if saves else {})},
    )
