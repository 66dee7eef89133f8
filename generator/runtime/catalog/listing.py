"""A tool as `tools/list` shows it."""

from __future__ import annotations

import re

from .model import ALL_PAGES, CONFIRMATION_TOKEN, PAGE, SELECT, Json, Schema, Tool
from .outlines import kinds_of
from .portable import shorten_prose

MAX_DESCRIPTION = 2048
CONFIRMATION_NOTICE = "Requires confirmation: the user must agree before this is done."
SOME_CALLS_NOTICE = "Some calls require the user's confirmation."
MERGE_NOTICE = "Give only the fields to change; the rest are kept. A list is replaced whole."
REPLACE_NOTICE = "Give every field: one that is left out may be reset."
TOKEN_ARGUMENT = {
    "type": "string",
    "description": "Only if a result gave one, and the user agreed.",
}
ALL_PAGES_ARGUMENT = {"type": "boolean", "description": "Gets every page, as one list."}
_PAGE_ARGUMENT = {"type": "string", "description": "From the previous page."}
_TELLING_FIELDS = ("id", "name", "title", "status", "state")
_IDENTIFIER = re.compile(r"[A-Za-z_][A-Za-z0-9_]{0,30}")


def framing(tool: Tool) -> tuple[str, str]:
    """The text before and after the description. It is never cut: models see no markers."""
    notice = CONFIRMATION_NOTICE if tool.requires_confirmation else SOME_CALLS_NOTICE
    before = f"{notice}\n\n" if tool.may_ask else ""
    before += "Deprecated. " if tool.deprecated else ""
    phrases = "".join(f"\n- {phrase}" for phrase in tool.intent_examples)
    waits = tool.wait and tool.wait.is_expected
    after = "\n\nIt waits for the job to end, and returns the job's last state." if waits else ""
    after += f"\n\n{MERGE_NOTICE}" if tool.merge else ""
    after += f"\n\n{REPLACE_NOTICE}" if tool.replaces_record else ""
    return before, after + (f"\n\nUse it for requests like:{phrases}" if phrases else "")


def describe(tool: Tool, notice: str = "") -> str:
    before, after = framing(tool)
    room = MAX_DESCRIPTION - len(before) - len(notice) - len(after)
    return before + notice + shorten_prose(tool.description, room) + after


def _select_argument(tool: Tool) -> Schema:
    example = _select_example(tool.reply or {})
    such_as = f", such as {example}" if example else ""
    return {"type": "string", "description": f"JMESPath over the whole reply{such_as}."}


def _select_example(reply: Schema) -> str | None:
    """None if the document names no field: a guess would mislead."""
    if "array" in kinds_of(reply):
        inner = _some_fields(reply.get("items", {}))
        return f"[].{inner}" if inner else "[:5]"
    fields = _fields(reply)
    if fields.keys().isdisjoint(("id", "name")):
        # An envelope: its list, or else its record, is what a call is made for.
        for name, member in sorted(fields.items(), key=lambda each: "items" not in each[1]):
            if name not in ("errors", "warnings") and (
                inner := _some_fields(member.get("items", member))
            ):
                return f"{name}{'[]' * ('items' in member)}.{inner}"
    return _some_fields(reply)


def _some_fields(record: Schema) -> str | None:
    fields = _fields(record)
    telling = [name for name in _TELLING_FIELDS if name in fields]
    names = list(dict.fromkeys([*telling, *fields]))[:2]
    return "{" + ", ".join(f"{name}: {name}" for name in names) + "}" if names else None


def _fields(record: Schema) -> dict[str, Schema]:
    properties = record.get("properties", {})
    return {name: each for name, each in properties.items() if _IDENTIFIER.fullmatch(name)}


def offered_schema(tool: Tool, takes_token: bool) -> Schema:
    """The tool's published schema, with the arguments that the server adds."""
    added = {SELECT: _select_argument(tool)} if tool.offers_select else {}
    if tool.pagination:
        added |= {ALL_PAGES: ALL_PAGES_ARGUMENT}
        added |= {PAGE: _PAGE_ARGUMENT} if tool.pagination.style not in ("page", "offset") else {}
    if takes_token and (tool.may_ask or tool.merge):
        added[CONFIRMATION_TOKEN] = TOKEN_ARGUMENT
    schema = tool.input_schema
    return {**schema, "properties": {**schema.get("properties", {}), **added}} if added else schema


def listed(tool: Tool, confirm: str = "ask", notice: str = "") -> Json:
    """`confirm` is the setting of that name."""
    entry = {
        "name": tool.name,
        "title": tool.title,
        "description": describe(tool, notice),
        "inputSchema": offered_schema(tool, takes_token=confirm in ("ask", "token")),
        "annotations": {
            "title": tool.title,
            "readOnlyHint": tool.read_only,
            "destructiveHint": tool.destructive,
            "idempotentHint": tool.idempotent,
            "openWorldHint": True,
        },
        "_meta": {
            "x-mcp": {
                "intent_examples": list(tool.intent_examples),
                # A client that confirms by itself can't tell which calls ask, so all do.
                "requires_confirmation": tool.requires_confirmation
                or (confirm == "client" and bool(tool.confirm_when or tool.merge)),
                "read_only": tool.read_only,
                "category": tool.category,
                "since_version": tool.since_version,
            }
        },
    }
    if tool.output_schema:
        entry["outputSchema"] = tool.output_schema
    return entry
