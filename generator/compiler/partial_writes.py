"""The `merge` key: a write whose body may be given in part, and the read that gives the rest."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

from ..diagnostics import DiagnosticError
from ..runtime.catalog.model import Merge, Tool
from ..runtime.catalog.schemas import CONDITIONS, branches, reference_to, target_of
from ..runtime.values.request import PLACEHOLDER
from ..spec.model import Operation, RaisedSchema
from ..spec.openapi3 import OpenApi3
from ..spec.schemas import Schemas
from .bodies import BodyPlan
from .exact import ExactSchema, ExactSchemas
from .follow_ups import matching_arguments
from .inputs import Input
from .keywords import NULL
from .replies import Replies

# These speak of the whole object. A default would also claim that a field left out is reset.
_OF_THE_WHOLE = ("required", "minProperties", "dependentRequired", "default", *CONDITIONS)


def record_reads(operations: Iterable[Operation]) -> dict[str, Operation]:
    """Each GET, by the `record_path` of the writes that it can serve."""
    return {record_path(each): each for each in operations if each.method == "GET"}


def record_path(operation: Operation) -> str:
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


def with_read(
    write: Tool, operation: Operation, read: Tool, unwritable: tuple[str, ...] = ()
) -> Tool:
    """Completes the write's `merge`."""
    assert write.merge is not None
    if not read.is_plain_read:
        raise cannot_merge(operation, f"needs a read that asks no confirmation, not {read.name}")
    in_body = {each.name for each in write.arguments if each.location == "field"}
    conditional = {a.name for a in read.arguments if a.key.lower().startswith("if-")}
    arguments = {
        name: own
        for name, own in matching_arguments(write, read).items()
        if own not in in_body and name not in conditional
    }
    if missing := [name for name in read.exact_schema.get("required", ()) if name not in arguments]:
        reason = f'has no value for "{missing[0]}", which {read.name} requires'
        raise cannot_merge(operation, reason, "Give it a `value` in the read's `arguments`.")
    rule = Merge(tool=read.name, arguments=arguments, body=write.merge.body, unwritable=unwritable)
    # The write's reply is often the same record, though the document may not say so.
    mask = () if write.unmasked else tuple(dict.fromkeys((*write.mask, *read.mask)))
    return write.model_copy(update={"merge": rule, "mask": mask})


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


def unwritable_fields(
    write: Operation, read: Operation, reader: OpenApi3, replies: Replies
) -> tuple[str, ...]:
    """What a merge must not send back, as `parent.name`: read-only, or only in the reply's schema.

    A nested field that neither schema has may be a custom attribute, so it is not listed.
    """
    body, reply = _json_body(write, reader), replies.schema(read)
    writable, read_only, closed = set[str](), set[str](), set[str]()
    for parent, shape in _objects([("", body)], replies, lambda name: True):
        if not shape.get("additionalProperties") and "patternProperties" not in shape:
            closed.add(parent)
        for name, member in replies.fields(shape):
            (read_only if member.get("readOnly") else writable).add(_joined(parent, name))
    top = dict(replies.fields(reply))
    starts = [("", reply), *(("", member) for member in top.values())]
    if len(fields := dict(replies.fields(body))) == 1 and fields.keys().isdisjoint(top):
        # Only the body has an envelope.
        starts += [(wrapper, schema) for wrapper in fields for _, schema in starts]
    shown = {
        _joined(parent, name)
        for parent, shape in _objects(starts, replies, closed.__contains__)
        if parent
        for name in shape["properties"]
    }
    return tuple(sorted((read_only | shown) - writable))


def _json_body(write: Operation, reader: OpenApi3) -> RaisedSchema:
    if body := reader.body(write):
        for media_type in body.content:
            if ("json" in media_type or "*" in media_type) and "json-patch" not in media_type:
                return reader.media(body, media_type).schema
    return {}


def _objects(
    starts: list[tuple[str, RaisedSchema]], replies: Replies, enters: Callable[[str], bool]
) -> Iterator[tuple[str, RaisedSchema]]:
    """Each object that has fields, under the name of the field that holds it or its list."""
    pending, seen = list(starts), set()
    for parent, schema in pending:
        shape, names = replies.shape(schema)
        if (key := (parent, tuple(names) or _branch_ids(schema))) in seen:
            continue
        seen.add(key)
        if "items" in shape:
            pending.append((parent, shape["items"]))
        if fields := shape.get("properties"):
            yield parent, shape
            pending += [(name, member) for name, member in fields.items() if enters(name)]


def _branch_ids(schema: RaisedSchema) -> frozenset[str | int]:
    """Identifies a schema with no name, such as `Node or null`, through which a type may recur."""
    if list(schema) == ["anyOf"]:
        return frozenset(each for branch in schema["anyOf"] for each in _branch_ids(branch))
    return frozenset([schema.get("$ref", id(schema))])


def _joined(parent: str, name: str) -> str:
    return f"{parent}.{name}" if parent else name
