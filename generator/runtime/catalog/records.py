"""Finds the record that a write's body describes, in what a read answers."""

from __future__ import annotations

from .model import Json, Schema
from .schemas import Definitions, members

_ENVELOPES = ("data", "result")


def record_in(reply: dict[str, Json], body: Schema, definitions: Definitions) -> dict[str, Json]:
    """The record, laid out as the body is. Either side may have an envelope around it."""
    fields = members(body, definitions)
    record = _unwrapped(reply, set(fields))
    if len(fields) == 1 and fields.keys().isdisjoint(record):
        [(wrapper, schemas)] = fields.items()
        if inner := members({"anyOf": schemas}, definitions):
            return {wrapper: _unwrapped(reply, set(inner))}
    return record


def _unwrapped(reply: dict[str, Json], fields: set[str]) -> dict[str, Json]:
    """Only an envelope is looked into. In a record, `owner.name` would be another's name."""
    objects = [key for key, value in reply.items() if isinstance(value, dict)]
    wrappers = [key for key in objects if key in _ENVELOPES]
    if not wrappers and len(objects) == 1 and "id" not in reply:
        wrappers = objects
    inside = (_unwrapped(reply[key], fields) for key in wrappers if key not in fields)
    return max((reply, *inside), key=lambda each: len(fields.intersection(each)))
