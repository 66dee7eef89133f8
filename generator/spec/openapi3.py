"""Reads the parts of an operation as OpenAPI 3.0 to 3.2 write them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urljoin

from ..diagnostics import Diagnostic, DiagnosticError
from ..runtime.catalog.model import AuthorizationCode, Json, Schema, Style
from ..runtime.values.request import PLACEHOLDER
from .files import is_url
from .model import (
    Encoding,
    Media,
    Operation,
    Parameter,
    RaisedSchema,
    RequestBody,
    Response,
    SecurityRequirements,
    SecurityScheme,
)
from .prose import without_html
from .references import References
from .schemas import Schemas
from .source import Node

_MAX_EXAMPLES = 3
# OpenAPI's types, and the HTTP schemes that documents write in place of `http`.
_SCHEME_TYPES = {"http", "oauth2", "openidconnect", "mutualtls", "basic", "bearer", "token", "jwt"}
_FIELD_STYLES: tuple[Style, ...] = (
    "form",
    "deepObject",
    "spaceDelimited",
    "pipeDelimited",
    "tabDelimited",
)


class OpenApi3:
    """Reads an operation's parameters, body, replies and security."""

    _SCHEMES = "components/securitySchemes"

    def __init__(self, root: Node, references: References, schemas: Schemas) -> None:
        self.root, self.references, self.schemas = root, references, schemas
        # Several stages ask for the same parts, and operations share parameters by reference.
        self._declared: dict[Operation, list[Node]] = {}
        self._parameters: dict[int, Parameter] = {}
        self._successes: dict[Operation, list[Node]] = {}
        self._responses: dict[Operation, dict[str, Response]] = {}
        self.lost_parameters: dict[Operation, list[Diagnostic]] = {}
        """Why each parameter that has been left out can't be read."""

    @contextmanager
    def _losing_parameter(self, operation: Operation, required: bool = False) -> Iterator[None]:
        """A broken reference costs its parameter, unless the call is known to need that."""
        try:
            yield
        except DiagnosticError as error:
            if required or error.diagnostic.code != "reference":
                raise
            self.lost_parameters.setdefault(operation, []).append(error.diagnostic)

    def declared_parameters(self, operation: Operation) -> list[Node]:
        """An operation's own parameter replaces the path item's of that name and place."""
        if operation in self._declared:
            return self._declared[operation]
        by_key = {}
        owners = (operation.item, operation.node)
        lists = (self.references.follow(owner["parameters"]) for owner in owners)
        for node in (each for listed in lists for each in listed.items()):
            with self._losing_parameter(operation, node.flag("required")):
                node = self.references.follow(node)
                location, name = node.text("in").lower(), node.text("name")
                if node.value:
                    by_key[location, name.lower() if location == "header" else name] = node
        return self._declared.setdefault(operation, list(by_key.values()))

    def parameter_keys(self, operation: Operation) -> set[tuple[str, str]]:
        """Each parameter's location and name, with no schema read."""
        declared = self.declared_parameters(operation)
        return {(node.text("in").lower(), node.text("name")) for node in declared}

    def parameters(self, operation: Operation) -> list[Parameter]:
        declared = [each for each in self.declared_parameters(operation) if not self._in_body(each)]
        for node in declared:
            if id(node.value) not in self._parameters:
                with self._losing_parameter(operation, node.flag("required")):
                    self._parameters[id(node.value)] = self._parameter(node)
        return [each for node in declared if (each := self._parameters.get(id(node.value)))]

    def _in_body(self, parameter: Node) -> bool:
        return False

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
            reserved=keeps_reserved(node),
            media_type=media_type,
        )

    def argument_schema(self, operation: Operation, name: str) -> RaisedSchema | None:
        """The `schema` of an entry in `x-mcp.arguments`."""
        node = operation.block.place("arguments")[name]["schema"]
        return None if node.value is None else self.schemas.raised(node)

    def annotated(self, schema: RaisedSchema, holder: Node) -> RaisedSchema:
        notes: Schema = {"deprecated": True} if holder.flag("deprecated") else {}
        if description := holder.text("description"):
            notes["description"] = without_html(description)
        if examples := self._examples(holder):
            notes["examples"] = examples
        if not notes:
            return schema
        return {"allOf": [schema], **notes} if "$ref" in schema else {**schema, **notes}

    def _examples(self, holder: Node) -> list[Json]:
        if (single := holder.get("example")) is not None:
            return [single]
        values = []
        for _, example in list(holder["examples"].members())[:_MAX_EXAMPLES]:
            example = self.references.follow_if_possible(example)
            values += [example.get(key) for key in ("dataValue", "value") if key in example][:1]
        return values

    def body(self, operation: Operation) -> RequestBody | None:
        body = self.references.follow(operation.node["requestBody"])
        content: dict[str, Node | Media] = dict(self.references.follow(body["content"]).members())
        if not content:
            return None
        description = without_html(body.text("description"))
        return RequestBody(body.flag("required"), description, body, content)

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

    def reply_media_types(self, operation: Operation) -> list[str]:
        replies = self._successes_of(operation)
        return [name.strip() for each in replies for name, _ in self._contents(operation, each)]

    def _contents(self, operation: Operation, reply: Node) -> Iterator[tuple[str, Node]]:
        for media_type, media in reply["content"].members():
            yield media_type, self.references.follow_if_possible(media)["schema"]

    def json_reply(self, operation: Operation) -> RaisedSchema:
        return next(self.json_replies(operation), {})

    def json_replies(self, operation: Operation) -> Iterator[RaisedSchema]:
        """The first JSON schema of each successful reply, without repeats."""
        seen = []
        for reply in self._successes_of(operation):
            for media_type, node in self._contents(operation, reply):
                if node.value and ("json" in media_type or "*" in media_type):
                    if node.value not in seen:
                        seen.append(node.value)
                        yield self.schemas.raised(node)
                    break

    def responses(self, operation: Operation) -> dict[str, Response]:
        if operation in self._responses:
            return self._responses[operation]
        responses = {}
        for status, node in self.by_status(operation).items():
            node = self.references.follow_if_possible(node)
            headers = dict(self.references.section(node, "headers").members())
            responses[status] = Response(node.text("description"), tuple(headers))
        return self._responses.setdefault(operation, responses)

    def by_status(self, operation: Operation) -> dict[str, Node]:
        return dict(self.references.section(operation.node, "responses").members())

    def _successes_of(self, operation: Operation) -> list[Node]:
        if operation not in self._successes:
            replies, follow = self.by_status(operation), self.references.follow_if_possible
            codes = sorted(code for code in replies if code.startswith("2")) or ["default"]
            self._successes[operation] = [follow(replies[c]) for c in codes if c in replies]
        return self._successes[operation]

    def server(self, operation: Operation | None = None) -> str:
        """The first server of the operation, else of its path item, else of the document."""
        owners = (operation.node, operation.item) if operation else ()
        having = (each for each in (*owners, self.root) if "servers" in each)
        lists = (self.references.section(each, "servers") for each in having)
        servers = [_server_url(each) for listed in lists for each in listed.items()]
        url = servers[0] if servers else ""
        url = f"https:{url}" if url.startswith("//") and not is_url(self.root.source.uri) else url
        if is_url(self.root.source.uri) and "{" not in url:
            url = urljoin(self.root.source.uri, url or "/")
        return url.rstrip("/")

    def security(self, operation: Operation) -> SecurityRequirements:
        declared = (operation.node if "security" in operation.node else self.root)["security"]
        alternatives = [
            {name: requirement.texts(name) for name, _ in requirement.members()}
            for requirement in declared.items()
        ]
        return SecurityRequirements(alternatives, declared)

    def security_schemes(self) -> dict[str, SecurityScheme]:
        declared = self.references.section(self.root, self._SCHEMES).members()
        return {name: self.scheme(name, node) for name, node in declared}

    def scheme(self, name: str, node: Node) -> SecurityScheme:
        node = self.references.follow_if_possible(node)
        kind, description = node.text("type").lower(), node.text("description")
        location = node.text("in").lower()
        if kind == "apikey":
            return SecurityScheme(
                name, location or "header", node.text("name") or name, description
            )
        if kind not in _SCHEME_TYPES and location and node.text("name"):
            key = node.text("name")
            return SecurityScheme(name, location, key, description, misspelt_type=node["type"])
        if kind == "http":
            kind = node.text("scheme").lower() or "bearer"
        elif kind in ("oauth2", "openidconnect"):
            kind = "oauth"
        # Swagger 2.0 has one flow to a scheme, and calls this one `accessCode`.
        flow = node if node.text("flow") == "accessCode" else node["flows"]["authorizationCode"]
        return SecurityScheme(
            name,
            kind,
            description=description,
            token_url=self.token_url(node),
            authorization_code=_authorization_code(flow),
            scopes=tuple((name, flow["scopes"].text(name)) for name, _ in flow["scopes"].members()),
            is_openid=node.text("type").lower() == "openidconnect",
        )

    def token_url(self, scheme: Node) -> str | None:
        return scheme["flows"]["clientCredentials"].text("tokenUrl") or None


def _authorization_code(flow: Node) -> AuthorizationCode | None:
    if not flow.text("authorizationUrl") or not flow.text("tokenUrl"):
        return None
    return AuthorizationCode(
        authorization_url=flow.text("authorizationUrl"),
        token_url=flow.text("tokenUrl"),
        refresh_url=flow.text("refreshUrl") or None,
    )


def bare(parameter: Node) -> Node:
    """A parameter's keywords that describe its value."""
    own = ("name", "in", "required", "description", "examples", "content")
    keywords = {key: node.value for key, node in parameter.members() if key not in own}
    return Node(keywords, parameter.source, parameter.pointer)


def keeps_reserved(parameter: Node) -> bool:
    return any(map(parameter.flag, ("allowReserved", "x-multi-segment", "x-ms-skip-url-encoding")))


def field_style(written: str) -> Style:
    """The style of a form's field: `form`, unless another that a field can have is named."""
    return next((style for style in _FIELD_STYLES if style == written), "form")


def _encoding(node: Node) -> Encoding:
    styled = "style" in node or "explode" in node or "allowReserved" in node
    style = field_style(node.text("style"))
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
