"""Works out which reads find the ids that other tools take."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterator

from ..runtime.catalog.model import Tool
from .built_tools import BuiltTool
from .shapes import Shape
from .words import literal_segments, singular, words

_IDENTIFIERS = {"id", "uuid", "guid", "sid", "uri", "code", "key", "slug", "number", "name"}
_TEXT_INPUTS = {"q", "query", "search", "keyword", "keywords", "term", "text"}
_MAX_ID_SOURCES = 3
_MAX_CANDIDATES = 40
_REPLY_DEPTH = 3


def add_id_sources(tools: Collection[BuiltTool]) -> None:
    needs = {each: list(dict.fromkeys(_things_needed(each))) for each in tools}
    providers: dict[str, list[tuple[float, BuiltTool, list[str]]]] = defaultdict(list)
    for read in tools:
        if read.tool.read_only and not read.tool.internal and not read.tool.deprecated:
            for thing, weight in _things_yielded(read).items():
                if thing not in needs[read]:
                    # A source that needs ids itself is less useful.
                    weight /= 1 + len(needs[read])
                    providers[thing].append((weight, read, read.operation.path.split("/")))
    for candidates in providers.values():
        candidates.sort(key=lambda each: -each[0])
        del candidates[_MAX_CANDIDATES:]
    searches = {each: _takes_text(each.tool) for each in tools}
    for built in tools:
        path, ranked = built.operation.path.split("/"), []
        for thing in needs[built]:
            scores = {
                source: weight * (3 if path[: len(other)] == other else 1)
                for weight, source, other in providers[thing]
            }
            best = sorted(scores, key=scores.__getitem__, reverse=True)
            # Offer both a listing tool and a searching tool, where both exist.
            other_kind = [each for each in best[1:] if searches[each] != searches[best[0]]]
            ranked.append([each.tool.name for each in (*best[:1], *other_kind[:1], *best[1:])])
        in_turn = (each[at] for at in range(_MAX_ID_SOURCES) for each in ranked if at < len(each))
        built.update(id_sources=tuple(dict.fromkeys(in_turn))[:_MAX_ID_SOURCES])


def _takes_text(tool: Tool) -> bool:
    """Whether it finds things by their names."""
    named = any(each.key.lower() in _TEXT_INPUTS for each in tool.arguments)
    return tool.read_only and (named or "search" in words(tool.name))


def _nouns(text: str) -> list[str]:
    return [singular(word) for word in words(text)]


def _things_needed(built: BuiltTool) -> Iterator[str]:
    path = built.endpoint.path
    for argument in reversed(built.offered):
        nouns = _nouns(argument.key)
        named = [word for word in nouns if word not in _IDENTIFIERS]
        if not nouns:
            continue
        if argument.location == "path":
            before = literal_segments(path.partition(f"{{{argument.key}}}")[0])
            yield from (named or _nouns(before[-1] if before else ""))[-1:]
        elif argument.name in built.required and nouns[-1] in _IDENTIFIERS - {"name", "number"}:
            yield from (named or _nouns("".join(literal_segments(path)[-1:])))[-1:]


def _things_yielded(read: BuiltTool) -> dict[str, float]:
    path = read.operation.path
    last = "".join(literal_segments(path)[-1:])
    things = {} if path.endswith("}") else dict.fromkeys(_nouns(last)[-1:], 1.0)
    level: list[tuple[Shape, list[str]]] = [(read.reply.shape, [])]
    for depth in range(_REPLY_DEPTH):
        deeper = []
        for shape, labels in level:
            shape = shape.items or shape
            if _IDENTIFIERS.isdisjoint(shape.fields):
                deeper += [(field, [*labels[-1:], name]) for name, field in shape.fields.items()]
                continue
            for label in (*labels, *shape.names[:1]):
                for thing in _nouns(label)[-2:]:
                    things[thing] = max(things.get(thing, 0), 1 / (1 + depth / 4))
        level = deeper[:30]
    return things
