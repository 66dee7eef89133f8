"""Orders the tools for a request: exact matches first, then by meaning and words together."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property

from ..catalog.model import Tool
from ..catalog.words import split_words
from .index import Index
from .meaning import MeaningIndex

_MAX_REQUEST_CHARS = 2000
# What the best match by words gains, on the scale of cosine similarity.
_WORDS_WEIGHT = 0.3


class ToolSearch:
    """Searches by words, and by meaning too while a model is at hand."""

    def __init__(self, tools: Sequence[Tool], meaning: MeaningIndex | None) -> None:
        self._tools, self._meaning = {tool.name: tool for tool in tools}, meaning

    @cached_property
    def _index(self) -> Index:
        return Index(list(self._tools.values()))

    @cached_property
    def _names_by_phrase(self) -> dict[str, list[str]]:
        names = defaultdict(list)
        for tool in self._tools.values():
            for phrase in (tool.name, *tool.aliases, *tool.intent_examples):
                names[_plain(phrase)].append(tool.name)
        return names

    async def search(self, request: str, shown: Callable[[Tool], bool], limit: int) -> list[Tool]:
        request = request[:_MAX_REQUEST_CHARS].strip()
        if not (phrase := _plain(request)):
            return []
        similarities = await self._meaning.similarities(request) if self._meaning else {}
        scores = defaultdict(float, similarities)
        matches = list(self._index.matches(request, shown))
        for name, score in matches:
            scores[name] += _WORDS_WEIGHT * score / matches[0][1]
        exact = sorted(self._names_by_phrase.get(phrase, ()), key=lambda name: name != request)
        ranked = dict.fromkeys([*exact, *sorted(scores, key=lambda name: -scores[name])])
        return [self._tools[name] for name in ranked if shown(self._tools[name])][:limit]


def _plain(phrase: str) -> str:
    """Without case, spacing or punctuation."""
    return "".join(split_words(phrase))
