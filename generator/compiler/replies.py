"""What the document says of an operation's reply. Nothing here can make a tool fail."""

from __future__ import annotations

import re
from collections.abc import Iterator

from ..diagnostics import DiagnosticError
from ..runtime.catalog.model import Json, Schema
from ..runtime.catalog.outlines import NO_CONTENT
from ..runtime.catalog.portable import shorten_prose
from ..runtime.values.request import HEADER_NAME
from ..spec.model import Operation, RaisedSchema
from ..spec.openapi3 import OpenApi3
from .exact import PublishedSchema
from .merging import UNIONS, Merger
from .reply_outlines import MAX_DEPTH, ReplyOutlines

CORRECT_THE_REPLY = "Correct it, or add it to the reply's schema with an overlay."
_MAX_DESCRIBED = 120
_MAX_OUTLINED = 40
_FRAMING = {"content-type", "content-length", "content-encoding", "transfer-encoding", "connection"}
_FAILURE = re.compile(
    r"\b(log(ged)?|sign(ed)?)[ _-]?(in|on)\b|authenticat|authori[sz]|\bsso\b|error|fail|invalid"
    r"|denied|forbidden|expired|reject|unsuccessful|unable|cannot|can't|\bnot (?!modified|changed)",
    re.IGNORECASE,
)
_MOVE = re.compile(
    r"\bmoved?\b|relocat|renamed|migrat|deprecated|canonical|retry|resend|repeat", re.IGNORECASE
)
_NOT_DONE = re.compile(r"multiple|ambiguous|more than one|already exist|duplicate", re.IGNORECASE)


