"""Writes a description's Markdown again, from its parsed form, with only what is safe to publish.

Nothing of the source is copied through: HTML is shown as text, an image as its label, and a link
that isn't http, https or mailto as its words.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from .escaping import code_span, fenced, inline_text, line_start, one_line

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode as Node

_PLAIN = re.compile(r"[A-Za-z][A-Za-z0-9 ,.;'\"()/?-]*")
_SAFE_ADDRESS = re.compile(r"(https?://|mailto:).{1,2000}", re.IGNORECASE)
# One with a `{placeholder}` leads nowhere, and stays text.
_BARE_ADDRESS = re.compile(
    r"(\bhttps?://(?![^\s{]{0,200}\{)\w[\w.~:/?#@!$&+,;=%-]{0,2000}(?<=[\w/=]))", re.ASCII
)
_COMMENT = re.compile(r"<!--[^<>]*-->")
_ALERT = re.compile(r"^\\\[!(NOTE|TIP|IMPORTANT|WARNING|CAUTION)\\\]")
_MARKS = {"em": "*", "strong": "**", "s": "~~"}
# GitHub draws these as pictures.
_DRAWN_LANGUAGES = ("mermaid", "math", "geojson", "topojson", "stl")
_HIGHEST_HEADING = 4


class Block(NamedTuple):
    """A paragraph, heading, list, quotation, table or piece of code, as safe Markdown."""

    kind: str
    text: str
    line: str
    """The same content on one line, which can stand in a table's cell."""


def prose(text: str) -> str:
    return joined(blocks_of(text))


def joined(blocks: Sequence[Block]) -> str:
    return "\n\n".join(block.text for block in blocks)


def on_one_line(blocks: Sequence[Block]) -> str:
    return " ".join(block.line for block in blocks)


def link(label: str, address: str) -> str:
    """`label` is Markdown already. With an unsafe address, it is all that is left."""
    if not _SAFE_ADDRESS.fullmatch(address):
        return label
    encoded = _parser().normalizeLink(address).replace("(", "%28").replace(")", "%29")
    return f"[{label or inline_text(address)}]({encoded})"


@lru_cache(maxsize=20_000)
def blocks_of(text: str) -> tuple[Block, ...]:
    # Most descriptions are one plain sentence, and parsing them all would take seconds.
    if _PLAIN.fullmatch(text):
        return (Block("paragraph", one_line(text), one_line(text)),)
    from markdown_it.tree import SyntaxTreeNode

    nodes = SyntaxTreeNode(_parser().parse(text)).children
    highest = min((int(node.tag[1]) for node in nodes if node.type == "heading"), default=1)
    return tuple(_blocks(nodes, _HIGHEST_HEADING - highest))


@cache
def _parser() -> MarkdownIt:
    from markdown_it import MarkdownIt

    class Parser(MarkdownIt):
        def validateLink(self, url: str) -> bool:  # noqa: N802
            """Every link is parsed, so that `link` can keep the words of an unsafe one."""
            return True

    return Parser("commonmark", {"html": False}).enable(["table", "strikethrough"])


def _blocks(nodes: Sequence[Node], heading_shift: int | None = None) -> list[Block]:
    """Without `heading_shift`, as inside a list, a heading becomes a paragraph."""
    blocks = (_block(node, heading_shift) for node in nodes)
    return [block for block in blocks if block and block.line.strip()]


