"""What a reviewer needs to know of each operation, and how much it is in doubt."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from ..compiler.catalog import Compiled
from ..compiler.names import derived_name
from ..compiler.risk import judge_write
from ..compiler.tools import ToolBuilder
from ..diagnostics import DiagnosticError, Diagnostics, Place, describe_place
from ..runtime.catalog.model import Json, Schema, Tool
from ..runtime.catalog.schemas import Definitions, branches, members
from ..scaffold.secrets import Secrets, is_masked
from ..spec.document import Document
from ..spec.model import Operation
from ..spec.source import Source

GROUPS = (
    "writes taken as plain",
    "POSTs taken as reads",
    "replies that look sensitive",
    "other tools",
    "not exposed",
)
"""The most doubtful first."""
_COMMENT = re.compile(r"\s#\s(.*)")
_ARGUMENT_LEVELS, _REPLY_LEVELS = 2, 4


@dataclass(frozen=True)
class Field:
    """An argument, or a field of a reply. A list's fields are those of its items."""

    required: bool
    enum: list[Json]
    fields: dict[str, Field]
    is_on_by_default: bool


@dataclass(frozen=True)
class Verdict:
    """The value in force for an `x-mcp` key."""

    key: str
    value: Json
    reason: str


@dataclass(frozen=True)
class Card:
    """One operation, as `xmcpgen review` shows it."""

    name: str
    route: str
    place: str
    group: str
    category: str
    description: str
    arguments: dict[str, Field]
    reply: dict[str, Field]
    unmasked: list[str]
    """Paths in the reply that look secret, and that `mask` doesn't name."""
    verdicts: list[Verdict]
    intent_examples: Sequence[str]


class Cards:
    """Makes a document's cards. A verdict's reason is the comment beside it in `overlays`."""

    def __init__(self, document: Document, compiled: Compiled, overlays: Sequence[Source]) -> None:
        self._tools = {each.operation: each for each in compiled.built if not each.tool.internal}
        self._builder = ToolBuilder(document, Diagnostics())
        self._secrets = Secrets(compiled.replies)
        self._lines = {each.label: each.content.splitlines() for each in overlays}

    def card(self, operation: Operation) -> Card:
        built = self._tools.get(operation)
        name = built.tool.name if built else operation.keys.tool_name or derived_name(operation)
        with suppress(DiagnosticError):  # One that can't be sent has a card too.
            built = built or self._builder.build(operation, name, internal=True)
        tool, definitions = (built.tool, built.definitions) if built else (None, {})
        exposure = self._secrets.exposure(operation)
        secrets = exposure.fields
        return Card(
            name=name,
            route=operation.route,
            place=describe_place(operation.block.place("exposed")),
            group=_group(operation, tool, is_sensitive=bool(secrets or exposure.purpose)),
            category=operation.category,
            description=tool.description if tool else operation.summary,
            arguments=_fields(tool.exact_schema, definitions, _ARGUMENT_LEVELS) if tool else {},
            reply=_fields(tool.reply or {}, {}, _REPLY_LEVELS) if tool else {},
            unmasked=[path for path in secrets if not (tool and is_masked(path, tool.mask))],
            verdicts=list(self._verdicts(operation, tool, exposure.purpose)),
            intent_examples=operation.keys.intent_examples,
        )

    def _verdicts(self, operation: Operation, tool: Tool | None, purpose: str) -> Iterator[Verdict]:
        def verdict(key: str, value: Json, default_reason: str = "") -> Verdict:
            if key not in operation.block.places:
                return Verdict(key, value, default_reason)
            place = operation.block.place(key)
            return Verdict(key, value, self._comment(place) or f"set at {describe_place(place)}")

        if tool is None or tool.internal or purpose:
            yield verdict("exposed", operation in self._tools, purpose)
        if tool is None:
            return
        if tool.read_only or operation.method == "GET":
            yield verdict("read_only", tool.read_only, f"a {operation.method}")
        judged = ""
        if not (tool.read_only or tool.internal):
            judged = judge_write(self._tools[operation]).reason
        if tool.confirm_when:
            yield verdict("confirm_when", operation.keys.confirm_when or tool.confirm_when, judged)
        if tool.requires_confirmation or not (tool.read_only or tool.confirm_when):
            yield verdict("requires_confirmation", tool.requires_confirmation, judged)
        if tool.merge:
            yield verdict("merge", True)
        if tool.mask or tool.unmasked:
            yield verdict("mask", tool.mask, "the document calls these passwords")

    def _comment(self, place: Place) -> str:
        file, line = place.where()
        lines, number = self._lines.get(file, []), line or 1
        match = _COMMENT.search(b"".join(lines[number - 1 : number]).decode(errors="replace"))
        return match[1] if match else ""


def _group(operation: Operation, tool: Tool | None, is_sensitive: bool) -> str:
    plain_writes, reading_posts, sensitive, others, unexposed = GROUPS
    if tool is None or tool.internal:
        return unexposed
    if not (tool.read_only or tool.requires_confirmation):
        return plain_writes
    if tool.read_only and operation.method == "POST":
        return reading_posts
    return sensitive if is_sensitive or tool.mask else others


def _fields(schema: Schema, definitions: Definitions, levels: int) -> dict[str, Field]:
    fields = {}
    for shape in _shapes(schema, definitions) if levels else ():
        for name, schemas in members(shape, definitions).items():
            member = {"anyOf": schemas}
            enum = [value for each in _shapes(member, definitions) for value in _values(each)]
            is_on = any(each.get("default") is True for each in schemas)
            inner = _fields(member, definitions, levels - 1)
            fields[name] = Field(name in shape.get("required", ()), enum, inner, is_on)
    return fields


def _shapes(schema: Schema, definitions: Definitions) -> list[Schema]:
    """The branches of a value, or of its items if it is a list."""
    outer = branches(schema, definitions)
    return [each for shape in outer for each in branches(shape.get("items", shape), definitions)]


def _values(shape: Schema) -> list[Json]:
    return [each for each in shape.get("enum", [shape.get("const")]) if each is not None]
