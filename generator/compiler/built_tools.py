"""A tool as the generator holds it, together with what it was made from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ..runtime.catalog.model import Argument, Endpoint, Schema, Tool
from ..runtime.catalog.schemas import Definitions
from ..spec.model import Operation
from .replies import Reply


@dataclass(eq=False)
class BuiltTool:
    """Later steps complete `tool`, with what it takes from other tools for example."""

    tool: Tool
    operation: Operation
    reply: Reply
    record: Schema | None
    """The schema of the whole body, if that is one JSON object."""
    definitions: Definitions
    """What the references in `record` and in the arguments' schemas point to."""

    @property
    def endpoint(self) -> Endpoint:
        assert self.tool.endpoint is not None
        return self.tool.endpoint

    @property
    def required(self) -> Sequence[str]:
        return tuple(self.tool.exact_schema.get("required", ()))

    @property
    def offered(self) -> list[Argument]:
        """The arguments that callers can give."""
        return [each for each in self.tool.arguments if not each.fixed]

    def schema_of(self, argument: Argument) -> Schema:
        schema: Schema = self.tool.exact_schema["properties"].get(argument.name, {})
        return schema

    def update(self, **fields: object) -> None:
        self.tool = self.tool.model_copy(update=fields)
