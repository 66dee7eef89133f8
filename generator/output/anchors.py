"""The link targets of a page's headings, made as GitHub and most site generators make them."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator

_FENCE_OR_HEADING = re.compile(r"^(`{3,})[^`\n]*\n.*?^\1$|^#{1,6} ([^\n]*)", re.M | re.S)


def slug(heading: str) -> str:
    words = re.sub(r"(?<!\\)\]\([^()\s]*\)", "", heading)
    return re.sub(r"[^\w\- ]", "", words.lower()).replace(" ", "-")


def headings_of(page: str) -> Iterator[tuple[str, str]]:
    """Each heading's Markdown and its anchor. An anchor that is taken gets a number."""
    taken, repeats = set[str](), Counter[str]()
    for match in _FENCE_OR_HEADING.finditer(page):
        if match[2] is not None:
            anchor = stem = slug(match[2])
            while anchor in taken:
                repeats[stem] += 1
                anchor = f"{stem}-{repeats[stem]}"
            taken.add(anchor)
            yield match[0], anchor
