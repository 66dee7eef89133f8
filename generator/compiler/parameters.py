"""An operation's path and parameters."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import cast
from urllib.parse import quote, unquote

from ..diagnostics import DiagnosticError, Diagnostics
from ..runtime.catalog.model import Location, Style
from ..runtime.catalog.schemas import ANNOTATIONS
from ..runtime.values.request import HEADER_NAME, PLACEHOLDER
from ..spec.model import Operation, Parameter, RequestBody
from ..spec.openapi3 import DELIMITED, QUERY_STYLES, OpenApi3
from .exact import ExactSchema, ExactSchemas
from .inputs import Input, unsendable
from .words import words

_STYLES: dict[str, tuple[Style, ...]] = {
    "path": ("simple", "label", "matrix", *DELIMITED),
    "query": QUERY_STYLES,
    "header": ("simple", *DELIMITED),
    "cookie": ("form", "cookie"),
    "querystring": ("form",),
}
# The body's plan sets the first; the rest belong to the connection.
_OWN_HEADERS = {"content-type", "content-length", "host", "transfer-encoding"}
_OWN_HEADERS |= {"connection", "accept-encoding"}
# The parts of a pattern in which a slash is forbidden, or is base64's.
_NO_SEPARATOR = re.compile(r"\[\^(\\.|[^\]\\])*\]|\(\?<?![^)]*\)|(\+\\?/|/\\?\+)=?\]")
_TEXT_OR_OBJECT = {"anyOf": [{"type": "string"}, {"type": "object"}]}


@dataclass
class DeclaredRequest:
    """A path with plain `{name}` placeholders, its fixed query, and what is yet to be planned."""

    path: str
    query: str
    parameters: list[Parameter]
    body: RequestBody | None


def declared_request(operation: Operation, reader: OpenApi3) -> DeclaredRequest:
    """Documents tell operations apart with `#name` or `?flag=1` after the path."""
    declared = reader.parameters(operation)
    path, _, query = re.sub(r"\{[?&][^}]*\}", "", operation.path).partition("#")[0].partition("?")
    in_path = {each.name: each for each in declared if each.location == "path"}
    others = [each for each in declared if each.location != "path"]
    used: dict[str, Parameter] = {}

    def undeclared(name: str) -> Parameter:
        return Parameter(name, "path", operation.node, required=True)

    def placeholder(match: re.Match[str]) -> str:
        name = match[1] if match[1] in in_path else re.split("[=:]", match[1])[0].strip("+* ")
        spans_segments = bool(re.search(r"^\+|[+*]$|=.*/", match[1]))
        parameter = in_path.get(name) or undeclared(name)
        used[name] = replace(parameter, reserved=parameter.reserved or spans_segments)
        return f"{{{name}}}"

    for name in in_path if ":" in path or "<" in path else ():
        # As web frameworks write them: `:id`, `<id>` and `<int:id>`.
        written = rf"(?<=/):{re.escape(name)}(?=/|$)|<(\w+:)?{re.escape(name)}>"
        path = re.sub(written, "{" + name.replace("\\", r"\\") + "}", path)
    path = PLACEHOLDER.sub(placeholder, path)
    if stand_in := re.search(r"<[\w:-]+>", PLACEHOLDER.sub("", path)):
        raise unsendable(operation.node, f"{stand_in[0]} in its path stands for no parameter")
    fixed = []
    for pair in filter(None, query.split("&")):
        key, _, value = map(unquote, pair.partition("="))
        same = [each for each in others if (each.location, each.name) == ("query", key)]
        if key.lstrip("_") == "overload" and not same:
            continue  # Azure's way to make a path unique; the API doesn't know it.
        if not (match := PLACEHOLDER.fullmatch(value)):
            if any(f"{{{each.name}}}" in value for each in declared):
                reason = f'a placeholder is only part of the value of "{key}"'
                raise unsendable(operation.node, reason)
            fixed.append(quote(pair, safe="=%/:,;@!$'()*+[]"))
            others = [each for each in others if each not in same]
        elif not same:
            parameter = in_path.pop(match[1], None) or undeclared(key)
            others.append(replace(parameter, name=key, location="query", style="form"))
    lost = [parameter for name, parameter in in_path.items() if name not in used]
    unfilled = [name for name in used if name not in in_path]
    if len(lost) > len(unfilled):
        reason = f'the path has no place for its parameter "{lost[0].name}"'
        raise unsendable(lost[0].place, reason)
    for name in unfilled:
        # A misnamed parameter still describes its placeholder, where the pair is certain.
        alike = [each for each in lost if words(each.name) == words(name) or len(unfilled) == 1]
        if alike:
            reserved = used[name].reserved or alike[0].reserved
            used[name] = replace(alike[0], name=name, reserved=reserved)
    path = path if path.startswith("/") else f"/{path}"
    return DeclaredRequest(path, "&".join(fixed), [*used.values(), *others], reader.body(operation))


def parameter_inputs(
    operation: Operation, request: DeclaredRequest, exact: ExactSchemas, diagnostics: Diagnostics
) -> list[Input]:
    inputs = []
    for parameter in request.parameters:
        if parameter.location == "header" and parameter.name.lower() in _OWN_HEADERS:
            continue
        try:
            inputs.append(_input(parameter, request.path, exact))
        except DiagnosticError as error:
            essential = parameter.required or parameter.location not in _STYLES
            if essential or error.diagnostic.code not in ("unsendable", "reference"):
                raise
            message = f"{operation.route} is offered without an optional parameter: {error}"
            diagnostics.warn("unsendable", parameter.place, message, error.diagnostic.remedy)
    return inputs


def _is_bare_object(schema: ExactSchema) -> bool:
    return schema.get("type") == "object" and ANNOTATIONS.issuperset(schema.keys() - {"type"})


def _has_separator(pattern: str) -> bool:
    """Whether a path value's pattern spells out a slash. An ARN or a URL is still one segment."""
    is_one_segment = re.search(r"arn:|:\\?/\\?/", pattern)
    return "/" in _NO_SEPARATOR.sub("", pattern) and not is_one_segment


