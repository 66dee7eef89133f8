"""The rows of a tool's table of arguments."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from ..compiler.inputs import sent_as
from ..runtime.catalog.model import Json, Schema, Tool
from ..runtime.catalog.portable import shorten_prose
from .escaping import code_cell, code_span, json_text, markdown_line
from .markdown import blocks_of, joined, on_one_line

_MAX_CELL_LENGTH = 500
_LIMITS = {
    "minimum": "at least {}",
    "exclusiveMinimum": "more than {}",
    "maximum": "at most {}",
    "exclusiveMaximum": "less than {}",
    "multipleOf": "a multiple of {}",
    "minLength": "at least {} character{s}",
    "maxLength": "at most {} character{s}",
    "minItems": "at least {} item{s}",
    "maxItems": "at most {} item{s}",
    "minProperties": "at least {} field{s}",
    "maxProperties": "at most {} field{s}",
}


@dataclass(frozen=True)
class Row:
    """One argument's row of the table. Each cell is Markdown."""

    name: str
    kind: str
    required: str
    details: str
    """All that is known of the argument, on one line."""
    summary: str
    """The same, less the `notes`."""
    notes: str
    """The part of the description that is too long for a cell, or from its first list on."""


def rows_of(tool: Tool) -> list[Row]:
    members = dict(tool.input_schema.get("properties", {}))
    for each in tool.arguments:
        if each.name != each.key and "description" in (member := members.get(each.name, {})):
            # The key is no Markdown, so here it is written as code.
            plain, as_code = (
                sent_as(key, each.location) for key in (f'"{each.key}"', code_span(each.key))
            )
            description = member["description"].replace(plain, as_code)
            members[each.name] = {**member, "description": description}
    return list(_rows({**tool.input_schema, "properties": members}, "", ""))


def _rows(schema: Schema, prefix: str, variant: str) -> Iterator[Row]:
    for name, member in schema.get("properties", {}).items():
        required = "yes" if name in schema.get("required", ()) else "no"
        blocks = blocks_of(_description(member))
        lead = tuple(takewhile(lambda block: block.kind in ("paragraph", "quotation"), blocks))
        lead = lead[:1] if len(on_one_line(lead)) > _MAX_CELL_LENGTH else lead
        details = summary = _cell(member, variant, on_one_line(blocks))
        if notes := joined(blocks[len(lead) :]):
            summary = _cell(member, variant, on_one_line(lead), "*More under the table.*")
        yield Row(code_cell(prefix + name), _kind(member), required, details, summary, notes)
        yield from _nested_rows(member, prefix + name, variant)


def _nested_rows(schema: Schema, path: str, variant: str) -> Iterator[Row]:
    yield from _rows(schema, f"{path}.", variant)
    if "items" in schema:
        yield from _nested_rows(schema["items"], f"{path}[]", variant)
    if isinstance(others := schema.get("additionalProperties"), dict):
        yield from _nested_rows(others, f"{path}.*", variant)
    options = [each for each in schema.get("anyOf", ()) if each.keys() & {"properties", "items"}]
    for number, option in enumerate(options, 1):
        own = f"*Form {number} of {code_cell(path)}.*" if len(options) > 1 else variant
        yield from _nested_rows(option, path, own)
    for part in schema.get("allOf", ()):
        yield from _nested_rows(part, path, variant)


def _description(schema: Schema) -> str:
    """A union or a list may be described only by its branches or its items."""
    owners = (schema, *schema.get("anyOf", ()), schema.get("items", {}))
    return next((each["description"] for each in owners if "description" in each), "")


def _kind(schema: Schema) -> str:
    kind: str = schema.get("type", "")
    if not kind:
        kinds = dict.fromkeys(map(_kind, schema.get("anyOf", ())))
        return "any" if not kinds or len(kinds) > 5 else " or ".join(kinds)
    if kind == "array" and (inner := _kind(schema.get("items", {}))) != "any":
        return f"array of ({inner})" if " or " in inner else f"array of {inner}"
    if "base64" in schema.get("properties", ()) and "content_type" in schema["properties"]:
        return "file"
    return f"{kind} ({markdown_line(schema['format'])})" if "format" in schema else kind


def _cell(schema: Schema, variant: str, prose: str, pointer: str = "") -> str:
    return " ".join(filter(None, (variant, *_sentences(schema, prose), pointer)))


def _sentences(schema: Schema, prose: str) -> Iterator[str]:
    if schema.get("deprecated"):
        yield "**Deprecated.**"
    if prose:
        is_ended = prose.rstrip("*)").endswith((".", "!", "?", ":", "…", "。"))
        yield prose if is_ended else f"{prose}."
    shapes = [schema, *schema.get("anyOf", ())]
    items = [each["items"] for each in shapes if "items" in each]
    for opening, group in (("", shapes), ("Each item: ", items)):
        if limits := "; ".join(limit for each in group for limit in _limits(each)):
            yield f"{opening}{limits}." if opening else f"{limits[0].upper()}{limits[1:]}."
    if schema.get("default") is not None:
        yield f"Default: {_value(schema['default'])}."


def _limits(schema: Schema) -> Iterator[str]:
    if values := schema.get("enum"):
        yield f"{'one of' if len(values) > 1 else 'always'} {', '.join(map(_value, values))}"
    for key, phrase in _LIMITS.items():
        if key in schema and (schema[key] or "{s}" not in phrase):
            yield phrase.format(schema[key], s="" if schema[key] == 1 else "s")
    if "pattern" in schema:
        yield f"matches {code_cell(schema['pattern'])}"
    if schema.get("uniqueItems"):
        yield "no repeats"


def _value(value: Json) -> str:
    return code_cell(
        shorten_prose(value if isinstance(value, str) else json_text(value, None), 200)
    )
