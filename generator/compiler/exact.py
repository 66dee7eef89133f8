"""Makes the schemas that validate requests. They catch the model's mistakes, not the document's.

raised (`spec.model.RaisedSchema`) -> `ExactSchemas.exact` -> exact -> `publish` -> published
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from typing import TypeAlias

import jsonschema_rs

from ..diagnostics import DiagnosticError, Diagnostics
from ..runtime.catalog.model import Schema
from ..runtime.catalog.schemas import (
    ANNOTATIONS,
    CONDITIONS,
    NESTING,
    Definitions,
    branches,
    map_children,
    reachable,
    reference_to,
    resolve,
    target_of,
    validator_for,
)
from ..spec.model import RaisedSchema
from ..spec.schemas import PLACE, TAG, Schemas
from ..spec.source import Node
from .base64_fields import with_format_of_prose
from .keywords import NULL, for_type, is_of, settle_types
from .merging import NOTES, UNIONS, Merger
from .words import words

ExactSchema: TypeAlias = Schema
"""Plain JSON Schema that validates calls. It refers into `ExactSchemas.definitions`."""
PublishedSchema: TypeAlias = Schema
"""What clients are shown: portable, and without references."""
# Copying unions that refer to unions multiplies with each level.
_MAX_COPIES = 2000


@dataclass(frozen=True)
class _Enclosing:
    """The object that a union's branch or a condition speaks about."""

    declared: frozenset[str] = frozenset()
    read_only: frozenset[str] = frozenset()
    in_condition: bool = False


_NO_ENCLOSING = _Enclosing()
_ID_WORDS = {"id", "uid", "uuid", "guid", "gid", "sid", "pk"}
_SIMPLE_KEYWORDS = {"type", "enum", "format", *ANNOTATIONS}