def _block(node: Node, heading_shift: int | None) -> Block | None:
    match node.type:
        case "heading" if heading_shift is not None:
            line = _line(node)
            marks = "#" * min(int(node.tag[1]) + heading_shift, 6)
            return Block("heading", f"{marks} {line}", line and f"{line.rstrip(':')}:")
        case "paragraph" | "heading":
            lines = [_ALERT.sub(lambda m: f"**{m[1].title()}:**", each) for each in _lines(node)]
            return Block("paragraph", "\\\n".join(lines), _in_cell(" ".join(lines)))
        case "fence" | "code_block" if node.content.strip():
            language = node.info.strip().lower()
            is_plain = re.fullmatch(r"[a-z0-9+#-]+", language) and language not in _DRAWN_LANGUAGES
            text = fenced(node.content, language if is_plain else "")
            return Block("code", text, _in_cell(code_span(node.content)))
        case "blockquote":
            inner = _blocks(node.children)
            text = "\n".join(f"> {line}".rstrip() for line in joined(inner).split("\n"))
            return Block("quotation", text, on_one_line(inner))
        case "bullet_list" | "ordered_list":
            return _list(node)
        case "table":
            rows = [
                list(map(_line, row.children)) for part in node.children for row in part.children
            ]
            lines = [" | ".join(row) for row in (rows[0], ["---"] * len(rows[0]), *rows[1:])]
            text = "\n".join(f"| {line} |" for line in lines)
            return Block("table", text, "; ".join(", ".join(row) for row in rows))
    return None


def _list(node: Node) -> Block:
    items = [blocks for item in node.children if (blocks := _blocks(item.children))]
    texts = []
    for number, blocks in enumerate(items, min(int(node.attrs.get("start", 1)), 10**6)):
        # The page's own lists use `-`, so one of these never runs into them.
        marker = "+ " if node.type == "bullet_list" else f"{number}. "
        is_tight = [each.kind for each in blocks] == ["paragraph", "bullet_list"]
        text = ("\n" if is_tight else "\n\n").join(each.text for each in blocks)
        texts.append(marker + re.sub(r"\n(?!\n)", "\n" + " " * len(marker), text))
    return Block(node.type, "\n".join(texts), " ".join(f"• {on_one_line(each)}" for each in items))


def _line(node: Node) -> str:
    return _in_cell(" ".join(_lines(node)))


def _in_cell(line: str) -> str:
    """Only code still has a bare pipe, and in a table even that one would end the cell."""
    return re.sub(r"(?<!\\)\|", r"\\|", line)


def _lines(node: Node) -> list[str]:
    """The text of a paragraph, heading or cell, split where the author forced a break."""
    written = _inline([child for inline in node.children for child in inline.children])
    return [line_start(line) for each in written.split("\n") if (line := each.strip())]


def _inline(nodes: Sequence[Node], in_link: bool = False) -> str:
    written: list[str] = []
    # Neighbouring texts are escaped as one, since markup could form where they meet.
    for is_text, group in groupby(_pieces(nodes, in_link), key=lambda piece: piece[0]):
        parts = [text for _, text in group]
        for part in _texts("".join(parts), in_link) if is_text else parts:
            last = written[-1] if written else ""
            if last.endswith("!") and part.startswith("["):
                written[-1] = f"{last[:-1]}\\!"
            elif last.endswith("`") and part.startswith("`"):
                written.append(" ")
            written += [part] if part else []
    return "".join(written)


def _pieces(nodes: Sequence[Node], in_link: bool) -> Iterator[tuple[bool, str]]:
    """Each piece, after whether it is text that is still to be escaped."""
    for node in nodes:
        if node.type == "code_inline":
            yield False, code_span(node.content)
        elif node.type == "hardbreak":
            yield (True, " ") if in_link else (False, "\n")
        elif node.type in _MARKS:
            inner = _inline(node.children, in_link).replace("\n", " ").strip()
            yield False, inner and f"{_MARKS[node.type]}{inner}{_MARKS[node.type]}"
        elif not in_link and _SAFE_ADDRESS.fullmatch(address := str(node.attrs.get("href", ""))):
            yield False, link(_inline(node.children, in_link=True), address)
        elif node.type in ("link", "image"):
            yield from _pieces(node.children, in_link)
        else:
            yield True, " " if node.type == "softbreak" else node.content


def _texts(text: str, in_link: bool) -> Iterator[str]:
    """A bare address becomes a link, since GitHub would take escapes in it for part of it."""
    text = _COMMENT.sub("", text)
    for at, part in enumerate([text] if in_link else _BARE_ADDRESS.split(text)):
        yield f"<{part}>" if at % 2 else inline_text(part)
