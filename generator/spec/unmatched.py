"""Tells whether an overlay action that matches nothing would have guarded something.

Only harmless things are listed here, so a key that is added later counts as a guard.
"""

from __future__ import annotations

import re
from collections.abc import Iterator

from .blocks import block_entries, entries, is_block_key, standard_key
from .source import Node

_HARMLESS_KEYS = {
    *("tool_name", "name", "title", "description", "intent_examples", "category", "aliases"),
    *("since_version", "select", "output_schema", "timeout", "timeout_ms", "resource"),
    *("idempotency_key", "instructions", "prompts", "request_id", "in", "pagination"),
    *("public_url", "registry_name", "tool_mode", "listed", "brief"),
}
# Values that only open a tool up, so losing them leaves it as closed as before.
_OPENING = {
    "exposed": True,
    "read_only": True,
    "unchecked_calls": True,
    "internal": False,
    "destructive": False,
    "requires_confirmation": False,
    "success": False,
    "hidden": False,
}
_EFFECTS = {
    "exposed": "hidden a tool",
    "internal": "hidden a tool",
    "requires_confirmation": "required confirmation",
    "confirm_when": "required confirmation",
    "mask": "masked fields",
    "hidden": "hidden an argument",
    "value": "fixed an argument",
    "schema": "replaced an argument's schema",
}
# OpenAPI's fields that only inform.
_PROSE = {
    *("description", "summary", "title", "example", "examples", "externalDocs", "deprecated"),
    *("tags", "operationId", "info"),
}
# The API chooses the keys of these maps, so `description` in one is a field's name.
_NAMED = {"properties", "patternProperties", "schemas", "definitions", "$defs", "parameters"}
_STEP = re.compile(
    r"""\.([\w$-]+)|\[\s*'([^']*)'\s*\]|\[\s*"([^"]*)"\s*\]"""
    r"""|\[(?:'[^']*'|"[^"]*"|\[[^\[\]]*\]|[^\[\]'"])*\]|\*"""
)


def steps_of(jsonpath: str) -> list[str]:
    """A filter, an index or a wildcard is an empty step."""
    return ["".join(each) for each in _STEP.findall(jsonpath)]


def lost_guard(action: Node) -> str | None:
    """What the action would have done, worded to follow "would have"; None if it is harmless."""
    steps = steps_of(action.text("target"))
    block_at = next((at for at, step in enumerate(steps) if is_block_key(step)), None)
    if any(map(_is_informative, steps[:block_at], ["", *steps])):
        return None
    if action.flag("remove"):
        if block_at is None:
            is_tool = steps[:1] in (["paths"], ["x-ms-paths"]) and len(steps) <= 3
            return "hidden a tool" if is_tool else "removed something from the tools"
        keys = [standard_key(step, False) for step in steps[block_at + 1 :]]
        return None if keys and keys[0] in _HARMLESS_KEYS else "removed `x-mcp` keys"
    if action.get("copy") is not None:
        return "copied something into the tools"
    # Nest the update under the target's last steps, so that all the keys it sets are visible.
    change = action["update"].value
    for step in reversed(steps[-1:] if block_at is None else steps[block_at:]):
        change = {step: change}
    return next(_document_guards(action.holding(change), ""), None)


def _is_informative(key: str, parent: str) -> bool:
    return parent not in _NAMED and key in _PROSE


def _document_guards(change: Node, name: str) -> Iterator[str]:
    if not isinstance(change.value, dict):
        yield f"set `{name}`" if name else "changed the tools"
        return
    for key, node in entries(change, False):
        yield from _block_guards(key, node)
    for key, member in change.members():
        if not is_block_key(key) and not _is_informative(key, name):
            yield from _document_guards(member, key)


def _block_guards(key: str, node: Node) -> Iterator[str]:
    if key == "arguments" and isinstance(node.value, dict):
        for _, argument in node.members():
            for inner, value in block_entries(argument, False):
                yield from _block_guards(inner, value)
    elif key not in _HARMLESS_KEYS and not _opens(key, node):
        yield _EFFECTS.get(key, f"set `{key}`")


def _opens(key: str, node: Node) -> bool:
    if key == "validation":
        return bool(node.value == "loose")
    spellings = ("true", "yes", "on", "1") if _OPENING.get(key) else ("false", "no", "off", "0")
    return key in _OPENING and str(node.value).lower() in spellings
