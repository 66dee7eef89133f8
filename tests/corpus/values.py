"""Arguments whose values can be told apart, and the search for each of them in a request."""

import itertools
import json
import re
from collections import Counter
from urllib.parse import unquote, unquote_plus

from xmcpgen.output.samples import Sampler
from xmcpgen.runtime.catalog.schemas import branches, members, validator_for

OPTIONAL_DEPTH = 3


def calls_for(tool, definitions):
    """One call with every argument; then one for each that can't go with all the others."""
    sampler, offered = Sampler(definitions, OPTIONAL_DEPTH), tool.exact_schema["properties"]
    calls = [sampler.arguments(tool)]
    for name in offered:
        if not any(name in each for each in calls if each):
            required = [*tool.exact_schema.get("required", ()), name]
            schema = {**tool.exact_schema, "required": list(dict.fromkeys(required))}
            calls.append(sampler.arguments(tool.model_copy(update={"exact_schema": schema})))
    is_valid = validator_for(tool.exact_schema, definitions).is_valid
    return [_marked(tool, each, is_valid) for each in calls if each is not None]


def _marked(tool, arguments, is_valid):
    """Each made-up text becomes one of its own, with characters that need encoding."""
    numbers = itertools.count()

    def mark(value, tail):
        if isinstance(value, dict):
            return {key: mark(item, tail) for key, item in value.items()}
        if isinstance(value, list):
            return [mark(item, tail) for item in value]
        return f"v{next(numbers)}{tail}" if value == "example" else value

    in_headers = {each.name for each in tool.arguments if each.location == "header"}
    for name, value in arguments.items():
        changed = {**arguments, name: mark(value, "&+=" if name in in_headers else "&+=é?%")}
        arguments = changed if is_valid(changed) else arguments
    return arguments


def lost_values(tool, arguments, request):
    """The arguments that are not, whole, in the part of the request where they belong."""
    lost = list(arguments.keys() - {each.name for each in tool.arguments})
    for argument in tool.arguments:
        if argument.name not in arguments:
            continue
        value, in_body = arguments[argument.name], argument.location in ("field", "body")
        if in_body and tool.endpoint.body.format == "json":
            sent = request.json if argument.location == "body" else request.json.get(argument.key)
            found = sent == value
        else:
            text = _text_for(argument, request)
            found = all(text.count(each) >= n for each, n in Counter(_leaves(value)).items())
        lost += [] if found else [argument.name]
    return lost


def _text_for(argument, request):
    if argument.location == "path":
        return unquote(request.path)
    if argument.location in ("header", "cookie"):
        return request.headers.get(argument.key) or unquote(request.headers.get("cookie", ""))
    encoded = request.target.partition("?")[2]
    if argument.location in ("field", "body"):
        encoded = request.body.decode(errors="replace")
        if "urlencoded" not in request.headers["content-type"]:
            return encoded
    return unquote_plus(encoded)


def _leaves(value):
    if isinstance(value, dict):
        # A file's name goes only where the body has a place for one.
        is_file = value.keys() == {"text", "filename"}
        value = [value["text"]] if is_file else list(value.values())
    if isinstance(value, list):
        return [leaf for item in value for leaf in _leaves(item)]
    if isinstance(value, str):
        # Inside JSON text, these are escaped.
        return [part for part in re.split(r'["\\\n\t]', value) if part]
    return [] if value is None else [json.dumps(value).removesuffix(".0")]


def without_read_only_ids(value, schemas, definitions):
    """A nested `readOnly` id can be given on purpose, and the judge would object to any such id."""
    shapes = branches({"anyOf": schemas}, definitions)
    if isinstance(value, list):
        items = [shape["items"] for shape in shapes if "items" in shape]
        return [without_read_only_ids(item, items, definitions) for item in value]
    if not isinstance(value, dict):
        return value
    fields = members({"anyOf": shapes}, definitions)
    return {
        key: without_read_only_ids(item, fields.get(key, []), definitions)
        for key, item in value.items()
        if not (key in fields and all(each.get("readOnly") for each in fields[key]))
    }
