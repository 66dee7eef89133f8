"""Reads what the extensions of MCP, SDK and documentation generators say of an operation."""

from __future__ import annotations

import re

from ..diagnostics import DiagnosticError
from ..runtime.catalog.model import Json
from .blocks import standard_key
from .document import Document
from .model import Operation
from .openapi3 import OpenApi3
from .source import Node

_KEPT_OUT = re.compile(
    r"x-(\w+-)?(internal|internal-only|hidden|private|ignore|excluded?|undocumented|skip)",
    re.IGNORECASE,
)
_AUDIENCE = re.compile(r"x-(\w+-)?(visibility|audiences?)", re.IGNORECASE)
_SDK_NAMES = (
    ("x-fern-sdk-group-name", "x-fern-sdk-method-name"),
    ("x-speakeasy-group", "x-speakeasy-name-override"),
    ("x-sdk-group-name", "x-sdk-method-name"),
    ("x-operation-group", "x-operation-name"),
)
CARRIED_KEYS = ("tool_name", "title", "description", "read_only", "destructive")


def internal_mark(*owners: Node) -> str:
    """The key, such as `x-internal`, by which one of these is kept from the API's users."""
    for owner in owners:
        for key, _ in owner.members():
            if _KEPT_OUT.fullmatch(key) and owner.flag(key):
                return key
            audiences = {each.lower() for each in owner.texts(key)}
            if _AUDIENCE.fullmatch(key) and audiences and audiences <= {"internal", "private"}:
                return key
    return ""


def sdk_name(operation: Operation) -> tuple[str, str]:
    """The group and the method under which an SDK offers the operation. Either may be empty."""
    for group, method in _SDK_NAMES:
        if name := operation.node.text(method):
            return " ".join(operation.node.texts(group)), name
    return "", ""


def operation_mark(root: Node, operation: Operation) -> str:
    """The `internal_mark` of the operation, its path item or its first tag."""
    own_tags = [tag for tag in root["tags"].items() if tag.text("name") == operation.first_tag]
    return internal_mark(operation.node, operation.item, *own_tags)


def optional_parameters(reader: OpenApi3, operation: Operation) -> dict[tuple[str, str], str]:
    """The `internal_mark` of each optional parameter, by its location and name in lower case."""
    try:
        declared = reader.declared_parameters(operation)
    except DiagnosticError:
        return {}
    return {
        (node.text("in").lower(), node.text("name").lower()): internal_mark(node)
        for node in declared
        if not node.flag("required") and node.text("in").lower() != "path"
    }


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


def speakeasy_pagination(operation: Operation) -> dict[str, Json] | None:
    """`x-speakeasy-pagination` as a `pagination` rule, where one can say the same."""
    declared = operation.node["x-speakeasy-pagination"]
    inputs = {each.text("type"): each.text("name") for each in declared["inputs"].items()}
    outputs = declared["outputs"]

    def dotted(key: str) -> str:
        return outputs.text(key).removeprefix("$").removeprefix(".").removesuffix("[*]")

    style = next((each for each in ("cursor", "page", "offset") if each in inputs), "")
    rule = {"style": style, "argument": inputs.get(style), "items": dotted("results")}
    if declared.text("type") == "url":
        rule |= {"style": "next_url", "argument": None, "next": dotted("nextUrl")}
    elif last := re.fullmatch(r"(.*)\[(?:-1:?|\(@\.length-1\))\]\.(.+)", dotted("nextCursor")):
        rule |= {"style": "last_id", "items": last[1], "next": last[2]}
    elif style == "cursor":
        rule["next"] = dotted("nextCursor")
    is_plain = not re.search(r"[\[*]", f"{rule['items']}{rule.get('next')}")
    return {k: v for k, v in rule.items() if v} if rule["style"] and is_plain else None
