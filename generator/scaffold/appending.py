"""Adds actions to the text of an overlay, and keeps every byte that is there."""

from __future__ import annotations

import json
import re

import yaml

from ..diagnostics import DiagnosticError, FilePlace
from ..spec.source import Source

# YAML's parser counts all of these as line breaks.
_LINE = re.compile(r"[^\r\n\x85\u2028\u2029]*(?:\r\n|[\r\n\x85\u2028\u2029]|\Z)")
_ITEM = re.compile(r"( *)-\s")
_ACTIONS = "\nactions:\n"
_DRAFTED_INDENT = "  "


def append_actions(overlay: Source, drafted: str) -> bytes:
    """The overlay's content, with the actions of the overlay `drafted` after its own."""
    encoding = json.detect_encoding(overlay.content)
    text = overlay.content.decode(encoding)
    if text.encode(encoding) != overlay.content:
        raise _refusal(overlay, "its encoding would change", "Save it as UTF-8.")
    lines = _LINE.findall(text)
    end, indent = _end_of_actions(overlay, text, lines)
    head, tail = "".join(lines[:end]), "".join(lines[end:])
    blocks = re.sub(f"(?m)^{_DRAFTED_INDENT}", indent, drafted.partition(_ACTIONS)[2])
    if not head.endswith(("\n", "\r")):
        blocks = f"\n{blocks}"
    newline = match[0] if (match := re.search(r"\r\n|\r|\n", text)) else "\n"
    content = (head + blocks.replace("\n", newline) + tail).encode(encoding)
    added = Source(overlay.uri, overlay.label, drafted.encode()).data["actions"]
    expected = {**overlay.data, "actions": [*overlay.data["actions"], *added]}
    if Source(overlay.uri, overlay.label, content).data != expected:
        reason = "more lines would change the text that its last action ends with"
        raise _refusal(overlay, reason, "Start that text with |- or >-, or put it in quotes.")
    return content


def _end_of_actions(overlay: Source, text: str, lines: list[str]) -> tuple[int, str]:
    """The index of the line before which new actions go, and the indentation of their dashes."""
    try:
        root = yaml.compose(text, yaml.CSafeLoader)
    except yaml.YAMLError:  # Not all JSON is YAML.
        root = None
    members = root.value if root else []
    key, actions = next((pair for pair in members if pair[0].value == "actions"), (None, None))
    if (
        key is None
        or not isinstance(actions, yaml.SequenceNode)
        or actions.flow_style
        or actions.start_mark.line < key.start_mark.line  # An alias.
    ):
        reason = "`actions` is not a YAML list with a dash before each action"
        raise _refusal(overlay, reason, "Write it so, or add the operations yourself.")
    items = filter(None, map(_ITEM.match, lines[key.start_mark.line :]))
    indent, end = next(items)[1], actions.end_mark.line
    if members[-1][0] is not key:
        # Comments just above the next key belong to that key.
        above_key = re.compile(rf"\s*$| {{0,{key.start_mark.column}}}#")
        while above_key.match(lines[end - 1]):
            end -= 1
    return end, indent


def _refusal(overlay: Source, reason: str, remedy: str) -> DiagnosticError:
    message = f"nothing was appended, since {reason}"
    return DiagnosticError("overlay", FilePlace(overlay.label), message, remedy)
