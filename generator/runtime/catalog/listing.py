"""A tool as `tools/list` shows it."""

from __future__ import annotations

from .model import CONFIRMATION_TOKEN, SELECT, Json, Tool
from .portable import shorten_prose

MAX_DESCRIPTION = 2048
CONFIRMATION_NOTICE = "Requires confirmation: the user must agree before this is done."
TOKEN_ARGUMENT = {
    "type": "string",
    "description": "Leave out at first. If the result gives a token, pass it once the user agrees.",
}
SELECT_ARGUMENT = {
    "type": "string",
    "description": "JMESPath expression that picks from the reply, such as items[].{id: id}.",
}


def framing(tool: Tool) -> tuple[str, str]:
    """The text before and after the description. It is never cut: models see no markers."""
    before = f"{CONFIRMATION_NOTICE}\n\n" if tool.requires_confirmation else ""
    before += "Deprecated. " if tool.deprecated else ""
    phrases = "".join(f"\n- {phrase}" for phrase in tool.intent_examples)
    return before, f"\n\nUse it for requests like:{phrases}" if phrases else ""


def describe(tool: Tool, notice: str = "") -> str:
    before, after = framing(tool)
    room = MAX_DESCRIPTION - len(before) - len(notice) - len(after)
    return before + notice + shorten_prose(tool.description, room) + after


def listed(tool: Tool, takes_token: bool = True, notice: str = "") -> Json:
    added = {}
    if tool.select:
        added[SELECT] = SELECT_ARGUMENT
    if tool.requires_confirmation and takes_token:
        added[CONFIRMATION_TOKEN] = TOKEN_ARGUMENT
    schema = tool.input_schema
    if added:
        schema = {**schema, "properties": {**schema.get("properties", {}), **added}}
    entry = {
        "name": tool.name,
        "title": tool.title,
        "description": describe(tool, notice),
        "inputSchema": schema,
        "annotations": {
            "readOnlyHint": tool.read_only,
            "destructiveHint": tool.destructive,
            "idempotentHint": tool.idempotent,
            "openWorldHint": True,
        },
        "_meta": {
            "x-mcp": {
                "intent_examples": list(tool.intent_examples),
                "requires_confirmation": tool.requires_confirmation,
                "read_only": tool.read_only,
                "category": tool.category,
                "since_version": tool.since_version,
            }
        },
    }
    if tool.output_schema:
        entry["outputSchema"] = tool.output_schema
    return entry
