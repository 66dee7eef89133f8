"""Reads the parts of an operation that Swagger 2.0 writes differently."""

from __future__ import annotations

from collections.abc import Iterator
from urllib.parse import urlsplit

from ..runtime.catalog.model import Schema
from .files import is_url
from .model import Encoding, Media, Operation, Parameter, RequestBody
from .openapi3 import OpenApi3, bare, field_style, keeps_reserved
from .prose import without_html
from .source import Node

_DELIMITED = {"ssv": "spaceDelimited", "pipes": "pipeDelimited", "tsv": "tabDelimited"}
_FORM, _MULTIPART = "application/x-www-form-urlencoded", "multipart/form-data"


class Swagger2(OpenApi3):
    """The reader for Swagger 2.0 documents."""

    _SCHEMES = "securityDefinitions"

    def _in_body(self, parameter: Node) -> bool:
        return parameter.text("in").lower() in ("body", "formdata")

    def _parameter(self, node: Node) -> Parameter:
        location, written = node.text("in").lower(), node.text("collectionFormat")
        schema = self.schemas.raised(node["schema"] if "schema" in node else bare(node))
        return Parameter(
            name=node.text("name"),
            location=location,
            required=location == "path" or node.flag("required"),
            schema=self.annotated(schema, node),
            style=_DELIMITED.get(written, "simple" if location in ("path", "header") else "form"),
            explode=written == "multi",
            place=node,
            reserved=keeps_reserved(node),
        )

    def body(self, operation: Operation) -> RequestBody | None:
        declared = self.declared_parameters(operation)
        consumes = self._own_or_root(operation, "consumes")
        for node in declared:
            if node.text("in").lower() == "body":
                content: dict[str, Node | Media] = dict.fromkeys(consumes, _as_media(node))
                description = without_html(node.text("description"))
                return RequestBody(node.flag("required"), description, node, content)
        fields = [
            self._parameter(node) for node in declared if node.text("in").lower() == "formdata"
        ]
        if not fields:
            return None
        required = [each.name for each in fields if each.required]
        schema: Schema = {
            "type": ["object"],
            "properties": {field.name: field.schema for field in fields},
        }
        encodings = {
            each.name: Encoding(field_style(each.style), each.explode)
            for each in fields
            if each.place.text("type") == "array"
        }
        has_file = any(
            "file" in (field.place.text("type"), field.place["items"].text("type"))
            for field in fields
        )
        media_type = _FORM
        if has_file or (_MULTIPART in consumes and _FORM not in consumes):
            media_type = _MULTIPART
        media = Media(media_type, {**schema, "required": required}, encodings)
        return RequestBody(bool(required), "", operation.node["parameters"], {media_type: media})

    def _contents(self, operation: Operation, reply: Node) -> Iterator[tuple[str, Node]]:
        for media_type in self._own_or_root(operation, "produces"):
            yield media_type, reply["schema"]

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

    def token_url(self, scheme: Node) -> str | None:
        return scheme.text("tokenUrl") if scheme.text("flow") == "application" else None


def _as_media(parameter: Node) -> Node:
    """A body parameter as OpenAPI 3 writes a media type."""
    examples = (node.get("value") or node.value for _, node in parameter["x-examples"].members())
    media = {
        "schema": parameter.get("schema"),
        "example": next(examples, parameter.get("x-example")),
    }
    return Node(media, parameter.source, parameter.pointer)
