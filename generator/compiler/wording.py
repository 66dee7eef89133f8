"""The places where a document says what an operation does: its id, its summary and its path."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, takewhile

from ..spec.model import Operation
from .words import literal_segments, name_words, singular, words


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


DETERMINERS = word_set("a an the all this these one your my its their any each every")
PREPOSITIONS = word_set("for to of in on by from with at into as via using within without under")
VERSION = re.compile(r"v?\d+((alpha|beta)\d*)?")
_UNCOUNTED = word_set("alias os ios aws analytics news series cors")
_LABEL = re.compile(r"\s*(\[[^\]]*\]|\([^)]*\)|\*\*[^*]*\*\*):?")
_PREAMBLE = re.compile(
    r"\s*(this|it|use|used|allows?|lets?|an? (api |method|endpoint))\b[^.]{0,60}?\bto\s+"
    r"|\s*(this( api)?( endpoint| method| operation| call)?|it)( will)?\s+",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Wording:
    """An operation's words, in lower case."""

    name: tuple[str, ...]
    """Those of `own_name`."""
    sentence: tuple[str, ...]
    """The first of the summary, else of the description, from its verb on."""
    segments: tuple[tuple[str, ...], ...]
    """Those of each literal segment of the path."""
    ends_in_id: bool

    @classmethod
    def of(cls, operation: Operation) -> Wording:
        path = re.split(r"[?#]", operation.path)[0]
        parts = (part for each in literal_segments(path) for part in each.split("."))
        segments = (words(each) for each in parts if not VERSION.fullmatch(each))
        return cls(
            name=words(" ".join(own_name(operation))),
            sentence=words(first_sentence(operation.summary or operation.description)),
            segments=tuple(filter(None, segments)),
            ends_in_id=bool(re.search(r"\}(\.\w+)?/?$", path)),
        )

    @property
    def last(self) -> tuple[str, ...]:
        return self.segments[-1] if self.segments else ()

    @property
    def parent(self) -> str:
        """The noun of the segment before the last, as the path has it."""
        return self.segments[-2][-1] if len(self.segments) > 1 else ""

    @property
    def in_path(self) -> list[str]:
        return [word for each in self.segments for word in each]

    @property
    def ends_in_list(self) -> bool:
        return not self.ends_in_id and any(map(is_plural, self.last[-1:]))

    @property
    def opening(self) -> str:
        """The sentence's first word, as a verb's plain form: `Creates` is `create`."""
        return singular(self.sentence[0]) if self.sentence else ""

    @property
    def opens_with_verb(self) -> bool:
        """Whatever stands before an article is a verb, known to us or not."""
        return not DETERMINERS.isdisjoint(self.sentence[1:2])

    @property
    def collections(self) -> frozenset[str]:
        """Words that the path has in the plural. Where it has `runs`, `run` is a noun."""
        return frozenset(singular(word) for word in self.in_path if is_plural(word))


def is_plural(word: str) -> bool:
    """With no vowel, a word is an abbreviation such as `dns`."""
    is_word = re.search("[aeiouy]", word) and word not in _UNCOUNTED
    return bool(is_word) and singular(word) != word and not word.endswith("sis")


def before_preposition(phrase: Sequence[str]) -> tuple[str, ...]:
    return tuple(takewhile(lambda word: word not in PREPOSITIONS, phrase))


def first_sentence(text: str) -> str:
    """Less a label such as `[Beta]`, and an opening such as "Use this endpoint to"."""
    text = text[:400]
    for opening in (_LABEL, _PREAMBLE):
        if (match := opening.match(text)) and text[match.end() :].strip():
            text = text[match.end() :]
    return re.split(r"\.\s|\n", text.strip())[0]


def own_name(operation: Operation) -> tuple[str, ...]:
    """The words of the `operationId`, less the method and path that frameworks put into it."""
    method, path = operation.method.lower(), name_words(operation.path)
    named = name_words(re.sub(r"^GET_|Using[A-Z]{3,7}(_\d+)?$", "", operation.operation_id))
    if named[-len(path) - 1 :] == (*path, method):
        return named[: -len(path) - 1]
    if re.fullmatch(r"[0-9a-f-]{16,}|\d+", operation.operation_id):
        return ()
    is_echo = named[:1] == (method,) and {*named[1:]} <= {*path, "id", "by"}
    if is_echo and len(named) > 1:
        # `getPets` is a name, and `post_pets_id_photos` is only the route again.
        after_ids = name_words(operation.path.rpartition("}")[2])
        is_route = named[1:] == path[1 - len(named) :] and len(named) > max(2, len(after_ids) + 1)
        has_bare_id = any(b == "id" and a != "by" for a, b in pairwise(named))
        if is_route or has_bare_id or method in ("post", "put", "patch"):
            return ()
    return named
