"""Reads the word that goes before a key in its header, where only the scheme's prose names it."""

from __future__ import annotations

import re

_WORD = r"(?P<word>[a-z][a-z-]{1,19})"
_USUAL_WORD = r"(?P<word>bearer|token|jwt|api-?key)"
_QUOTE = r"[\"'`*“”‘’]+"
# A Markdown link starts with a bracket too.
_PLACEHOLDER = r"(?P<field>token=)?(?:[<{$]|\[[^]]*](?!\()|(?-i:YOUR)|your[_-]|xxx|\.\.\.)"
_BEFORE = r"(?:prefix(?:ed)?|prepend(?:ed)?|preced(?:e|ed)|word)\W+(?:\w+ ){0,4}?"
_NAMINGS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        # Token <key>, at the start, in quotes, or after "Authorization:" or "format".
        rf"(?:^|(?<!\w){_QUOTE}|(?:authorization|format|example)\W+){_WORD} {_PLACEHOLDER}",
        rf"authorization: ?{_USUAL_WORD} \w",
        # Prefixed with "token".
        rf"{_BEFORE}{_QUOTE}{_USUAL_WORD} ?{_QUOTE}",
        rf"(?:prefix:?|prefixed (?:with|by)|the word) {_USUAL_WORD}(?:[.,]|$| and| followed)",
        # "Token" followed by a space.
        rf"{_QUOTE}{_WORD} ?{_QUOTE},? (?:followed by|and|\+) (?:a )?(?:single )?space",
        rf"{_QUOTE}{_USUAL_WORD} ?{_QUOTE} prefix",
        r"\b(?P<word>bearer)\b",
    )
]
# "Without the Bearer prefix", or a key that is sent bare beside a token that is not.
_DOUBT = re.compile(
    r"\b(without|no|not|don't|never|omit|optional)\b[^.;]{0,40}\b(bearer|prefix)"
    r"|\b(bearer|prefix)\b[^.;]{0,30}\b(not|optional)\b|\boauth[^.;]*\bonly\b|\b(raw|as.is)\b",
    re.IGNORECASE,
)
# These label a placeholder in the text, or need the value encoded.
_NO_PREFIX = {"basic", "authorization", "use", "enter", "your", "the", "see"}
_LONGEST_PROSE = 2000


def prefix_in(prose: str, header: str) -> str:
    """Such as `token `. Empty unless the prose is plain, since a wrong prefix spoils a good key."""
    text = " ".join(prose[:_LONGEST_PROSE].split())
    # Under another header, prose that speaks of a bearer token seldom means a prefix.
    is_standard = header.lower().endswith("authorization")
    namings = _NAMINGS if is_standard else _NAMINGS[2:-1]
    prefixes: dict[str, str] = {}
    for found in (found for naming in namings for found in naming.finditer(text)):
        word, field = found["word"], found.groupdict().get("field") or ""
        if word.lower() not in _NO_PREFIX:
            prefixes.setdefault(word.lower(), f"{word} {field}")
    if len(prefixes) != 1 or _DOUBT.search(text):
        return ""
    return "Bearer " if "bearer" in prefixes else next(iter(prefixes.values()))
