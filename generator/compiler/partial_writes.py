"""The `merge` key: a write whose body may be given in part, and the read that gives the rest."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace

from ..diagnostics import DiagnosticError
from ..runtime.catalog.model import Merge
from ..runtime.catalog.schemas import CONDITIONS, branches, reference_to, target_of
from ..runtime.values.request import PLACEHOLDER
from ..spec.model import Operation, RaisedSchema
from ..spec.openapi3 import OpenApi3
from ..spec.schemas import Schemas
from .bodies import BodyPlan
from .built_tools import BuiltTool
from .exact import ExactSchema, ExactSchemas
from .follow_ups import matching_arguments
from .inputs import Input
from .keywords import NULL
from .shapes import Shape

# These speak of the whole object. A default would also claim that a field left out is reset.
_OF_THE_WHOLE = ("required", "minProperties", "dependentRequired", "default", *CONDITIONS)


def record_path(operation: Operation) -> str:
    """The same for a write and for the GET that gives its record."""
    return PLACEHOLDER.sub("{}", operation.path).removesuffix("/")


def cannot_merge(operation: Operation, reason: str, remedy: str = "") -> DiagnosticError:
    message = f"{operation.route}: `merge` {reason}"
    return DiagnosticError("invalid-value", operation.block.place("merge"), message, remedy)


def record_schema(plan: BodyPlan, exact: ExactSchemas) -> ExactSchema | None:
    """The schema of the whole body, if that is one JSON object."""
    if plan.body is None or plan.body.format != "json" or not plan.inputs:
        return None
    if plan.inputs[0].location == "field":
        return {"type": "object", "properties": {each.key: each.schema for each in plan.inputs}}
    shapes = branches(plan.inputs[0].schema, exact.definitions)
    is_one_object = len(shapes) == 1 and shapes[0].get("type") == "object"
    return plan.inputs[0].schema if is_one_object else None


def add_merge(write: BuiltTool, read: BuiltTool, reader: OpenApi3) -> None:
    """Completes the write's `merge`."""
    assert write.tool.merge is not None
    body = write.reply.shape.shapes.of(_json_body(write.operation, reader))
    rule = Merge(
        tool=read.tool.name,
        arguments=merge_arguments(write, read),
        body=write.tool.merge.body,
        unwritable=_unwritable_fields(body, read.reply.shape),
    )
    # The write's reply is often the same record, though the document may not say so.
    mask = () if write.tool.unmasked else tuple(dict.fromkeys((*write.tool.mask, *read.tool.mask)))
    write.update(merge=rule, mask=mask)


def merge_arguments(write: BuiltTool, read: BuiltTool) -> dict[str, str]:
    """What the read takes from the call. Raises `DiagnosticError` if it can't serve the write."""
    if not read.tool.is_plain_read:
        reason = f"needs a read that asks no confirmation, not {read.tool.name}"
        raise cannot_merge(write.operation, reason)
    in_body = {each.name for each in write.tool.arguments if each.location == "field"}
    conditional = {each.name for each in read.offered if each.key.lower().startswith("if-")}
    arguments = {
        name: own
        for name, own in matching_arguments(write, read).items()
        if own not in in_body and name not in conditional
    }
    if missing := [name for name in read.required if name not in arguments]:
        reason = f'has no value for "{missing[0]}", which {read.tool.name} requires'
        raise cannot_merge(write.operation, reason, "Give it a `value` in the read's `arguments`.")
    return arguments


