"""`call_unchecked`: a copy of a tool that takes one query and body exactly as they are written.

The copy takes the usual way through the pipeline. A value that the tool knows keeps its argument's
name, so that hooks, pinned context and previews find it where they do in any other call.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from urllib.parse import parse_qs, parse_qsl, unquote

from ..catalog.model import (
    ALL_PAGES,
    CONFIRMATION_TOKEN,
    PAGE,
    SELECT,
    Argument,
    Body,
    BodyFormat,
    Json,
    Location,
    Schema,
    Style,
    Tool,
)
from ..errors import InvalidArgumentsError, RefusedError
from ..upstream import styles
from ..upstream.bodies import FILE_KEYS
from ..values import jsontext
from .arguments import MAX_NESTING

IN_QUERY, IN_BODY = ("query", "querystring"), ("field", "body")
_LONGEST_KEY = 200
# `_method`, `X-HTTP-Method-Override`, Google's `$httpMethod` and the like.
_METHOD_KEY = re.compile(r"x?(http)?method(override)?")
_METHODS = {"post", "put", "patch", "delete", "merge"}
# No slash in a parameter: some servers look for "/json" anywhere in the header.
_MEDIA_TYPE = re.compile(r"[\w.+-]+/[\w.+-]+( *; *[\w-]+=[\w.-]+)*", re.ASCII)
_OTHER_CHARSET = re.compile(r"charset=(?!utf-8 *(;|$))", re.IGNORECASE)
_LAST_NAME = re.compile(r".*\.([^*.]+(\.\*)*)$")
_FORMATS: dict[str, BodyFormat] = {
    "urlencoded": "form",
    "^multipart/": "multipart",
    "ndjson|jsonl": "lines",
    "json": "json",
}
_FILE: Schema = {
    "type": "object",
    "properties": {key: {"type": "string"} for key in sorted(FILE_KEYS)},
    "additionalProperties": False,
}
_PART: Schema = {"anyOf": [_FILE, {"type": "array", "items": _FILE}, {}]}
_WHOLE: dict[BodyFormat, Schema] = {
    "json": {},
    "lines": {"type": "array"},
    "form": {"type": "object"},
    "multipart": {"type": "object", "additionalProperties": _PART},
    "text": {"type": "string"},
    "binary": _FILE,
}


def unchecked_copy(tool: Tool, given: dict[str, Json]) -> tuple[Tool, dict[str, Json]]:
    """The copy, and its arguments. `given` are the arguments of `call_unchecked`."""
    copy = _Copy(tool, given.get("arguments", {}))
    copy.add_members("query", given.get("query", {}))
    if given.get("body") is not None:
        try:
            copy.add_body(given["body"], given.get("content_type"))
        except UnicodeError:
            raise InvalidArgumentsError("body holds an escape that is not UTF-8.") from None
    return copy.finished(), copy.values


class _Copy:
    def __init__(self, tool: Tool, arguments: dict[str, Json]) -> None:
        assert tool.endpoint is not None
        self._tool, self._endpoint, self._closed = tool, tool.endpoint, _ClosedKeys(tool)
        self._free = [a for a in tool.arguments if a.location in IN_QUERY + IN_BODY and not a.fixed]
        self._by_key = {(each.location, each.key): each for each in self._free}
        self._by_spelling = {_folded(each.key): each for each in self._free}
        free = {each.name: each.model_copy(update={"default": None}) for each in self._free}
        self._arguments = {each.name: each for each in tool.arguments} | free
        self._schemas = {k: v for k, v in tool.exact_schema["properties"].items() if k not in free}
        self._required = [
            name for name in tool.exact_schema.get("required", ()) if name not in free
        ]
        aliases = (alias for each in tool.arguments for alias in each.aliases)
        self._taken = {*self._arguments, *aliases, ALL_PAGES, CONFIRMATION_TOKEN, PAGE, SELECT}
        body = tool.endpoint.body
        self._body = body and body.model_copy(update={"required": False})
        self._asks = tool.may_ask or not tool.read_only or tool.endpoint.method != "GET"
        checked = [self._arguments[name] for name in self._schemas]
        if stray := arguments.keys() - {name for a in checked for name in (a.name, *a.aliases)}:
            raise InvalidArgumentsError(
                f'"{min(stray)[:100]}" is not for the path or a header of {tool.name}, which are: '
                f"{', '.join(self._schemas) or 'none'}. The rest goes in query or body."
            )
        self.values = dict(arguments)

    def add_members(self, location: Location, members: dict[str, Json], form: str = "form") -> None:
        self._check(location, members, form)
        for key, value in members.items():
            known = self._by_key.get((location, key)) or self._by_spelling.get(_folded(key))
            name = known.name if known and known.location != "body" else self._new_name(key)
            if name in self.values:
                raise InvalidArgumentsError(f"{name} is given twice, as {key[:100]} too.")
            items = value if isinstance(value, list) else [value]
            nests = form == "form" and any(isinstance(item, dict | list) for item in items)
            style: Style = "deepObject" if nests else "plain"
            file = form == "multipart"
            argument = Argument(name=name, location=location, key=key, style=style, file=file)
            self._add(argument, value, _PART if file else {})

    def add_body(self, value: Json, content_type: str | None) -> None:
        media_type = content_type or self._default_type(value)
        form, value = _parsed(value, media_type)
        self._body = Body(media_type=media_type, format=form, required=True, takes_any_file=True)
        has_members = isinstance(value, dict) and form != "binary"
        self._closed.check_body(has_members)
        whole = next((each for each in self._free if each.location == "body"), None)
        if has_members and not whole:
            return self.add_members("field", value, form)
        if has_members:
            self._check("field", value, form)
        # Beside a whole body, a field that a hook adds would be lost without a word.
        self._arguments = {k: a for k, a in self._arguments.items() if a.location != "field"}
        name = whole.name if whole else self._new_name("body")
        self._add(Argument(name=name, location="body", key="body"), value, _WHOLE[form])

    def _check(self, location: Location, members: dict[str, Json], form: str) -> None:
        for key, value in members.items():
            is_offered = (location, key) in self._by_key
            self._closed.check(location, key, value, is_offered)
            if _overrides_method(key, value):
                # A record, such as a webhook, may well have a field called `method`.
                is_data = key == "method" and form == "json"
                if not (is_offered or is_data):
                    raise RefusedError(f"{key[:100]} could change the request's method.")
                self._asks = True

    def _default_type(self, value: Json) -> str:
        declared = self._body.media_type if self._body else ""
        if self._body and self._body.format == "binary" and isinstance(value, dict):
            media_type = str(value.get("content_type") or declared)
            if _format_of(media_type):
                raise InvalidArgumentsError("Give JSON or a form as itself, with content_type.")
            return media_type if _MEDIA_TYPE.fullmatch(media_type) else "application/octet-stream"
        if _MEDIA_TYPE.fullmatch(declared):
            return declared
        is_text = isinstance(value, str) and jsontext.loads(value) is jsontext.MISSING
        return "text/plain" if is_text else "application/json"

    def _new_name(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def _add(self, argument: Argument, value: Json, schema: Schema) -> None:
        name = argument.name
        self._arguments[name], self._schemas[name], self.values[name] = argument, schema, value

    def finished(self) -> Tool:
        offered: Schema = {name: {} for name, each in self._arguments.items() if not each.fixed}
        schema = {"properties": offered | self._schemas, "required": self._required}
        request = {"arguments": tuple(self._arguments.values()), "body": self._body}
        # A parameter may wrap or unwrap the reply, so each masked field is sought everywhere.
        anywhere = ["**." + _LAST_NAME.sub(r"\1", path) for path in self._tool.mask]
        changes = {
            "mask": (*self._tool.mask, *anywhere),
            "unchecked": True,
            "endpoint": self._endpoint.model_copy(update=request),
            "exact_schema": schema,
            "requires_confirmation": self._asks,
            "loose": False,
            "merge": None,
            "pagination": None,
        }
        return self._tool.model_copy(update=changes)


def _format_of(media_type: str) -> BodyFormat | None:
    """None for a type that is sent as the text or the file given."""
    return next(
        (form for mark, form in _FORMATS.items() if re.search(mark, media_type.lower())), None
    )


def _parsed(value: Json, media_type: str) -> tuple[BodyFormat, Json]:
    """JSON and forms are never sent as the text given, so what is checked is what the API reads."""
    if not _MEDIA_TYPE.fullmatch(media_type) or _OTHER_CHARSET.search(media_type):
        raise InvalidArgumentsError("content_type must be like text/csv, and in UTF-8.")
    form = _format_of(media_type)
    if isinstance(value, str) and form == "form":
        fields = parse_qs(value, keep_blank_values=True, errors="strict")
        return form, {key: items if items[1:] else items[0] for key, items in fields.items()}
    if isinstance(value, str) and form == "json":
        if (value := jsontext.loads(value)) is jsontext.MISSING:
            raise InvalidArgumentsError("body is not JSON. For other text, give content_type.")
        if jsontext.nests_deeper(value, MAX_NESTING):
            raise InvalidArgumentsError(f"body nests deeper than {MAX_NESTING} levels.")
        jsontext.dumps(value).encode()  # Raises for half a surrogate pair.
    if form and (form != "lines" or isinstance(value, list)):
        return form, value
    if not isinstance(value, dict):
        return "text", value
    if value.get("content_type", media_type) != media_type:
        raise InvalidArgumentsError("Give the file's content_type beside body, not in it.")
    return "binary", value


class _ClosedKeys:
    """Keeps a tool's hidden, fixed and credential keys out of the call, however they are spelt.

    Each is closed everywhere: many servers join the query and the body.
    """

    def __init__(self, tool: Tool) -> None:
        assert tool.endpoint and tool.endpoint.unchecked
        fixed = [each for each in tool.arguments if each.fixed]
        closed = [*tool.endpoint.unchecked.hidden, *((a.location, a.key) for a in fixed)]
        self._tool, self._locations = tool, {location for location, _ in closed}
        pairs = parse_qsl(tool.endpoint.query, keep_blank_values=True)
        for each in (each for each in fixed if each.location == "query"):
            pairs += styles.pairs(each, each.default, str)
        keys = {key for _, key in closed} | {key for key, _ in pairs}
        self._closed = {_folded(key): ".".join(_steps(key)) for key in keys}
        self._fields = {_folded(key) for location, key in closed if location == "field"}
        if tool.merge and any(at == "field" for at, _ in tool.endpoint.unchecked.hidden):
            raise RefusedError(f"Unchecked, {tool.name} could reset fields that callers can't set.")

    def check_body(self, has_members: bool) -> None:
        if "body" in self._locations:
            raise RefusedError(f"{self._tool.name} guards its body, so it takes no unchecked one.")
        if "field" in self._locations and not has_members:
            raise RefusedError(
                f"{self._tool.name} has fields that callers can't set, so its body must be an "
                "object, as JSON or a form."
            )

    def check(self, location: Location, key: str, value: Json, is_offered: bool) -> None:
        """`is_offered`: the tool has an argument for this very key, in this place."""
        if location == "query" and "querystring" in self._locations:
            raise RefusedError(f"{self._tool.name} guards its query, so it takes no unchecked one.")
        if len(key) > _LONGEST_KEY:
            raise RefusedError(f"A key is longer than {_LONGEST_KEY} characters.")
        own, paths = _folded(key), set(_paths({key: value}, "") if self._closed else ())
        for name, dotted in self._closed.items():
            if is_offered and name == own:
                continue
            # Many APIs also read a field from a wrapper, such as {"user": {"admin": true}}.
            start = r"(?:^|\.)" if name in self._fields and not is_offered else "^"
            spelt = re.compile(start + r"\.?".join(map(re.escape, name)) + r"(?:\.|$)")
            # `filter=x` would replace a fixed `filter[org]`.
            replaces = not isinstance(value, dict) and dotted.startswith(f"{own}.")
            if replaces or any(map(spelt.search, paths)):
                raise RefusedError(f"{key} is or holds {dotted}, which callers can't set.")


def _paths(value: Json, parent: str) -> Iterator[str]:
    if isinstance(value, list):
        for item in value:
            yield from _paths(item, parent)
    elif isinstance(value, dict):
        for key, member in value.items():
            yield (path := parent + ".".join(_steps(key)))
            yield from _paths(member, f"{path[-_LONGEST_KEY:]}.")


def _steps(key: str) -> list[str]:
    """Servers ignore case and punctuation, decode twice, and nest at brackets and dots."""
    text = unicodedata.normalize("NFKC", unquote(unquote(key))).upper().casefold()
    steps = (re.sub(r"[\W_]", "", step) for step in re.split(r"[\[\].&;=\x00]", text))
    return [step for step in steps if step]


def _folded(key: str) -> str:
    return "".join(_steps(key)) or key


def _overrides_method(key: str, value: Json) -> bool:
    if key.lower() == "method" and not isinstance(value, list):
        return str(value).strip().lower() in _METHODS
    return any(map(_METHOD_KEY.fullmatch, [_folded(key), *_steps(key)[:1]]))
