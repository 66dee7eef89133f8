"""Writes a tool's `reply` as a short text: `{total: integer, items: [{id: string}]}`.

That schema has only `type`, `properties` and `items`. The property `*` stands for any key, and
`additionalProperties: true` says that an object has more fields than are listed.
"""

from __future__ import annotations

import json
import re

from .model import Schema

CUT = "…"
NO_CONTENT: Schema = {"not": {}}
"""The schema of a reply that has no body."""
_PLAIN_KEY = re.compile(r"[\w$@-]+|\*")


def outline(schema: Schema) -> str:
    return "|".join(outline_as(schema, kind) for kind in kinds_of(schema))


def outline_as(schema: Schema, kind: str) -> str:
    """The outline of a value that has this one of the schema's types."""
    if kind == "array" and "items" in schema:
        return f"[{outline(schema['items'])}]"
    if kind == "object":
        fields = schema.get("properties", {}).items()
        if entries := [f"{key_text(name)}: {outline(inner)}" for name, inner in fields]:
            return f"{{{', '.join(entries + [CUT] * is_cut(schema))}}}"
        return f"{{{CUT}}}" if is_cut(schema) else kind
    return kind


def kinds_of(schema: Schema) -> list[str]:
    kinds = schema.get("type", "nothing" if schema == NO_CONTENT else "any")
    return [kinds] if isinstance(kinds, str) else list(kinds)


def is_cut(schema: Schema) -> bool:
    return schema.get("additionalProperties") is True


def key_text(name: str) -> str:
    return name if _PLAIN_KEY.fullmatch(name) else json.dumps(name)
