"""What `describe_tool` says of a tool, within a fixed number of characters."""

from __future__ import annotations

import re
from itertools import accumulate

from ..calls.file_arguments import offering_paths
from ..catalog.listing import describe, offered_schema
from ..catalog.model import Json, Schema, Tool
from ..catalog.outlines import outline
from ..catalog.portable import CUT_MARK, MAX_BYTES, fit, publish, shorten_prose, without_root_unions
from ..catalog.schemas import Definitions, branches, members, reachable
from ..errors import InvalidArgumentsError
from ..values import jsontext
from .sketches import condensed, field_names, with_outlines

MAX_CHARS = 8000

_MAX_PROSE_CHARS = 2500
_MAX_ENTRY_CHARS = 300
_MAX_REPLY_CHARS = 450
_MAX_REPLY_PART_CHARS = 7000
_REPLY_PATH = "_returns"
_NOTE = "Shortened. For more of a field, give its path, such as a or a.b."
_OPTION = re.compile(r"option([1-9]\d{0,5})")


class ToolDescriber:
    """Describes one tool, or one part of its arguments."""

    def __init__(self, tool: Tool, definitions: Definitions, offers_paths: bool) -> None:
        self._tool, self._definitions = tool, definitions
        self._offered = offered_schema(tool, takes_token=False)
        self._schema = self._offered
        # The published schema has all the prose, unless it was cut. Then the exact one has.
        if publish(tool.exact_schema, definitions)[1]:
            self._schema = self._uncut_schema()
            if offers_paths:
                used = reachable([self._schema], definitions)
                self._definitions = {name: offering_paths(each) for name, each in used.items()}
                self._schema = offering_paths(self._schema)

    def whole(self, extras: Json, offset: int = 0) -> Json:
        """`extras` are further keys for the answer. The schema gets the room that they leave."""
        tool, prose = self._tool, _shortened(describe(self._tool), _MAX_PROSE_CHARS)
        is_said = tool.title.removesuffix("…").casefold() in prose.casefold()
        head = {
            "name": tool.name,
            **({} if is_said else {"title": _shortened(tool.title, _MAX_ENTRY_CHARS)}),
            "description": prose,
            **extras,
            **({"returns": _reply_outline(tool.reply)} if tool.reply else {}),
        }
        return self._fitted(head, "inputSchema", self._schema, offset)

    def part(self, path: str, offset: int = 0) -> Json:
        if path == _REPLY_PATH:
            return self._reply_part(offset)
        head = {"name": self._tool.name, "path": _shortened(path, _MAX_ENTRY_CHARS)}
        return self._fitted(head, "schema", self._open(path), offset)

    def _reply_part(self, offset: int) -> Json:
        whole = outline(self._tool.reply) if self._tool.reply else ""
        part = whole[offset : offset + _MAX_REPLY_PART_CHARS]
        while _size(part) > _MAX_REPLY_PART_CHARS:
            part = part[: len(part) * 9 // 10]
        more = {"next_offset": end} if (end := offset + len(part)) < len(whole) else {}
        return {"name": self._tool.name, "returns": part, **more}

    def _uncut_schema(self) -> Schema:
        exact, shown = without_root_unions(self._tool.exact_schema), self._tool.input_schema
        fields = exact.get("properties", {})
        if "properties" in shown:
            fields = {name: fields[name] for name in shown["properties"] if name in fields}
        return {**exact, "properties": {**self._offered.get("properties", {}), **fields}}

    def _fitted(self, head: Json, key: str, schema: Schema, offset: int) -> Json:
        """The schema in as much detail as fits. What that hides of its top level is listed."""
        room = MAX_CHARS - _size({**head, key: {}, "note": _NOTE, "next_offset": 10**9})
        detailed, is_cut = schema, False
        if schema is not self._offered:
            detailed, is_cut = fit(schema, self._definitions, MAX_BYTES)
        detailed = condensed(detailed)
        shown = with_outlines(detailed)
        if _size(shown) > room:
            shown, _ = fit(schema, self._definitions, room)
        elif not is_cut:
            return {**head, key: shown, **({} if shown == detailed else {"note": _NOTE})}
        entries = _entries(schema, self._definitions)
        if set(entries) <= set(_entries(shown, {})):
            return {**head, key: shown, "note": _NOTE}
        page = _page(entries[offset:], room // 2)
        shown, _ = fit(schema, self._definitions, room - _size(page))
        end = offset + sum(map(len, page.values()))
        more = {"next_offset": end} if end < len(entries) else {}
        return {**head, key: shown, "note": _NOTE, **page, **more}

    def _open(self, path: str) -> Schema:
        schema, steps = self._schema, re.sub(r"\[\d*\]", "", path).split(".")
        steps = [path] if path in members(schema, self._definitions) else steps
        while steps:
            shapes = _shapes(schema, self._definitions)
            fields, options = members({"anyOf": shapes}, self._definitions), _objects(shapes)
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


def _reply_outline(reply: Schema) -> str:
    """With types if it is short, and otherwise the names of its outer fields."""
    if _size(whole := outline(reply)) <= _MAX_REPLY_CHARS:
        return whole
    names = _shortened(field_names(reply, _MAX_REPLY_CHARS), 3 * _MAX_REPLY_CHARS)
    return f"{names} (the path {_REPLY_PATH} gives all of it)"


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


def _entries(schema: Schema, definitions: Definitions) -> list[tuple[str, str]]:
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


def _label(shape: Schema, definitions: Definitions) -> str:
    """What tells one branch of a union from the others: its fixed values, or else its fields."""
    fields, fixed = members(shape, definitions), []
    for name, (member, *_) in fields.items():
        values = [member["const"]] if "const" in member else member.get("enum", ())
        if len(values) == 1:
            fixed.append(f"{name}={jsontext.scalar_text(values[0])}")
    return shorten_prose(", ".join(fixed or fields), 100)


def _page(entries: list[tuple[str, str]], room: int) -> dict[str, list[Json]]:
    page: dict[str, list[Json]] = {}
    for key, text in entries:
        entry = jsontext.loads(text) if key == "values" else text
        if _size(entry) > _MAX_ENTRY_CHARS:
            entry = f"{text[:40]}… ({CUT_MARK})"
        room -= _size(entry) + 1 + (0 if key in page else _size({key: []}))
        if room < 0:
            break
        page.setdefault(key, []).append(entry)
    return page


def _shortened(text: str, limit: int) -> str:
    """Measured as JSON, where a character may take six."""
    text = shorten_prose(text, limit)
    while _size(text) > limit:
        text = shorten_prose(text, len(text) * 9 // 10)
    return text


def _size(value: Json) -> int:
    return len(jsontext.dumps(value))
