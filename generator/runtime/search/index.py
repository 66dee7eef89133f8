"""Ranks tools for a request, with SQLite's FTS5."""

from __future__ import annotations

import math
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence

from ..catalog.model import Tool
from .terms import GRAMMAR, VERBS_OF_METHOD, names_in, terms

_WEIGHTS = {"name": 3, "title": 3, "phrases": 3, "prose": 1, "place": 2, "verbs": 1, "inputs": 0.3}
_MAX_TERMS = 64
_MAX_CANDIDATES = 100
_LEADERS = 3
# What a word is still worth once a better tool has answered to it.
_SPENT_WORD = 0.8
# A write is seldom wanted by a request that doesn't have its verb.
_UNASKED_WRITE = 0.5
# Of "Create an order" and "Create an order note", a request for an order says all of the first.
_WHOLE_TITLE = 0.5
_ID_SOURCE_SHARE = 0.5
_TEXT_INPUTS = {"q", "query", "search", "keyword", "keywords", "term", "text"}

Scores = dict[str, float]


def takes_text(tool: Tool) -> bool:
    """Whether it finds things by their names."""
    named = any(each.key.lower() in _TEXT_INPUTS for each in tool.arguments)
    return tool.read_only and (named or "search" in terms(tool.name))


class Index:
    """An in-memory full-text index of the tools."""

    def __init__(self, tools: Sequence[Tool]) -> None:
        self._names = [tool.name for tool in tools]
        self._rows = {name: row for row, name in enumerate(self._names)}
        self._tools = {tool.name: tool for tool in tools}
        uses = Counter(name for tool in tools for name in tool.id_sources)
        self._searches = sorted(filter(takes_text, tools), key=lambda tool: -uses[tool.name])
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        self._database.execute(
            f"CREATE VIRTUAL TABLE tools USING fts5({', '.join(_WEIGHTS)}, tokenize = porter)"
        )
        for tool in tools:
            self.put(tool)

    def put(self, tool: Tool) -> None:
        """Indexes this text for the tool of that name."""
        method, path = (tool.endpoint.method, tool.endpoint.path) if tool.endpoint else ("", "")
        columns = (
            " ".join((tool.name, *tool.aliases)),
            tool.title,
            " ".join(tool.intent_examples),
            tool.description[:1000],
            f"{tool.category} {path}",
            "" if tool.read_only else VERBS_OF_METHOD.get(method, ""),
            " ".join(tool.input_schema.get("properties", ()))[:500],
        )
        self._database.execute(
            f"INSERT OR REPLACE INTO tools (rowid, {', '.join(_WEIGHTS)}) VALUES (?,?,?,?,?,?,?,?)",
            (self._rows[tool.name], *(" ".join(terms(column)) for column in columns)),
        )

    def search(self, request: str, shown: Callable[[Tool], bool], limit: int) -> list[Tool]:
        """The best matches, and among them the tools that find the ids which those need."""
        request = request[:2000].strip()
        matches = dict(self.matches(request, shown))
        # A name that no tool knows is of something in the account, which must be searched for.
        by_name = any(not self._scores_of(word) for word in names_in(request)[:_MAX_TERMS])
        scores: Scores = defaultdict(float, matches)
        for name, score in list(matches.items())[:_LEADERS]:
            id_sources = [self._tools[each] for each in self._tools[name].id_sources]
            id_sources.sort(
                key=lambda each: (takes_text(each) != by_name, -matches.get(each.name, 0))
            )
            for rank, id_source in enumerate(filter(shown, id_sources)):
                scores[id_source.name] += score * _ID_SOURCE_SHARE / (1 + 3 * rank)
        if by_name:
            searches = sorted(filter(shown, self._searches), key=lambda each: -scores[each.name])
            for tool in searches[:_LEADERS]:
                scores[tool.name] += max(matches.values(), default=1) * _ID_SOURCE_SHARE
        # A finder serves the best match, so it doesn't displace it.
        for first in [request] if request in self._tools else list(matches)[:1]:
            scores[first] = math.inf
        ranked = sorted(filter(scores.get, scores), key=lambda name: -scores[name])
        return list(filter(shown, map(self._tools.__getitem__, ranked)))[:limit]

    def matches(self, request: str, shown: Callable[[Tool], bool]) -> Iterator[tuple[str, float]]:
        """Best first. A request may ask for several things, so words that are answered fade."""
        words = [word for word in dict.fromkeys(terms(request)) if word not in GRAMMAR]
        by_tool: dict[str, Scores] = defaultdict(dict)
        for word in words[:_MAX_TERMS]:
            for name, score in self._scores_of(word).items():
                by_tool[name][word] = score
        totals = {n: sum(each.values()) for n, each in by_tool.items() if shown(self._tools[n])}
        best = sorted(totals, key=lambda name: -totals[name])[:_MAX_CANDIDATES]
        in_title = Counter(name for word in words[:_MAX_TERMS] for name in self._titled(word))
        waiting = {n: self._likelihood(self._tools[n], words, in_title[n]) for n in best}
        worth = dict.fromkeys(words, 1.0)
        while waiting:
            now = {
                name: likelihood * sum(worth[word] * each for word, each in by_tool[name].items())
                for name, likelihood in waiting.items()
            }
            name = max(now, key=now.__getitem__)
            yield name, now[name]
            del waiting[name]
            for word in by_tool[name]:
                worth[word] *= _SPENT_WORD

    def _likelihood(self, tool: Tool, words: list[str], in_title: int) -> float:
        said_share = min(in_title / max(len(set(terms(tool.title)) - GRAMMAR), 1), 1)
        fit = 1 + _WHOLE_TITLE * said_share**2
        if tool.read_only:
            return fit
        method = tool.endpoint.method if tool.endpoint else ""
        said = (tool.title, *tool.intent_examples)
        verbs = {*terms(VERBS_OF_METHOD.get(method, "")), *(next(terms(each), "") for each in said)}
        asked = not verbs.union(list(terms(tool.name))[:1]).isdisjoint(words)
        return fit if asked else fit * _UNASKED_WRITE

    def _titled(self, word: str) -> list[str]:
        sql = "SELECT rowid FROM tools WHERE title MATCH ?"
        return [self._names[row] for (row,) in self._database.execute(sql, (f'"{word}"',))]

    def _scores_of(self, word: str) -> Scores:
        rows = self._database.execute(
            f"SELECT rowid, -bm25(tools, {', '.join(map(str, _WEIGHTS.values()))}) "
            "FROM tools WHERE tools MATCH ?",
            (f'"{word}"',),
        ).fetchall()
        # FTS5 gives next to nothing for a word that half of the tools have, which in a small API
        # is its main noun. This swaps its rarity for the form that stays positive.
        odds = (len(self._names) - len(rows) + 0.5) / (len(rows) + 0.5)
        rarity = math.log1p(odds) / (math.log(odds) if odds > 1 else 1e-6)
        return {self._names[row]: score * rarity for row, score in rows}
