"""Reads what the extensions of SDK and documentation generators say of an operation."""

from __future__ import annotations

import re

from ..diagnostics import DiagnosticError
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
