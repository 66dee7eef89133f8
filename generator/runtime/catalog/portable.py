"""Turns an exact schema into one that every client accepts. The result is never stricter."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import lru_cache

from pydantic_core import to_json

from .model import Json, Schema
from .schemas import Definitions, branches, is_base64, members, resolve, target_of

# Clients take 32,000; the rest is room for the arguments that the server adds.
MAX_BYTES = 31_000
CUT_MARK = "Not shown in full"

# fmt: off
_KEPT = frozenset({
    "type", "enum", "format", "default", "examples", "deprecated", "required", "minimum", "maximum",
    "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength", "minItems",
    "maxItems", "uniqueItems", "minProperties", "maxProperties",
})
# fmt: on
_ANY_VALUE: list[Schema] = [
    *({"type": kind} for kind in ("string", "number", "boolean", "object")),
    {"type": "array", "items": {}},
    {"type": "null"},
]
_TEXT_FOR_BASE64: Schema = {
    "type": "object",
    "properties": {
        "text": {"type": "string", "description": "Plain text, which is encoded for you."}
    },
    "required": ["text"],
}
# Clients compile patterns with several engines; these forms mean different things among them.
_UNPORTABLE_PATTERN = re.compile(r"\\[pPAzZhQ]|\(\?[^:]|\[:\w+:\]|[*+?}]\+|&&|\[\[")


@dataclass(frozen=True)
class _Detail:
    depth: int
    nested_prose: int = 10_000
    top_prose: int = 10_000
    listed_values: int = 10_000
    union_width: int = 10_000


_DETAILS = (
    _Detail(10),
    *(_Detail(depth, 160, 1000, 300) for depth in (10, 6, 4, 3)),
    _Detail(3, 0, 1000, 100),
    _Detail(2, 160, 1000, 100),
    _Detail(2, 0, 400, 50, 30),
    _Detail(1, 0, 400, 50, 10),
    _Detail(1, 0, 60, 10, 1),
    _Detail(1, 0, 0, 0, 1),
)


class _TooLargeError(Exception):
    pass


def publish(schema: Schema, definitions: Definitions) -> tuple[Schema, bool]:
    """The portable form of a tool's arguments, and whether anything was cut."""
    return fit(without_root_unions(schema), definitions, MAX_BYTES)


def without_root_unions(schema: Schema) -> Schema:
    """Some clients refuse a tool whose arguments have one."""
    return {key: value for key, value in schema.items() if key not in ("anyOf", "allOf")}


def fit(schema: Schema, definitions: Definitions, max_bytes: int) -> tuple[Schema, bool]:
    """The most detailed portable form within that size, and whether anything was cut."""
    for detail in _DETAILS:
        inliner = _Inliner(definitions, detail, max_bytes)
        try:
            published = inliner.inline(schema, 0, ())
        except _TooLargeError:
            continue
        if len(to_json(published)) <= max_bytes:
            return published, inliner.cut or detail is not _DETAILS[0]
    kind = {"type": schema["type"]} if "type" in schema else {}
    return {**kind, "description": f"{CUT_MARK}: too many arguments to list."}, True


