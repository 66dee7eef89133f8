"""Outlines a schema in text, for a body that the caller must write itself."""

from __future__ import annotations

from collections.abc import Iterator

from ..runtime.values.jsontext import scalar_text
from ..spec.model import RaisedSchema
from ..spec.schemas import XML
from .merging import Merger

_MAX_LENGTH = 1200
_MAX_DEPTH = 5


def outline(schema: RaisedSchema, merger: Merger, as_xml: bool) -> str:
    """Such as `<pet id="integer"><name>string</name></pet>` or `{id: integer, name?: string}`."""
    names = merger.parts(schema)[1]
    root = names[0] if names else "root"
    text = ""
    for piece in _xml(schema, root, merger, 0) if as_xml else _plain(schema, merger, 0):
        if len(text) + len(piece) > _MAX_LENGTH:
            return f"{text}…"
        text += piece
    return text


def _fields(shape: RaisedSchema, merger: Merger) -> dict[str, RaisedSchema]:
    fields = shape.get("properties", {}).items()
    return {name: field for name, field in fields if "readOnly" not in merger.shallow(field)}


def _kind(shape: RaisedSchema) -> str:
    values = shape.get("enum") or shape.get("type") or ["any"]
    return "|".join(map(scalar_text, values[:10]))


def _plain(schema: RaisedSchema, merger: Merger, depth: int) -> Iterator[str]:
    for index, shape in enumerate(merger.forms(schema)):
        yield "|" if index else ""
        if depth < _MAX_DEPTH and "items" in shape:
            yield "["
            yield from _plain(shape["items"], merger, depth + 1)
            yield "]"
        elif depth < _MAX_DEPTH and (fields := _fields(shape, merger)):
            for at, (name, field) in enumerate(fields.items()):
                optional = "" if name in shape.get("required", ()) else "?"
                yield f"{', ' if at else '{'}{name}{optional}: "
                yield from _plain(field, merger, depth + 1)
            yield "}"
        else:
            yield _kind(shape)


def _xml(schema: RaisedSchema, name: str, merger: Merger, depth: int) -> Iterator[str]:
    for index, shape in enumerate(merger.forms(schema)):
        yield " or " if index else ""
        yield from _xml_form(shape, name, merger, depth)


def _xml_form(shape: RaisedSchema, name: str, merger: Merger, depth: int) -> Iterator[str]:
    hints = shape.get(XML, {})
    fields = _fields(shape, merger) if depth < _MAX_DEPTH else {}
    is_list = "items" in shape and depth < _MAX_DEPTH
    if is_list and depth and not hints.get("wrapped"):
        yield from _xml(shape["items"], name, merger, depth + 1)
        yield "…"
        return
    tag = _xml_name(shape, name)
    yield f"<{tag}"
    if namespace := hints.get("namespace"):
        yield f' xmlns{":" + hints["prefix"] if hints["prefix"] else ""}="{namespace}"'
    for key in list(fields):
        if (field := merger.forms(fields[key])[0]).get(XML, {}).get("attribute"):
            yield f' {_xml_name(field, key)}="{_kind(field)}"'
            del fields[key]
    yield ">"
    if is_list:
        yield from _xml(shape["items"], name, merger, depth + 1)
        yield "…"
    elif not fields and "properties" not in shape:
        yield _kind(shape)
    for key, field in fields.items():
        yield from _xml(field, key, merger, depth + 1)
    yield f"</{tag}>"


def _xml_name(shape: RaisedSchema, default: str) -> str:
    hints = shape.get(XML, {})
    return ":".join(filter(None, (hints.get("prefix"), hints.get("name") or default)))
