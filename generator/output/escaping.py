"""Text from a document is data. Each filter here keeps it text in one kind of file."""

from __future__ import annotations

import json
import re
import textwrap

from ..runtime.catalog.model import Json

_INVISIBLE = re.compile(r"[\x00-\x08\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ufeff]")
# An underscore between letters is never emphasis, and names read better without its backslash.
_MARKUP = re.compile(r"[\\`*\[\]<>|~{}$]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|#(?=[#\s]*$)")
_ADDRESS_MARK = re.compile(r":(?=//)|(?<=www)\.", re.IGNORECASE)
_PLAIN_ADDRESS = re.compile(r"\(?https?://(?!.*://)[^\\]*")
_BLOCK_START = re.compile(r"^(\d+(?=[.)](?:\s|$))|(?=[#+=:-]))")


def one_line(text: object) -> str:
    return " ".join(_INVISIBLE.sub("", str(text)).split())


def markdown_line(text: object) -> str:
    return line_start(inline_text(one_line(text), keeps_addresses=True))


def inline_text(text: str, keeps_addresses: bool = False) -> str:
    """Text for the middle of a line of Markdown. A space at either end is kept.

    GitHub takes a bare address and the backslashes after it for a link, which would undo the escape
    of a tag. So an address is broken up, unless `keeps_addresses` and it has no escape in it.
    """
    escaped = _MARKUP.sub(r"\\\g<0>", re.sub(r"\s+", " ", _INVISIBLE.sub("", text)))
    if not _ADDRESS_MARK.search(escaped):
        return escaped
    return " ".join(
        (
            word
            if keeps_addresses and _PLAIN_ADDRESS.fullmatch(word)
            else _ADDRESS_MARK.sub(r"\\\g<0>", word)
        )
        for word in escaped.split(" ")
    )


def line_start(escaped: str) -> str:
    """Keeps an escaped line from starting a heading or a list."""
    return _BLOCK_START.sub(r"\1\\", escaped)


def fenced(code: str, language: str = "") -> str:
    code = _INVISIBLE.sub("", code).strip("\n")
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
    return f"{fence}{language}\n{code}\n{fence}"


def code_span(text: object) -> str:
    content = one_line(text) or '""'
    if "`" not in content:
        return f"`{content}`"
    fence = "`" * (max(map(len, re.findall("`+", content))) + 1)
    return f"{fence} {content} {fence}"


def code_cell(text: object) -> str:
    """A code span in a table, where even code can't hold a bare pipe."""
    return code_span(text).replace("|", "\\|")


def json_text(value: Json, indent: int | None = 2) -> str:
    """JSON that is also safe in a Markdown code block, and as a YAML or TOML string."""
    text = json.dumps(value, indent=indent, ensure_ascii=False)
    unsafe = r"[`\x7f-\x9f\u2028-\u202e\u2066-\u2069\ufeff\ufffe\uffff]"
    return re.sub(unsafe, lambda match: f"\\u{ord(match[0]):04x}", text)


def docstring(text: str, indent: int = 0) -> str:
    """The text, wrapped and escaped to stand between triple quotes."""
    text, width = one_line(text), 80 - indent
    lines = textwrap.wrap(text, width, break_on_hyphens=False) if len(text) > width else [text]
    escaped = (line.replace("\\", "\\\\").replace('"', '\\"') for line in lines)
    return f"\n{' ' * indent}".join(escaped)


def comment(text: object) -> str:
    """The text as comment lines of a YAML or `.env` file."""
    return "\n".join(f"# {line}" for line in textwrap.wrap(one_line(text), 98))
