"""Turns valid arguments into the HTTP request."""

from __future__ import annotations

import re
from urllib.parse import parse_qsl, quote

from ..catalog.model import Argument, Endpoint, Json, Tool
from ..errors import InvalidArgumentsError
from ..values.jsontext import MISSING, dumps
from ..values.request import PLACEHOLDER, Request
from . import styles
from .bodies import encode_body, form_text


def empty_filters(tool: Tool, arguments: dict[str, Json]) -> list[str]:
    """The empty lists that a read leaves out. A write keeps them: no `ids` may mean all."""
    return [
        each.name
        for each in (tool.arguments if tool.read_only else ())
        if each.location == "query"
        and each.style != "json"
        and arguments.get(each.name) in ([], {})
    ]


def build_request(tool: Tool, base_url: str, arguments: dict[str, Json]) -> Request:
    endpoint, left_out = tool.endpoint, empty_filters(tool, arguments)
    assert endpoint is not None
    query = [endpoint.query] if endpoint.query else []
    request = Request(endpoint.method, base_url, query, {"Accept": endpoint.accept})
    in_path: dict[str, str] = {}
    fields: dict[str, Json] = {}
    whole = MISSING
    for argument in endpoint.arguments:
        if argument.name in arguments and not argument.fixed:
            value = arguments[argument.name]
        elif argument.fixed or argument.default is not None:
            value = argument.default
        else:
            continue
        match argument.location:
            case "path":
                in_path[argument.key] = styles.path_text(argument, value)
            case "query" | "querystring" if argument.name not in left_out:
                request.query += _query_pairs(endpoint, argument, value)
            case "header":
                request.set_header(argument.key, styles.header_text(argument, value))
            case "cookie":
                request.cookies += styles.cookie_pairs(argument, value)
            case "field":
                fields[argument.key] = value
            case "body":
                whole = value
    request.address += _path(endpoint.path, in_path)
    body = endpoint.body
    if body and (fields or whole is not MISSING or body.required):
        written = {a.key: a for a in (*body.fields, *endpoint.arguments) if a.location == "field"}
        content_type, request.body = encode_body(
            body, fields if whole is MISSING else whole, written
        )
        request.headers["Content-Type"] = content_type
    return request


def _query_pairs(endpoint: Endpoint, argument: Argument, value: Json) -> list[str]:
    if argument.location == "querystring":
        pairs = [_query_string(argument, value)]
    else:
        pairs = styles.query_pairs(argument, value)
    if isinstance(value, dict) and not argument.fixed:
        _check_keys(endpoint, argument, _keys_in(pairs) - {argument.key})
    return pairs


def _check_keys(endpoint: Endpoint, argument: Argument, keys: set[str]) -> None:
    """The members of an object become keys of the query, and must not stand in for another."""
    others = [a for a in endpoint.arguments if a.location == "query" and a is not argument]
    fixed = [pair for a in others if a.fixed for pair in styles.query_pairs(a, a.default)]
    closed = {*endpoint.closed_query_keys, *_keys_in([endpoint.query, *fixed])}
    closed_names = [_as_servers_read(key) for key in closed]
    for key in sorted(keys):
        if any(_as_servers_read(key)[: len(name)] == name for name in closed_names):
            raise InvalidArgumentsError(
                f"{argument.name} can't hold {key}, which callers can't set."
            )
        if any(key == other.key for other in others):
            raise InvalidArgumentsError(
                f"{argument.name} can't hold {key}, which is a parameter of its own."
            )


def _keys_in(pairs: list[str]) -> set[str]:
    return {key for key, _ in parse_qsl("&".join(pairs), keep_blank_values=True)}


def _as_servers_read(key: str) -> list[str]:
    """Some ignore case, read `a[]` as `a`, or, as PHP does, read a dot or a space as `_`."""
    return re.findall(r"[^\[\]]+", re.sub(r"[. ]", "_", key.strip().lower())) or [""]


def _query_string(argument: Argument, value: Json) -> str:
    if argument.style == "json":
        return styles.percent(dumps(value))
    return form_text(value, {}) if isinstance(value, dict) else styles.percent(str(value))


def _path(template: str, values: dict[str, str]) -> str:
    pieces = PLACEHOLDER.split(template)
    return "".join(
        values[piece] if index % 2 else quote(piece, safe="/:@!$&'()*+,;=%")
        for index, piece in enumerate(pieces)
    )
