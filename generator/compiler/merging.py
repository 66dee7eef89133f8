"""Merges the parts of an `allOf` into one schema, a level at a time."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress

from ..diagnostics import DiagnosticError
from ..runtime.catalog.model import Json
from ..runtime.catalog.schemas import ANNOTATIONS, target_of
from ..spec.model import RaisedSchema
from ..spec.references import circular
from ..spec.schemas import PLACE, SUBTYPES, TAG, XML, Schemas
from .keywords import CEILINGS, FLOORS

UNIONS = "x-unions"
NOTES = ANNOTATIONS | {"nullable", "readOnly", PLACE, XML}
_STRICTEST = {**dict.fromkeys(FLOORS, max), **dict.fromkeys(CEILINGS, min)}
_ANY_OBJECT: RaisedSchema = {"type": ["object"]}
_LINKS = frozenset({"$ref", "allOf", TAG})


class Merger:
    """Flattens the references and `allOf` at the top of a raised schema."""

    def __init__(self, schemas: Schemas) -> None:
        self._schemas = schemas
        self.definition: Callable[[str], RaisedSchema] = schemas.definition

    def parts(
        self, schema: RaisedSchema, own_name: str = ""
    ) -> tuple[list[RaisedSchema], list[str]]:
        """Everything that applies at this level, innermost first, and the names passed through."""
        if "$ref" not in schema and "allOf" not in schema:
            return [schema], [own_name] if own_name else []
        parts_by_id: dict[int, RaisedSchema] = {}
        names = {own_name: None} if own_name else {}
        pending: list[tuple[RaisedSchema, bool]] = [(schema, False)]
        while pending:
            node, visited = pending.pop()
            if visited:
                parts_by_id.pop(id(node), None)
                parts_by_id[id(node)] = node
                continue
            if node.keys() - {"$ref", "allOf"}:
                pending.append((node, True))
            pending += ((part, False) for part in reversed(node.get("allOf", ())))
            if "$ref" in node and (name := target_of(node)) not in names:
                names[name] = None
                pending.append((self.definition(name), False))
        if not parts_by_id and names and all(self.definition(name) for name in names):
            last = self.definition(list(names)[-1])
            if "$ref" in last:
                raise circular(self._schemas.place(target_of(last)))
        return list(parts_by_id.values()), list(names)

    def shallow(self, schema: RaisedSchema) -> RaisedSchema:
        return self.merge(*self.parts(schema))

    def alternatives(self, *schemas: RaisedSchema) -> list[RaisedSchema]:
        """The top level of each schema, then of every branch of their unions, however nested.

        One that can't be read is left out, so that it hides none of the others.
        """
        pending, found = list(schemas), []
        seen = set[int]()
        for schema in pending:
            if id(schema) not in seen:
                seen.add(id(schema))
                with suppress(DiagnosticError):
                    found.append(flat := self.shallow(schema))
                    pending += (branch for union in flat.get(UNIONS, ()) for branch in union)
        return found

    def forms(self, schema: RaisedSchema) -> list[RaisedSchema]:
        """What a value can be: each branch of a union, with the keywords that stand beside it."""
        own, *branches = self.alternatives(schema) or [{}]
        return [self.merge([each, own], ()) for each in branches if UNIONS not in each] or [own]

    def merge(self, parts: Sequence[RaisedSchema], names: Sequence[str]) -> RaisedSchema:
        merged: RaisedSchema = {}
        extends = sum(not (NOTES | _LINKS).issuperset(part) for part in parts) > 1
        for part in parts:
            if "if" in part:
                merged = {key: each for key, each in merged.items() if key not in ("then", "else")}
            for key, value in part.items():
                if key in ("oneOf", "anyOf", SUBTYPES):
                    # A subtype takes its parent's fields, not the parent's choice among subtypes.
                    chosen = any("$ref" in each and target_of(each) in names for each in value)
                    if key == SUBTYPES and not (chosen or extends or TAG in parts[-1]):
                        merged.setdefault(UNIONS, []).append([*value, _ANY_OBJECT])
                    elif key != SUBTYPES and not (chosen and extends):
                        merged.setdefault(UNIONS, []).append(value)
                elif key not in _LINKS:
                    merged[key] = _combined(key, merged[key], value) if key in merged else value
        for part in parts:
            if TAG in part:
                self._apply_tag(merged, part[TAG])
        return merged

    def _apply_tag(self, merged: RaisedSchema, tag: Json) -> None:
        """Tells the model which value of the discriminator chooses this branch."""
        properties = merged.get("properties", {})
        declared = properties.get(tag["field"], {})
        present = self.shallow(declared)
        if len(present.get("enum", ())) == 1 or present.get("type", ["string"]) != ["string"]:
            return
        listed = set(tag["values"]) <= {v for v in present.get("enum", ()) if isinstance(v, str)}
        key = "enum" if listed or (tag["certain"] and "enum" not in present) else "examples"
        if UNIONS not in merged and (key == "enum" or "enum" not in present):
            kept = {name: each for name, each in present.items() if name in ("description", "enum")}
            narrowed: RaisedSchema = {**kept, "type": ["string"], key: tag["values"]}
            merged["properties"] = properties | {tag["field"]: narrowed}


def _combined(key: str, earlier: Json, later: Json) -> Json:
    """Where two parts contradict each other, the later one is taken as an override."""
    if key in ("properties", "patternProperties"):
        both = {name: {"allOf": [earlier[name], later[name]]} for name in earlier if name in later}
        return {**earlier, **later, **both}
    if key == "items":
        return {"allOf": [earlier, later]}
    if key == "required":
        return list(dict.fromkeys([*earlier, *later]))
    if key == "type":
        widened = [*later, "integer"] if "number" in later else later
        return [kind for kind in earlier if kind in widened] or later
    if key == "enum":
        return [value for value in earlier if value in later] or later
    if key in _STRICTEST:
        return _STRICTEST[key](earlier, later)
    return later
