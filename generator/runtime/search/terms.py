"""The words that search goes by. The lists are of English and REST, not of any one API."""

from __future__ import annotations

import re
from collections.abc import Iterator
from itertools import pairwise

from ..catalog.words import split_words

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uff66-\uff9f"
_TOKEN = re.compile(rf"([{_UNSPACED}]+)|[^\W_{_UNSPACED}]+")
_GRAMMAR = """
    a about all also am an and any are as at be been being but by can could did do does for from had
    has have he her his how i if in into is it its me of on or our please s she should so some that
    the their them then there these they this those to us was we were what when where which who
    whose why will with would you your
"""
GRAMMAR = frozenset(_GRAMMAR.split())
VERBS_OF_METHOD = {
    "POST": "create add make new",
    "PUT": "update change set edit rename add put",
    "PATCH": "update change set edit rename",
    "DELETE": "delete remove cancel clear",
}


def terms(text: str) -> Iterator[str]:
    """Words; in scripts that have no spaces, each character and each pair of them."""
    for match in _TOKEN.finditer(text):
        if run := match[1]:
            yield from run
            yield from map("".join, pairwise(run))
        else:
            # Whole and in parts: `WordPress` is typed as one word, and `pageSize` as two.
            yield from dict.fromkeys([match[0].lower(), *split_words(match[0])])
