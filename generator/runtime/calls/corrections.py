"""The overlay action that lets a tool make, as a checked call, what was sent unchecked.

It names keys, types and the media type, and never a value.
"""

from __future__ import annotations

import json
import re

from ..catalog.model import Argument, Json, Schema, Tool
from ..catalog.schemas import Definitions, validator_for
from ..upstream import styles
from ..upstream.bodies import is_file
from ..values import jsontext
from .unchecked import IN_BODY, IN_QUERY

# Any other key may itself be data, such as an address or an id in a map.
_NAME = re.compile(r"(?!.*\d{3})[$@]?[A-Za-z_][\w.\[\]-]{0,63}", re.ASCII)


def advice(tool: Tool, copy: Tool, values: dict[str, Json], definitions: Definitions) -> str | None:
    """For the log, after `copy` succeeded with `values`. None if the tool needs no change."""
    assert tool.endpoint and tool.endpoint.unchecked
    corrections = _Corrections(tool, copy, values, definitions)
    if not (corrections.keys or corrections.left):
        return None
    target = "$" + "".join(f"[{json.dumps(step)}]" for step in tool.endpoint.unchecked.pointer)
    quoted = target.replace("'", "''")
    lines = [
        f"{tool.name} worked unchecked. To keep that, add to the overlay's actions:",
        f"  - target: '{quoted}'",
        "    update:",
        f"      x-mcp: {json.dumps(corrections.keys)}",
        *(f"  # Also correct the document's {each}." for each in dict.fromkeys(corrections.left)),
    ]
    return "\n".join(lines)


class _Corrections:
    def __init__(
        self, tool: Tool, copy: Tool, values: dict[str, Json], definitions: Definitions
    ) -> None:
        self._tool, self._definitions = tool, definitions
        self._declared = {(each.location, each.key): each for each in tool.arguments}
        self._names = {name for each in tool.arguments for name in (each.name, each.key)}
        self.keys: dict[str, Json] = {}
        self.left: list[str] = []
        """What no key can correct."""
        self._used: dict[str, Json] = {}
        sent = [(each, values[each.name]) for each in copy.arguments if each.name in values]
        for argument, value in (each for each in sent if each[0].location == "query"):
            self._member(argument, value)
        replaced = self._body(copy, [each for each in sent if each[0].location in IN_BODY])
        self._left_out(IN_QUERY if replaced else IN_QUERY + IN_BODY)
        if tool.merge and (replaced or "content_type" in self.keys or not self.keys):
            self.keys["merge"] = False

    def _set(self, name: str, keys: dict[str, Json]) -> None:
        self.keys.setdefault("arguments", {}).setdefault(name, {}).update(keys)

    def _fits(self, argument: Argument, *values: Json) -> bool:
        schema = self._tool.exact_schema["properties"][argument.name]
        return any(map(validator_for(schema, self._definitions).is_valid, values))

    def _is_addable(self, key: str) -> bool:
        return key not in self._names and bool(_NAME.fullmatch(key))

    def _member(self, sent: Argument, value: Json, as_json: bool = False) -> None:
        own = self._declared.get((sent.location, sent.key))
        if sent.style == "deepObject" and not (own and own.style == "deepObject"):
            for key, text in styles.pairs(sent, value, str):
                self._member(Argument(name=key, location=sent.location, key=key), text)
        elif own:
            self._used[own.name] = value
            self._retype(own, value, as_json, _schema_of(value, sent.file))
        elif self._is_addable(sent.key):
            self._names.add(sent.key)
            place = "query" if sent.location == "query" else "body"
            self._set(sent.key, {"in": place, "schema": _schema_of(value, sent.file)})
        else:
            self.left.append("parameters, which lack one that was sent")

    def _retype(self, own: Argument, value: Json, as_json: bool, schema: Schema) -> None:
        spellings = [value]
        if not as_json and isinstance(value, list):
            if value[1:] and not own.explode:
                self._set(own.name, {"explode": True})
        elif not as_json and not isinstance(value, dict):
            text = jsontext.scalar_text(value)
            # Outside JSON, a number, its text and a list of it are all written alike.
            spellings += [text, [text], _from_text(text), [_from_text(text)]]
            items = text.split(",")
            if items[1:] and self._fits(own, items, [_from_text(each) for each in items]):
                if own.explode:
                    self._set(own.name, {"explode": False})
                return
        if not self._fits(own, *spellings):
            self._set(own.name, {"schema": schema})

    def _body(self, copy: Tool, sent: list[tuple[Argument, Json]]) -> bool:
        """Whether the body's schema is replaced whole."""
        assert self._tool.endpoint and copy.endpoint
        old, new = self._tool.endpoint.body, copy.endpoint.body
        whole = self._declared.get(("body", "body"))
        if not (new and new.required):
            if old and old.required:
                self.left.append("requestBody, which was left out")
            return False
        if old is None or old.media_type != new.media_type:
            self.keys["content_type"] = new.media_type
        if new.format in ("text", "binary") and "content_type" in self.keys:
            return True
        is_flat = not whole and all(
            ("field", a.key) in self._declared
            or (a.location == "field" and self._is_addable(a.key))
            for a, _ in sent
        )
        if is_flat:
            for argument, value in sent:
                self._member(argument, value, as_json=new.format == "json")
            return False
        value = sent[0][1] if sent[0][0].location == "body" else {}
        if whole and self._fits(whole, value):
            self._used[whole.name] = value
            return False
        if not whole and "body" in self._names:
            self.left.append("requestBody, which has another shape")
            return True
        self._set(
            whole.name if whole else "body", {"schema": _schema_of(value, new.format == "binary")}
        )
        return True

    def _left_out(self, locations: tuple[str, ...]) -> None:
        schema = self._tool.exact_schema
        rules = schema.get("allOf", []) if "field" in locations else []
        # An optional body's required fields stand in the first condition.
        first = rules[0].get("then", {}).get("allOf", [{}])[0] if rules else {}
        needed = {*schema.get("required", ()), *first.get("required", ())}
        for each in self._tool.arguments:
            is_missing = each.location in locations and each.name not in self._used
            if is_missing and not each.fixed and (each.name in needed or each.default is not None):
                self._set(each.name, {"required": False})
        filled = dict.fromkeys(needed) | self._used
        if (
            rules
            and self._used
            and not validator_for({"allOf": rules}, self._definitions).is_valid(filled)
        ):
            self.keys["validation"] = "loose"


def _from_text(text: str) -> Json:
    value = jsontext.loads(text)
    return text if value is jsontext.MISSING else value


def _schema_of(value: Json, may_be_file: bool) -> Schema:
    if isinstance(value, list) and value and may_be_file:
        return {"type": "array", "items": _schema_of(value[0], may_be_file)}
    if may_be_file and isinstance(value, dict) and (is_file(value) or "path" in value):
        return {"type": "string", "format": "binary"}
    return {} if value is None else {"type": jsontext.type_of(value)}
