"""Finds the arguments that a model should not be offered."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from ..compiler.built_tools import BuiltTool
from ..runtime.catalog.model import Argument, Json
from ..runtime.catalog.schemas import branches
from ..spec.document import Document
from ..spec.hints import optional_parameters
from .guesses import Guess
from .secrets import safe_setting

_NEARLY_ALL = 0.8
_FEWEST_USES = 3
# However common, these differ from call to call.
_PER_CALL = re.compile(r"^if-|idempoten|^range$")


class HiddenArguments:
    """Drafts the `arguments` key for the operations of one document."""

    def __init__(self, document: Document) -> None:
        self._document = document

    @cached_property
    def _common(self) -> set[tuple[str, str]]:
        operations, reader = self._document.operations, self._document.reader
        uses = Counter(
            key for operation in operations for key in optional_parameters(reader, operation)
        )
        enough = max(_FEWEST_USES, _NEARLY_ALL * len(operations))
        return {key for key, count in uses.items() if count >= enough}

    def of(self, built: BuiltTool) -> Iterator[tuple[str, Guess]]:
        """Each argument's name, and its keys."""
        keys = built.operation.keys
        optional = optional_parameters(self._document.reader, built.operation)
        spoken_for = {*keys.arguments, *self._document.block.keys.context}
        spoken_for.add(keys.idempotency_key or "")
        for argument in built.offered:
            name, key = argument.name, (argument.location, argument.key.lower())
            if name in built.tool.confirm_when or not spoken_for.isdisjoint((name, argument.key)):
                continue
            is_constant_header = argument.location == "header" and not _PER_CALL.search(key[1])
            if safe := _keeping_secrets(argument, built):
                yield name, Guess(safe, "could put secrets in the reply")
            elif mark := optional.get(key):
                yield name, Guess(_unsent(argument), f"marked {mark}")
            elif key in optional and is_constant_header and key in self._common:
                yield name, Guess(_unsent(argument), "optional, and on nearly every call")


def _keeping_secrets(argument: Argument, built: BuiltTool) -> dict[str, Json]:
    if (safe := safe_setting(argument.key)) is None:
        return {}
    schema = built.schema_of(argument)
    shapes = branches(schema, built.definitions)
    switches = [each for each in shapes if each.get("type") == "boolean" and "enum" not in each]
    default = next((each["default"] for each in (schema, *shapes) if "default" in each), False)
    is_required = argument.name in built.required
    if switches and (is_required or default != safe):
        return {"value": safe}
    # Left out, an argument that reveals is off, and one that conceals may be.
    return {} if is_required or (safe and not switches) else _unsent(argument)


def _unsent(argument: Argument) -> dict[str, Json]:
    """`hidden` alone would pin the document's default, which no caller could then correct."""
    return {"hidden": True} if argument.default is None else {"hidden": True, "schema": {}}
