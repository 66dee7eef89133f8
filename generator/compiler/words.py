"""The words in identifiers and paths."""

from __future__ import annotations

import hashlib
import re
import unicodedata
from functools import lru_cache

_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])[0-9]*|[A-Z]?[a-z]+[0-9]*|[0-9]+[a-z]*")


def ascii_only(text: str) -> str:
    return re.sub(r"[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text))


@lru_cache(maxsize=65_536)
def words(text: str) -> tuple[str, ...]:
    text = re.sub(r"OAuth", "Oauth", ascii_only(text))
    return tuple(word.lower() for word in _WORD.findall(text))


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