def shorten_prose(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return text[: limit - 1].rsplit(" ", 1)[0].rstrip() + "…" if limit > 1 else ""


class _Inliner:
    def __init__(self, definitions: Definitions, detail: _Detail, max_bytes: int) -> None:
        self.definitions, self.detail, self.max_bytes = definitions, detail, max_bytes
        self.cut = False
        self.least_size = 0

    def inline(self, schema: Json, depth: int, within: tuple[str, ...]) -> Schema:
        if not isinstance(schema, dict):
            return {}
        recurs = False
        if "$ref" in schema:
            recurs = target_of(schema) in within
            within = (*within, target_of(schema))
            schema = resolve(schema, self.definitions)
        result = self._own_keywords(schema, depth)
        self.least_size += 4 + 8 * len(result) + len(result.get("description", ""))
        if self.least_size > self.max_bytes:
            raise _TooLargeError
        if is_base64(result):
            prose = {key: result.pop(key) for key in ("description",) if key in result}
            return {"anyOf": [result, _TEXT_FOR_BASE64], **prose}
        union = schema.get("anyOf") or schema.get("oneOf") or ()
        too_deep = depth >= self.detail.depth and "properties" in schema
        too_wide = len(union) > self.detail.union_width
        if recurs or too_deep or too_wide or len(within) > 40:
            return self._outline(schema, result, recurs)
        if union:
            result["anyOf"] = [self.inline(branch, depth, within) for branch in union]
        if "allOf" in schema:
            result["allOf"] = [self.inline(part, depth, within) for part in schema["allOf"]]
        if "properties" in schema:
            result["properties"] = {
                name: self.inline(member, depth + 1, within)
                for name, member in schema["properties"].items()
            }
        others = schema.get("additionalProperties")
        if others is not None and "patternProperties" not in schema:
            result["additionalProperties"] = (
                self.inline(others, depth + 1, within) if isinstance(others, dict) else others
            )
        if "prefixItems" in schema:
            kinds = [*schema["prefixItems"], schema.get("items", {})]
            result["items"] = self.inline({"anyOf": kinds}, depth, within)
        elif schema.get("type") == "array":
            result["items"] = self.inline(schema.get("items", {}), depth, within)
        if depth == 0:
            for member in result.get("properties", {}).values():
                # Without a type, some clients send every value as text.
                if not member.keys() & {"type", "anyOf", "allOf", "enum"}:
                    member["anyOf"] = _ANY_VALUE
        return result

    def _own_keywords(self, schema: Schema, depth: int) -> Schema:
        result = {key: value for key, value in schema.items() if key in _KEPT}
        if "const" in schema:
            result["enum"] = [schema["const"]]
        if "pattern" in schema and _is_portable(schema["pattern"]):
            result["pattern"] = schema["pattern"]
        if self.detail is not _DETAILS[0] and (depth > 1 or self.detail.depth == 1):
            result.pop("examples", None)
        limit = self.detail.top_prose if depth <= 1 else self.detail.nested_prose
        prose = shorten_prose(schema.get("description", ""), limit)
        if len(result.get("enum", ())) > self.detail.listed_values:
            self.cut = True
            prose = f"{prose} ({CUT_MARK}: one of {len(result.pop('enum'))} values.)".lstrip()
        elif not all(isinstance(value, str) for value in result.get("enum", ())):
            # Gemini refuses the whole tool list over an enum that isn't of strings.
            values = ", ".join(to_json(value).decode() for value in result.pop("enum"))
            prose = f"{prose} (One of: {values}.)".lstrip()
        if prose:
            result["description"] = prose
        return result

    def _outline(self, schema: Schema, own: Schema, recurs: bool) -> Schema:
        """Only the types, and a sentence on what is left out."""
        self.cut = True
        kinds = dict.fromkeys(branch.get("type") for branch in branches(schema, self.definitions))
        shapes = [
            {"type": kind, "items": {}} if kind == "array" else {"type": kind} for kind in kinds
        ]
        outline: Schema = {}
        if shapes and None not in kinds:
            outline = shapes[0] if len(shapes) == 1 else {"anyOf": shapes}
        if recurs:
            note = f"{CUT_MARK}: it repeats the shape that encloses it."
        elif names := ", ".join(members(schema, self.definitions)):
            note = shorten_prose(f"{CUT_MARK}. Fields: {names}", 240)
        else:
            note = f"{CUT_MARK}."
        self.least_size += len(note)
        return {**outline, "description": f"{own.get('description', '')} ({note})".lstrip()}


@lru_cache(maxsize=1024)
def _is_portable(pattern: str) -> bool:
    if _UNPORTABLE_PATTERN.search(pattern):
        return False
    try:
        re.compile(pattern)
    except (re.error, OverflowError):
        return False
    return True
