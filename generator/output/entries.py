"""What the reference says of one tool."""

from __future__ import annotations

from dataclasses import dataclass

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
from .argument_table import Row, rows_of
from .escaping import code_span
from .markdown import blocks_of
from .samples import Sampler

_WIDTH = 90
_INDENT = "  "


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
        rows=rows_of(tool),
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
