"""Reads the parts of an operation as OpenAPI 3.0 to 3.2 write them."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, cached_property
from urllib.parse import urljoin

from ..diagnostics import Diagnostic, DiagnosticError
from ..runtime.catalog.model import AuthorizationCode, Json, Schema, Style
from ..runtime.values.request import PLACEHOLDER
from .files import is_url
from .model import (
    BEARER,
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
from .references import References
from .schemas import Schemas
from .source import Node

_MAX_EXAMPLES = 3
_KEEPING_RESERVED = ("allowReserved", "x-multi-segment", "x-ms-skip-url-encoding")
# OpenAPI's types, and the HTTP schemes that documents write in place of `http`.
_SCHEME_TYPES = {"http", "oauth2", "openidconnect", "mutualtls", "basic", "bearer", "token", "jwt"}
DELIMITED: tuple[Style, ...] = ("spaceDelimited", "pipeDelimited", "tabDelimited")
QUERY_STYLES: tuple[Style, ...] = ("form", "deepObject", *DELIMITED)


class OpenApi3:
    """Reads an operation's parameters, body, replies and security."""

    _SCHEMES = "components/securitySchemes"

    def __init__(self, root: Node, references: References, schemas: Schemas) -> None:
        self.root, self.references, self.schemas = root, references, schemas
        # Several stages ask for the same parts, and operations share parameters by reference.
        self.declared_parameters = cache(self._declared_parameters)
        self.responses = cache(self._responses)
        self._success_contents = cache(self._read_success_contents)
        self._parameters: dict[int, Parameter] = {}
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

    def _declared_parameters(self, operation: Operation) -> list[Node]:
        """An operation's own parameter replaces the path item's of that name and place."""
        by_key = {}
        owners = (operation.item, operation.node)
        lists = (self.references.follow(owner["parameters"]) for owner in owners)
        for node in (each for listed in lists for each in listed.items()):
            with self._losing_parameter(operation, node.flag("required")):
                node = self.references.follow(node)
                location, name = node.text("in").lower(), node.text("name")
                if node.value:
                    by_key[location, name.lower() if location == "header" else name] = node
        return list(by_key.values())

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
        schema = self.schemas.raised(holder["schema"] if "schema" in holder else _bare(holder))
        style = node.text("style") or ("form" if location in ("query", "cookie") else "simple")
        return Parameter(
            name=node.text("name"),
            location=location,
            required=location == "path" or node.flag("required"),
            schema=self._annotated(schema, node),
            style=style,
            explode=node.flag("explode", style in ("form", "cookie")),
            place=node,
            reserved=any(map(node.flag, _KEEPING_RESERVED)),
            media_type=media_type,
        )

    def argument_schema(self, operation: Operation, name: str) -> RaisedSchema | None:
        """The `schema` of an entry in `x-mcp.arguments`."""
        node = operation.block.place("arguments")[name]["schema"]
        return None if node.value is None else self.schemas.raised(node)

    def _annotated(self, schema: RaisedSchema, holder: Node) -> RaisedSchema:
        notes: Schema = {"deprecated": True} if holder.flag("deprecated") else {}
        if holder.text("description"):
            notes["description"] = holder.prose("description")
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
        return RequestBody(body, content, body.flag("required"), body.prose("description"))

    def media(self, body: RequestBody, media_type: str) -> Media:
        node = body.content[media_type]
        if isinstance(node, Media):
            return node
        node = self.references.follow(node)
        schema = self.schemas.raised(node["schema"])
        if "itemSchema" in node and "schema" not in node:
            schema = {"type": ["array"], "items": self.schemas.raised(node["itemSchema"])}
        encodings = {name: _encoding(each) for name, each in node["encoding"].members()}
        return Media(media_type, self._annotated(schema, node), encodings)

    def reply_media_types(self, operation: Operation) -> list[str]:
        return [name.strip() for content in self._success_contents(operation) for name in content]

    def json_reply(self, operation: Operation) -> RaisedSchema:
        return next(self.json_replies(operation), {})

    def json_replies(self, operation: Operation) -> Iterator[RaisedSchema]:
        """The first JSON schema of each successful reply, without repeats."""
        seen = []
        for content in self._success_contents(operation):
            for media_type, node in content.items():
                if node.value and ("json" in media_type or "*" in media_type):
                    if node.value not in seen:
                        seen.append(node.value)
                        yield self.schemas.raised(node)
                    break

    def _responses(self, operation: Operation) -> dict[str, Response]:
        responses = {}
        for status, node in self.by_status(operation).items():
            node = self.references.follow_if_possible(node)
            headers = dict(self.references.section(node, "headers").members())
            responses[status] = Response(node.text("description"), tuple(headers))
        return responses

    def by_status(self, operation: Operation) -> dict[str, Node]:
        return dict(self.references.section(operation.node, "responses").members())

    def _read_success_contents(self, operation: Operation) -> list[dict[str, Node]]:
        replies, follow = self.by_status(operation), self.references.follow_if_possible
        codes = sorted(code for code in replies if code.startswith("2")) or ["default"]
        return [self._content(operation, follow(replies[c])) for c in codes if c in replies]

    def _content(self, operation: Operation, reply: Node) -> dict[str, Node]:
        """The reply's schema for each media type."""
        follow = self.references.follow_if_possible
        return {name: follow(media)["schema"] for name, media in reply["content"].members()}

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
        alternatives, scopes = [], list[tuple[SecurityScheme, list[str]]]()
        for requirement in declared.items():
            names = [name for name, _ in requirement.members()]
            schemes = [self.security_schemes.get(name, BEARER) for name in names]
            alternatives.append(schemes)
            scopes += zip(schemes, map(requirement.texts, names), strict=True)
        return SecurityRequirements(alternatives, scopes, declared)

    @cached_property
    def security_schemes(self) -> dict[str, SecurityScheme]:
        declared = self.references.section(self.root, self._SCHEMES).members()
        return {name: self._scheme(name, node) for name, node in declared}

    def _scheme(self, name: str, node: Node) -> SecurityScheme:
        node = self.references.follow_if_possible(node)
        kind, description = node.text("type").lower(), node.text("description")
        location, key = node.text("in").lower(), node.text("name")
        if kind == "apikey":
            return SecurityScheme(name, location or "header", key or name, description)
        if kind not in _SCHEME_TYPES and location and key:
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
            token_url=self._token_url(node),
            authorization_code=_authorization_code(flow),
            scopes=tuple((name, flow["scopes"].text(name)) for name, _ in flow["scopes"].members()),
            is_openid=node.text("type").lower() == "openidconnect",
        )

    def _token_url(self, scheme: Node) -> str | None:
        return scheme["flows"]["clientCredentials"].text("tokenUrl") or None