class ExactSchemas:
    """Turns raised schemas into exact ones, and gathers their definitions."""

    def __init__(self, schemas: Schemas, diagnostics: Diagnostics) -> None:
        self._schemas, self._diagnostics = schemas, diagnostics
        self.merger = Merger(schemas)
        self.definitions: dict[str, ExactSchema] = {}
        self._pending: list[tuple[str, Schema]] = []
        self._variants: dict[tuple[int, ...], tuple[str, list[Schema]]] = {}
        self._openings: dict[frozenset[str], Schema] = {}
        self._broken: dict[str, DiagnosticError] = {}
        self._defaults: list[tuple[Schema, Node | None]] = []

    def exact(self, raised: RaisedSchema) -> ExactSchema:
        """The exact schema, with every definition that it needs made too."""
        schema = self._reduce(raised, _NO_ENCLOSING)
        while self._pending:
            self._define(*self._pending.pop())
        if self._broken:
            for name in reachable([schema], self.definitions):
                if name in self._broken:
                    raise self._broken[name]
        while self._defaults:
            self._check_default(*self._defaults.pop())
        return schema

    def resolved(self, schema: ExactSchema) -> ExactSchema:
        return resolve(schema, self.definitions)

    def branches(self, schema: ExactSchema) -> list[ExactSchema]:
        return branches(schema, self.definitions)

    def items(self, schema: ExactSchema) -> list[ExactSchema]:
        """What the items can be, in any of the schema's branches."""
        lists = self.branches(schema)
        return [item for each in lists for item in self.branches(each.get("items", {}))]

    def without_null(self, schema: ExactSchema) -> ExactSchema:
        """Drops null from a union, for places such as a query where null can't be written."""
        whole = self.resolved(schema)
        others = [each for each in whole.get("anyOf", ()) if each.get("type") != "null"]
        if not others or len(others) == len(whole["anyOf"]):
            return schema
        rest = {k: v for k, v in whole.items() if k != "anyOf" and (k, v) != ("default", None)}
        if len(others) == 1 and ANNOTATIONS.issuperset(rest):
            return {**others[0], **rest}
        return {**rest, "anyOf": others}

    def _define(self, name: str, raised: RaisedSchema) -> None:
        try:
            own_name = "" if raised else name
            parts, names = self.merger.parts(raised or self._schemas.definition(name), own_name)
            self.definitions[name] = self._finish(self.merger.merge(parts, names), _NO_ENCLOSING)
        except DiagnosticError as error:
            if error.diagnostic.code == "limit":
                raise
            self._broken[name] = error

    def _refer(self, name: str, raised: RaisedSchema) -> ExactSchema:
        if name not in self.definitions:
            self.definitions[name] = {}
            self._pending.append((name, raised))
        return reference_to(name)

    def _reduce(self, schema: RaisedSchema, enclosing: _Enclosing) -> ExactSchema:
        if "$ref" in schema and TAG not in schema:
            return self._refer(target_of(schema), {})
        if "allOf" in schema and (wrapped := self._only_annotated(schema)):
            return self._annotate(self._reduce(wrapped[0], enclosing), wrapped[1])
        parts, names = self.merger.parts(schema)
        if not names:
            return self._finish(self.merger.merge(parts, names), enclosing)
        if TAG in schema:
            merged = self.merger.merge(parts, names)
            if merged == self.merger.shallow(reference_to(names[0])):
                return self._refer(names[0], {})
        # A named definition stops endless recursion, and is built once however often it is used.
        key = tuple(map(id, parts))
        if key not in self._variants:
            name = self._schemas.new_name(f"{names[0]}_variant", self._schemas.place(names[0]))
            self._variants[key] = name, parts
        return self._refer(self._variants[key][0], schema)

    def _only_annotated(self, schema: Schema) -> tuple[Schema, Schema] | None:
        """The one part that an `allOf` wraps, and the notes around it, if that is all it does."""
        own = {key: value for key, value in schema.items() if key != "allOf"}
        shaped = [part for part in schema["allOf"] if not NOTES.issuperset(part)]
        if len(shaped) != 1 or not NOTES.issuperset(own.keys() - {"type"}):
            return None
        if "type" in own and own.pop("type") != self.merger.shallow(shaped[0]).get("type"):
            return None
        notes = [part for part in schema["allOf"] if part is not shaped[0]]
        return shaped[0], self.merger.merge([*notes, own], ())

    def _finish(self, merged: RaisedSchema, enclosing: _Enclosing) -> ExactSchema:
        kinds = settle_types(merged)
        notes = {key: merged.pop(key) for key in sorted(NOTES.intersection(merged))}
        unions = merged.pop(UNIONS, [])
        if "pattern" in merged or "patternProperties" in merged:
            self._drop_bad_patterns(merged, notes.get(PLACE))
        if "properties" in merged or "required" in merged:
            enclosing = self._settle_properties(merged, unions, notes.get(PLACE), enclosing)
        if not NESTING.isdisjoint(merged):
            conditions = {key: merged.pop(key) for key in CONDITIONS if key in merged}
            inner = _Enclosing(in_condition=True) if enclosing.in_condition else _NO_ENCLOSING
            merged = map_children(merged, lambda child: self._reduce(child, inner))
            for name in enclosing.read_only.intersection(merged.get("properties", ())):
                merged["properties"][name] = _as_read_only_id(merged["properties"][name])
            literal = _Enclosing(read_only=enclosing.read_only, in_condition=True)
            merged |= {key: self._reduce(each, literal) for key, each in conditions.items()}
        if unions:
            kinds = self._add_unions(merged, kinds, unions, enclosing)
        if len(kinds) > 1:
            merged = {"anyOf": [for_type(merged, kind) for kind in kinds]}
        elif kinds:
            merged = for_type(merged, kinds[0])
        return self._annotate(merged, notes)

    def _add_unions(
        self, schema: Schema, kinds: list[str], unions: list[list[Schema]], enclosing: _Enclosing
    ) -> list[str]:
        if schema.get("additionalProperties") is False:
            del schema["additionalProperties"]
        shapes = [self.merger.shallow(branch) for branch in unions[0]]
        first, *others = (
            [self._reduce(self._opened(branch, enclosing), enclosing) for branch in union]
            for union in unions
        )
        typed = all(shape.keys() & {"type", "properties", UNIONS} for shape in shapes)
        kinds = [] if typed and not schema else kinds
        schema["anyOf"] = first
        if others:
            schema["allOf"] = [{"anyOf": union} for union in others]
        return kinds

    def _opened(self, branch: RaisedSchema, enclosing: _Enclosing) -> RaisedSchema:
        """A closed branch is not meant to forbid the fields that stand beside its union."""
        if enclosing.declared and self.merger.shallow(branch).get("additionalProperties") is False:
            opening: Schema = {"properties": {name: {} for name in sorted(enclosing.declared)}}
            return {"allOf": [branch, self._openings.setdefault(enclosing.declared, opening)]}
        return branch

    def _settle_properties(
        self, schema: Schema, unions: list[list[Schema]], place: Node | None, enclosing: _Enclosing
    ) -> _Enclosing:
        properties = schema.get("properties", {})
        read_only = enclosing.read_only | {
            name
            for name, member in properties.items()
            if any("readOnly" in part for part in self.merger.parts(member)[0])
        }
        if "properties" in schema:
            schema["properties"] = {
                name: member
                for name, member in properties.items()
                if name not in read_only or _is_identifier(name)
            }
        declared = enclosing.declared.union(schema.get("properties", ()))
        required = schema.pop("required", [])
        if not enclosing.in_condition:
            required = [name for name in required if name not in read_only]
            is_open = schema.get("additionalProperties", False) is not False or unions
            undeclared = [name for name in required if name not in declared]
            if undeclared and declared and not is_open and "patternProperties" not in schema:
                self._warn(place, f'"{undeclared[0]}" is required but never declared')
                required = [name for name in required if name in declared]
        if required:
            schema["required"] = required
        return _Enclosing(declared, read_only, enclosing.in_condition)

    def _drop_bad_patterns(self, schema: Schema, place: Node | None) -> None:
        if "pattern" in schema and not _compiles(schema["pattern"]):
            self._warn(place, f"the pattern {schema.pop('pattern')[:80]} can't be used")
        if not all(map(_compiles, schema.get("patternProperties", ()))):
            self._warn(place, "a pattern in patternProperties can't be used")
            del schema["patternProperties"]
            schema["additionalProperties"] = True

    def _annotate(self, schema: Schema, notes: Schema) -> Schema:
        if not notes:
            return schema
        shape = {key: value for key, value in schema.items() if key not in ANNOTATIONS}
        annotations = {key: v for key, v in (*schema.items(), *notes.items()) if key in ANNOTATIONS}
        # A one-word title only repeats the field's name.
        if (title := annotations.pop("title", "")).count(" ") > 2:
            annotations = {"description": title, **annotations}
        shape = with_format_of_prose(shape, annotations.get("description", ""))
        if "nullable" in notes and shape and shape != NULL:
            union = shape["anyOf"] if shape.keys() == {"anyOf"} else [shape]
            shape = {"anyOf": union if NULL in union else [*union, NULL]}
        annotated = {**shape, **annotations}
        if "default" in annotated:
            self._defaults.append((annotated, notes.get(PLACE)))
        return annotated

    def _check_default(self, schema: Schema, place: Node | None) -> None:
        default = schema["default"]
        if _SIMPLE_KEYWORDS.issuperset(schema) and "type" in schema:
            valid = is_of(default, [schema["type"]]) and default in schema.get("enum", [default])
        else:
            valid = validator_for(schema, self.definitions).is_valid(default)
        if not valid:
            del schema["default"]
            # Generators write a null default for "none", which is no mistake worth a warning.
            if default is not None:
                self._warn(place, f"the default {str(default)[:60]!r} fails its own schema")

    def _warn(self, place: Node | None, message: str) -> None:
        if place is not None:
            self._diagnostics.warn("schema-dropped", place, f"{message}, so it is dropped")


