"""An operation's request and reply, in one shape for every OpenAPI version."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TypeAlias

from ..runtime.catalog.model import AuthorizationCode, Schema, Style
from .blocks import Block
from .extension import InheritedKeys, OperationKeys
from .source import Node

ANY_METHOD = "ANY"
"""The method of a gateway's operation that answers every method."""
RaisedSchema: TypeAlias = Schema
"""A document's schema in the one dialect of `schemas.py`, with nothing merged or repaired yet."""


class Operation:
    """One method on one path. The document's reader gives its parameters, body and replies."""

    def __init__(
        self,
        method: str,
        node: Node,
        item: Node,
        block: Block[OperationKeys],
        inherited: InheritedKeys,
    ) -> None:
        self.method = method
        self.path = str(item.pointer[-1])
        self.operation_id = node.text("operationId")
        self.summary = node.prose("summary")
        self.description = node.prose("description")
        self.path_summary = item.prose("summary")
        self.path_description = item.prose("description")
        self.tags = tuple(node.texts("tags"))
        self.deprecated = node.flag("deprecated")
        self.consequential = node.flag("x-openai-isConsequential")
        self.block = block
        self.keys = block.keys
        self.inherited = inherited
        """Each key from its own block, else its path item's, else the root's."""
        self.node = node
        """Outside `spec/`, only the place of a diagnostic."""
        self.item = item
        self.pointer = node.pointer

    @property
    def route(self) -> str:
        return f"{self.method} {self.path}"

    @property
    def first_tag(self) -> str:
        return self.tags[0] if self.tags else ""

    @property
    def category(self) -> str:
        return " ".join((self.inherited.category or self.first_tag).split()) or "General"


@dataclass(frozen=True)
class Parameter:
    """A value in the path, the query, a header or a cookie."""

    name: str
    location: str
    place: Node
    required: bool = False
    schema: RaisedSchema = field(default_factory=lambda: {"type": ["string"]})
    style: str = "simple"
    """As the document writes it, which may be no valid style."""
    explode: bool = False
    reserved: bool = False
    media_type: str | None = None


@dataclass(kw_only=True)
class Encoding:
    """How a value, such as one field of a form, is written."""

    style: Style = "form"
    explode: bool = True
    reserved: bool = False
    media_type: str | None = None


@dataclass
class Media:
    """A body under one media type."""

    media_type: str
    schema: RaisedSchema
    encodings: dict[str, Encoding] = field(default_factory=dict)


@dataclass
class RequestBody:
    """An operation's body. A media type's schema is read only if that type is chosen.

    The reader makes a new body, and new `Media`, for each caller, so they may be changed.
    """

    place: Node
    content: dict[str, Node | Media]
    required: bool = False
    description: str = ""


@dataclass(frozen=True)
class SecurityScheme:
    """A way to authenticate, as the document declares it."""

    name: str
    kind: str
    """`header`, `query` or `cookie` for a key; `oauth`; `mutualtls`; or an HTTP scheme's name."""
    key: str = "Authorization"
    description: str = ""
    token_url: str | None = None
    authorization_code: AuthorizationCode | None = None
    scopes: tuple[tuple[str, str], ...] = ()
    """Those of the authorization code flow, each with its description."""
    is_openid: bool = False
    misspelt_type: Node | None = None
    """Where an unknown `type` stands, if the scheme is taken for an API key despite it."""


BEARER = SecurityScheme("bearer", "bearer")
"""Assumed where the document names a scheme that it doesn't declare, or names none."""


@dataclass(frozen=True)
class SecurityRequirements:
    """An operation's `security`, or else the document's."""

    alternatives: list[list[SecurityScheme]]
    """Each lists the schemes that are needed together."""
    scopes: list[tuple[SecurityScheme, list[str]]]
    """The OAuth scopes that stand with each mention of a scheme."""
    place: Node


@dataclass(frozen=True)
class Response:
    """What the document says of one status, apart from the content."""

    description: str
    headers: tuple[str, ...]
