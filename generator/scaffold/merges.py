"""Drafts `merge` for a PUT whose record a GET of the same path gives."""

from __future__ import annotations

from collections.abc import Mapping

from ..compiler.partial_writes import record_path, record_reads, with_read
from ..compiler.risk import CREATING
from ..compiler.tools import ToolBuilder
from ..compiler.wording import Wording
from ..diagnostics import DiagnosticError
from ..runtime.catalog.model import Json, Merge, Tool
from ..runtime.catalog.records import record_in
from ..runtime.catalog.schemas import members
from ..spec.model import Operation, RaisedSchema

_ENVELOPE_DEPTH = 3


class Merges:
    """Tells which writes can merge, from the reads that they may use."""

    def __init__(self, reads: Mapping[Operation, Tool], builder: ToolBuilder) -> None:
        self._tools, self._reads, self._builder = reads, record_reads(reads), builder

    def fits(self, operation: Operation, write: Tool) -> bool:
        read = self._reads.get(record_path(operation))
        if operation.method != "PUT" or read is None or self._may_create(operation):
            return False
        if write.read_only or "merge" in operation.keys.model_fields_set:
            return False
        if (body := self._builder.record_schema(operation)) is None:
            return False
        try:
            merging = write.model_copy(update={"merge": Merge(body=body)})
            with_read(merging, operation, self._tools[read])
        except DiagnosticError:
            return False
        definitions = self._builder.exact.definitions
        reply = self._skeleton(self._builder.replies.schema(read), _ENVELOPE_DEPTH) or {}
        record, fields = record_in(reply, body, definitions), members(body, definitions)
        if len(fields) == 1:
            # The one field is an envelope, or else there is nothing to keep.
            [(wrapper, schemas)] = fields.items()
            record, fields = record.get(wrapper) or {}, members({"anyOf": schemas}, definitions)
        # With most fields missing, the body is a command, and not the record.
        return len(fields.keys() & record.keys()) * 2 >= len(fields) > 1

    def _may_create(self, operation: Operation) -> bool:
        """A record that doesn't exist yet can't be read, so a merge could never create it."""
        wording = Wording.of(operation)
        verbs = {*wording.name, wording.opening, *wording.sentence[1:3]}
        creates = not verbs.isdisjoint({*CREATING, "upsert"})
        return creates or "201" in self._builder.replies.statuses(operation)

    def _skeleton(self, schema: RaisedSchema, depth: int) -> dict[str, Json] | None:
        """A reply of this schema with nothing but its keys. None for what is no object."""
        fields = self._builder.replies.shape(schema)[0].get("properties", {}) if depth else {}
        return {name: self._skeleton(each, depth - 1) for name, each in fields.items()} or None
