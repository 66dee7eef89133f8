"""Turns the HTML in a description into text, and leaves its Markdown alone."""

from __future__ import annotations

import html
import re

_BLOCKS = "p|div|ul|ol|dl|dt|dd|table|tr|h[1-6]|pre|blockquote|details|summary|section|aside|hr"
_INLINE = "a|b|i|u|em|strong|span|small|sub|sup|font|img|thead|tbody|td|th|li|br|code|tt|kbd"
# Only HTML's own tags count, since `Bearer <token>` and `List<Pet>` are text already.
_TAG = rf"<(?P<end>/?)(?P<tag>{_BLOCKS}|{_INLINE})(?P<attributes>\s[^<>]*)?/?>"
_PART = re.compile(rf"(?P<code>`+[^`]*`+)|{_TAG}|&#?\w{{1,8}};", re.IGNORECASE)
_IS_HTML = re.compile(rf"</({_BLOCKS}|{_INLINE})>|<(br|p|li)\s*/?>|<img\s", re.IGNORECASE)
_LINK = re.compile(r"""href\s*=\s*["']?(https?://[^\s"']+)""", re.IGNORECASE)
_STAND_INS = {"br": "\n", "li": "\n- ", "td": " ", "th": " "}


def without_html(text: str) -> str:
    if "<" not in text or not _IS_HTML.search(text):
        return text
    link = ""

    def as_text(part: re.Match[str]) -> str:
        nonlocal link
        if not part["tag"]:
            return part["code"] or html.unescape(part[0])
        tag = part["tag"].lower()
        if tag == "a":
            address = _LINK.search(part["attributes"] or "")
            closing, link = link, f" ({html.unescape(address[1])})" if address else ""
            return closing
        if tag in ("code", "tt", "kbd"):
            return "`"
        if re.fullmatch(_BLOCKS, tag):
            return "\n\n"
        return "" if part["end"] and tag != "br" else _STAND_INS.get(tag, "")

    lines = (line.rstrip() for line in _PART.sub(as_text, text).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()
