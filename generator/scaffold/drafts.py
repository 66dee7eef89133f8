"""Drafts an `x-mcp` block for each operation of a vendor's document."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..compiler.effects import reads_only
from ..compiler.issuing import issues_credential
from ..compiler.names import derived_name
from ..compiler.risk import judge_write
from ..compiler.tools import ToolBuilder
from ..diagnostics import DiagnosticError, Diagnostics
from ..output.escaping import json_text, one_line
from ..runtime.catalog.model import TOOL_NAME, Json, Tool
from ..runtime.catalog.portable import shorten_prose
from ..spec.document import Document
from ..spec.hints import CARRIED_KEYS, foreign_keys, operation_mark
from ..spec.model import Operation
from .arguments import HiddenArguments
from .categories import draft_categories
from .envelopes import Envelope
from .merges import Merges
from .names import draft_names
from .paging import DraftedRule, draft_paging
from .previews import Previews
from .reads import post_reads
from .secrets import Secrets
from .waits import draft_waits

_NOT_TEXT = ("true", "false", "null", "yes", "no", "on", "off")
Key = tuple[str, Json, str]
"""An `x-mcp` key, its value, and the reason for it."""


@dataclass(frozen=True)
class Draft:
    """The overlay action drafted for one operation."""

    operation: Operation
    summary: str
    target: str
    exposed: bool
    keys: list[tuple[str, str, str]]
    """Each key, its value as YAML, and the reason for it."""


def draft_blocks(
    document: Document,
    operations: Sequence[Operation],
    writes: bool,
    envelope: Envelope | None,
    root_waits: bool = True,
) -> tuple[dict[str, DraftedRule], list[tuple[str, list[Draft]]]]:
    """The root's rules as YAML, and each category with the drafts of its operations.

    `operations` may be any of the document's.
    """
    drafter = _Drafter(document, writes)
    names = _names(document, operations)
    blocks = {operation: drafter.block(operation, names[operation]) for operation in operations}
    for operation in envelope.exceptions if envelope else ():
        blocks.get(operation, []).append(("success", False, "its reply has no envelope"))
    root = _add_keys_with_reads(blocks, drafter.tools, drafter.builder, root_waits)
    categories = draft_categories(operations)
    groups: dict[str, list[Draft]] = {}
    for operation, keys in blocks.items():
        category = operation.category
        if operation in categories:
            category, reason = categories[operation]
            keys.append(("category", category, reason))
        summary = operation.summary or operation.description
        groups.setdefault(category, []).append(
            Draft(
                operation,
                shorten_prose(one_line(summary) or operation.route, 94),
                _yaml(_target(operation)),
                ("exposed", True, "") in keys,
                [(key, _yaml(value), one_line(reason)) for key, value, reason in keys],
            )
        )
    return root, list(groups.items())


def _add_keys_with_reads(
    blocks: dict[Operation, list[Key]],
    tools: dict[Operation, Tool],
    builder: ToolBuilder,
    root_waits: bool,
) -> dict[str, DraftedRule]:
    """`tools` are as the drafts make them. Returns the root's rules, as YAML."""
    reads = {operation: tool for operation, tool in tools.items() if tool.read_only}
    root = {}
    for key, (shared, own) in (
        ("pagination", draft_paging(reads, builder.paging)),
        ("wait", draft_waits(tools, builder.replies, root_waits)),
    ):
        if shared:
            root[key] = DraftedRule(_yaml(shared.value), one_line(shared.reason))
        for operation, rule in own.items():
            blocks[operation].append((key, rule.value, rule.reason))
    previews, merges = Previews(reads, builder.replies), Merges(reads, builder)
    for operation, tool in tools.items():
        if merges.fits(operation, tool):
            blocks[operation].append(("merge", True, "the GET of this path gives the other fields"))
        if tool.may_ask and not operation.keys.preview and (preview := previews.draft(tool)):
            blocks[operation].append(("preview", *preview))
    return root


def _names(document: Document, operations: Sequence[Operation]) -> dict[Operation, str]:
    """A name that the document gives is kept, if it is valid and free."""
    names, drafted = dict[Operation, str](), set(operations)
    used = {alias for each in document.operations for alias in each.keys.aliases}
    for other in (each for each in document.operations if each not in drafted):
        if other.keys.tool_name or other.inherited.exposed or other.keys.internal:
            used.add(other.keys.tool_name or derived_name(other))
    for operation in sorted(operations, key=lambda each: not each.keys.tool_name):
        own = operation.keys.tool_name or foreign_keys(document, operation).get("tool_name", "")
        if TOOL_NAME.fullmatch(own) and own not in used:
            names[operation] = own
            used.add(own)
    unnamed = [operation for operation in operations if operation not in names]
    return names | draft_names(unnamed, document.operations, used)


