"""Drafts an `x-mcp` block for each operation of a vendor's document."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ..compiler.effects import credential_word, irreversible_verb, is_consequential, reads_only
from ..compiler.names import name_tools
from ..compiler.tools import ToolMaker
from ..diagnostics import DiagnosticError, Diagnostics
from ..output.escaping import json_text, one_line
from ..runtime.catalog.model import TOOL_NAME, Json
from ..runtime.catalog.portable import shorten_prose
from ..spec.blocks import standard_key
from ..spec.document import Document, Operation
from ..spec.source import Node
from .envelopes import Envelope

_CARRIED = ("tool_name", "title", "description", "read_only", "destructive")


@dataclass(frozen=True)
class Draft:
    summary: str
    target: str
    exposed: bool
    keys: list[tuple[str, str, str]]
    """Each key, its value as YAML, and the reason for it."""


def draft_blocks(
    document: Document, operations: Sequence[Operation], writes: bool, envelope: Envelope | None
) -> list[tuple[str, list[Draft]]]:
    """By category."""
    ignored = Diagnostics()
    maker, groups = ToolMaker(document, ignored), dict[str, list[Draft]]()
    names = name_tools(operations, ignored)
    taken = set(names)
    unwrapped = {each.node for each in envelope.exceptions} if envelope else set()
    for operation, name in zip(operations, names, strict=True):
        said = _said_already(document, operation)
        if TOOL_NAME.fullmatch(own := said.pop("tool_name", "")) and own not in taken:
            taken.add(name := own)
        read_only = said.get("read_only", reads_only(operation))
        obstacle = _obstacle(operation, said, read_only or writes, maker)
        keys = [("exposed", not obstacle, obstacle), ("tool_name", name, "")]
        keys += [(key, said[key], "") for key in _CARRIED if key in said]
        if not read_only and "read_only" not in said and operation.method == "GET":
            keys.append(("read_only", False, "a GET, but the document says that it acts"))
        if reason := _why_confirm(operation, name, said, read_only):
            keys.append(("requires_confirmation", True, reason))
        if operation.node in unwrapped:
            keys.append(("success", False, "its reply has no envelope"))
        summary = operation.node.text("summary") or operation.node.text("description")
        groups.setdefault("".join(operation.node.texts("tags")[:1]) or "General", []).append(
            Draft(
                shorten_prose(one_line(summary) or operation.route, 94),
                _scalar(_target(operation)),
                not obstacle,
                [(key, _scalar(value), one_line(reason)) for key, value, reason in keys],
            )
        )
    return list(groups.items())


def _obstacle(operation: Operation, said: dict[str, Json], wanted: bool, maker: ToolMaker) -> str:
    """Why the operation stays unexposed, if it does."""
    names = (operation.node.text("operationId"), *operation.node.texts("tags")[:1])
    if word := credential_word(operation.path, *names):
        return f"handles credentials or webhooks ({word})"
    if said.get("exposed") is False or operation.keys.internal:
        return "the document keeps it from MCP"
    try:
        maker.make(operation, "draft", internal=False)
    except DiagnosticError as problem:
        return f"can't be sent: {problem}"
    return "" if wanted else "a write"


def _why_confirm(operation: Operation, name: str, said: dict[str, Json], read_only: bool) -> str:
    if said.get("requires_confirmation"):
        return "the document calls it consequential"
    if read_only or operation.keys.requires_confirmation is False:
        return ""
    names = (name, operation.node.text("operationId"), operation.node.text("summary").split(" ")[0])
    verb = irreversible_verb(operation.method, operation.path, *names)
    return f"looks irreversible ({verb})" if verb else ""


def _said_already(document: Document, operation: Operation) -> dict[str, Json]:
    """What other generators' extensions say of the operation, in our keys."""
    node = operation.node
    said: dict[str, Json] = {}
    for block in (document.root["x-mint"]["mcp"], node["x-mint"]["mcp"]):
        said |= _dialect(block, only_exposure=block.pointer[0] == "x-mint")
    said |= _dialect(node["x-speakeasy-mcp"]) | _dialect(node["x-mcp-tool"])
    if is_consequential(operation) and operation.keys.requires_confirmation is None:
        said["requires_confirmation"] = True
    # Our own keys are in force already, and win.
    said |= operation.keys.model_dump(include={"read_only", "tool_name"}, exclude_none=True)
    for key in ("title", "description", "destructive"):
        if getattr(operation.keys, key) is not None:
            said.pop(key, None)
    if operation.inherited("exposed") is not None:
        said["exposed"] = operation.inherited("exposed")
    if said.get("destructive") and said.get("read_only", reads_only(operation)):
        said["read_only"] = False
    return said


def _dialect(block: Node, only_exposure: bool = False) -> dict[str, Json]:
    if isinstance(block.value, bool | str):
        return {"exposed" if isinstance(block.value, bool) else "tool_name": block.value}
    said: dict[str, Json] = {}
    for key, member in (*block.members(), *block["annotations"].members()):
        key, value = standard_key(key, at_root=False), member.value
        if key == "disabled" and isinstance(value, bool):
            said["exposed"] = not value
        elif key in ("exposed", "read_only", "destructive", "requires_confirmation"):
            said |= {key: value} if isinstance(value, bool) else {}
        elif key in _CARRIED and isinstance(value, str) and value.strip():
            said[key] = value.strip()
    scopes = set(block.texts("scopes"))
    if scopes == {"read"} or "write" in scopes:
        said.setdefault("read_only", scopes == {"read"})
    return {k: v for k, v in said.items() if k == "exposed"} if only_exposure else said


def _target(operation: Operation) -> str:
    def step(name: str) -> str:
        if re.fullmatch(r"[A-Za-z]+", name):
            return f".{name}"
        is_plain = name.isprintable() and not {"'", "\\"} & set(name)
        return f"['{name}']" if is_plain else f"[{json_text(name)}]"

    return "$" + "".join(step(str(each)) for each in operation.node.pointer)


def _scalar(value: Json) -> str:
    plain = isinstance(value, str) and re.fullmatch(r"[A-Za-z$][\w$.'\[\]{}/-]*", value, re.ASCII)
    return value if plain and value.lower() not in ("true", "false", "null") else json_text(value)