class PartialSchemas:
    """Makes the fields of a body optional, in each object that the server merges."""

    def __init__(self, exact: ExactSchemas, schemas: Schemas) -> None:
        self._definitions, self._schemas = exact.definitions, schemas
        self._names: dict[str, str] = {}
        self._pending: list[str] = []

    def plan(self, plan: BodyPlan) -> BodyPlan:
        inputs = [self._input(each) for each in plan.inputs]
        while self._pending:
            name = self._pending.pop()
            self._definitions[self._names[name]] = self._partial(self._definitions[name])
        return replace(plan, inputs=inputs, rules={})

    def _input(self, whole: Input) -> Input:
        return replace(whole, schema=self._partial(whole.schema), required=False, default=None)

    def _partial(self, schema: ExactSchema) -> ExactSchema:
        shapes = branches(schema, self._definitions)
        if sum(each.get("type") == "object" for each in shapes) != 1:
            # A list, or one of several kinds of object, is given whole.
            return {key: value for key, value in schema.items() if key != "default"}
        partial = {key: value for key, value in schema.items() if key not in _OF_THE_WHOLE}
        if "$ref" in schema:
            return partial | reference_to(self._name(target_of(schema)))
        for key in ("anyOf", "allOf"):
            if key in schema:
                partial[key] = [self._partial(each) for each in schema[key]]
        if "properties" in schema:
            partial["properties"] = {k: self._partial(v) for k, v in schema["properties"].items()}
        if isinstance(others := schema.get("additionalProperties"), dict) and others:
            partial["additionalProperties"] = {"anyOf": [self._partial(others), NULL]}
        return partial

    def _name(self, name: str) -> str:
        if name not in self._names:
            self._names[name] = self._schemas.new_name(f"{name}_partial", self._schemas.place(name))
            self._pending.append(name)
        return self._names[name]


def _unwritable_fields(body: Shape, reply: Shape) -> tuple[str, ...]:
    """What a merge must not send back, as `parent.name`: read-only, or only in the reply's schema.

    A nested field that neither schema has may be a custom attribute, so it is not listed.
    """
    writable, read_only, closed = set[str](), set[str](), set[str]()
    for parent, shape in _objects([("", body)], lambda name: True):
        if not shape.is_open:
            closed.add(parent)
        for name, field in shape.fields.items():
            (read_only if field.keywords.get("readOnly") else writable).add(_joined(parent, name))
    starts = [("", shape) for shape in (reply, *reply.fields.values())]
    if len(body.fields) == 1 and body.fields.keys().isdisjoint(reply.fields):
        # Only the body has an envelope.
        starts += [(wrapper, shape) for wrapper in body.fields for _, shape in starts]
    shown = {
        _joined(parent, name)
        for parent, shape in _objects(starts, closed.__contains__)
        if parent
        for name in shape.fields
    }
    return tuple(sorted((read_only | shown) - writable))


def _json_body(write: Operation, reader: OpenApi3) -> RaisedSchema:
    if body := reader.body(write):
        for media_type in body.content:
            if ("json" in media_type or "*" in media_type) and "json-patch" not in media_type:
                return reader.media(body, media_type).schema
    return {}


def _objects(
    starts: list[tuple[str, Shape]], enters: Callable[[str], bool]
) -> Iterator[tuple[str, Shape]]:
    """Each object that has fields, under the name of the field that holds it or its list."""
    pending, seen = list(starts), set()
    for parent, shape in pending:
        if (key := (parent, tuple(shape.names) or _branch_ids(shape.schema))) in seen:
            continue
        seen.add(key)
        if shape.items:
            pending.append((parent, shape.items))
        if shape.fields:
            yield parent, shape
            pending += [(name, field) for name, field in shape.fields.items() if enters(name)]


def _branch_ids(schema: RaisedSchema) -> frozenset[str | int]:
    """Identifies a schema with no name, such as `Node or null`, through which a type may recur."""
    # Pooling and merging make these wrappers anew each time, so only what they hold identifies one.
    if list(schema) in (["anyOf"], ["allOf"]):
        [parts] = schema.values()
        return frozenset(each for part in parts for each in _branch_ids(part))
    return frozenset([schema.get("$ref", id(schema))])


def _joined(parent: str, name: str) -> str:
    return f"{parent}.{name}" if parent else name
