"""Runs openapi-spec-validator. Half of all real documents fail it, so it only ever warns."""

from __future__ import annotations

import itertools
import math
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import jsonschema_rs

from ..diagnostics import DiagnosticError, Diagnostics
from ..runtime.catalog.model import Json
from ..runtime.catalog.portable import shorten_prose
from .document import METHODS, Document
from .model import Operation
from .source import Node
from .trees import Pointer, objects_in

Finding = tuple[Pointer, str]
_MAX_FINDINGS = 200
# The validator doubles its work with each `allOf` diamond, so it gets steps in proportion to the
# document, several times what real ones need.
_BASE_STEPS = 30_000
_STEPS_PER_OBJECT = 300
_SECTIONS = {
    "parameters": "parameters",
    "requestBody": "requestBodies",
    "responses": "responses",
    "headers": "headers",
    "examples": "examples",
}
_SWAGGER_SECTIONS = {"schemas": "definitions", "parameters": "parameters", "responses": "responses"}


class _BudgetError(BaseException):
    """Raised when the validator has used its steps. Not an `Exception`, lest it be caught."""


class _Budget:
    """Counts the validator's looks at the document, so it stops at one point on any machine."""

    def __init__(self) -> None:
        self.steps_left: float = _BASE_STEPS

    def spend(self) -> None:
        self.steps_left -= 1
        if self.steps_left < 0:
            raise _BudgetError


class _Metered(dict[str, Json]):
    """An object of the document, each look at which costs a step."""

    def __init__(self, members: dict[str, Json], budget: _Budget) -> None:
        super().__init__(members)
        self._budget = budget
        budget.steps_left += _STEPS_PER_OBJECT

    def __contains__(self, key: object) -> bool:
        self._budget.spend()
        return super().__contains__(key)

    def items(self) -> Any:
        self._budget.spend()
        return super().items()


class _Seen(set[int]):
    """Stands in for the validator's lists of visited schemas, which it scans for each schema."""

    append = set.add


class Excerpt:
    """A copy of the document with no outside references, so the validator fetches nothing."""

    def __init__(self, document: Document, operations: Sequence[Operation] | None) -> None:
        """Copies what the requests of `operations` need, or with None the whole document."""
        self._root, self._references = document.root, document.reader.references
        self._homes: dict[Node, Pointer] = {}
        """Where each target of a reference goes in the copy."""
        self._targets: list[Node] = []
        self._budget = _Budget()
        self.dangling: list[DiagnosticError] = []
        self._data: Json = self._copy(self._root, ()) if operations is None else {}
        if operations is not None:
            self._take(operations)
        for target in self._targets:
            self._put(target, self._homes[target])

    def _take(self, operations: Sequence[Operation]) -> None:
        for key in ("openapi", "swagger", "info", "servers", "host", "basePath", "schemes"):
            if key in self._root:
                self._put(self._root[key], (key,))
        self._data["paths"] = {}
        for operation in operations:
            for key, node in operation.item.members():
                if key not in (*METHODS, "additionalOperations"):
                    self._put(node, node.pointer)
            request = {**operation.node.value, "responses": {"200": {"description": ""}}}
            request.pop("callbacks", None)
            self._put(operation.node.holding(request), operation.pointer)

    def _put(self, node: Node, pointer: Pointer) -> None:
        parent = self._data
        for step in pointer[:-1]:
            if not isinstance(parent.get(step), dict):
                parent[step] = {}
            parent = parent[step]
        parent[pointer[-1]] = self._copy(node, pointer)

    def _copy(self, node: Node, pointer: Pointer) -> Json:
        if isinstance(node.value, list):
            return [self._copy(item, (*pointer, at)) for at, item in enumerate(node.items())]
        if not isinstance(node.value, dict):
            return node.value
        if isinstance(reference := node.get("$ref"), str):
            return self._reference(reference, node, pointer)
        members = {
            key: self._copy(child, (*pointer, key))
            for key, child in node.members()
            if not key.startswith("x-") or pointer[-1:] in (("properties",), ("headers",))
        }
        return _Metered(members, self._budget)

    def _reference(self, reference: str, node: Node, pointer: Pointer) -> Json:
        try:
            target = self._references.target(reference, node["$ref"])
        except DiagnosticError as error:
            self.dangling.append(error)
            return {}
        if target not in self._homes:
            holder = pointer[-1] if pointer[-1] == "requestBody" else pointer[-2:][0]
            section = _SECTIONS.get(str(holder), "schemas")
            if "properties" in pointer[-3:] or "schema" in pointer[-1:]:
                section = "schemas"
            home: Pointer = ("components", section)
            if "swagger" in self._root:
                home = (_SWAGGER_SECTIONS.get(section, "definitions"),)
            at_home = target.source is self._root.source and target.pointer[:-1] == home
            name = target.pointer[-1] if at_home else f"moved{len(self._homes)}"
            self._homes[target] = (*home, name)
            self._targets.append(target)
        steps = (str(s).replace("~", "~0").replace("/", "~1") for s in self._homes[target])
        return _Metered({"$ref": "#/" + "/".join(steps).replace("%", "%25")}, self._budget)

    def validate(self, diagnostics: Diagnostics) -> None:
        originals = {pointer: node for node, pointer in self._homes.items()}
        for pointer, message in _findings(self._data, self._budget):
            place = Node(None, self._root.source, pointer)
            for length in (2, 3):
                if original := originals.get(pointer[:length]):
                    place = Node(None, original.source, (*original.pointer, *pointer[length:]))
            diagnostics.warn("invalid-openapi", place, message)


