"""Reads `x-mcp` blocks in all the spellings that real documents use."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any, Generic, TypeVar, get_args

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from ..diagnostics import Diagnostics
from ..runtime.catalog.model import Json
from ..runtime.catalog.words import split_words
from .extension import InheritedKeys, Keys, OperationKeys, RootKeys
from .source import Node

KEY = "x-mcp"
_SYNONYMS = {
    "enabled": "exposed",
    "expose": "exposed",
    "read_only_hint": "read_only",
    "destructive_hint": "destructive",
}
_REDOCLY_KEYS = {"protocolVersion", "servers", "tools", "capabilities", "resources"}
_KNOWN = OperationKeys.model_fields | RootKeys.model_fields
# What a writer of these means is plain, and ignoring them would leave a tool unguarded.
_MEANT = {
    "confirm": "requires_confirmation",
    "confirmation": "requires_confirmation",
    "needs_confirmation": "requires_confirmation",
    "requires_approval": "requires_confirmation",
    "confirm_if": "confirm_when",
    "confirmation_when": "confirm_when",
    "redact": "mask",
    "masked": "mask",
    "mask_fields": "mask",
    "paging": "pagination",
    "paginate": "pagination",
    "hidden": "exposed",
    "disabled": "exposed",
    "exclude": "exposed",
}
# Left empty, these would guard nothing. Each has its remedy.
_NEVER_EMPTY = {
    **dict.fromkeys(("exposed", "requires_confirmation", "read_only"), "Write true or false."),
    **dict.fromkeys(("confirm_when", "mask"), "Fill it in, or delete it."),
}
_RULES_OR_FALSE = ("success", "pagination", "wait")
Model = TypeVar("Model", bound=InheritedKeys)


@dataclass(frozen=True)
class Block(Generic[Model]):
    """A validated `x-mcp` block, and where each of its keys was written."""

    keys: Model
    owner: Node
    places: dict[str, Node]

    def place(self, key: str) -> Node:
        return self.places.get(key, self.owner)


def is_block_key(key: object) -> bool:
    return str(key).lower().replace("_", "-").partition(".")[0] == KEY


def standard_key(key: str, at_root: bool) -> str:
    snake = "_".join(split_words(key)) if key[:1].isalpha() else key
    return "tool_name" if snake == "name" and not at_root else _SYNONYMS.get(snake, snake)


def entries(owner: Node, at_root: bool) -> list[tuple[str, Node]]:
    """The block's keys in their standard spelling, from nested and flat forms alike."""
    pairs = []
    for key in owner.value if isinstance(owner.value, dict) else ():
        if key[:1] not in "xX" or not is_block_key(key):
            continue
        node = owner[key]
        if "." in key:
            pairs.append((standard_key(key.partition(".")[2], at_root), node))
        elif at_root and any(name in node for name in _REDOCLY_KEYS):
            ours = InheritedKeys.model_fields
            pairs += [(name, each) for name, each in block_entries(node, True) if name in ours]
        elif node.value is not None:
            pairs += block_entries(node, at_root)
    return [_in_seconds(key, node) for key, node in pairs]


def block_entries(block: Node, at_root: bool) -> list[tuple[str, Node]]:
    if not isinstance(block.value, dict):
        return [("exposed", block)]
    return [(standard_key(key, at_root), node) for key, node in block.members()]


def _in_seconds(key: str, node: Node) -> tuple[str, Node]:
    if key == "timeout_ms" and type(node.value) in (int, float):
        return "timeout", node.holding(node.value / 1000)
    return key, node


@cache
def _defaults(model: type[InheritedKeys]) -> Any:
    """Most operations have no block, so they share one."""
    return model.model_validate({})


def read_block(owner: Node, model: type[Model], diagnostics: Diagnostics) -> Block[Model]:
    places: dict[str, Node] = {}
    for key, node in entries(owner, model is RootKeys):
        if key not in model.model_fields:
            _report_stray(key, node, diagnostics)
        elif key in places and places[key].value != node.value:
            message = f'"{key}" is given twice, in two spellings'
            diagnostics.error("duplicate-key", node, message, "Keep one.")
        elif node.value is not None:
            places[key] = node
        elif key in _NEVER_EMPTY:
            diagnostics.error("invalid-value", node, f'"{key}" is empty', _NEVER_EMPTY[key])
    if not places:
        return Block(_defaults(model), owner, places)
    values = {key: _standard_value(key, node.value) for key, node in places.items()}
    try:
        return Block(model.model_validate(values), owner, places)
    except ValidationError as error:
        for details in error.errors():
            # A wrong rule fails both as a mapping and as `false`; one error is enough.
            if details["loc"][0] not in _RULES_OR_FALSE or details["loc"][-1] != "literal[False]":
                _report_invalid(details, places, diagnostics)
        wrong = {details["loc"][0] for details in error.errors()}
        valid = {key: value for key, value in values.items() if key not in wrong}
        return Block(model.model_validate(valid), owner, places)


def _standard_value(key: str, value: Json) -> Json:
    if key in _RULES_OR_FALSE and str(value).lower() in ("false", "no", "off"):
        return False
    if key in ("token_check", "pagination") and isinstance(value, dict):
        return {standard_key(name, True): each for name, each in value.items()}
    return value


def _report_stray(key: str, node: Node, diagnostics: Diagnostics) -> None:
    typed = str(node.pointer[-1])
    if key in _KNOWN:
        home = "an operation" if key in OperationKeys.model_fields else "the document's root"
        message = f'"{typed}" has no effect here'
        diagnostics.error("invalid-value", node, message, f"Move it to {home}.")
    elif nearest := _MEANT.get(key) or _nearest(key, {*_KNOWN, "enabled"}):
        message = f'unknown key "{typed}"; did you mean "{_SYNONYMS.get(nearest, nearest)}"?'
        diagnostics.error("unknown-key", node, message)
    else:
        diagnostics.warn("unknown-key", node, f'unknown key "{typed}" is ignored')


def _nearest(key: str, known: set[str]) -> str:
    # In a short key such as `mask`, one slip is a large share of the letters.
    return "".join(difflib.get_close_matches(key, known, 1, 0.75 if len(key) <= 4 else 0.82))


def _report_invalid(
    details: ErrorDetails, places: dict[str, Node], diagnostics: Diagnostics
) -> None:
    key, *inner = details["loc"]
    steps = [step for step in inner if not re.search(r"Keys|\[|^constrained", str(step))]
    node = places[str(key)]
    place = Node(None, node.source, (*node.pointer, *steps))
    path = ".".join(map(str, (key, *steps)))
    if details["type"] == "extra_forbidden":
        known = ", ".join(sorted(set(_keys_inside(_KNOWN[str(key)].annotation))))
        diagnostics.error("unknown-key", place, f'unknown key "{path}"', f"Use: {known}.")
    else:
        reason = re.sub(r"^Value error, | or instance of \w+", "", details["msg"])
        if details["type"] == "string_pattern_mismatch" and "[^.]" in reason:
            reason = "must be a dotted path, such as items.token"
        diagnostics.error("invalid-value", place, f'"{path}": {reason[0].lower()}{reason[1:]}')


def _keys_inside(annotation: Any) -> Iterator[str]:
    if isinstance(annotation, type) and issubclass(annotation, Keys):
        for name, field in annotation.model_fields.items():
            yield from (field.alias or name, *_keys_inside(field.annotation))
    for inner in get_args(annotation):
        yield from _keys_inside(inner)
