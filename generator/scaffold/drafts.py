"""Drafts an `x-mcp` block for each operation of a vendor's document."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..compiler.effects import credential_word, irreversible_verb, reads_only
from ..compiler.names import name_tools
from ..compiler.tools import ToolBuilder
from ..diagnostics import DiagnosticError, Diagnostics
from ..output.escaping import json_text, one_line
from ..runtime.catalog.model import TOOL_NAME, Json, Tool
from ..runtime.catalog.portable import shorten_prose
from ..spec.document import Document
from ..spec.foreign_keys import CARRIED_KEYS, foreign_keys
from ..spec.model import Operation
from .envelopes import Envelope
from .paging import DraftedRule, draft_paging
from .previews import Previews

Key = tuple[str, Json, str]
"""An `x-mcp` key, its value, and the reason for it."""


@dataclass(frozen=True)
class Draft:
    """The overlay action drafted for one operation."""

    summary: str
    target: str
    exposed: bool
    keys: list[tuple[str, str, str]]
    """Each key, its value as YAML, and the reason for it."""


def draft_blocks(
    document: Document, operations: Sequence[Operation], writes: bool, envelope: Envelope | None
) -> tuple[DraftedRule | None, list[tuple[str, list[Draft]]]]:
    """The root's `pagination` as YAML, and each category with the drafts of its operations."""
    ignored = Diagnostics()
    builder = ToolBuilder(document, ignored)
    blocks: dict[Operation, list[Key]] = {}
    tools: dict[Operation, Tool] = {}
    names = name_tools(operations, ignored)
    taken = set(names)
    unwrapped = set(envelope.exceptions) if envelope else set()
    for operation, name in zip(operations, names, strict=True):
        declared = _declared_keys(document, operation)
        if TOOL_NAME.fullmatch(own := declared.pop("tool_name", "")) and own not in taken:
            taken.add(name := own)
        read_only = declared.get("read_only", reads_only(operation))
        obstacle, tool = _objection(operation, declared), None
        try:
            tool = builder.build(operation, name, internal=False)
        except DiagnosticError as error:
            obstacle = obstacle or f"can't be sent: {error}"
        is_usable = not obstacle
        obstacle = obstacle or ("" if read_only or writes else "a write")
        keys: list[Key] = [("exposed", not obstacle, obstacle), ("tool_name", name, "")]
        keys += [(key, declared[key], "") for key in CARRIED_KEYS if key in declared]
        if not read_only and "read_only" not in declared and operation.method == "GET":
            keys.append(("read_only", False, "a GET, but the document says that it acts"))
        if reason := _why_confirm(operation, name, declared, read_only):
            keys.append(("requires_confirmation", True, reason))
        if operation in unwrapped:
            keys.append(("success", False, "its reply has no envelope"))
        blocks[operation] = keys
        if tool and is_usable:
            confirmed = bool(reason) or tool.requires_confirmation
            drafted = {"read_only": read_only, "requires_confirmation": confirmed}
            tools[operation] = tool.model_copy(update={**drafted, "internal": bool(obstacle)})
    paging = _add_paging_and_previews(blocks, tools, builder)
    groups: dict[str, list[Draft]] = {}
    for operation, keys in blocks.items():
        summary = operation.summary or operation.description
        groups.setdefault(operation.first_tag or "General", []).append(
            Draft(
                shorten_prose(one_line(summary) or operation.route, 94),
                _yaml(_target(operation)),
                ("exposed", True, "") in keys,
                [(key, _yaml(value), one_line(reason)) for key, value, reason in keys],
            )
        )
    return paging, list(groups.items())


def _add_paging_and_previews(
    blocks: dict[Operation, list[Key]], tools: dict[Operation, Tool], builder: ToolBuilder
) -> DraftedRule | None:
    """`tools` are as the drafts make them. Returns the root's paging rule, as YAML."""
    reads = {operation: tool for operation, tool in tools.items() if tool.read_only}
    root, own = draft_paging(reads, builder.paging)
    for operation, rule in own.items():
        blocks[operation].append(("pagination", rule.value, rule.reason))
    previews = Previews(reads, builder.replies)
    for operation, tool in tools.items():
        if tool.may_ask and not operation.keys.preview and (preview := previews.draft(tool)):
            blocks[operation].append(("preview", *preview))
    return root and DraftedRule(_yaml(root.value), one_line(root.reason))


def _objection(operation: Operation, declared: dict[str, Json]) -> str:
    """Why the operation should not be a tool, if there is a reason."""
    names = (operation.operation_id, operation.first_tag)
    if word := credential_word(operation.path, *names):
        return f"handles credentials or webhooks ({word})"
    if declared.get("exposed") is False or operation.keys.internal:
        return "the document keeps it from MCP"
    return ""


def _why_confirm(
    operation: Operation, name: str, declared: dict[str, Json], read_only: bool
) -> str:
    if operation.keys.confirm_when:
        return ""
    if declared.get("requires_confirmation"):
        return "the document calls it consequential"
    if read_only or operation.keys.requires_confirmation is False:
        return ""
    names = (name, operation.operation_id, operation.summary.split(" ")[0])
    verb = irreversible_verb(operation.method, operation.path, *names)
    return f"looks irreversible ({verb})" if verb else ""


def _declared_keys(document: Document, operation: Operation) -> dict[str, Json]:
    """What the document already says of the operation, in `x-mcp` or another extension."""
    declared = foreign_keys(document, operation)
    if operation.consequential and operation.keys.requires_confirmation is None:
        declared["requires_confirmation"] = True
    # Our own keys are in force already, and win.
    declared |= operation.keys.model_dump(include={"read_only", "tool_name"}, exclude_none=True)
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
        return "{" + ", ".join(f"{key}: {_in_flow(each)}" for key, each in value.items()) + "}"
    plain = isinstance(value, str) and re.fullmatch(r"[A-Za-z$][\w$.'\[\]{}/-]*", value, re.ASCII)
    return value if plain and value.lower() not in ("true", "false", "null") else json_text(value)


def _in_flow(value: Json) -> str:
    """Inside `{...}`, brackets and braces need quotes too."""
    if isinstance(value, list):
        return f"[{', '.join(map(_in_flow, value))}]"
    return json_text(value) if re.search(r"[][{}]", str(value)) else _yaml(value)