def _findings(data: Json, budget: _Budget) -> list[Finding]:
    import openapi_spec_validator as library

    version = "2" if "swagger" in data else str(data["openapi"])[:3].replace(".", "")
    errors, unfinished = [], []
    try:
        with warnings.catch_warnings(action="ignore"):
            validator = getattr(library, f"OpenAPIV{version}SpecValidator")(data)
            schemas = validator.keyword_validators_registry["schema"]
            schemas.visited_schema_ids, schemas.meta_checked_schema_ids = _Seen(), _Seen()
            for error in itertools.islice(validator.iter_errors(), _MAX_FINDINGS):
                errors.append(error)
    except _BudgetError:
        reason = "ran out of its budget of steps, so part of the document is unchecked"
        unfinished.append(((), f"openapi-spec-validator {reason}"))
    except Exception as error:  # It crashes on some real documents, in many ways.
        reason = shorten_prose(f"{type(error).__name__}: {error}", 120)
        unfinished.append(((), f"openapi-spec-validator could not finish ({reason})"))
    budget.steps_left = math.inf
    return [*(_placed(errors, data) if errors else ()), *unfinished]


def _placed(errors: list[Any], data: Json) -> Iterator[Finding]:
    """The library names a whole operation, or no place at all; this finds the key at fault."""
    pointers = {id(value): pointer for pointer, value in objects_in(data)}
    structural = [error for error in errors if error.instance is data]
    if structural:
        detailed = jsonschema_rs.validator_for(structural[0].schema).iter_errors(data)
        for leaf in map(_deepest, itertools.islice(detailed, len(structural))):
            yield tuple(leaf.instance_path), _brief(leaf.message)
    for error in errors:
        if error.instance is not data:
            about_default = id(error.schema) in pointers and "default" in error.schema
            opening = "the default is invalid: " if about_default else ""
            yield pointers.get(id(error.schema), ()), opening + _brief(error.message)


def _deepest(error: jsonschema_rs.ValidationError) -> jsonschema_rs.ValidationError:
    details: Json = error.kind.as_dict()
    inner = [_deepest(each) for branch in details.get("context", ()) for each in branch]
    telling = [each for each in inner if "$ref" not in each.message[:10]]
    return max(telling, key=lambda each: len(each.instance_path), default=error)


def _brief(message: str) -> str:
    return message if len(message) <= 160 else f"{message[:50]} … {message[-100:]}"