class _Drafter:
    def __init__(self, document: Document, writes: bool) -> None:
        self._document, self._writes = document, writes
        self.builder = ToolBuilder(document, Diagnostics())
        self.tools: dict[Operation, Tool] = {}
        """Each usable tool, as its block makes it."""
        self._secrets = Secrets(self.builder.replies)
        self._hidden = HiddenArguments(document, self.builder.exact.definitions)

    def block(self, operation: Operation, name: str) -> list[Key]:
        declared = _declared_keys(self._document, operation)
        exposure = self._secrets.exposure(operation)
        objection = exposure.purpose or self._objection(operation, declared)
        keys: list[Key] = [("tool_name", name, "")]
        keys += [(key, declared[key], "") for key in CARRIED_KEYS[1:] if key in declared]
        try:
            tool = self.builder.build(operation, name, internal=True)
        except DiagnosticError as error:
            # Whoever corrects the document and exposes it finds it guarded.
            if not declared.get("read_only", reads_only(operation)):
                keys.append(("requires_confirmation", True, "a write that can't be judged"))
            return [("exposed", False, objection or f"can't be sent: {error}"), *keys]
        if "read_only" not in declared:
            keys += self._reading(operation, tool, declared)
        read_only = next((value for key, value, _ in keys if key == "read_only"), tool.read_only)
        keys += self._guards(operation, tool, declared, read_only)
        # Whoever exposes a write that creates a credential must get that credential.
        keeps_it = exposure.purpose and issues_credential(operation)
        if exposure.fields and operation.keys.mask is None and not keeps_it:
            keys.append(("mask", list(exposure.fields), "these look like credentials"))
        drafted = {key: value for key, value, _ in keys}
        conditions = drafted.get("confirm_when", tool.confirm_when)
        hidden = [each for each in self._hidden.of(operation, tool) if each[0] not in conditions]
        if hidden:
            reason = "; ".join(f"{argument}: {why}" for argument, _, why in hidden)
            keys.append(("arguments", {argument: value for argument, value, _ in hidden}, reason))
        obstacle = objection or ("" if read_only or self._writes else "a write")
        if not objection and tool.endpoint:
            unoffered = {argument for argument, _, _ in hidden}
            offered = tuple(each for each in tool.arguments if each.name not in unoffered)
            self.tools[operation] = tool.model_copy(
                update={
                    "read_only": read_only,
                    "requires_confirmation": drafted.get(
                        "requires_confirmation", tool.requires_confirmation
                    ),
                    "confirm_when": conditions,
                    "endpoint": tool.endpoint.model_copy(update={"arguments": offered}),
                    "internal": bool(obstacle),
                }
            )
        return [("exposed", not obstacle, obstacle), *keys]

    def _objection(self, operation: Operation, declared: dict[str, Json]) -> str:
        """Why the document doesn't want the operation to be a tool, if it doesn't."""
        if declared.get("exposed") is False or operation.keys.internal:
            return "the document keeps it from MCP"
        mark = operation_mark(self._document.root, operation)
        return f"the document marks it {mark}" if mark and not declared.get("exposed") else ""

    def _reading(self, operation: Operation, tool: Tool, declared: dict[str, Json]) -> list[Key]:
        if operation.method == "GET" and not reads_only(operation):
            return [("read_only", False, "a GET, but the document says that it acts")]
        if operation.keys.destructive or declared.get("destructive") or tool.may_ask:
            return []
        statuses = self.builder.replies.statuses(operation)
        verb = post_reads(operation, statuses, tool.exact_schema["properties"])
        return [("read_only", True, f"a POST that only reads ({verb})")] if verb else []

    def _guards(
        self, operation: Operation, tool: Tool, declared: dict[str, Json], read_only: bool
    ) -> list[Key]:
        if operation.keys.confirm_when or operation.keys.requires_confirmation is not None:
            return []
        if declared.get("requires_confirmation"):
            return [("requires_confirmation", True, "the document calls it consequential")]
        if read_only:
            return []
        judged = judge_write(operation, tool.exact_schema, self.builder.exact.definitions)
        if judged.confirm_when:
            conditions = {path: list(values) for path, values in judged.confirm_when.items()}
            return [("confirm_when", conditions, judged.reason)]
        if judged.only_adds and "destructive" not in declared and not operation.keys.destructive:
            return [("destructive", False, judged.reason)]
        return [("requires_confirmation", judged.asks, judged.reason)]


def _declared_keys(document: Document, operation: Operation) -> dict[str, Json]:
    """What the document already says of the operation, in `x-mcp` or another extension."""
    declared = foreign_keys(document, operation)
    if operation.consequential and operation.keys.requires_confirmation is None:
        declared["requires_confirmation"] = True
    # Our own keys are in force already, and win.
    declared |= operation.keys.model_dump(include={"read_only"}, exclude_none=True)
    for key in ("title", "description", "destructive"):
        if getattr(operation.keys, key) is not None:
            declared.pop(key, None)
    if operation.inherited.exposed is not None:
        declared["exposed"] = operation.inherited.exposed
    if declared.get("destructive") and declared.get("read_only", reads_only(operation)):
        declared["read_only"] = False
    return declared


def _target(operation: Operation) -> str:
    def step(name: str) -> str:
        if re.fullmatch(r"[A-Za-z]+", name):
            return f".{name}"
        is_plain = name.isprintable() and not {"'", "\\"} & set(name)
        return f"['{name}']" if is_plain else f"[{json_text(name)}]"

    return "$" + "".join(step(str(each)) for each in operation.pointer)


def _yaml(value: Json) -> str:
    if isinstance(value, dict):
        pairs = (f"{_in_flow(key)}: {_in_flow(each)}" for key, each in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_in_flow, value))}]"
    plain = isinstance(value, str) and re.fullmatch(r"[A-Za-z$][\w$.'\[\]{}/-]*", value, re.ASCII)
    return value if plain and value.lower() not in _NOT_TEXT else json_text(value)


def _in_flow(value: Json) -> str:
    """Inside `{...}`, brackets and braces need quotes too."""
    needs_quotes = isinstance(value, str) and re.search(r"[][{}]", value)
    return json_text(value) if needs_quotes else _yaml(value)
