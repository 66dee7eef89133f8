"""Lays out the outline of a reply over several lines, for people to read."""

from __future__ import annotations

from ..compiler.reply_outlines import CUT, Outline

_WIDTH = 90
_INDENT = "  "


def laid_out(outline: Outline, indent: str = "", beside: int = 0) -> str:
    """On one line if that leaves room for `beside` more characters."""
    if len(indent) + beside + len(line := str(outline)) <= _WIDTH:
        return line
    return "|".join(_opened(outline, kind, indent) for kind in outline.kinds)


def _opened(outline: Outline, kind: str, indent: str) -> str:
    if kind == "array" and outline.items:
        return f"[{laid_out(outline.items, indent, _WIDTH)}]"
    if kind != "object" or not outline.fields:
        return outline.text_of(kind)
    deeper = indent + _INDENT
    entries = [
        f"{name}: {laid_out(inner, deeper, len(name) + len(': ,'))}"
        for name, inner in outline.fields.items()
    ]
    lines: list[str] = []
    for entry in entries + [CUT] * outline.is_cut:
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