class Replies:
    """Describes the replies of operations."""

    def __init__(self, reader: OpenApi3) -> None:
        self._reader, self.merger = reader, Merger(reader.schemas)
        self._outlines = ReplyOutlines(self.merger)

    def accept(self, operation: Operation) -> str:
        offered = self._reader.reply_media_types(operation)
        offered = [each for each in offered if re.fullmatch(r"[\w.+*-]+/[ -~]+", each, re.ASCII)]
        as_json = [each for each in offered if re.match(r"[^;*]*[/+]json\b(?!-)", each)]
        if as_json:
            return "application/json" if "application/json" in as_json else as_json[0]
        return ", ".join(dict.fromkeys(offered)) or "*/*"

    def statuses(self, operation: Operation) -> set[str]:
        return set(self._reader.responses(operation))

    def headers(self, operation: Operation) -> tuple[str, ...]:
        responses = self._reader.responses(operation).values()
        names = {name.lower(): name for response in responses for name in response.headers}
        return tuple(
            name
            for key, name in names.items()
            if key not in _FRAMING and HEADER_NAME.fullmatch(name)
        )

    def redirect_outcomes(self, operation: Operation, read_only: bool) -> tuple[int, ...]:
        """The 3xx statuses that end the call well. In doubt, a status is left out."""
        is_read = read_only and operation.method in ("GET", "HEAD")
        # 301 and 308 are moves by definition, and after 307 a write is still to be done.
        possible = ("300", "302", "303", "304", "307") if is_read else ("300", "302", "303", "304")
        outcomes = []
        for status, response in self._reader.responses(operation).items():
            if status not in possible or _FAILURE.search(response.description):
                continue
            moved = status not in ("303", "304") and _MOVE.search(response.description)
            not_done = not is_read and _NOT_DONE.search(response.description)
            if not moved and not not_done:
                outcomes.append(int(status))
        return tuple(sorted(outcomes))

    def schema(self, operation: Operation) -> RaisedSchema:
        try:
            return self._reader.json_reply(operation)
        except DiagnosticError:
            return {}

    def schemas(self, operation: Operation) -> list[RaisedSchema]:
        """One for each successful status, where they differ."""
        try:
            return list(self._reader.json_replies(operation))
        except DiagnosticError:
            return []

    def shape(self, schema: RaisedSchema) -> tuple[RaisedSchema, list[str]]:
        """The schema's top level with all branches pooled, and the names that it goes by."""
        alternatives = self.merger.alternatives(schema)
        if not alternatives:
            return {}, []
        return _pooled(alternatives), self.merger.parts(schema)[1]

    def fields(self, schema: RaisedSchema) -> Iterator[tuple[str, RaisedSchema]]:
        for name, member in self.shape(schema)[0].get("properties", {}).items():
            yield name, self.shape(member)[0]

    def may_be_json(self, operation: Operation) -> bool:
        return bool(re.search(r"json|\*/\*", self.accept(operation)))

    def at(self, schema: RaisedSchema, dotted: str) -> RaisedSchema:
        """The shape at a dotted path; empty if it is not declared."""
        shape = self.shape(schema)[0]
        keys = [dotted] if dotted in shape.get("properties", ()) else dotted.split(".")
        for key in filter(None, keys):
            shape = self.shape(shape.get("properties", {}).get(key, {}))[0]
        return shape

    def declares(self, schema: RaisedSchema, dotted: str) -> bool:
        parent, _dot, name = dotted.rpartition(".")
        return name in self.at(schema, parent).get("properties", ())

    def may_have(
        self, schema: RaisedSchema, dotted: str, kind: str = "", through_lists: bool = False
    ) -> bool:
        """False only if the schema describes that place, and has no such field or another type."""
        shape = self.shape(schema)[0]
        if not dotted:
            implied = "object" if "properties" in shape else kind
            return not kind or "items" in shape or kind in shape.get("type", [implied])
        for _ in range(3 if through_lists else 0):
            shape = self.shape(shape["items"])[0] if "items" in shape else shape
        fields = shape.get("properties", {})
        key, _dot, rest = (dotted, "", "") if dotted in fields else dotted.partition(".")
        if key in fields:
            return self.may_have(fields[key], rest, kind, through_lists)
        if through_lists and key in ("*", "**"):
            return True
        if shape.get("additionalProperties") or "patternProperties" in shape:
            return True
        kinds = {"object", "array"} if through_lists else {"object"}
        return not fields and not kinds.isdisjoint(shape.get("type", kinds))

    def outline(self, operation: Operation, exposed_as: Operation) -> Schema:
        """With an output schema, it has every field of that schema, for `diff` to compare."""
        if schema := self.schema(operation):
            room = _MAX_DESCRIBED if exposed_as.inherited.output_schema else _MAX_OUTLINED
            return self._outlines.outline(schema, room)
        successes = {status for status in self.statuses(operation) if status.startswith("2")}
        return NO_CONTENT if successes == {"204"} else {}

    def output_schema(self, operation: Operation) -> PublishedSchema:
        """Descriptions only, since a client would reject a mismatch after the call was made."""
        schema = self.schema(operation)
        if "properties" not in self.shape(schema)[0]:
            schema = {"properties": {"result": schema}} if schema else {}
        root: Schema = {"type": "object"}
        level: list[tuple[Schema, Json]] = [(self.shape(schema)[0], root)]
        room = _MAX_DESCRIBED
        for _ in range(MAX_DEPTH):
            deeper = []
            for shape, described in level:
                if "items" in shape:
                    shape = self.shape(shape["items"])[0]
                    described = described.setdefault("items", {})
                for name, member in list(shape.get("properties", {}).items())[: max(room, 0)]:
                    inner = self.shape(member)[0]
                    entry = described.setdefault("properties", {})[name] = _described(inner)
                    deeper.append((inner, entry))
                    room -= 1
            level = deeper
        return root


def _pooled(alternatives: list[RaisedSchema]) -> RaisedSchema:
    """A field, or a list's items, may be what any alternative says. Of the rest, the first wins."""
    if len(alternatives) == 1:
        return alternatives[0]
    pooled = {key: value for each in reversed(alternatives) for key, value in each.items()}
    del pooled[UNIONS]
    fields: dict[str, list[RaisedSchema]] = {}
    for alternative in alternatives:
        for name, member in alternative.get("properties", {}).items():
            fields.setdefault(name, []).append(member)
    if fields:
        pooled["properties"] = {name: _any_of(members) for name, members in fields.items()}
    if "items" in pooled:
        pooled["items"] = _any_of([each["items"] for each in alternatives if "items" in each])
    return pooled


def _any_of(schemas: list[RaisedSchema]) -> RaisedSchema:
    return {"anyOf": schemas} if len(schemas) > 1 else schemas[0]


def _described(shape: RaisedSchema) -> PublishedSchema:
    kinds = " or ".join(shape.get("type", ()))
    prose = shorten_prose(shape.get("description", ""), 160)
    text = f"{prose} (Usually {kinds}.)".lstrip() if kinds else prose
    return {"description": text} if text else {}
