"""Shows a body's example to the model, as the tool's arguments."""

from __future__ import annotations

from collections.abc import Sequence

from pydantic_core import to_json

from ..runtime.catalog.model import Json
from ..runtime.catalog.portable import MAX_BYTES, shorten_prose
from ..runtime.catalog.schemas import Definitions, validator_for
from .exact import PublishedSchema
from .inputs import Input

_LABEL = "Example of the body's arguments: "
_MAX_LENGTH = 1000


def example_arguments(
    examples: Sequence[Json], inputs: list[Input], definitions: Definitions
) -> dict[str, Json]:
    """The first example that the tool would accept, less the fields that it doesn't offer."""
    offered = [given for given in inputs if not given.fixed and not given.file]
    for example in examples:
        arguments = {}
        for given in offered:
            if given.location == "body":
                arguments[given.name] = example
            elif given.location == "field" and isinstance(example, dict) and given.key in example:
                arguments[given.name] = example[given.key]
        schema = {"properties": {g.name: g.schema for g in offered if g.name in arguments}}
        if arguments and validator_for(schema, definitions).is_valid(arguments):
            return arguments
    return {}


def with_example(schema: PublishedSchema, arguments: dict[str, Json]) -> PublishedSchema:
    """Many clients drop `examples`, so the description has it too. A long one is cut there."""
    if not arguments:
        return schema
    text = to_json(arguments).decode()
    sentence = _LABEL + shorten_prose(text, _MAX_LENGTH)
    shown = {**schema, "description": f"{schema.get('description', '')} {sentence}".lstrip()}
    if len(text) <= _MAX_LENGTH:
        shown["examples"] = [arguments]
    return shown if len(to_json(shown)) <= MAX_BYTES else schema
