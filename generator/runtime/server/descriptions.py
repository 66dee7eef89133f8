"""Answers `describe_tool`, within a fixed number of characters for each tool."""

from __future__ import annotations

import re
from collections.abc import Callable, Container

from ..calls.file_arguments import offering_paths
from ..calls.pipeline import Pipeline
from ..catalog.listing import describe, offered_schema
from ..catalog.model import Json, Schema, Tool
from ..catalog.outlines import outline
from ..catalog.portable import CUT_MARK, MAX_BYTES, fit, publish, shorten_prose, without_root_unions
from ..catalog.schemas import Definitions, reachable
from ..errors import InvalidArgumentsError, ToolError
from ..results.blocks import Result, text_block
from ..values import jsontext
from ..values.caller import Caller, RequestContext
from .finding import markers_of, route_to, tool_named
from .scripting import Scripts
from .sketches import condensed, field_names, part_at, top_level, with_outlines, without_repeats

MAX_TOOLS = 20
MAX_CHARS = 8000

_MAX_TOTAL_CHARS = 2 * MAX_CHARS
_MAX_PROSE_CHARS = 2500
_MAX_ENTRY_CHARS = 300
_MAX_REPLY_CHARS = 450
_MAX_REPLY_PART_CHARS = 7000
_REPLY_PATH = "_returns"
_NOTE = "Shortened. For more of a field, give its path, such as a or a.b."
_NO_ROOM = "This answer is full. Ask for this tool again."


class Descriptions:
    """Describes the tools that a caller may see."""

    def __init__(self, pipeline: Pipeline, unlisted: Container[str], scripts: Scripts | None):
        self._pipeline, self._unlisted, self._scripts = pipeline, unlisted, scripts

    async def describe(self, arguments: dict[str, Json], context: RequestContext) -> Result:
        """One name gets an object, and several get a list."""
        given = arguments["name"]
        # Some clients send a list as text, and no name has a comma or a bracket.
        names = given if isinstance(given, list) else re.findall(r"""[^\s,"'\[\]]+""", given)
        if not 0 < len(names) <= MAX_TOOLS:
            raise InvalidArgumentsError(f"Give from 1 to {MAX_TOOLS} names.")
        if names == [given]:
            return Result(text_block(jsontext.dumps(self._one(given, arguments, context.caller))))
        answers, room, schemas = [], _MAX_TOTAL_CHARS, dict[str, Schema]()
        for name in dict.fromkeys(names):
            try:
                about = self._one(name, arguments, context.caller)
                if schema := about.get("inputSchema"):
                    about["inputSchema"] = without_repeats(schema, schemas)
                if len(answer := jsontext.dumps(about)) > room:
                    raise ToolError(_NO_ROOM)
                schemas[about["name"]] = schema or {}
            except ToolError as error:
                answer = jsontext.dumps({"name": name[:100], "error": str(error)[:300]})
            answers.append(answer)
            room -= len(answer)
        return Result(text_block(f"[{','.join(answers)}]"))

    def _one(self, name: str, arguments: dict[str, Json], caller: Caller) -> Json:
        registry, tool = self._pipeline.registry, tool_named(self._pipeline, name, caller)
        if not registry.shows(tool, caller):
            registry.policy.require_scopes(tool, caller)
        path, offset = arguments.get("path"), int(arguments.get("offset", 0))
        if path == _REPLY_PATH:
            return _reply_part(tool, offset)
        schema, definitions = offered_schema(tool, takes_token=False), registry.definitions(tool)
        # The published schema has all the prose, unless it was cut. Then the exact one has.
        if was_cut := publish(tool.exact_schema, definitions)[1]:
            schema = _uncut(tool, schema)
            if self._pipeline.project.settings.files_dir:
                used = reachable([schema], definitions)
                definitions = {name: offering_paths(each) for name, each in used.items()}
                schema = offering_paths(schema)
        if path:
            head = {"name": tool.name, "path": _shortened(path, _MAX_ENTRY_CHARS)}
            return _fitted(head, "schema", part_at(path, schema, definitions), definitions, offset)
        head = self._head(tool, caller)
        return _fitted(head, "inputSchema", schema, definitions, offset, is_published=not was_cut)

    def _head(self, tool: Tool, caller: Caller) -> Json:
        """All but the schema, which gets the room that this leaves."""
        prose = _shortened(describe(tool), _MAX_PROSE_CHARS)
        is_said = tool.title.removesuffix("…").casefold() in prose.casefold()
        return {
            "name": tool.name,
            **({} if is_said else {"title": _shortened(tool.title, _MAX_ENTRY_CHARS)}),
            "description": prose,
            "call_with": route_to(tool) if tool.name in self._unlisted else tool.name,
            **markers_of(tool, self._pipeline.registry, caller),
            **(self._scripts.usage(tool) if self._scripts else {}),
            **({"returns": _reply_outline(tool.reply)} if tool.reply else {}),
        }


