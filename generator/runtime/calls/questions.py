"""What the person who must agree to a call is shown."""

from __future__ import annotations

import asyncio
from decimal import Decimal

from ..catalog.model import Json
from ..errors import ToolError
from ..values import jsontext
from ..values.caller import RequestContext
from .file_arguments import converted, decode_text
from .merging import given_body
from .operations import Operations, PreparedCall

_MAX_SHOWN_CHARS = 2000
_MAX_PREVIEW_CHARS = 300
PREVIEW_SECONDS = 5


async def summary_of(operations: Operations, call: PreparedCall, context: RequestContext) -> str:
    tool, endpoint = call.tool, call.tool.endpoint
    lines = [f"{tool.title} ({tool.name})"]
    if tool.unchecked:
        lines += await _unchecked_request(operations, call)
    else:
        lines += [f"{endpoint.method} {endpoint.path}"] if endpoint else []
        shown = abridged(shown_arguments(operations, call))
        lines += [f"{name}: {jsontext.dumps(value)}" for name, value in shown.items()]
    if call.lost:
        lines += ["", *lost_lines(call)]
    if tool.preview:
        lines += ["", *await preview_of(operations, call, context)]
    return "\n".join(map(jsontext.printable, lines))


async def _unchecked_request(operations: Operations, call: PreparedCall) -> list[str]:
    tool, values = call.tool, call.tool.defaults | call.arguments
    request = await operations.preview(call)
    sent = [each for each in tool.arguments if each.name in values]
    headers = {"Content-Type", *(each.key for each in sent if each.location == "header")}
    lines = ["Not checked against the API's document:", f"{request.method} {request.url}"]
    lines += [f"{name}: {value}" for name, value in request.headers.items() if name in headers]
    lines += [
        f"Cookie: {a.key}={jsontext.dumps(values[a.name])}" for a in sent if a.location == "cookie"
    ]
    if request.body is not None:
        # As JSON, so that its lines can't pass for a part of the question.
        lines.append(f"Body: {jsontext.dumps(abridged(given_body(tool, call.arguments)))}")
    if tool.replaces_record or operations.registry.by_name[tool.name].merge:
        lines.append("Nothing is merged: a field that is left out may be reset.")
    return lines


def lost_lines(call: PreparedCall) -> list[str]:
    heading = "These can't be carried over from the record, and may be reset:"
    # As JSON, since the record may choose a field's name.
    fields = [f"- {jsontext.dumps(each)[1:-1]}" for each in call.lost]
    return [heading, *fields] if fields else []


async def preview_of(
    operations: Operations, call: PreparedCall, context: RequestContext
) -> list[str]:
    rule = call.tool.preview
    assert rule is not None
    try:
        async with asyncio.timeout(PREVIEW_SECONDS):
            reply = await operations.read_record(rule, call.tool.defaults | call.given, context)
        if reply.failure:
            raise ToolError(reply.failure)
    except (ToolError, TimeoutError) as error:
        reason = error.reason if isinstance(error, ToolError) else "It took too long."
        reason = " ".join(reason.split())[:_MAX_PREVIEW_CHARS]
        return [f"The record could not be looked up. {reason}"]
    # As JSON, so that a name with line breaks can't pass for a part of the question.
    lines = [
        f"{path}: {jsontext.dumps(value)[:_MAX_PREVIEW_CHARS]}"
        for path in rule.fields
        if (value := reply.field(path)) not in (jsontext.MISSING, None)
    ]
    return ["The record as it is now:", *(lines or [f"It has no {rule.fields[0]}."])]


def shown_arguments(operations: Operations, call: PreparedCall) -> Json:
    """With the defaults that will be sent, and with text in place of its base64."""
    unset = [each for each in call.tool.arguments if each.default is not None and not each.fixed]
    arguments = {each.name: each.default for each in unset} | call.arguments
    return converted(arguments, call.tool, operations.registry.definitions(call.tool), decode_text)


def abridged(value: Json, limit: int = _MAX_SHOWN_CHARS, cuts_vectors: bool = False) -> Json:
    """Every field is shown; only a very long text, such as a file, is not shown whole."""
    if isinstance(value, dict):
        return {key: abridged(item, limit, cuts_vectors) for key, item in value.items()}
    if isinstance(value, list):
        if cuts_vectors and sum(isinstance(each, float | Decimal) for each in value) > 10:
            return [*value[:2], f"… ({len(value) - 2} more numbers)"]
        return [abridged(item, limit, cuts_vectors) for item in value]
    # With room for the note, so that a text is never cut twice.
    if isinstance(value, str) and len(value) > limit + 40:
        return f"{value[:limit]}… ({len(value) - limit} more characters)"
    return value