def _authorization_code(flow: Node) -> AuthorizationCode | None:
    if not flow.text("authorizationUrl") or not flow.text("tokenUrl"):
        return None
    return AuthorizationCode(
        authorization_url=flow.text("authorizationUrl"),
        token_url=flow.text("tokenUrl"),
        refresh_url=flow.text("refreshUrl") or None,
    )


def _bare(parameter: Node) -> Node:
    """A parameter's keywords that describe its value."""
    own = ("name", "in", "required", "description", "examples", "content")
    keywords = {key: node.value for key, node in parameter.members() if key not in own}
    return parameter.holding(keywords)


def field_style(written: str) -> Style:
    """The style of a form's field: `form`, unless another that a field can have is named."""
    return next((style for style in QUERY_STYLES if style == written), "form")


def _encoding(node: Node) -> Encoding:
    media_type = node.text("contentType") or None
    if not any(key in node for key in ("style", "explode", "allowReserved")):
        style: Style = "json" if "json" in node.text("contentType") else "plain"
        return Encoding(style=style, media_type=media_type)
    style = field_style(node.text("style"))
    explode, reserved = node.flag("explode", style == "form"), node.flag("allowReserved")
    return Encoding(style=style, explode=explode, reserved=reserved, media_type=media_type)


def _server_url(server: Node) -> str:
    def default(match: re.Match[str]) -> str:
        variable = server["variables"][match[1]]
        if variable.get("default") is not None:
            return variable.text("default")
        return next(iter(variable.texts("enum")), match[0])

    return PLACEHOLDER.sub(default, server.text("url"))