def _uncut(tool: Tool, offered: Schema) -> Schema:
    """The exact schema, with the arguments that are offered."""
    exact, shown = without_root_unions(tool.exact_schema), tool.input_schema
    fields = exact.get("properties", {})
    if "properties" in shown:
        fields = {name: fields[name] for name in shown["properties"] if name in fields}
    return {**exact, "properties": {**offered.get("properties", {}), **fields}}


def _fitted(
    head: Json,
    key: str,
    schema: Schema,
    definitions: Definitions,
    offset: int,
    is_published: bool = False,
) -> Json:
    """The schema in as much detail as fits. What that hides of its top level is listed."""
    room = MAX_CHARS - _size({**head, key: {}, "note": _NOTE, "next_offset": 10**9})
    detailed, is_cut = (schema, False) if is_published else fit(schema, definitions, MAX_BYTES)
    detailed = condensed(detailed)
    shown = with_outlines(detailed)
    if _size(shown) > room:
        shown, _ = fit(schema, definitions, room)
    elif not is_cut:
        return {**head, key: shown, **({} if shown == detailed else {"note": _NOTE})}
    entries = top_level(schema, definitions)
    if set(entries) <= set(top_level(shown, {})):
        return {**head, key: shown, "note": _NOTE}
    page = _page(entries[offset:], room // 2)
    shown, _ = fit(schema, definitions, room - _size(page))
    end = offset + sum(map(len, page.values()))
    more = {"next_offset": end} if end < len(entries) else {}
    return {**head, key: shown, "note": _NOTE, **page, **more}


def _page(entries: list[tuple[str, str]], room: int) -> dict[str, list[Json]]:
    page: dict[str, list[Json]] = {}
    for key, text in entries:
        entry = jsontext.loads(text) if key == "values" else text
        if _size(entry) > _MAX_ENTRY_CHARS:
            entry = f"{text[:40]}… ({CUT_MARK})"
        room -= _size(entry) + 1 + (0 if key in page else _size({key: []}))
        if room < 0:
            break
        page.setdefault(key, []).append(entry)
    return page


def _reply_outline(reply: Schema) -> str:
    """With types if it is short, and otherwise the names of its outer fields."""
    if _size(whole := outline(reply)) <= _MAX_REPLY_CHARS:
        return whole
    names = _shortened(field_names(reply, _MAX_REPLY_CHARS), 3 * _MAX_REPLY_CHARS)
    return f"{names} (the path {_REPLY_PATH} gives all of it)"


def _reply_part(tool: Tool, offset: int) -> Json:
    whole = outline(tool.reply) if tool.reply else ""
    part = _shortened(whole[offset:], _MAX_REPLY_PART_CHARS, lambda text, end: text[:end])
    more = {"next_offset": end} if (end := offset + len(part)) < len(whole) else {}
    return {"name": tool.name, "returns": part, **more}


def _shortened(text: str, limit: int, cut: Callable[[str, int], str] = shorten_prose) -> str:
    """Measured as JSON, where a character may take six."""
    text = cut(text, limit)
    while _size(text) > limit:
        text = cut(text, len(text) * 9 // 10)
    return text


def _size(value: Json) -> int:
    return len(jsontext.dumps(value))
