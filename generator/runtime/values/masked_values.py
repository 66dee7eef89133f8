"""The values that one call has masked, so that a copy of them is masked wherever it stands."""

from __future__ import annotations

import html
import json
import re
import string
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from itertools import filterfalse
from urllib.parse import quote, quote_plus

from pydantic_core import SchemaValidator, core_schema

Span = tuple[int, int]

SHORTEST = 6
"""A shorter value is too likely to stand elsewhere by chance."""
DISTINCTIVE = 12
"""A shorter value counts only as a whole word, since other words may contain it."""
MAX_SEARCHED_SINGLY = 32
"""Past this many values, the text is split into words once, and each word is looked up."""

# Examples and defaults use these as passwords, and everything else uses them as words.
_ORDINARY = {
    spelt(word).encode()
    for word in ("password", "passwd", "secret", "example", "default", "postgres", "username")
    for spelt in (str.lower, str.title, str.upper)
}
_WORD_BYTES = f"{string.ascii_letters}{string.digits}_-".encode() + bytes(range(128, 256))
_ONLY_WORDS = bytes(each if each in _WORD_BYTES else 32 for each in range(256))
_IS_WORD = re.compile(rb"[\w-]+").fullmatch
_ESCAPES = (re.compile(rb"%(?:25)?[0-9A-Fa-f]{2}"), re.compile(rb"\\(?:u[0-9A-Fa-f]{4}|[nrt])"))
_WORD_EDGE = re.compile(rb"(?<![A-Za-z0-9\\])|(?<=%[0-9A-F]{2})|(?<=\\[nrt])|(?<=\\u00..)").match
# Masked JSON must stay valid, so a copy in it lies inside a string, and splits no escape.
_IN_STRING = re.compile(rb'(?<![^\\]\\)(?:[^"\\]|\\.)++').fullmatch
_BESIDE_STRINGS = re.compile(rb"(?:[\d+.eE{}\[\],:-]|true|false|null)++").fullmatch
_WINDOW = 256 * 1024


@lru_cache(maxsize=256)
def quick_search(pattern: str) -> Callable[[bytes | str], bool]:
    """Tells whether a long text holds a pattern. Bytes must be valid UTF-8.

    It uses Rust's engine, which has no look-around, since `re` is too slow.
    """
    return SchemaValidator(core_schema.str_schema(pattern=pattern)).isinstance_python


class MaskedValues:
    """Finds a value by its clue: its longest word, which encoders leave as it is."""

    def __init__(self) -> None:
        self.names: set[str] = set()
        """The fields that were masked because a `mask` names them."""
        self.in_base64 = False
        """Whether a secret was found in base64. If so, later replies are searched for base64."""
        self._spellings: set[bytes] = set()
        self._clues: set[bytes] = set()
        self._shortest_clue = 32
        self._unspelt: dict[bytes, list[bytes]] = {}
        self._places: dict[bytes, set[tuple[int, int]]] = {}

    def add(self, values: Iterable[bytes]) -> None:
        # Measured as a list, which is several times as quick to go through as a set.
        given = list(values)
        shortest, are_words = min(map(len, given), default=32), _IS_WORD(b"".join(given))
        new = set(given) if shortest >= SHORTEST else {v for v in given if len(v) >= SHORTEST}
        new -= _ORDINARY
        new -= self._spellings
        self._spellings |= new
        clues = []
        for value in [] if are_words else list(filterfalse(_IS_WORD, new)):
            new.discard(value)
            if clue := max(value.translate(_ONLY_WORDS).split(), key=len, default=None):
                clues.append(clue)
                self._unspelt.setdefault(clue, []).append(value)
            if not value.isascii():
                self.add([json.dumps(value.decode(errors="replace"))[1:-1].encode()])
        new.update(clues)
        self._shortest_clue = min(self._shortest_clue, max(shortest, SHORTEST), *map(len, clues))
        self._clues |= new

    def copies_in(self, text: bytes, is_json: bool) -> Iterator[Span]:
        for at, clue in self._clues_in(text):
            for before, length in self._places_around(clue):
                start, end = at - before, at - before + length
                if text[start:end] in self._spellings and _is_copy(text, start, end, is_json):
                    yield start, end

    def _clues_in(self, text: bytes) -> Iterator[tuple[int, bytes]]:
        if len(self._clues) <= MAX_SEARCHED_SINGLY:
            for clue in tuple(self._clues):
                at = -1
                while (at := text.find(clue, at + 1)) >= 0:
                    yield at, clue
            return
        if text.isascii() and not quick_search(f"[A-Za-z0-9_-]{{{self._shortest_clue}}}")(text):
            return
        start = 0
        while start < len(text):
            end = text.find(b",", start + _WINDOW) + 1 or len(text)
            window, at = text[start:end], 0
            for escape in _ESCAPES:
                if escape.pattern[:1] in window:
                    window = escape.sub(lambda found: b" " * len(found[0]), window)
            window = b" %b " % window.translate(_ONLY_WORDS)
            for clue in filter(self._clues.__contains__, window.split()):
                at = window.index(b" %b " % clue, at) + 1
                yield start + at - 1, clue
            start = end

    def _places_around(self, clue: bytes) -> Iterable[tuple[int, int]]:
        """For each spelling of a value with this clue: where the clue starts, and its length."""
        # Spelt out only now, since most values have no copy.
        for value in self._unspelt.pop(clue, ()):
            spellings = {each for each in _spellings_of(value) if clue in each}
            self._spellings |= spellings
            places = {(each.index(clue), len(each)) for each in spellings}
            self._places[clue] = self._places.get(clue, {(0, len(clue))}) | places
        return self._places.get(clue) or [(0, len(clue))]


def _spellings_of(value: bytes) -> set[bytes]:
    text = value.decode(errors="replace")
    in_json = json.dumps(text, ensure_ascii=False)[1:-1]
    # Go and Java write these as escapes, and PHP the slash.
    for_html = re.sub("[<>&]", lambda found: f"\\u{ord(found[0]):04x}", in_json)
    in_strings = (in_json, in_json.replace("/", "\\/"), for_html, for_html.replace("=", "\\u003d"))
    in_markup = (quote(text), quote(text, safe=""), quote_plus(text), html.escape(text))
    return {value, *(each.encode() for each in (*in_strings, *in_markup))}


def _is_copy(text: bytes, start: int, end: int, is_json: bool) -> bool:
    if is_json and (
        not _IN_STRING(text, start, end) or _BESIDE_STRINGS(text, max(start - 1, 0), end)
    ):
        return False
    if end - start >= DISTINCTIVE:
        return True
    # A field's name is the API's own word, even where someone chose it as a password.
    after = text[end : end + 2]
    return bool(_WORD_EDGE(text, start)) and not after[:1].isalnum() and after != b'":'
