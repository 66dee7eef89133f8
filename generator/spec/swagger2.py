"""Reads the parts of an operation that Swagger 2.0 writes differently."""

from __future__ import annotations

from urllib.parse import urlsplit

from .files import is_url
from .model import Encoding, Media, Operation, Parameter, RequestBody
from .openapi3 import OpenApi3, field_style
from .source import Node

_STYLES = {"ssv": "spaceDelimited", "pipes": "pipeDelimited", "tsv": "tabDelimited"}
_FORM, _MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"


class Swagger2(OpenApi3):
    """The reader for Swagger 2.0 documents."""

    _SCHEMES = "securityDefinitions"

    def _in_body(self, parameter: Node) -> bool:
        return parameter.text("in").lower() in ("body", "formdata")

    def _parameter(self, node: Node) -> Parameter:
        written = node.text("collectionFormat")
        keys = {key: each.value for key, each in node.members() if key != "content"}
        keys |= {"style": _STYLES.get(written), "explode": written == "multi"}
        return super()._parameter(node.holding(keys))

    def body(self, operation: Operation) -> RequestBody | None:
        declared = self.declared_parameters(operation)
        consumes = self._own_or_root(operation, "consumes")
        for node in declared:
            if node.text("in").lower() == "body":
                content: dict[str, Node | Media] = dict.fromkeys(consumes, _as_media(node))
                return RequestBody(node, content, node.flag("required"), node.prose("description"))
        fields = [self._parameter(node) for node in declared if self._in_body(node)]
        if not fields:
            return None
        media = _form(fields, consumes)
        required = any(field.required for field in fields)
        return RequestBody(operation.node["parameters"], {media.media_type: media}, required)

    def _content(self, operation: Operation, reply: Node) -> dict[str, Node]:
        return dict.fromkeys(self._own_or_root(operation, "produces"), reply["schema"])

    def _own_or_root(self, operation: Operation, key: str) -> list[str]:
        return operation.node.texts(key) or self.root.texts(key) or ["application/json"]

    def server(self, operation: Operation | None = None) -> str:
        owners = (operation.node, operation.item) if operation else ()
        root = self.root
        served_from = urlsplit(root.source.uri if is_url(root.source.uri) else "")
        path = "/" + root.text("basePath").strip("/")
        host = root.text("host").rstrip("/") or served_from.netloc
        offered = next(filter(None, (each.texts("schemes") for each in (*owners, root))), [])
        scheme = "https" if "https" in offered else "http" if "http" in offered else ""
        if not scheme or (served_from.scheme and not root.text("host")):
            scheme = served_from.scheme or "https"
        origin = host if not host or is_url(host) else f"{scheme}://{host}"
        return (origin + path).rstrip("/")

    def _token_url(self, scheme: Node) -> str | None:
        return scheme.text("tokenUrl") if scheme.text("flow") == "application" else None


def _form(fields: list[Parameter], consumes: list[str]) -> Media:
    """The body that `formData` parameters make up."""
    schema = {
        "type": ["object"],
        "properties": {field.name: field.schema for field in fields},
        "required": [field.name for field in fields if field.required],
    }
    encodings = {
        field.name: Encoding(style=field_style(field.style), explode=field.explode)
        for field in fields
        if field.place.text("type") == "array"
    }
    types = [node.text("type") for field in fields for node in (field.place, field.place["items"])]
    is_multipart = "file" in types or (_MULTIPART in consumes and _FORM not in consumes)
    return Media(_MULTIPART if is_multipart else _FORM, schema, encodings)


def _as_media(parameter: Node) -> Node:
    """A body parameter as OpenAPI 3 writes a media type."""
    examples = (node.get("value") or node.value for _, node in parameter["x-examples"].members())
    example = next(examples, parameter.get("x-example"))
    return parameter.holding({"schema": parameter.get("schema"), "example": example})
