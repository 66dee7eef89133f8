"""Ranks tools for a request, with SQLite's FTS5."""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise

from .catalog import Tool

_UNSPACED = "\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af\uff66-\uff9f"
_TOKEN = re.compile(rf"([{_UNSPACED}]+)|[^\W_{_UNSPACED}]+")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
_MOST_TERMS = 64
_WEIGHTS = {"name": 3.0, "title": 3.0, "phrases": 3.0, "description": 1.0, "place": 1.5}
_FINDER_SHARE = 0.5
_LEADERS = 3


def terms(text: str) -> Iterator[str]:
    """Words; in scripts that have no spaces, each character and each pair of them."""
    for match in _TOKEN.finditer(_CAMEL_HUMP.sub(" ", text)):
        if run := match[1]:
            yield from run
            yield from map("".join, pairwise(run))
        else:
            yield match[0].lower()


class Index:
    def __init__(self, tools: Sequence[Tool]) -> None:
        self._tools = tools
        self._rows = {tool.name: row for row, tool in enumerate(tools)}
        self._database = sqlite3.connect(":memory:", check_same_thread=False)
        self._database.execute(
            f"CREATE VIRTUAL TABLE tools USING fts5({', '.join(_WEIGHTS)}, tokenize = porter)"
        )
        for tool in tools:
            self.put(tool)

    def put(self, tool: Tool) -> None:
        """Indexes this text for the tool of that name."""
        columns = (
            " ".join((tool.name, *tool.aliases)),
            tool.title,
            " ".join(tool.intent_examples),
            tool.description[:1000],
            f"{tool.category} {tool.endpoint.path if tool.endpoint else ''}",
        )
        self._database.execute(
            f"INSERT OR REPLACE INTO tools (rowid, {', '.join(_WEIGHTS)}) VALUES (?,?,?,?,?,?)",
            (self._rows[tool.name], *(" ".join(terms(column)) for column in columns)),
        )

    def matches(self, query: str) -> list[tuple[Tool, float]]:
        """The tools that share words with the request, best first."""
        wanted = list(dict.fromkeys(terms(query[:2000])))[:_MOST_TERMS]
        if not wanted:
            return []
        rows = self._database.execute(
            f"SELECT rowid, -bm25(tools, {', '.join(map(str, _WEIGHTS.values()))}) AS score "
            "FROM tools WHERE tools MATCH ? ORDER BY score DESC, rowid",
            (" OR ".join(f'"{term}"' for term in wanted),),
        )
        return [(self._tools[row], score) for row, score in rows]

    def search(self, query: str, shown: Callable[[Tool], bool]) -> list[Tool]:
        """The matches, and among them the tools that find the ids which the best ones need."""
        matches = [(tool, score) for tool, score in self.matches(query) if shown(tool)]
        scores = {tool.name: score for tool, score in matches}
        for tool, score in matches[:_LEADERS]:
            for finder in tool.finders[:1]:
                scores[finder] = scores.get(finder, 0) + score * _FINDER_SHARE
        if query.strip() in self._rows:
            scores[query.strip()] = float("inf")
        ranked = sorted(scores, key=lambda name: -scores[name])
        return [tool for name in ranked if shown(tool := self._tools[self._rows[name]])]
