"""What the reference says of one tool: its effect, its table of arguments, and its reply."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

from ..compiler.inputs import sent_as
from ..runtime.calls.conditions import EXCEPT, GIVEN
from ..runtime.catalog.model import Json, Schema, Tool
from ..runtime.catalog.outlines import (
    CUT,
    NO_CONTENT,
    is_cut,
    key_text,
    kinds_of,
    outline,
    outline_as,
)
from ..runtime.catalog.portable import shorten_prose
from .escaping import code_cell, code_span, json_text, markdown_line
from .markdown import blocks_of, joined, on_one_line
from .samples import Sampler

_WIDTH = 90
_INDENT = "  "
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


@dataclass(frozen=True)
class Entry:
    """One tool's section of the page."""

    tool: Tool
    anchor: str
    effect: str
    rows: list[Row]
    rule: str
    """What holds between the arguments, such as that one needs another."""
    call: Json
    reply: str
    """The outline of a reply that has fields, laid out for a code block."""
    returns: str
    """For any other reply, a few words of Markdown."""

    @property
    def notes(self) -> dict[str, list[str]]:
        """Each text that goes under the table, with the arguments that it describes."""
        notes: dict[str, list[str]] = {}
        for row in self.rows:
            if row.notes and row.name not in notes.setdefault(row.notes, []):
                notes[row.notes].append(row.name)
        return notes

    @property
    def description_ends_in_list(self) -> bool:
        return any("list" in block.kind for block in blocks_of(self.tool.description)[-1:])

    def condition(self, globs: tuple[str, ...]) -> str:
        """The globs of one `confirm_when` path, as Markdown that follows "is"."""
        in_words = {"*": "anything", GIVEN: "given"}
        asking = [in_words.get(g) or code_span(g) for g in globs if not g.startswith(EXCEPT)]
        excepted = [code_span(glob[1:]) for glob in globs if glob.startswith(EXCEPT)]
        return " or ".join(asking) + (f", except {' or '.join(excepted)}" if excepted else "")

    @property
    def api_scopes(self) -> tuple[str, ...]:
        endpoint = self.tool.endpoint
        return (endpoint.user_scopes or endpoint.oauth_scopes) if endpoint else ()


def entry_of(tool: Tool, anchor: str, sampler: Sampler) -> Entry:
    arguments = sampler.arguments(tool)
    reply = _laid_out(tool.reply or {})
    has_fields = "{" in reply
    return Entry(
        tool=tool,
        anchor=anchor,
        effect=_effect(tool),
        rows=_argument_rows(tool),
        rule=tool.argument_rule,
        call=None if arguments is None else {"name": tool.name, "arguments": arguments},
        reply=reply if has_fields else "",
        returns="" if has_fields else _returns(tool),
    )


def _effect(tool: Tool) -> str:
    kind = "read-only" if tool.read_only else "destructive write" if tool.destructive else "write"
    if tool.confirm_when and not tool.requires_confirmation:
        return f"{kind}, some calls require confirmation"
    return f"{kind}, requires confirmation" if tool.requires_confirmation else kind


def _argument_rows(tool: Tool) -> list[Row]:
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


def _returns(tool: Tool) -> str:
    if tool.reply:
        return "no content" if tool.reply == NO_CONTENT else code_span(outline(tool.reply))
    if tool.endpoint is None:
        return ""
    accept = tool.endpoint.accept
    return "the API's reply" if accept == "*/*" else f"the API's reply, as {code_span(accept)}"


def _laid_out(schema: Schema, indent: str = "", beside: int = 0) -> str:
    """A reply's outline for people: on one line, if that leaves `beside` more characters free."""
    if len(indent) + beside + len(line := outline(schema)) <= _WIDTH:
        return line
    return "|".join(_opened(schema, kind, indent) for kind in kinds_of(schema))


def _opened(schema: Schema, kind: str, indent: str) -> str:
    if kind == "array" and "items" in schema:
        return f"[{_laid_out(schema['items'], indent, _WIDTH)}]"
    if kind != "object" or "properties" not in schema:
        return outline_as(schema, kind)
    deeper = indent + _INDENT
    fields = {key_text(name): inner for name, inner in schema["properties"].items()}
    entries = [
        f"{key}: {_laid_out(inner, deeper, len(key) + len(': ,'))}" for key, inner in fields.items()
    ]
    lines: list[str] = []
    for entry in entries + [CUT] * is_cut(schema):
        # Plain fields share a line, or a large record would fill several screens.
        shared = f"{lines[-1]}, {entry}" if lines else ""
        if (
            shared
            and "{" not in shared.replace(f"{{{CUT}}}", "")
            and len(deeper) + len(shared) < _WIDTH
        ):
            lines[-1] = shared
        else:
            lines.append(entry)
    return f"{{\n{deeper}" + f",\n{deeper}".join(lines) + f"\n{indent}}}"
