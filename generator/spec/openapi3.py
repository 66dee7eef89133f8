"""Reads the parts of an operation as OpenAPI 3.0 to 3.2 write them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from urllib.parse import urljoin

from ..runtime.catalog.model import Json, Schema
from ..runtime.values.request import PLACEHOLDER
from .files import is_url
from .model import Encoding, Media, Parameter, RequestBody, SecurityScheme
from .references import References
from .schemas import Schemas
from .source import Node

_MOST_EXAMPLES = 3


class OpenApi3:
    def __init__(self, root: Node, references: References, schemas: Schemas) -> None:
        self.root, self.references, self.schemas = root, references, schemas

    def declared_parameters(self, item: Node, operation: Node) -> list[Node]:
        """An operation's own parameter replaces the path item's of that name and place."""
        found = {}
        lists = (self.references.follow(owner["parameters"]) for owner in (item, operation))
        for node in (each for listed in lists for each in listed.items()):
            node = self.references.follow(node)
            location, name = node.text("in").lower(), node.text("name")
            if node.value:
                found[location, name.lower() if location == "header" else name] = node
        return list(found.values())

    def parameters(self, item: Node, operation: Node) -> list[Parameter]:
        return [self._parameter(node) for node in self.declared_parameters(item, operation)]

    def _parameter(self, node: Node) -> Parameter:
        location = node.text("in").lower()
        media_type, holder = next(node["content"].members(), (None, node))
        holder = self.references.follow(holder)
        # Half-converted documents keep Swagger's `type` on the parameter itself.
        schema = self.schemas.raised(holder["schema"] if "schema" in holder else bare(holder))
        style = node.text("style") or ("form" if location in ("query", "cookie") else "simple")
        return Parameter(
            name=node.text("name"),
            location=location,
            required=location == "path" or node.flag("required"),
            schema=self.annotated(schema, node),
            style=style,
            explode=node.flag("explode", style in ("form", "cookie")),
            place=node,
            reserved=node.flag("allowReserved") or node.flag("x-multi-segment"),
            media_type=media_type,
        )

    def annotated(self, schema: Schema, holder: Node) -> Schema:
        notes: Schema = {"deprecated": True} if holder.flag("deprecated") else {}
        if description := holder.text("description"):
            notes["description"] = description
        if examples := self._examples(holder):
            notes["examples"] = examples
        if not notes:
            return schema
        return {"allOf": [schema], **notes} if "$ref" in schema else {**schema, **notes}

    def _examples(self, holder: Node) -> list[Json]:
        if (single := holder.get("example")) is not None:
            return [single]
        found = []
        for _, example in list(holder["examples"].members())[:_MOST_EXAMPLES]:
            example = self.references.follow_if_possible(example)
            found += [example.get(key) for key in ("dataValue", "value") if key in example][:1]
        return found

    def body(self, item: Node, operation: Node) -> RequestBody | None:
        body = self.references.follow(operation["requestBody"])
        content: dict[str, Node | Media] = dict(self.references.follow(body["content"]).members())
        if not content:
            return None
        return RequestBody(body.flag("required"), body.text("description"), body, content)

    def media(self, body: RequestBody, media_type: str) -> Media:
        node = body.content[media_type]
        if isinstance(node, Media):
            return node
        node = self.references.follow(node)
        schema = self.schemas.raised(node["schema"])
        if "itemSchema" in node and "schema" not in node:
            schema = {"type": ["array"], "items": self.schemas.raised(node["itemSchema"])}
        encodings = {name: _encoding(each) for name, each in node["encoding"].members()}
        return Media(media_type, self.annotated(schema, node), encodings)

    def replies(self, operation: Node) -> Iterator[tuple[str, Node]]:
        """Each media type of a successful reply, with its schema's node."""
        for reply in self.successes(operation):
            for media_type, media in reply["content"].members():
                yield media_type, self.references.follow_if_possible(media)["schema"]

    def by_status(self, operation: Node) -> dict[str, Node]:
        return dict(self.references.section(operation, "responses").members())

    def successes(self, operation: Node) -> list[Node]:
        replies = self.by_status(operation)
        codes = sorted(code for code in replies if code.startswith("2")) or ["default"]
        return [self.references.follow_if_possible(replies[c]) for c in codes if c in replies]

    def server(self, *owners: Node) -> str:
        """The first server of the nearest owner that has any; the root is the last owner."""
        having = (each for each in (*owners, self.root) if "servers" in each)
        lists = (self.references.section(each, "servers") for each in having)
        servers = [_server_url(each) for listed in lists for each in listed.items()]
        url = servers[0] if servers else ""
        url = f"https:{url}" if url.startswith("//") and not is_url(self.root.source.uri) else url
        if is_url(self.root.source.uri) and "{" not in url:
            url = urljoin(self.root.source.uri, url or "/")
        return url.rstrip("/")

    def security_schemes(self) -> dict[str, SecurityScheme]:
        declared = self.references.section(self.root, "components/securitySchemes").members()
        return {name: self.scheme(name, node) for name, node in declared}

    def scheme(self, name: str, node: Node) -> SecurityScheme:
        node = self.references.follow_if_possible(node)
        kind, description = node.text("type").lower(), node.text("description")
        if kind == "apikey":
            location = node.text("in").lower() or "header"
            return SecurityScheme(name, location, node.text("name") or name, description)
        if kind == "http":
            kind = node.text("scheme").lower() or "bearer"
        elif kind in ("oauth2", "openidconnect"):
            kind = "oauth"
        return SecurityScheme(name, kind, description=description, token_url=self.token_url(node))

    def token_url(self, scheme: Node) -> str | None:
        return scheme["flows"]["clientCredentials"].text("tokenUrl") or None


def bare(parameter: Node) -> Node:
    """A parameter's keywords that describe its value."""
    own = ("name", "in", "required", "description", "examples", "content")
    keywords = {key: node.value for key, node in parameter.members() if key not in own}
    return Node(keywords, parameter.source, parameter.pointer)


def _encoding(node: Node) -> Encoding:
    styled = "style" in node or "explode" in node or "allowReserved" in node
    style = node.text("style") or "form"
    return Encoding(
        style=style if styled else None,
        explode=node.flag("explode", style == "form"),
        reserved=node.flag("allowReserved"),
        media_type=node.text("contentType") or None,
    )


def _server_url(server: Node) -> str:
    def default(match: re.Match[str]) -> str:
        variable = server["variables"][match[1]]
        if variable.get("default") is not None:
            return variable.text("default")
        return next(iter(variable.texts("enum")), match[0])

    return PLACEHOLDER.sub(default, server.text("url"))
