"""Finds the fields that an operation's replies mark `format: password`.

Schemas are read as they are written, so that a broken reference hides nothing beside it.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from typing import TypeAlias

from ..diagnostics import DiagnosticError
from .model import Operation
from .openapi3 import OpenApi3
from .source import Node

Path: TypeAlias = tuple[str, ...]
# The keys from a schema to one that it refers to, or, with None, to a password.
Link: TypeAlias = tuple[Path, Node | None]

_MAX_STEPS = 500
_SAME_LEVEL = {"allOf", "anyOf", "oneOf", "prefixItems", "items", "contains", "then", "else"}
_ANY_KEY = {"additionalProperties", "unevaluatedProperties"}
_MAPS = {"properties", "patternProperties", "dependentSchemas"}
_LEADING_ON = {"$ref", "format", *_SAME_LEVEL, *_ANY_KEY, *_MAPS, "discriminator"}


class PasswordFields:
    """Gives the paths of passwords as `mask` writes them. Each schema is read once."""

    def __init__(self, reader: OpenApi3) -> None:
        self._reader = reader
        self._schemas: dict[Node, list[Node]] = {}
        self._links: dict[Node, list[Link]] = {}
        self._users: dict[Node, list[Node]] = {}
        self._holding: set[Node] = set()

    def of(self, operation: Operation) -> list[str]:
        paths: list[Path] = []
        for schema in self._reply_schemas(operation):
            self._explore(schema)
            paths += self._paths(schema) if schema in self._holding else []
        return sorted({".".join(path) for path in paths})

    def _reply_schemas(self, operation: Operation) -> Iterator[Node]:
        references = self._reader.references
        for response in self._reader.by_status(operation).values():
            response = references.follow_if_possible(response)
            if response not in self._schemas:
                content = references.section(response, "content").members()
                holders = (response, *(references.follow_if_possible(each) for _, each in content))
                self._schemas[response] = [
                    each[key] for each in holders for key in ("schema", "itemSchema") if key in each
                ]
            yield from self._schemas[response]

    def _explore(self, root: Node) -> None:
        """Reads all that `root` leads to, and marks each schema that leads to a password."""
        pending, holding = [root], []
        for schema in pending:
            if schema in self._links:
                continue
            self._links[schema] = links = list(self._links_in(schema, ()))
            for _, target in links:
                if target is None or target in self._holding:
                    holding.append(schema)
                else:
                    self._users.setdefault(target, []).append(schema)
                    pending.append(target)
        for schema in holding:
            self._holding.add(schema)
            holding += self._users.pop(schema, ())

    def _links_in(self, schema: Node, path: Path) -> Iterator[Link]:
        if isinstance(schema.value, list):
            for each in schema.items():
                yield from self._links_in(each, path)
        references = self._reader.references
        for key, value in schema.value.items() if isinstance(schema.value, dict) else ():
            if key == "format" and str(value).strip().lower() == "password":
                yield path, None
            elif key == "$ref" and isinstance(value, str):
                with suppress(DiagnosticError):
                    yield path, references.target(value, schema[key])
            elif key in _SAME_LEVEL or key in _ANY_KEY:
                yield from self._links_in(schema[key], (*path, "*") if key in _ANY_KEY else path)
            elif key in _MAPS:
                members = references.follow_if_possible(schema[key])
                for name in _worth_reading(members.value):
                    steps = {"properties": (name,), "patternProperties": ("*",)}.get(key, ())
                    yield from self._links_in(members[name], (*path, *steps))
            elif key == "discriminator":
                yield from ((path, each) for each in self._reader.schemas.subtypes(schema))

    def _paths(self, root: Node) -> list[Path]:
        paths: list[Path] = []
        pending: list[tuple[Path, Node, dict[Node, Path]]] = [((), root, {})]
        for step, (prefix, schema, entered_at) in enumerate(pending):
            if step > _MAX_STEPS:
                return self._at_any_depth(root, ())
            if schema in entered_at:
                paths += self._at_any_depth(schema, prefix) if entered_at[schema] != prefix else []
                continue
            for path, target in self._links[schema]:
                if target is None:
                    paths.append((*prefix, *path))
                elif target in self._holding:
                    pending.append(((*prefix, *path), target, {**entered_at, schema: prefix}))
        return paths

    def _at_any_depth(self, root: Node, prefix: Path) -> list[Path]:
        """For recursion, or too many paths to list: `**`, then the last keys to each password."""
        endings: set[Path] = set()
        pending: list[tuple[Path, Node]] = [((), root)]
        seen = set(pending)
        for ending, schema in pending:
            for path, target in self._links[schema]:
                # `*` alone would match every field, so the key before it is kept.
                keys = path if set(path) - {"*"} else (*ending, *path)[-3:]
                if target is None:
                    endings.add(keys)
                elif target in self._holding and (keys, target) not in seen:
                    seen.add((keys, target))
                    pending.append((keys, target))
        return [(*prefix, "**", *keys) if keys else prefix for keys in endings]


def _worth_reading(members: object) -> list[str]:
    """Most fields are plain values, and skipping them early saves much time in a large document."""
    pairs = members.items() if isinstance(members, dict) else ()
    return [k for k, each in pairs if isinstance(each, dict) and not _LEADING_ON.isdisjoint(each)]
