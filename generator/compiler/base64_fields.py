"""Finds the strings that a document says are base64, by their format or in prose."""

from __future__ import annotations

import re
from contextlib import suppress

from ..diagnostics import DiagnosticError
from ..runtime.catalog.model import Schema
from ..runtime.catalog.schemas import ANY_FIELD, BASE64_FORMATS, target_of
from ..spec.model import RaisedSchema
from ..spec.schemas import Schemas

_BASE64 = re.compile(r"(?i)\bbase[ -]?64")
_URL_SAFE = re.compile(r"(?i)base[ -]?64[ -]?url|(url|web)[ -]?safe")
# Here base64 is one choice of several, or only a part of the value, or the API's own token,
# or the word is itself the value.
_NOT_PLAINLY = re.compile(
    r"(?i)\b(not|no|never|without|n't|may|can|if|when|unless|optionally|either)\b[^.]{0,40}base"
    r"|base[ -]?64[^.]{0,40}\b(if|when|unless)\b|\bdata[: -]?(ur[il]|\w+/)|cursor|opaque"
    r"""|["'`]base64["'`]|e\.g\.,? base"""
)
_MAX_DEPTH = 3


def format_in_prose(description: str) -> str | None:
    if "64" not in description or not _BASE64.search(description):
        return None
    if _NOT_PLAINLY.search(description):
        return None
    return "base64url" if _URL_SAFE.search(description) else "byte"


def with_format_of_prose(schema: Schema, description: str) -> Schema:
    """Gives a plain string the format that its description names."""
    if (named := format_in_prose(description)) is None:
        return schema
    if "anyOf" in schema:
        return {**schema, "anyOf": [with_format_of_prose(s, description) for s in schema["anyOf"]]}
    is_plain = schema.get("type") == "string" and schema.keys().isdisjoint(("format", "enum"))
    return {**schema, "format": named} if is_plain else schema


class Base64Fields:
    """Gives their dotted paths in replies, and reads each schema that those share only once."""

    def __init__(self, schemas: Schemas) -> None:
        self._schemas = schemas
        self._known: dict[tuple[str, int], set[str]] = {}

    def of(self, reply: RaisedSchema) -> tuple[str, ...]:
        return tuple(sorted(self._paths(reply, _MAX_DEPTH)))

    def _paths(self, schema: RaisedSchema, depth: int) -> set[str]:
        """The empty path is the value itself."""
        is_text = schema.keys().isdisjoint(("properties", "items", "enum"))
        is_named = is_text and format_in_prose(schema.get("description", ""))
        paths = {""} if is_named or schema.get("format") in BASE64_FORMATS else set()
        if "$ref" in schema:
            if (key := (target_of(schema), depth)) not in self._known:
                self._known[key] = set()
                with suppress(DiagnosticError):
                    self._known[key] = self._paths(self._schemas.definition(key[0]), depth)
            paths |= self._known[key]
        parts = [part for key in ("allOf", "anyOf", "oneOf") for part in schema.get(key, ())]
        for part in filter(None, [*parts, schema.get("items")]):
            paths |= self._paths(part, depth)
        members = {**schema.get("properties", {}), ANY_FIELD: schema.get("additionalProperties")}
        for name, member in members.items() if depth else ():
            if isinstance(member, dict):
                paths |= {f"{name}.{rest}".rstrip(".") for rest in self._paths(member, depth - 1)}
        return paths
