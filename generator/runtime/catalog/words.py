"""Splits names and prose into words."""

from __future__ import annotations

import re

# A letter of any script, except the capitals A to Z, which start a word.
_SMALL = r"[^\W\d_A-Z]"
_SMALL_OR_DIGIT = r"[^\W_A-Z]"
_WORD = re.compile(
    rf"[A-Z]{{2,}}s(?!{_SMALL})"  # IDs
    rf"|[A-Z]\d+[A-Z](?!{_SMALL}|[A-Z](?!{_SMALL}))"  # B2B
    rf"|[A-Z]+(?!{_SMALL})(?:\d{_SMALL_OR_DIGIT}*)?"  # HTTP, I18n
    rf"|[A-Z]?{_SMALL_OR_DIGIT}+"
)
_UP_TO_DIGITS = re.compile(r"\D+\d*|\d+\D*")


def split_words(text: str, after_digits: bool = False) -> list[str]:
    """The words in lower case: `X-APIKey`, `apiKey` and `API_KEY` all end in `api`, `key`.

    A digit stays inside its word, as in `i18n`. With `after_digits` it ends the word, so that
    `oauth2token` has the word `token`.
    """
    words = [word.lower() for word in _WORD.findall(text.replace("OAuth", "Oauth"))]
    if after_digits:
        return [part for word in words for part in _UP_TO_DIGITS.findall(word)]
    return words
