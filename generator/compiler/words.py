"""The words in identifiers and paths."""

from __future__ import annotations

import hashlib
import re
import unicodedata
from functools import lru_cache

_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])[0-9]*|[A-Z]?[a-z]+[0-9]*|[0-9]+[a-z]*")
_NAME_WORD = re.compile(
    r"[A-Z]{2,}s(?![a-z])"  # IDs
    r"|[A-Z][0-9]+[A-Z](?![a-z]|[A-Z](?![a-z]))"  # B2B
    r"|[A-Z]+(?![a-z])(?:[0-9][a-z0-9]*)?"  # HTTP, I18n
    r"|[A-Z]?[a-z0-9]+"
)


def ascii_only(text: str) -> str:
    if text.isascii():
        return text
    return re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))


@lru_cache(maxsize=65_536)
def words(text: str) -> tuple[str, ...]:
    """For finding meaning. A digit ends a word, so `oauth2token` has the word `token`."""
    return _split(text, _WORD)


def joined_words(name: str) -> str:
    """For comparing names in any spelling: `next_page` and `nextPage` both give `nextpage`."""
    return "".join(words(name))


def name_words(text: str) -> tuple[str, ...]:
    """For making names. A digit doesn't end a word, so `i18n` stays whole."""
    return _split(text, _NAME_WORD)


def _split(text: str, word: re.Pattern[str]) -> tuple[str, ...]:
    return tuple(map(str.lower, word.findall(ascii_only(text).replace("OAuth", "Oauth"))))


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
