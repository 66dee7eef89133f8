"""The words in identifiers and paths."""

from __future__ import annotations

import hashlib
import re
import unicodedata
from functools import lru_cache

from ..runtime.catalog.words import split_words


def ascii_only(text: str) -> str:
    if text.isascii():
        return text
    return re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))


@lru_cache(maxsize=65_536)
def words(text: str) -> tuple[str, ...]:
    """For finding meaning. A digit ends a word, so `oauth2token` has the word `token`."""
    return tuple(split_words(_english(text), after_digits=True))


def joined_words(name: str) -> str:
    """For comparing names in any spelling: `next_page` and `nextPage` both give `nextpage`."""
    return "".join(words(name))


def name_words(text: str) -> tuple[str, ...]:
    """For making names. A digit doesn't end a word, so `i18n` stays whole."""
    return tuple(split_words(_english(text)))


def _english(text: str) -> str:
    """Only A to Z can be in a name or a word list, so any other letter parts words."""
    return ascii_only(text).encode("ascii", "replace").decode()


def singular(word: str) -> str:
    if word.endswith("ies") and len(word) > 4:
        return word[:-3] + "y"
    if word.endswith(("sses", "xes", "ches", "shes")):
        return word[:-2]
    return word if word.endswith(("ss", "us")) else word.removesuffix("s")


def literal_segments(path: str) -> list[str]:
    segments = re.split(r"[/:]", re.sub(r"\{[^}]*\}", "", re.split(r"[?#]", path)[0]))
    return [text for each in segments if (text := re.sub(r"\.(json|xml)$", "", each).strip("."))]


def short_hash(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:6]
