"""Ranks tools by the words of a request, with SQLite's FTS5."""

from __future__ import annotations

import math
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from ..catalog.model import Tool
from ..catalog.words import split_words
from .terms import GRAMMAR, VERBS_OF_METHOD, terms

_MAX_TERMS = 32
# Of "Create an order" and "Create an order note", a request for an order says all of the first.
_WHOLE_TITLE = 0.5


class Index:
    """An in-memory full-text index of the tools."""

    def __init__(self, tools: Sequence[Tool]) -> None:
        self._tools = list(tools)
        self._title_lengths = [len(set(split_words(tool.title)) - GRAMMAR) or 1 for tool in tools]
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        self._database.execute(
            "CREATE VIRTUAL TABLE tools USING fts5(title, rest, tokenize = porter)"
        )
        sql = "INSERT INTO tools (rowid, title, rest) VALUES (?, ?, ?)"
        self._database.executemany(sql, ((n, *_columns(tool)) for n, tool in enumerate(tools)))

    def matches(self, request: str, shown: Callable[[Tool], bool]) -> Iterator[tuple[str, float]]:
        """The name and score of each tool that has a word of the request, best first."""
        asked = [term for term in dict.fromkeys(terms(request)) if term not in GRAMMAR]
        scores: dict[int, float] = defaultdict(float)
        in_title: Counter[int] = Counter()
        for term in asked[:_MAX_TERMS]:
            in_title.update(self._rows_titled(term))
            for row, score in self._bm25(term):
                scores[row] += score
        for row, count in in_title.items():
            scores[row] *= 1 + _WHOLE_TITLE * min(count / self._title_lengths[row], 1) ** 2
        for row in sorted(scores, key=lambda row: -scores[row]):
            if shown(self._tools[row]):
                yield self._tools[row].name, scores[row]

    def _rows_titled(self, term: str) -> list[int]:
        sql = "SELECT rowid FROM tools WHERE title MATCH ?"
        return [row for (row,) in self._database.execute(sql, (f'"{term}"',))]

    def _bm25(self, term: str) -> list[tuple[int, float]]:
        sql = "SELECT rowid, -bm25(tools) FROM tools WHERE tools MATCH ?"
        rows = self._database.execute(sql, (f'"{term}"',)).fetchall()
        # FTS5 gives next to nothing for a word that half of the tools have, which in a small API
        # is its main noun. This swaps its rarity for the form that stays positive.
        odds = (len(self._tools) - len(rows) + 0.5) / (len(rows) + 0.5)
        rarity = math.log1p(odds) / (math.log(odds) if odds > 1 else 1e-6)
        return [(row, score * rarity) for row, score in rows]


def _columns(tool: Tool) -> tuple[str, str]:
    """The terms of the title, and those of everything else."""
    method, path = (tool.endpoint.method, tool.endpoint.path) if tool.endpoint else ("", "")
    rest = (
        tool.name,
        *tool.aliases,
        *tool.intent_examples,
        tool.description[:1000],
        tool.category,
        path,
        "" if tool.read_only else VERBS_OF_METHOD.get(method, ""),
        " ".join(tool.input_schema.get("properties", ()))[:500],
    )
    return " ".join(terms(tool.title)), " ".join(terms(" ".join(rest)))
