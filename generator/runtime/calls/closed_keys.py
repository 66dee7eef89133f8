"""Keeps hidden, fixed and credential keys out of an unchecked call, however they are spelt."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Iterator
from urllib.parse import parse_qsl, unquote

from ..catalog.model import Json, Location, Tool
from ..errors import RefusedError
from ..upstream import styles

IN_QUERY, IN_BODY = ("query", "querystring"), ("field", "body")
_LONGEST_KEY = 200
# `_method`, `X-HTTP-Method-Override`, Google's `$httpMethod` and the like.
_METHOD_KEY = re.compile(r"x?(http)?method(override)?")
_METHODS = {"post", "put", "patch", "delete", "merge"}


def _steps(key: str) -> list[str]:
    """Servers ignore case and punctuation, decode twice, and nest at brackets and dots."""
    text = unicodedata.normalize("NFKC", unquote(unquote(key))).upper().casefold()
    steps = (re.sub(r"[\W_]", "", step) for step in re.split(r"[\[\].&;=\x00]", text))
    return [step for step in steps if step]


def folded(key: str) -> str:
    return "".join(_steps(key)) or key


def overrides_method(key: str, value: Json) -> bool:
    if key.lower() == "method" and not isinstance(value, list):
        return str(value).strip().lower() in _METHODS
    return any(map(_METHOD_KEY.fullmatch, [folded(key), *_steps(key)[:1]]))


class ClosedKeys:
    """The keys of one tool. Each is closed everywhere: many servers join the query and the body."""

    def __init__(self, tool: Tool) -> None:
        assert tool.endpoint and tool.endpoint.unchecked
        fixed = [each for each in tool.arguments if each.fixed]
        closed = [*tool.endpoint.unchecked.hidden, *((a.location, a.key) for a in fixed)]
        self._tool, self._locations = tool, {location for location, _ in closed}
        pairs = parse_qsl(tool.endpoint.query, keep_blank_values=True)
        for each in (each for each in fixed if each.location == "query"):
            pairs += styles.pairs(each, each.default, str)
        keys = {key for _, key in closed} | {key for key, _ in pairs}
        self._closed = {folded(key): ".".join(_steps(key)) for key in keys}
        self._fields = {folded(key) for location, key in closed if location == "field"}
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
        own, paths = folded(key), set(_paths({key: value}, "") if self._closed else ())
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
