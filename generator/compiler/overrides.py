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
from ..spec.openapi3 import OpenApi3, field_style
from .arguments import find_input
from .inputs import Input, name_inputs, place_name
from .merging import Merger
from .parameters import DeclaredRequest
from .words import words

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
        self._entries = operation.block.place("arguments")
        self._body = request.body or RequestBody(operation.node, {})

    def apply(self) -> None:
        keys = self._operation.keys
        if keys.content_type:
            self._set_content_type(keys.content_type)
        if self._operation.method == "PATCH":
            self._relax_record()
        names = [name for name, entry in keys.arguments.items() if entry.corrects_document]
        declared = self._declared_inputs() if names else []
        for name in names:
            self._correct(name, keys.arguments[name], find_input(declared, name))
        self._request.body = self._body if self._body.content else None

    def _correct(self, name: str, keys: ArgumentKeys, target: Input | None) -> None:
        schema = self._reader.argument_schema(self._operation, name)
        wanted: Location | None = "field" if keys.location == "body" else keys.location
        if target is None:
            if wanted is None:
                raise self._invalid(name, "is not in the document", "Correct it, or add `in`.")
            target = Input(wanted, name, {})
        if wanted not in (None, target.location):
            place = place_name(target.location)
            raise self._invalid(name, f"is in the {place} already, and `in` can't move it")
        if target.location in ("field", "body"):
            self._set_in_body(target, schema, keys)
        elif target.location == "path" and keys.required is False:
            raise self._invalid(name, "is part of the path, so it can't be optional")
        else:
            self._set_parameter(target, schema, keys)

    def _invalid(self, name: str, reason: str, remedy: str = "") -> DiagnosticError:
        message = f'the argument "{name}" {reason}'
        return DiagnosticError("invalid-value", self._entries[name], message, remedy)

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
        offered = (media_type, "application/json", *self._body.content)
        source = next((each for each in offered if each in self._body.content), None)
        media = self._reader.media(self._body, source) if source else Media(media_type, {})
        self._body.content = {media_type: replace(media, media_type=media_type)}

    def _relax_record(self) -> None:
        """A PATCH that reuses the record's schema can change one field without the others."""
        for media in self._media():
            parts, names = self._merger.parts(media.schema)
            shape = self._merger.merge(parts, names)
            if shape.get("required") and names and self._is_record(names[0]):
                # What the operation adds to the record's schema is meant for the PATCH itself.
                own = (media.schema, *media.schema.get("allOf", ()))
                shape["required"] = [key for each in own for key in each.get("required", ())]
                self._body.content[media.media_type] = replace(media, schema=shape)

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
                changes["schema"] = self._replaced(old.schema, schema)
                parameters[index] = replace(old, **changes)
                return
        if target.location == "query":
            changes = {"style": "form", "explode": True} | changes
        if schema is not None:
            changes["schema"] = schema
        place = self._entries[target.key]
        parameters.append(Parameter(target.key, target.location, place, **changes))

    def _set_in_body(self, target: Input, schema: RaisedSchema | None, keys: ArgumentKeys) -> None:
        offered = self._media() or [Media("application/json", {"type": ["object"]})]
        self._body.content = {}
        for media in offered:
            shape = self._merger.shallow(media.schema)
            if target.location == "body":
                media.schema = self._replaced(media.schema, schema)
            elif "object" in shape.get("type", ["object"]):
                fields = shape.get("properties", {})
                field = self._replaced(fields.get(target.key, {}), schema)
                media.schema = {**shape, "properties": {**fields, target.key: field}}
                if keys.required is not None:
                    others = [key for key in shape.get("required", ()) if key != target.key]
                    media.schema["required"] = [*others, target.key] if keys.required else others
                if keys.explode is not None:
                    encoding = media.encodings.setdefault(target.key, Encoding())
                    encoding.style, encoding.explode = field_style(encoding.style), keys.explode
            else:
                continue
            self._body.content[media.media_type] = media
        if not self._body.content:
            raise self._invalid(target.key, "can't go in a body that is no object")
        if keys.required or (keys.required is False and target.location == "body"):
            self._body.required = keys.required

    def _media(self) -> list[Media]:
        return [self._reader.media(self._body, media_type) for media_type in self._body.content]

    def _replaced(self, old: RaisedSchema, new: RaisedSchema | None) -> RaisedSchema:
        """The new schema, under the old description unless it has its own."""
        shape = self._merger.shallow(old)
        if new is None:
            return {key: value for key, value in shape.items() if key != "readOnly"}
        if "description" in shape:
            return {"allOf": [{"description": shape["description"]}, new]}
        return new
