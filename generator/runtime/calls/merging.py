"""`merge: true`: lays a call's fields over the record as it is now, so that a PUT loses nothing."""

from __future__ import annotations

import re
from dataclasses import replace

from ..catalog.model import Argument, Json, Merge, Schema, Tool
from ..catalog.records import record_in
from ..catalog.schemas import Definitions, branches, members, validator_for
from ..errors import MergeError, NotSentError, ToolError
from ..masks.names import judge_for
from ..values import jsontext
from ..values.caller import RequestContext
from ..values.jsontext import MISSING
from ..values.reply import Reply
from .arguments import MAX_NESTING
from .operations import Operations, PreparedCall

# How APIs hide a value themselves: `***`, `sk-****1a2b`, `postgres://app:****@db`, `<redacted>`.
_HIDDEN = re.compile(r"[*•]{3,}|[\[<_]*(?:redacted|REDACTED)[\]>_]*|\[FILTERED\]")
# Stars that stand apart from any word, as in a comment's banner, are only a rule.
_PARTLY_HIDDEN = re.compile(
    r"""\w(?:[*•]{4}|[ -][*•]{4,}(?![*/]))|[*•]{4}(?:\w|[ -]\d)|[:=]["' ]{0,2}[*•]{3}(?!\w)"""
)
# These are ordinary text, except under a secret's name.
_HIDDEN_SECRET = re.compile(r"(?i)[*.]{3}|…|x{6}|^\W*(?:hidden|masked|encrypted|unchanged)\W*$")
_OPEN_OBJECT = {"additionalProperties", "patternProperties"}
_MAX_FAILURE_CHARS = 1000


async def with_record(
    operations: Operations, call: PreparedCall, context: RequestContext
) -> PreparedCall:
    """The call, with the whole record to send. Its `arguments` stay free of the record's values."""
    tool, rule = call.tool, call.tool.merge
    if rule is None:
        return call
    reply, current = await _read(operations, call, rule, context)
    definitions = operations.registry.definitions(tool)
    merger = _Merger(definitions, frozenset(rule.unwritable))
    record = record_in(current, rule.body, definitions)
    body = merger.merged(given_body(tool, call.arguments), record, rule.body, "")
    merged = _with_whole_body(call, body, _etag(tool, reply))
    return replace(call, merged=merged, lost=tuple(merger.lost))


async def after_agreement(
    operations: Operations, call: PreparedCall, context: RequestContext
) -> PreparedCall:
    """Reads the record again, since a person may take minutes to answer."""
    again = await with_record(operations, call, context)
    if unagreed := [each for each in again.lost if each not in call.lost]:
        raise MergeError(
            "The record changed while the user was asked, and now more would be lost: "
            f"{', '.join(unagreed)}. Repeat the call to ask again."
        )
    return again


def explained(call: PreparedCall, reply: Reply) -> Reply:
    """The write's reply, with what the model can't know of the merge."""
    if call.merged and reply.status == 412:
        return reply.with_note(
            "The record has changed since it was read. Read it, and repeat the call if it is "
            "still wanted."
        )
    if call.lost and not reply.failure:
        return reply.with_note(f"Not sent, so perhaps reset: {', '.join(call.lost)}.")
    return reply


async def _read(
    operations: Operations, call: PreparedCall, rule: Merge, context: RequestContext
) -> tuple[Reply, dict[str, Json]]:
    """The masked reply, and the true values in it."""
    kind = NotSentError
    try:
        reply = await operations.read_record(rule, call.tool.defaults | call.arguments, context)
        if reply.status < 500 and reply.status not in (401, 429):
            kind = MergeError
        if reply.failure:
            raise ToolError(f"{reply.failure} {reply.text if reply.is_text else ''}")
        # A hook may have trimmed the reply for the model, and what it took out must be kept too.
        current = jsontext.loads(reply.as_sent.text)
        if not isinstance(current, dict) or jsontext.nests_deeper(current, MAX_NESTING):
            raise ToolError("Its reply is not a JSON record.")
    except ToolError as error:
        raise kind(
            f"{call.tool.name} first reads the record, to keep its other fields, and that "
            f"failed. {error.reason.strip()[:_MAX_FAILURE_CHARS]}"
        ) from None
    return reply, current


def given_body(tool: Tool, arguments: dict[str, Json]) -> Json:
    given = {each.name: each.default for each in tool.arguments if each.fixed} | arguments
    fields = {}
    for argument in (each for each in tool.arguments if each.name in given):
        if argument.location == "body":
            return given[argument.name]
        if argument.location == "field":
            fields[argument.key] = given[argument.name]
    return fields


def _is_if_match(argument: Argument) -> bool:
    return argument.location == "header" and argument.key.lower() == "if-match"


def _etag(tool: Tool, reply: Reply) -> str | None:
    etag = reply.as_sent.headers.get("etag")
    # A weak tag never matches (RFC 9110, 13.1.1), except at an API that declares the header.
    is_useless = etag and etag.startswith("W/") and not any(map(_is_if_match, tool.arguments))
    return None if is_useless else etag


