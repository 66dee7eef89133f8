"""Which fields of a record a merge must not send back."""

from __future__ import annotations

from collections.abc import Callable, Iterator

from ..spec.model import Operation, RaisedSchema
from ..spec.openapi3 import OpenApi3
from .replies import Replies


def unwritable_fields(
    write: Operation, read: Operation, reader: OpenApi3, replies: Replies
) -> tuple[str, ...]:
    """As `parent.name`: those that are read-only, or that only the reply's schema has.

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
        if names and (parent, *names) in seen:
            continue
        seen.add((parent, *names))
        if "items" in shape:
            pending.append((parent, shape["items"]))
        if fields := shape.get("properties"):
            yield parent, shape
            pending += [(name, member) for name, member in fields.items() if enters(name)]


def _joined(parent: str, name: str) -> str:
    return f"{parent}.{name}" if parent else name
