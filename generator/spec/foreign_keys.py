"""Reads what other generators' extensions say of an operation."""

from __future__ import annotations

from ..runtime.catalog.model import Json
from .blocks import standard_key
from .document import Document
from .model import Operation
from .source import Node

CARRIED_KEYS = ("tool_name", "title", "description", "read_only", "destructive")


def foreign_keys(document: Document, operation: Operation) -> dict[str, Json]:
    """`x-mint.mcp`, `x-speakeasy-mcp` and `x-mcp-tool`, as `x-mcp` keys."""
    node = operation.node
    keys = _dialect(document.root["x-mint"]["mcp"], only_exposure=True)
    for block in (node["x-mint"]["mcp"], node["x-speakeasy-mcp"], node["x-mcp-tool"]):
        keys |= _dialect(block)
    return keys


def _dialect(block: Node, only_exposure: bool = False) -> dict[str, Json]:
    if isinstance(block.value, bool | str):
        return {"exposed" if isinstance(block.value, bool) else "tool_name": block.value}
    keys: dict[str, Json] = {}
    for key, member in (*block.members(), *block["annotations"].members()):
        key, value = standard_key(key, at_root=False), member.value
        if key == "disabled" and isinstance(value, bool):
            keys["exposed"] = not value
        elif key in ("exposed", "read_only", "destructive", "requires_confirmation"):
            keys |= {key: value} if isinstance(value, bool) else {}
        elif key in CARRIED_KEYS and isinstance(value, str) and value.strip():
            keys[key] = value.strip()
    scopes = set(block.texts("scopes"))
    if scopes == {"read"} or "write" in scopes:
        keys.setdefault("read_only", scopes == {"read"})
    return {k: v for k, v in keys.items() if k == "exposed"} if only_exposure else keys
