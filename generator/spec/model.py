"""An operation's request and reply, in one shape for every OpenAPI version."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import TypeAlias

from ..runtime.catalog.model import AuthorizationCode, Schema, Style
from .blocks import Block
from .extension import InheritedKeys, OperationKeys
from .source import Node
from .trees import Pointer

ANY_METHOD = "ANY"
"""The method of a gateway's operation that answers every method."""
RaisedSchema: TypeAlias = Schema
"""A document's schema in the one dialect of `schemas.py`, with nothing merged or repaired yet."""


@dataclass(frozen=True, eq=False)
class Operation:
    """One method on one path. The document's reader gives its parameters, body and replies."""

    method: str
    path: str
    operation_id: str
    summary: str
    description: str
    path_summary: str
    path_description: str
    tags: tuple[str, ...]
    deprecated: bool
    consequential: bool
    """It has `x-openai-isConsequential: true`."""
    block: Block[OperationKeys]
    inherited: InheritedKeys
    """Each key from its own block, else its path item's, else the root's."""
    node: Node
    """Outside `spec/`, only the place of a diagnostic."""
    item: Node

    @property
    def keys(self) -> OperationKeys:
        return self.block.keys

    @property
    def route(self) -> str:
        return f"{self.method} {self.path}"

    @property
    def first_tag(self) -> str:
        return self.tags[0] if self.tags else ""

    @property
    def category(self) -> str:
        return " ".join((self.inherited.category or self.first_tag).split()) or "General"

    @property
    def pointer(self) -> Pointer:
        return self.node.pointer


@dataclass(frozen=True)
class Parameter:
    """A value in the path, the query, a header or a cookie."""

    name: str
    location: str
    required: bool
    schema: RaisedSchema
    style: str
    """As the document writes it, which may be no valid style."""
    explode: bool
    place: Node
    reserved: bool = False
    media_type: str | None = None


@dataclass(frozen=True)
class Encoding:
    """How one field of a form is written."""

    style: Style | None = None
    explode: bool = True
    reserved: bool = False
    media_type: str | None = None


@dataclass(frozen=True)
class Media:
    """A body under one media type."""

    media_type: str
    schema: RaisedSchema
    encodings: dict[str, Encoding] = field(default_factory=dict)


@dataclass(frozen=True)
class RequestBody:
    """An operation's body. A media type's schema is read only if that type is chosen."""

    required: bool
    description: str
    place: Node
    content: dict[str, Node | Media]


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


@dataclass(frozen=True)
class SecurityRequirements:
    """An operation's `security`, or else the document's."""

    alternatives: list[dict[str, list[str]]]
    """Each maps the schemes that are needed together to their OAuth scopes."""
    place: Node


@dataclass(frozen=True)
class Response:
    """What the document says of one status, apart from the content."""

    description: str
    headers: tuple[str, ...]