def _with_whole_body(call: PreparedCall, body: Json, etag: str | None) -> PreparedCall:
    """Its copy of the tool has room for the fields that are hidden from callers."""
    tool, arguments = call.tool, call.arguments
    assert tool.endpoint is not None
    places = [each for each in tool.arguments if each.location not in ("field", "body")]
    # No argument's name has a space, so these two are free.
    places.append(Argument(name="whole body", location="body", key="body"))
    values = {**arguments, "whole body": body}
    own = (each for each in places if _is_if_match(each))
    if etag and not any(each.fixed or each.name in arguments for each in own):
        places.append(Argument(name="read etag", location="header", key="If-Match", style="simple"))
        values["read etag"] = etag
    endpoint = tool.endpoint.model_copy(update={"arguments": tuple(places)})
    return replace(call, tool=tool.model_copy(update={"endpoint": endpoint}), arguments=values)


class _Merger:
    """Builds one body, and names each writable field that it can't carry over."""

    def __init__(self, definitions: Definitions, unwritable: frozenset[str]) -> None:
        self._definitions, self._unwritable = definitions, unwritable
        self.lost: dict[str, None] = {}

    def merged(self, given: Json, current: Json, schema: Schema, path: str) -> Json:
        """Objects are merged. Anything else that is given replaces what is there."""
        shapes = branches(schema, self._definitions)
        objects = [each for each in shapes if each.get("type", "object") == "object"]
        # Fields from two branches of a union would make a record that is neither.
        if not isinstance(given, dict) or len(objects) != 1 or current is None:
            return given
        return self._object(given, current if isinstance(current, dict) else {}, objects, path)

    def _object(
        self, given: dict[str, Json], current: dict[str, Json], shapes: list[Schema], path: str
    ) -> dict[str, Json]:
        fields, prefix = members({"anyOf": shapes}, self._definitions), path and f"{path}."
        others = shapes[0].get("additionalProperties")
        # An undeclared field of the record itself is the API's own, such as an id or a link.
        # Deeper down it may be a custom attribute, unless the document shows otherwise.
        is_open = path or not fields or shapes[0].keys() & _OPEN_OBJECT
        undeclared = current if is_open and others is not False else {}
        parent = prefix and f"{path.rpartition('.')[2].replace('[]', '')}."
        kept = [key for key in undeclared if parent + key not in self._unwritable]
        body = {}
        for key in dict.fromkeys([*fields, *kept, *given]):
            schemas = fields.get(key) or [others if isinstance(others, dict) else {}]
            schema = schemas[0] if len(schemas) == 1 else {"anyOf": schemas}
            if key not in given:
                value = current.get(key, MISSING)
                is_writable = not schema.get("readOnly")
                # A nested record's read-only id says which record is meant, so it stays.
                if is_writable or (path and value is not MISSING):
                    body[key] = self._carried(value, schema, prefix + key)
            elif given[key] is not None or key in fields:
                # Where callers choose the keys, as in labels, null removes one.
                known = current.get(key, MISSING if key in fields else None)
                body[key] = self.merged(given[key], known, schema, prefix + key)
        return {key: value for key, value in body.items() if value is not MISSING}

    def _carried(self, value: Json, schema: Schema, path: str) -> Json:
        """The value as a write takes it, or `MISSING`. Only its shape is checked."""
        if value is MISSING:
            return self._lose(path, "the read lacks it")
        shapes = branches(schema, self._definitions)
        is_password = any(each.get("format") == "password" for each in shapes)
        if (is_password and value in (None, "")) or _is_hidden(value, path, is_password):
            return self._lose(path, "the API hides its value")
        kind = jsontext.type_of(value)
        fitting = [s for s in shapes if s.get("type", kind).replace("integer", "number") == kind]
        if not fitting:
            # Null is no value, so to leave it out loses nothing.
            return MISSING if value is None else self._lose(path, "the read gives another shape")
        if isinstance(value, dict):
            return self._object({}, value, self._branch_of(value, fitting), path)
        if isinstance(value, list):
            items = {"anyOf": [each.get("items", {}) for each in fitting]}
            carried = [None if v is None else self._carried(v, items, f"{path}[]") for v in value]
            return MISSING if any(item is MISSING for item in carried) else carried
        return value

    def _branch_of(self, value: Json, shapes: list[Schema]) -> list[Schema]:
        """Of a union's branches, the valid one that has most of the fields; with none, all."""
        if len(shapes) == 1:
            return shapes
        valid = [s for s in shapes if validator_for(s, self._definitions).is_valid(value)]
        valid.sort(key=lambda shape: -len(value.keys() & members(shape, self._definitions).keys()))
        return valid[:1] or shapes

    def _lose(self, path: str, reason: str) -> Json:
        self.lost[f"{path} ({reason})"] = None
        return MISSING


def _is_hidden(value: Json, path: str, is_password: bool) -> bool:
    if not isinstance(value, str):
        return False
    is_secret = is_password or judge_for(path)
    is_hidden = _HIDDEN.fullmatch(value) or _PARTLY_HIDDEN.search(value)
    return bool(is_hidden or (is_secret and _HIDDEN_SECRET.search(value)))
