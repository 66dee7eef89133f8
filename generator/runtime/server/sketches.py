"""Makes a schema cheap to read: large parts become outlines of their fields."""

from __future__ import annotations

from ..catalog.model import Json, Schema
from ..catalog.outlines import CUT, is_cut, key_text
from ..catalog.portable import CUT_MARK, shorten_prose
from ..catalog.schemas import branches, map_children, members
from ..values import jsontext

_MAX_ARGUMENT_CHARS = 1000
_MAX_OUTLINE_CHARS = 700
_MAX_PROSE_CHARS = 160
_MAX_REPEATED_CHARS = 150
_NULL = {"type": "null"}
_SCALARS = ("string", "number", "integer", "boolean")


def condensed(schema: Schema) -> Schema:
    """The same portable schema, with `X or null` in the short form that some clients can't list."""
    schema = map_children(schema, condensed)
    match schema.get("anyOf"):
        case [{"type": str(kind)} as only, other] if other == _NULL and "type" not in schema:
            beside = {key: value for key, value in schema.items() if key != "anyOf"}
            values = {"enum": [*only["enum"], None]} if "enum" in only else {}
            if only.keys().isdisjoint(beside.keys() - {"description"}):
                return {**only, **beside, **values, "type": [kind, "null"]}
    return schema


def with_outlines(schema: Schema) -> Schema:
    """The same portable schema, with an outline in place of each large field that has fields."""
    if "properties" not in schema:
        return map_children(schema, with_outlines)
    fields = {name: _outlined(each) for name, each in schema["properties"].items()}
    return {**schema, "properties": fields}


def without_repeats(schema: Schema, earlier: dict[str, Schema]) -> Schema:
    """A long argument that one of the `earlier` tools has too only points to that tool."""
    fields = dict(schema.get("properties", {}))
    for name, field in fields.items():
        same = (tool for tool, it in earlier.items() if it.get("properties", {}).get(name) == field)
        if len(jsontext.dumps(field)) > _MAX_REPEATED_CHARS and (tool := next(same, None)):
            fields[name] = {"description": f"As shown for {tool}."}
    return {**schema, "properties": fields} if fields else schema


def field_names(schema: Schema, limit: int) -> str:
    """Such as `[{id, state: {type, name}}]`, to as many levels as fit. Empty without fields."""
    for depth in (4, 3, 2):
        if len(text := _names(schema, depth)) <= limit:
            return text
    return shorten_prose(_names(schema, 1), 2 * limit)


def _outlined(schema: Schema) -> Schema:
    if len(jsontext.dumps(schema)) <= _MAX_ARGUMENT_CHARS:
        return schema
    if not (names := field_names(schema, _MAX_OUTLINE_CHARS)):
        return schema
    kinds: list[Json] = []
    for shape in branches(schema, {}):
        kind = shape.get("type", "object")
        kinds += [each for each in ([kind] if isinstance(kind, str) else kind) if each not in kinds]
    prose = shorten_prose(schema.get("description", ""), _MAX_PROSE_CHARS)
    return {
        "type": kinds[0] if len(kinds) == 1 else kinds,
        "description": f"{prose} ({CUT_MARK}: {names})".lstrip(),
    }


def _names(schema: Schema, depth: int) -> str:
    shapes = branches(schema, {})
    forms = []
    if fields := members(schema, {}):
        entries = []
        for name, each in fields.items():
            inner = _names({"anyOf": each}, depth - 1) if depth > 1 else ""
            entries.append(f"{key_text(name)}: {inner}" if inner else key_text(name))
        forms.append(f"{{{', '.join(entries + [CUT] * any(map(is_cut, shapes)))}}}")
    for key, form in (("items", "[{}]"), ("additionalProperties", "{{*: {}}}")):
        within = [shape[key] for shape in shapes if isinstance(shape.get(key), dict)]
        if within and (inner := _names({"anyOf": within}, depth)):
            forms.append(form.format(inner))
    # Without these, a model would take the object for the only form that is allowed.
    kinds = [shape.get("type") for shape in shapes] if forms else []
    return "|".join([*(kind for kind in _SCALARS if kind in kinds), *forms])
