"""What the document says of an operation's reply. Nothing here can make a tool fail."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache, cached_property

from ..diagnostics import DiagnosticError
from ..runtime.catalog.model import Schema
from ..runtime.catalog.outlines import NO_CONTENT
from ..runtime.values.request import HEADER_NAME
from ..spec.model import Operation
from ..spec.openapi3 import OpenApi3
from .merging import Merger
from .reply_outlines import MAX_DESCRIBED, MAX_OUTLINED, outline
from .shapes import Shape, Shapes

CORRECT_THE_REPLY = "Correct it, or add it to the reply's schema with an overlay."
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
    """The replies of one document. What they share is read only once."""

    def __init__(self, reader: OpenApi3) -> None:
        self.reader, self.shapes = reader, Shapes(Merger(reader.schemas))
        self.of = cache(lambda operation: Reply(self, operation))
        self.outline = cache(outline)


@dataclass
class Reply:
    """Describes the reply of one operation."""

    replies: Replies
    operation: Operation

    @cached_property
    def accept(self) -> str:
        offered = self.replies.reader.reply_media_types(self.operation)
        offered = [each for each in offered if re.fullmatch(r"[\w.+*-]+/[ -~]+", each, re.ASCII)]
        as_json = [each for each in offered if re.match(r"[^;*]*[/+]json\b(?!-)", each)]
        if as_json:
            return "application/json" if "application/json" in as_json else as_json[0]
        return ", ".join(dict.fromkeys(offered)) or "*/*"

    @property
    def may_be_json(self) -> bool:
        return bool(self.shape.schema or re.search(r"json|\*/\*", self.accept))

    @cached_property
    def statuses(self) -> set[str]:
        return set(self.replies.reader.responses(self.operation))

    @property
    def has_no_content(self) -> bool:
        return {status for status in self.statuses if status.startswith("2")} == {"204"}

    @property
    def headers(self) -> tuple[str, ...]:
        responses = self.replies.reader.responses(self.operation).values()
        names = {name.lower(): name for response in responses for name in response.headers}
        return tuple(
            name
            for key, name in names.items()
            if key not in _FRAMING and HEADER_NAME.fullmatch(name)
        )

    def redirect_outcomes(self, read_only: bool) -> tuple[int, ...]:
        """The 3xx statuses that end the call well. In doubt, a status is left out."""
        is_read = read_only and self.operation.method in ("GET", "HEAD")
        # 301 and 308 are moves by definition, and after 307 a write is still to be done.
        possible = ("300", "302", "303", "304", "307") if is_read else ("300", "302", "303", "304")
        outcomes = []
        for status, response in self.replies.reader.responses(self.operation).items():
            if status not in possible or _FAILURE.search(response.description):
                continue
            moved = status not in ("303", "304") and _MOVE.search(response.description)
            not_done = not is_read and _NOT_DONE.search(response.description)
            if not moved and not not_done:
                outcomes.append(int(status))
        return tuple(sorted(outcomes))

    @cached_property
    def shape(self) -> Shape:
        try:
            return self.replies.shapes.of(self.replies.reader.json_reply(self.operation))
        except DiagnosticError:
            return self.replies.shapes.of({})

    @cached_property
    def all_shapes(self) -> list[Shape]:
        """One for each successful status, where they differ."""
        schemas = self.replies.reader.json_replies(self.operation)
        try:
            return [self.replies.shapes.of(each) for each in schemas]
        except DiagnosticError:
            return []

    def outline(self, exposed_as: Operation) -> Schema:
        """With an output schema, it has every field of that schema, for `diff` to compare."""
        if not self.shape.schema:
            return NO_CONTENT if self.has_no_content else {}
        room = MAX_DESCRIBED if exposed_as.inherited.output_schema else MAX_OUTLINED
        return self.replies.outline(self.shape, room)
