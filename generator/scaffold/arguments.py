"""Finds the arguments that a model should not be offered."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from ..runtime.catalog.model import Argument, Json, Tool
from ..runtime.catalog.schemas import Definitions, branches
from ..spec.document import Document
from ..spec.hints import optional_parameters
from ..spec.model import Operation
from .secrets import safe_setting

_NEARLY_ALL = 0.8
_FEWEST_USES = 3
# However common, these differ from call to call.
_PER_CALL = re.compile(r"^if-|idempoten|^range$")


class HiddenArguments:
    """Drafts the `arguments` key for the operations of one document."""

    def __init__(self, document: Document, definitions: Definitions) -> None:
        self._document, self._definitions = document, definitions

    @cached_property
    def _common(self) -> set[tuple[str, str]]:
        operations, reader = self._document.operations, self._document.reader
        uses = Counter(
            key for operation in operations for key in optional_parameters(reader, operation)
        )
        enough = max(_FEWEST_USES, _NEARLY_ALL * len(operations))
        return {key for key, count in uses.items() if count >= enough}

    def of(self, operation: Operation, tool: Tool) -> Iterator[tuple[str, dict[str, Json], str]]:
        """Each argument's name, its keys, and the reason for them."""
        optional = optional_parameters(self._document.reader, operation)
        spoken_for = {*operation.keys.arguments, *self._document.block.keys.context}
        spoken_for.add(operation.keys.idempotency_key or "")
        for argument in tool.arguments:
            if argument.fixed or not spoken_for.isdisjoint((argument.name, argument.key)):
                continue
            key = (argument.location, argument.key.lower())
            is_constant_header = argument.location == "header" and not _PER_CALL.search(key[1])
            if keys := self._keeping_secrets(argument, tool):
                yield argument.name, keys, "could put secrets in the reply"
            elif mark := optional.get(key):
                yield argument.name, _unsent(argument), f"marked {mark}"
            elif key in optional and is_constant_header and key in self._common:
                yield argument.name, _unsent(argument), "optional, and on nearly every call"

    def _keeping_secrets(self, argument: Argument, tool: Tool) -> dict[str, Json]:
        if (safe := safe_setting(argument.key)) is None:
            return {}
        schema = tool.exact_schema["properties"].get(argument.name, {})
        shapes = branches(schema, self._definitions)
        switches = [each for each in shapes if each.get("type") == "boolean" and "enum" not in each]
        default = next((each["default"] for each in (schema, *shapes) if "default" in each), False)
        is_required = argument.name in tool.exact_schema.get("required", ())
        if switches and (is_required or default != safe):
            return {"value": safe}
        # Left out, an argument that reveals is off, and one that conceals may be.
        return {} if is_required or (safe and not switches) else _unsent(argument)


def _unsent(argument: Argument) -> dict[str, Json]:
    """`hidden` alone would pin the document's default, which no caller could then correct."""
    return {"hidden": True} if argument.default is None else {"hidden": True, "schema": {}}
