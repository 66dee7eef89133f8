"""Raises the schemas of every OpenAPI version to one dialect, each only when it is needed.

The dialect is JSON Schema 2020-12, plus `nullable`, `readOnly` and the keys below.
"""

from __future__ import annotations

import re
from functools import cached_property
from pathlib import PurePosixPath

from ..diagnostics import DiagnosticError
from ..runtime.catalog.model import Json, Schema
from ..runtime.catalog.schemas import (
    CONDITIONS,
    ONE_SCHEMA,
    SCHEMA_LISTS,
    SCHEMA_MAPS,
    reference_to,
)
from .files import is_reference
from .limits import MAX_SCHEMAS
from .model import RaisedSchema
from .prose import without_html
from .references import References
from .source import Node

PLACE = "x-place"
SUBTYPES = "x-subtypes"
"""The schemas that extend this one, which its discriminator admits in its place."""
TAG = "x-tag"
"""On a union's branch: the discriminator's property, and the values that choose this branch."""
XML = "x-xml"
"""How XML writes the value: `name`, `prefix`, `namespace`, `attribute` and `wrapped`."""

_TYPES = {
    **{name: name for name in ("string", "number", "integer", "boolean", "array", "object")},
    **dict.fromkeys(("int", "long", "int32", "int64"), "integer"),
    **dict.fromkeys(("float", "double", "decimal"), "number"),
    "bool": "boolean",
    "file": "string",
    "null": "null",
}
_BOUNDS = ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
_COUNTS = ("minLength", "maxLength", "minItems", "maxItems", "minProperties", "maxProperties")
_FLAGS = ("nullable", "readOnly", "uniqueItems", "deprecated")
_NOTES = {"description", "title", "default", "example", "examples", "nullable", "x-nullable"}
_NOTES |= {"readOnly", "deprecated"}


class Schemas:
    """Raises a document's schemas, and names those that are referred to."""

    def __init__(self, references: References, version: str) -> None:
        self._references = references
        self._reads_beside_references = version >= "3.1"
        self._names: dict[Node, str] = {}
        self._nodes: dict[str, Node] = {}
        self._raised: dict[str, RaisedSchema] = {}
        self._uses: dict[str, int] = {}

    def definition(self, name: str) -> RaisedSchema:
        if name not in self._raised:
            self._raised[name] = self.raised(self._nodes[name])
        return self._raised[name]

    def place(self, name: str) -> Node:
        return self._nodes[name]

    def new_name(self, wanted: str, place: Node) -> str:
        if len(self._nodes) >= MAX_SCHEMAS:
            message = f"the tools need more than {MAX_SCHEMAS:,} schemas"
            raise DiagnosticError("limit", place, message)
        name = stem = re.sub(r"[^A-Za-z0-9_]+", "_", wanted).strip("_")[-80:] or "Schema"
        while name in self._nodes:
            self._uses[stem] = self._uses.get(stem, 1) + 1
            name = f"{stem}_{self._uses[stem]}"
        self._nodes[name] = place
        return name

    def raised(self, node: Node) -> RaisedSchema:
        if not isinstance(node.value, dict):
            return {"not": {}} if node.value is False else {}
        if (referred := self._references.referred(node)) is None:
            return self._keywords(node)
        target = self._reference_to(referred)
        if len(node.value) == 1:
            return target
        kept = node.value.keys() - {"$ref"} if self._reads_beside_references else _NOTES
        beside = {key: value for key, value in node.value.items() if key in kept}
        own = self._keywords(node.holding(beside))
        return {**own, "allOf": [target, *own.get("allOf", ())]}

    def _reference_to(self, node: Node) -> RaisedSchema:
        if node not in self._names:
            stem = PurePosixPath(node.source.uri).stem
            self._names[node] = self.new_name(str(node.pointer[-1]) if node.pointer else stem, node)
        return reference_to(self._names[node])

    def _keywords(self, node: Node) -> Schema:
        schema: Schema = {}
        for key, value in node.value.items():
            if key in ("description", "title", "format", "pattern"):
                if isinstance(value, str) and value.strip():
                    schema[key] = value if key == "pattern" else without_html(value.strip())
            elif key == "type":
                schema |= _types(node)
            elif key in SCHEMA_MAPS:
                if isinstance(value, dict):
                    # Bundlers allow `$ref` anywhere, so the map itself may be a reference.
                    members = self._references.follow(node[key]).members()
                    schema[key] = {name: self.raised(each) for name, each in members}
            elif key in SCHEMA_LISTS:
                if isinstance(value, list) and value:
                    schema[key] = [self.raised(each) for each in node[key].items()]
            elif key in ("enum", "required") and "$ref" in node[key]:
                listed = self._references.follow(node[key]).value
                schema |= _plain_keyword(node.holding({key: listed}), key, listed)
            elif key == "additionalProperties" and isinstance(value, bool):
                schema[key] = value
            elif key == "items" and isinstance(value, list):
                schema[key] = {"anyOf": [self.raised(each) for each in node[key].items()] or [{}]}
            elif key in ONE_SCHEMA or key in CONDITIONS:
                if isinstance(value, dict):
                    schema[key] = self.raised(node[key])
            else:
                schema |= _plain_keyword(node, key, value)
        _raise_bounds(node, schema)
        if flagged := _flagged_required(node):
            schema["required"] = list(dict.fromkeys([*schema.get("required", ()), *flagged]))
        if "discriminator" in node:
            self._discriminate(node, schema)
        if not schema.keys().isdisjoint(("pattern", "required", "default", "patternProperties")):
            schema[PLACE] = node
        return schema

    def _discriminate(self, node: Node, schema: Schema) -> None:
        field = node["discriminator"].text("propertyName") or node.text("discriminator")
        mapped = self._mapping(node)
        if not field:
            return

        def tagged(target: Node) -> Schema:
            values = mapped.get(target) or [str(target.pointer[-1]) if target.pointer else ""]
            tag = {"field": field, "values": values, "certain": target in mapped}
            return {**self._reference_to(target), TAG: tag}

        if union := next((key for key in ("oneOf", "anyOf") if key in schema), None):
            for index, branch in enumerate(node[union].items()):
                if target := self._references.referred(branch):
                    schema[union][index] = tagged(target)
            return
        subtypes = list(mapped) or self._subtypes.get(node, [])
        if others := [tagged(each) for each in subtypes if each != node]:
            schema[SUBTYPES] = others

    def subtypes(self, node: Node) -> list[Node]:
        """The schemas that this one's discriminator admits in its place."""
        return [*self._mapping(node), *self._subtypes.get(node, ())]

    def _mapping(self, node: Node) -> dict[Node, list[str]]:
        """Each schema in the discriminator's mapping, with the values that choose it."""
        mapping: dict[Node, list[str]] = {}
        for value, entry in node["discriminator"]["mapping"].members():
            if target := self._mapped(entry):
                mapping.setdefault(target, []).append(value)
        return mapping

    def _mapped(self, target: Node) -> Node | None:
        if not isinstance(target.value, str):
            return None
        if not is_reference(target.value):
            named = self._named[target.value]
            return None if named.value is None else named
        try:
            return self._references.target(target.value, target)
        except DiagnosticError:
            # The mapping is only a hint, so a stale entry is ignored.
            return None

    @cached_property
    def _named(self) -> Node:
        root = self._references.files.entry.root
        path = "definitions" if "swagger" in root else "components/schemas"
        return self._references.section(root, path)

    @cached_property
    def _subtypes(self) -> dict[Node, list[Node]]:
        subtypes: dict[Node, list[Node]] = {}
        for _, subtype in self._named.members():
            for part in subtype["allOf"].items():
                if part.text("$ref").startswith("#") and (parent := self._mapped(part["$ref"])):
                    subtypes.setdefault(parent, []).append(subtype)
        return subtypes


