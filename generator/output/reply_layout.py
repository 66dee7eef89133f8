"""Lays out the outline of a reply over several lines, for people to read."""

from __future__ import annotations

from ..runtime.catalog.model import Schema
from ..runtime.catalog.outlines import CUT, is_cut, key_text, kinds_of, outline, outline_as

_WIDTH = 90
_INDENT = "  "


def laid_out(schema: Schema, indent: str = "", beside: int = 0) -> str:
    """On one line if that leaves room for `beside` more characters."""
    if len(indent) + beside + len(line := outline(schema)) <= _WIDTH:
        return line
    return "|".join(_opened(schema, kind, indent) for kind in kinds_of(schema))


def _opened(schema: Schema, kind: str, indent: str) -> str:
    if kind == "array" and "items" in schema:
        return f"[{laid_out(schema['items'], indent, _WIDTH)}]"
    if kind != "object" or "properties" not in schema:
        return outline_as(schema, kind)
    deeper = indent + _INDENT
    fields = {key_text(name): inner for name, inner in schema["properties"].items()}
    entries = [
        f"{key}: {laid_out(inner, deeper, len(key) + len(': ,'))}" for key, inner in fields.items()
    ]
    lines: list[str] = []
    for entry in entries + [CUT] * is_cut(schema):
        # Plain fields share a line, or a large record would fill several screens.
        shared = f"{lines[-1]}, {entry}" if lines else ""
        if (
            shared
            and "{" not in shared.replace(f"{{{CUT}}}", "")
            and len(deeper) + len(shared) < _WIDTH
        ):
            lines[-1] = shared
        else:
            lines.append(entry)
    return f"{{\n{deeper}" + f",\n{deeper}".join(lines) + f"\n{indent}}}"
