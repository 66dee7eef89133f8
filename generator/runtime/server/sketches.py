"""Makes a schema cheap to read: as outlines of its large fields, or a part at a time."""

from __future__ import annotations

import re
from itertools import accumulate

from ..catalog.model import Schema
from ..catalog.outlines import CUT, is_cut, key_text, kinds_of
from ..catalog.portable import CUT_MARK, shorten_prose
from ..catalog.schemas import Definitions, branches, map_children, members
from ..errors import InvalidArgumentsError
from ..values import jsontext

_MAX_ARGUMENT_CHARS = 1000
_MAX_OUTLINE_CHARS = 700
_MAX_PROSE_CHARS = 160
_MAX_REPEATED_CHARS = 150
_NULL = {"type": "null"}
_SCALARS = ("string", "number", "integer", "boolean")
_OPTION = re.compile(r"option([1-9]\d{0,5})")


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


def part_at(path: str, schema: Schema, definitions: Definitions) -> Schema:
    """The field at a path such as `a.b`, or the branch of a union at `a.option2`."""
    steps = re.sub(r"\[\d*\]", "", path).split(".")
    steps = [path] if path in members(schema, definitions) else steps
    while steps:
        shapes = _shapes(schema, definitions)
        fields, options = members({"anyOf": shapes}, definitions), _objects(shapes)
        # A field's own name may have dots in it, or end with [].
        names = list(accumulate(steps[:8], "{}.{}".format))
        known = [each for name in names for each in (f"{name}[]", name) if each in fields]
        if known:
            kinds = list({jsontext.dumps(each): each for each in fields[known[-1]]}.values())
            schema = kinds[0] if len(kinds) == 1 else {"anyOf": kinds}
            del steps[: known[-1].count(".") + 1]
        elif (option := _OPTION.fullmatch(steps[0])) and int(option[1]) <= len(options):
            schema, steps = options[int(option[1]) - 1], steps[1:]
        else:
            choices = shorten_prose(", ".join(fields), 600) or "none"
            raise InvalidArgumentsError(
                f'There is no field "{steps[0][:100]}" there. The fields are: {choices}'
            )
    return schema


def top_level(schema: Schema, definitions: Definitions) -> list[tuple[str, str]]:
    """What a model must know of a schema's top level, each under the key that lists it."""
    shapes = _shapes(schema, definitions)
    objects = _objects(shapes)
    entries = [("values", jsontext.dumps(v)) for shape in shapes for v in shape.get("enum", ())]
    if len(objects) > 1:
        for number, shape in enumerate(objects, 1):
            entries.append(("options", f"option{number}: {_label(shape, definitions)}"))
    elif objects:
        entries += [("required", name) for name in objects[0].get("required", ())]
    entries += [("fields", name) for name in members({"anyOf": shapes}, definitions)]
    return list(dict.fromkeys(entries))


def _shapes(schema: Schema, definitions: Definitions) -> list[Schema]:
    """The branches of a schema and, since a path passes through lists and maps, of their items."""
    shapes, seen = [], set()
    for node in (pending := [schema]):
        if (key := node.get("$ref", id(node))) not in seen:
            seen.add(key)
            for shape in branches(node, definitions):
                shapes.append(shape)
                inner = [shape.get("items"), shape.get("additionalProperties")]
                inner += [*shape.get("prefixItems", ()), *shape.get("anyOf", ())]
                pending += [each for each in inner if isinstance(each, dict)]
    return shapes


def _objects(shapes: list[Schema]) -> list[Schema]:
    return [shape for shape in shapes if "properties" in shape or "allOf" in shape]


def _label(shape: Schema, definitions: Definitions) -> str:
    """What tells one branch of a union from the others: its fixed values, or else its fields."""
    fields, fixed = members(shape, definitions), []
    for name, (member, *_) in fields.items():
        values = [member["const"]] if "const" in member else member.get("enum", ())
        if len(values) == 1:
            fixed.append(f"{name}={jsontext.scalar_text(values[0])}")
    return shorten_prose(", ".join(fixed or fields), 100)


def _outlined(schema: Schema) -> Schema:
    if len(jsontext.dumps(schema)) <= _MAX_ARGUMENT_CHARS:
        return schema
    if not (names := field_names(schema, _MAX_OUTLINE_CHARS)):
        return schema
    typed = ({"type": "object", **shape} for shape in branches(schema, {}))
    kinds = list(dict.fromkeys(kind for shape in typed for kind in kinds_of(shape)))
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
