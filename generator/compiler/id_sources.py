"""Works out which reads find the ids that other tools take."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ..runtime.catalog.model import Tool
from ..spec.model import Operation, RaisedSchema
from .replies import Replies
from .words import literal_segments, singular, words

_IDENTIFIERS = {"id", "uuid", "guid", "sid", "uri", "code", "key", "slug", "number", "name"}
_TEXT_INPUTS = {"q", "query", "search", "keyword", "keywords", "term", "text"}
_MAX_ID_SOURCES = 3
_MAX_CANDIDATES = 40
_REPLY_DEPTH = 3


def with_id_sources(built: dict[Operation, Tool], replies: Replies) -> dict[Operation, Tool]:
    needs = {tool.name: list(dict.fromkeys(_things_needed(tool))) for tool in built.values()}
    providers: dict[str, list[tuple[float, Tool, list[str]]]] = defaultdict(list)
    for operation, tool in built.items():
        if tool.read_only and not tool.internal and not tool.deprecated:
            for thing, weight in _things_yielded(operation, replies).items():
                if thing not in needs[tool.name]:
                    # A source that needs ids itself is less useful.
                    weight /= 1 + len(needs[tool.name])
                    providers[thing].append((weight, tool, operation.path.split("/")))
    for candidates in providers.values():
        candidates.sort(key=lambda each: -each[0])
        del candidates[_MAX_CANDIDATES:]
    tools, searches = {}, {tool.name: _takes_text(tool) for tool in built.values()}
    for operation, tool in built.items():
        path, ranked = operation.path.split("/"), []
        for thing in needs[tool.name]:
            scored = [
                (weight * (3 if path[: len(other)] == other else 1), id_source)
                for weight, id_source, other in providers[thing]
                if id_source is not tool
            ]
            best = [id_source.name for _, id_source in sorted(scored, key=lambda each: -each[0])]
            # Offer both a listing tool and a searching tool, where both exist.
            other_kind = [each for each in best[1:] if searches[each] != searches[best[0]]]
            ranked.append([*best[:1], *other_kind[:1], *best[1:]])
        in_turn = (each[at] for at in range(_MAX_ID_SOURCES) for each in ranked if at < len(each))
        id_sources = tuple(dict.fromkeys(in_turn))[:_MAX_ID_SOURCES]
        tools[operation] = tool.model_copy(update={"id_sources": id_sources})
    return tools


def _takes_text(tool: Tool) -> bool:
    """Whether it finds things by their names."""
    named = any(each.key.lower() in _TEXT_INPUTS for each in tool.arguments)
    return tool.read_only and (named or "search" in words(tool.name))


def _nouns(text: str) -> list[str]:
    return [singular(word) for word in words(text)]


def _things_needed(tool: Tool) -> Iterator[str]:
    assert tool.endpoint is not None
    path, required = tool.endpoint.path, tool.exact_schema.get("required", ())
    for argument in reversed(tool.arguments):
        nouns = _nouns(argument.key)
        named = [word for word in nouns if word not in _IDENTIFIERS]
        if argument.fixed or not nouns:
            continue
        if argument.location == "path":
            before = literal_segments(path.partition(f"{{{argument.key}}}")[0])
            yield from (named or _nouns(before[-1] if before else ""))[-1:]
        elif argument.name in required and nouns[-1] in _IDENTIFIERS - {"name", "number"}:
            yield from (named or _nouns("".join(literal_segments(path)[-1:])))[-1:]


def _things_yielded(operation: Operation, replies: Replies) -> dict[str, float]:
    last = "".join(literal_segments(operation.path)[-1:])
    things = {} if operation.path.endswith("}") else dict.fromkeys(_nouns(last)[-1:], 1.0)
    level: list[tuple[RaisedSchema, list[str]]] = [(replies.schema(operation), [])]
    for depth in range(_REPLY_DEPTH):
        deeper = []
        for schema, labels in level:
            shape, names = replies.shape(schema)
            if "items" in shape:
                shape, names = replies.shape(shape["items"])
            fields = shape.get("properties", {})
            if not _IDENTIFIERS.isdisjoint(fields):
                for label in (*labels, *names[:1]):
                    for thing in _nouns(label)[-2:]:
                        things[thing] = max(things.get(thing, 0), 1 / (1 + depth / 4))
                continue
            deeper += [(member, [*labels[-1:], name]) for name, member in fields.items()]
        level = deeper[:30]
    return things