def _is_identifier(name: str) -> bool:
    parts = words(name)
    return name in ("key", "slug", "code") or not _ID_WORDS.isdisjoint(parts[-1:])


def _as_read_only_id(schema: ExactSchema) -> ExactSchema:
    """A nested record is named by its id. The mark lets a body leave out its own id."""
    description = f"{schema.get('description', '')} (Give it only to name an existing record.)"
    return {**schema, "readOnly": True, "description": description.lstrip()}


@lru_cache(maxsize=4096)
def _compiles(pattern: str) -> bool:
    # Written with JavaScript's slashes, `/^a$/` compiles and matches nothing.
    if pattern.startswith("/^") or pattern.rstrip("gimsu").endswith("$/"):
        return False
    try:
        jsonschema_rs.Draft202012Validator({"pattern": pattern})
    except ValueError:
        return False
    return True


def levels_to_inline(schema: ExactSchema, definitions: Definitions, max_levels: int) -> int:
    """How many levels of branches and conditions to write out: from 1 to `max_levels`."""
    level, copies = [schema], 0
    for depth in range(max_levels):
        deeper: list[ExactSchema] = []
        for each in level:
            whole = resolve(each, definitions)
            deeper += [*whole.get("anyOf", ()), *whole.get("allOf", ())]
            deeper += [whole[key] for key in CONDITIONS if key in whole]
            if depth and copies + len(deeper) > _MAX_COPIES:
                return depth
        level, copies = deeper, copies + len(deeper)
    return max_levels
