"""Tools that the server itself provides. Every conversation pays for their words, so be brief."""

from __future__ import annotations

from collections.abc import Container

from .listing import TOKEN_ARGUMENT
from .model import CONFIRMATION_TOKEN, SELECT, Schema, Tool

_TEXT, _COUNT = {"type": "string"}, {"type": "integer", "minimum": 0}
_SELECT = {**_TEXT, "description": "JMESPath that picks from the reply."}
_READ_RESULT: Schema = {
    "result": {**_TEXT, "description": "The handle that a result gave."},
    "path": {**_TEXT, "description": "A part, such as items[3].log."},
    "offset": {"type": "integer", "description": "Items or characters to skip; negative: the end."},
    "find": {**_TEXT, "description": "Only lines or items with this text."},
    SELECT: _SELECT,
}
_SAVING: Schema = {
    "save": {**_TEXT, "description": "Saves that part under this file name instead."},
    "decode_base64": {"type": "boolean", "description": "With save: the part is a base64 string."},
}
_CALL: Schema = {"name": _TEXT, "arguments": {"type": "object"}, SELECT: _SELECT}


def built_in(
    name: str, description: str, properties: Schema, writes: bool = False, required: int = 1
) -> Tool:
    """`required` is how many of its first arguments a call must give."""
    schema: Schema = {"type": "object", "properties": properties}
    if required:
        schema["required"] = list(properties)[:required]
    return Tool(
        name=name,
        title=name.replace("_", " ").capitalize(),
        description=description,
        category="Built in",
        read_only=not writes,
        destructive=writes,
        idempotent=not writes,
        input_schema=schema,
        exact_schema={"required": [], **schema, "additionalProperties": False},
    )


def reader_tool(taken: Container[str], saves: bool = False) -> Tool:
    """`read_result`, under another name if the API has a tool of that one."""
    return built_in(
        "read_kept_result" if "read_result" in taken else "read_result",
        "Read or search what a result left out, without calling the API again.",
        {**_READ_RESULT, **(_SAVING if saves else {})},
    )


SEARCH_TOOLS = built_in(
    "search_tools",
    "Start here, with no arguments, for the names of this API's other tools. If no name fits, "
    "search with a query.",
    {
        "category": _TEXT,
        "query": {**_TEXT, "description": "What the user wants, in plain words."},
        "limit": {"type": "integer", "minimum": 1, "maximum": 50},
        "offset": _COUNT,
    },
    required=0,
)
DESCRIBE_TOOL = built_in(
    "describe_tool",
    "Get the arguments and the reply's fields of one tool, or of several at once.",
    {
        "name": {"anyOf": [_TEXT, {"type": "array", "items": _TEXT}]},
        "path": {**_TEXT, "description": "Opens an outlined argument, such as filter.state."},
        "offset": _COUNT,
    },
)
CALL_READ_TOOL = built_in("call_read_tool", "Call a tool that only reads.", _CALL)
CALL_WRITE_TOOL = built_in(
    "call_write_tool",
    "Call a tool that writes. Some need the user's confirmation first.",
    {**_CALL, CONFIRMATION_TOKEN: TOKEN_ARGUMENT},
    writes=True,
)
APPLY_PLAN = built_in(
    "apply_plan",
    "Send the writes that run_script planned.",
    {"plan": _TEXT, CONFIRMATION_TOKEN: TOKEN_ARGUMENT},
    writes=True,
).model_copy(update={"requires_confirmation": True})

_PLANS = (
    "await api.update_item(id='7', tag='x')  # a write returns None and joins a plan, which "
    "apply_plan sends with one approval\n"
)
_FILES = (
    "await files.read(name), files.write(name, text_or_bytes), files.read_csv(name), "
    "files.write_csv(name, dicts)\n"
)


def script_tool(plans: bool, files: bool) -> Tool:
    """`run_script`, which tells only of what this server has."""
    return built_in(
        "run_script",
        f"Run Python over this API, to join, count or {'change' if plans else 'filter'} many "
        "records in one call. Each tool is a method of api, and gives its whole reply, which "
        "describe_tool outlines. The last expression is the result.\n\n"
        "item = await api.get_item(id='7')\n"
        "async for page in api.pages(api.list_items, state='open'): ...\n"
        f"{_PLANS * plans}{_FILES * files}\n"
        "A failed call raises ApiError. No network, yield or del. It can import asyncio (for "
        "gather), json, re, math, datetime, collections, itertools and statistics.",
        {"code": _TEXT},
    )


CALL_UNCHECKED = built_in(
    "call_unchecked",
    "Only when a tool's schema is wrong: sends that tool's request with this query and body, "
    "adding no defaults and merging nothing.",
    {
        "name": _TEXT,
        "arguments": {"type": "object", "description": "Only those for the path and headers."},
        "query": {"type": "object"},
        "body": {
            "anyOf": [_TEXT, {"type": "object"}, {"type": "array", "items": {}}],
            "description": "JSON, text or a form's fields. A file is {base64 or text, filename}.",
        },
        "content_type": _TEXT,
        CONFIRMATION_TOKEN: TOKEN_ARGUMENT,
    },
    writes=True,
    # Only a marker, for a client that confirms by itself. The named tool decides whether to ask.
).model_copy(update={"confirm_when": {"name": ("*",)}})
UNCHECKED_HINT = "If the tool's schema is what is wrong, call_unchecked sends a request as written."

FOR_FINDING = (SEARCH_TOOLS, DESCRIBE_TOOL, CALL_READ_TOOL, CALL_WRITE_TOOL)
"""Offered where some tool is not listed."""
FOR_SCRIPTS = (DESCRIBE_TOOL, script_tool(plans=True, files=False), APPLY_PLAN)
"""Offered where scripts are on."""
