"""Corrects what the document declares, by `content_type` and the entries of `x-mcp.arguments`.

This comes before the request is planned, since a schema decides how its value is written.
"""

from __future__ import annotations

import re
from contextlib import suppress
from dataclasses import replace
from typing import cast

from ..diagnostics import DiagnosticError
from ..runtime.catalog.model import Location
from ..spec.extension import ArgumentKeys
from ..spec.model import Encoding, Media, Operation, Parameter, RaisedSchema, RequestBody
from ..spec.openapi3 import OpenApi3
from .arguments import find_input
from .inputs import Input, name_inputs
from .merging import Merger
from .parameters import DeclaredRequest
from .words import words

_TEXT: RaisedSchema = {"type": ["string"]}
_JSON = Media("application/json", {"type": ["object"]})
# The name of a schema that was written for a change, such as `PetUpdate` or `RenameRequest`.
_FOR_A_CHANGE = re.compile(
    r"\b(patch|update|edit|change|modif|partial)"
    r"|^(?!.*\b(create|new)\b).*\b(request|input|body|payload|params|options?|command)$"
)


class Overrides:
    """Corrects one operation's request, in place."""

    def __init__(self, operation: Operation, request: DeclaredRequest, reader: OpenApi3) -> None:
        self._operation, self._request, self._reader = operation, request, reader
        self._merger = Merger(reader.schemas)

    def apply(self) -> None:
        operation, entries = self._operation, self._operation.keys.arguments
        names = [name for name, keys in entries.items() if keys.corrects_document]
        if operation.keys.content_type:
            self._set_content_type(operation.keys.content_type)
        if operation.method == "PATCH":
            self._relax_record()
        declared = self._declared_inputs() if names else []
        for name in names:
            target, wanted = find_input(declared, name), entries[name].location
            schema = self._reader.argument_schema(operation, name)
            location = "field" if wanted == "body" else wanted
            if target and location and target.location != location:
                place = "body" if target.location == "field" else target.location
                raise self._invalid(name, f"is in the {place} already, and `in` can't move it")
            if target is None and location is not None:
                target = Input(cast(Location, location), name, {})
            if target is None:
                raise self._invalid(name, "is not in the document", "Correct it, or add `in`.")
            if target.location in ("field", "body"):
                self._set_in_body(target, schema, entries[name])
            elif target.location == "path" and entries[name].required is False:
                raise self._invalid(name, "is part of the path, so it can't be optional")
            else:
                self._set_parameter(target, schema, entries[name])

    def _invalid(self, name: str, reason: str, remedy: str = "") -> DiagnosticError:
        place = self._operation.block.place("arguments")[name]
        return DiagnosticError("invalid-value", place, f'the argument "{name}" {reason}', remedy)

    def _declared_inputs(self) -> list[Input]:
        """All that an entry can refer to, under the names that callers would see."""
        inputs = [
            Input(cast(Location, parameter.location), parameter.name, {})
            for parameter in self._request.parameters
            if parameter.location in ("path", "query", "querystring", "header", "cookie")
        ]
        shapes = [self._merger.shallow(media.schema) for media in self._media()]
        fields = dict.fromkeys(key for shape in shapes for key in shape.get("properties", ()))
        inputs += [Input("field", key, {}) for key in fields]
        if shapes and "body" not in fields:
            inputs.append(Input("body", "body", {}))
        name_inputs(inputs)
        return inputs

    def _set_content_type(self, media_type: str) -> None:
        """It keeps the schema of that type, or else of JSON, or else of the first type."""
        body = self._request.body or RequestBody(False, "", self._operation.node, {})
        offered = (media_type, "application/json", *body.content)
        source = next((each for each in offered if each in body.content), None)
        media = self._reader.media(body, source) if source else Media(media_type, {})
        content = {media_type: replace(media, media_type=media_type)}
        self._request.body = replace(body, content=dict(content))

    def _relax_record(self) -> None:
        """A PATCH that reuses the record's schema can change one field without the others."""
        if (body := self._request.body) is None:
            return
        content = dict(body.content)
        for media in self._media():
            parts, names = self._merger.parts(media.schema)
            shape = self._merger.merge(parts, names)
            if shape.get("required") and names and self._is_record(names[0]):
                # What the operation adds to the record's schema is meant for the PATCH itself.
                own = (media.schema, *media.schema.get("allOf", ()))
                required = [key for each in own for key in each.get("required", ())]
                content[media.media_type] = replace(media, schema={**shape, "required": required})
        self._request.body = replace(body, content=content)

    def _is_record(self, name: str) -> bool:
        if not _FOR_A_CHANGE.search(" ".join(words(name))):
            return True
        with suppress(DiagnosticError):
            return name in self._merger.parts(self._reader.json_reply(self._operation))[1][:1]
        return False

    def _set_parameter(
        self, target: Input, schema: RaisedSchema | None, keys: ArgumentKeys
    ) -> None:
        parameters = self._request.parameters
        changes = keys.model_dump(include={"required", "explode"}, exclude_none=True)
        for index, old in enumerate(parameters):
            if (old.location, old.name) == (target.location, target.key):
                parameters[index] = replace(
                    old, schema=self._replaced(old.schema, schema), **changes
                )
                return
        in_query = target.location == "query"
        added = Parameter(
            name=target.key,
            location=target.location,
            required=False,
            schema=_TEXT if schema is None else schema,
            style="form" if in_query else "simple",
            explode=in_query,
            place=self._operation.block.place("arguments")[target.key],
        )
        parameters.append(replace(added, **changes))

    def _set_in_body(self, target: Input, schema: RaisedSchema | None, keys: ArgumentKeys) -> None:
        changed = {}
        for media in self._media() or [_JSON]:
            shape = self._merger.shallow(media.schema)
            if target.location == "body":
                shape = self._replaced(media.schema, schema)
            elif "object" in shape.get("type", ["object"]):
                fields = shape.get("properties", {})
                field = self._replaced(fields.get(target.key, {}), schema)
                shape = {**shape, "properties": {**fields, target.key: field}}
                if keys.required is not None:
                    others = [key for key in shape.get("required", ()) if key != target.key]
                    shape["required"] = others + [target.key] * keys.required
                if keys.explode is not None:
                    old = media.encodings.get(target.key, Encoding())
                    new = replace(old, style=old.style or "form", explode=keys.explode)
                    media = replace(media, encodings={**media.encodings, target.key: new})
            else:
                continue
            changed[media.media_type] = replace(media, schema=shape)
        if not changed:
            raise self._invalid(target.key, "can't go in a body that is no object")
        body = self._request.body or RequestBody(False, "", self._operation.node, {})
        if keys.required or (keys.required is False and target.location == "body"):
            body = replace(body, required=keys.required)
        self._request.body = replace(body, content=dict(changed))

    def _media(self) -> list[Media]:
        body = self._request.body
        return [self._reader.media(body, media_type) for media_type in body.content] if body else []

    def _replaced(self, old: RaisedSchema, new: RaisedSchema | None) -> RaisedSchema:
        """The new schema, under the old description unless it has its own."""
        shape = self._merger.shallow(old)
        if new is None:
            return {key: value for key, value in shape.items() if key != "readOnly"}
        return (
            {"allOf": [{"description": shape["description"]}, new]}
            if "description" in shape
            else new
        )