def _types(node: Node) -> Schema:
    typed = node.value["type"]
    names = [
        str(each or "null").lower() for each in (typed if isinstance(typed, list) else [typed])
    ]
    if typed is None or not names or not all(name in _TYPES for name in names):
        return {}
    schema: Schema = {"format": "binary"} if "file" in names else {}
    kinds = list(dict.fromkeys(_TYPES[name] for name in names if name != "null"))
    if kinds and "null" in names:
        schema["nullable"] = True
    return {**schema, "type": kinds or ["null"]}


def _plain_keyword(node: Node, key: str, value: Json) -> Schema:
    if key in _FLAGS or key == "x-nullable":
        return {key.removeprefix("x-"): True} if node.flag(key) else {}
    if key in _BOUNDS or key in _COUNTS:
        number = _number(value)
        if number is None or (key in _COUNTS and not 0 <= number < 2**53):
            return {}
        if key == "multipleOf" and number <= 0:
            return {}
        return {key: int(number) if key in _COUNTS else number}
    match key, value:
        case "enum", [_, *_]:
            return {key: value}
        case "const", _:
            return {"enum": [value]}
        case "default", _:
            return {key: value}
        case "example" | "x-example", _ if value is not None:
            return {"examples": [value]}
        case "examples", [_, *_]:
            return {key: value}
        case "required", [_, *_]:
            return {key: list(dict.fromkeys(node.texts(key)))}
        case "dependentRequired", dict():
            return {key: {name: list(dict.fromkeys(node[key].texts(name))) for name in value}}
        case "xml", dict():
            xml, role = node[key], node[key].text("nodeType")
            hints: Schema = {name: xml.text(name) for name in ("name", "prefix", "namespace")}
            hints["attribute"] = xml.flag("attribute") or role == "attribute"
            hints["wrapped"] = xml.flag("wrapped") or role == "element"
            return {XML: hints}
        case "x-kubernetes-int-or-string", True:
            return {"format": "int-or-string"}
        case "x-kubernetes-preserve-unknown-fields", True:
            return {"additionalProperties": True}
        case "contentMediaType", str() if "json" not in value and "contentEncoding" not in node:
            return {} if "format" in node or value.startswith("text/") else {"format": "binary"}
        case "contentEncoding", "base64" | "binary" if "format" not in node:
            return {"format": "byte" if value == "base64" else "binary"}
    return {}


def _number(value: Json) -> int | float | None:
    if isinstance(value, str) and re.fullmatch(r"-?\d{1,30}(\.\d+)?", value):
        return float(value) if "." in value else int(value)
    return value if type(value) in (int, float) else None


def _raise_bounds(node: Node, schema: Schema) -> None:
    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if bound in schema and node.get(exclusive) is True:
            schema[exclusive] = schema.pop(bound)


def _flagged_required(node: Node) -> list[str]:
    """`required: true` on a property is no JSON Schema, but its meaning is plain."""
    properties = node.get("properties")
    if not isinstance(properties, dict):
        return []
    return [
        name
        for name, each in properties.items()
        if isinstance(each, dict) and each.get("required") is True
    ]
