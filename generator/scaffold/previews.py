"""Drafts `preview` for a write whose item can be read, so that the dialog names the item."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ..compiler.follow_ups import matching_arguments
from ..compiler.replies import Replies
from ..compiler.words import joined_words
from ..runtime.catalog.model import Json, Tool
from ..runtime.values.request import PLACEHOLDER
from ..spec.model import Operation, RaisedSchema

# Best first, as a name's words joined in lower case.
_NAMING = (
    *("name", "title", "displayname", "fullname", "friendlyname", "subject", "label", "username"),
    *("login", "email", "filename", "originalfilename", "hostname", "domain", "summary", "slug"),
)
_COMMON_FIELDS = ["name", "title", "display_name", "subject", "email"]
_MAX_FIELDS = 2
# The item's path, then at most one word for what is done to it: `/homes/{id}/cancel`.
_ITEM = re.compile(r"(.*\{\})(?:(?:/actions)?[/:][\w-]+)?(?:\.json)?/?")


class Previews:
    """Drafts previews from the reads that a dialog may use."""

    def __init__(self, reads: Mapping[Operation, Tool], replies: Replies) -> None:
        self._replies = replies
        self._gets = {
            _pattern(tool).removesuffix("/").removesuffix(".json"): (operation, tool)
            for operation, tool in reads.items()
            if operation.method == "GET" and tool.is_plain_read
        }

    def draft(self, write: Tool) -> tuple[Json, str] | None:
        """The value of `preview`, and the reason for it."""
        match = _ITEM.fullmatch(_pattern(write))
        if not match or match[1] not in self._gets:
            return None
        operation, read = self._gets[match[1]]
        if not matching_arguments(write, read).keys() >= set(read.exact_schema.get("required", ())):
            return None
        reply = self._replies.schema(operation)
        fields, reason = self._naming_fields(reply), "the same item has a GET that names it"
        if not reply and self._replies.may_be_json(operation):
            fields, reason = _COMMON_FIELDS, "the item's GET has no schema, so check these fields"
        return ({"operation": operation.route, "fields": fields}, reason) if fields else None

    def _naming_fields(self, reply: RaisedSchema) -> list[str]:
        fields = dict(self._replies.fields(reply))
        if names := _names_among(fields):
            return names
        # Only an envelope is looked into. In a record, `owner.name` would name something else.
        inner = [name for name, shape in fields.items() if "properties" in shape]
        wrappers = [name for name in inner if name in ("data", "result", "metadata")]
        if not wrappers and len(inner) == 1 and len(fields) <= 3 and "id" not in fields:
            wrappers = inner
        return [
            f"{wrapper}.{name}"
            for wrapper in wrappers[:1]
            for name in _names_among(dict(self._replies.fields(fields[wrapper])))
        ]


def _pattern(tool: Tool) -> str:
    return PLACEHOLDER.sub("{}", tool.endpoint.path) if tool.endpoint else ""


def _names_among(fields: dict[str, RaisedSchema]) -> list[str]:
    texts = {joined_words(k): k for k, shape in fields.items() if shape.get("type") == ["string"]}
    return [texts[name] for name in _NAMING if name in texts][:_MAX_FIELDS]
