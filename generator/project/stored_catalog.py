"""Opens a `tools.json` that this or an earlier release wrote."""

from __future__ import annotations

import json
import re

from ..compiler.reply_outlines import of_kinds
from ..runtime.catalog.model import FORMAT, Catalog, Json, Schema
from ..runtime.catalog.outlines import CUT, NO_CONTENT, outline

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[\w$@-]+|\S')


def open_catalog(data: Json) -> Catalog:
    """Raises `ValueError` for one that is damaged, or of a later format."""
    try:
        if data["format"] not in (1, FORMAT):
            raise ValueError("the format is unknown")
        for tool in data["tools"]:
            if data["format"] == 1:
                described = tool["input_schema"].get("description", "")
                tool["argument_rule"] = described.partition("Example of the body's")[0].rstrip()
                if (text := tool.get("reply")) is not None:
                    tool["reply"] = _schema_of(_TOKEN.findall(text)[::-1]) if text else {}
            # The model takes any object, so this is what finds a damaged one.
            outline(tool.get("reply") or {})
    except (LookupError, TypeError, AttributeError, RecursionError) as error:
        raise ValueError("this is no catalog") from error
    return Catalog.model_validate(data)


def _schema_of(tokens: list[str]) -> Schema:
    """Format 1 stored a reply as the text of its outline. Takes one from the end of `tokens`."""

    def take(token: str) -> bool:
        return bool(tokens and tokens[-1] == token and tokens.pop())

    kinds: list[str] = []
    inside: Schema = {}
    while not kinds or take("|"):
        token = tokens.pop()
        kinds.append({"[": "array", "{": "object"}.get(token, token))
        if token == "[":
            inside["items"] = _schema_of(tokens)
            take("]")
        while token == "{" and not take("}"):
            if (key := tokens.pop()) == CUT:
                inside["additionalProperties"] = True
            elif take(":"):
                name = json.loads(key) if key.startswith('"') else key
                inside.setdefault("properties", {})[name] = _schema_of(tokens)
    return NO_CONTENT if kinds == ["nothing"] else of_kinds(kinds) | inside