def _is_quoted(path: str, name: str) -> bool:
    before, _, after = unquote(path).partition(f"{{{name}}}")
    return before.rpartition("/")[2].count("'") % 2 == 1 and "'" in after.partition("/")[0]


def _input(parameter: Parameter, path: str, exact: ExactSchemas) -> Input:
    name, location, place = parameter.name, parameter.location, parameter.place
    if not name:
        raise unsendable(place, "a parameter has no name")
    if location not in _STYLES:
        raise unsendable(place, f'the parameter "{name}" is `in` "{location}", which is no place')
    if location == "header" and not HEADER_NAME.fullmatch(name):
        raise unsendable(place, f'"{name}" is not a valid header name')
    schema = exact.without_null(exact.exact(parameter.schema))
    if location == "path" and _is_bare_object(whole := exact.resolved(schema)):
        # Generators write this for a type that they can't describe, whose values are text.
        schema = {k: v for k, v in whole.items() if k != "type"} | _TEXT_OR_OBJECT
    style = _style(parameter, schema, exact)
    given = Input(cast(Location, location), name, schema, parameter.required, style=style)
    given.explode, given.reserved = parameter.explode, parameter.reserved
    if location == "path":
        patterns = (shape.get("pattern", "") for shape in exact.branches(schema))
        given.reserved = given.reserved or any(map(_has_separator, patterns))
        given.quoted = _is_quoted(path, name)
    whole = exact.resolved(schema)
    if parameter.required and len(whole.get("enum", ())) == 1:
        given.default, given.fixed = whole["enum"][0], True
    elif name.lower() == "accept" and whole.get("default") == "*/*":
        given.required = False  # The endpoint's own `Accept` is more exact.
    elif (parameter.required or location == "header") and whole.get("default") is not None:
        usable = location != "path" or whole["default"] != ""
        given.default, given.required = (whole["default"], False) if usable else (None, True)
    return given


def _style(parameter: Parameter, schema: ExactSchema, exact: ExactSchemas) -> Style:
    name, location, place = parameter.name, parameter.location, parameter.place
    shapes = exact.branches(schema)
    structured = [shape for shape in shapes if shape.get("type") in ("array", "object")]
    if "json" in (parameter.media_type or ""):
        return "json"
    if location == "querystring":
        return "form"
    if structured and parameter.media_type:
        raise unsendable(place, f'"{name}" is written as {parameter.media_type}')
    style = next((style for style in _STYLES[location] if style == parameter.style), None)
    if style is None:
        if structured and (parameter.style, location) != ("form", "header"):
            reason = f'the style {parameter.style} of "{name}" is not defined for a {location}'
            raise unsendable(place, reason)
        return _STYLES[location][0]
    if style != "deepObject" and len(structured) == len(shapes):
        items = exact.items(schema)
        if all(item.get("type") in ("array", "object") for item in items):
            reason = f'"{name}" holds objects or arrays, which the style {style} can\'t write'
            raise unsendable(place, reason, "Give it `style: deepObject` or `content`.")
    return style
