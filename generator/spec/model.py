"""An operation's request and reply, in one shape for every OpenAPI version."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..runtime.catalog.model import Schema
from .source import Node


@dataclass(frozen=True)
class Parameter:
    name: str
    location: str
    required: bool
    schema: Schema
    style: str
    explode: bool
    place: Node
    reserved: bool = False
    media_type: str | None = None


@dataclass(frozen=True)
class Encoding:
    style: str | None = None
    explode: bool = True
    reserved: bool = False
    media_type: str | None = None


@dataclass(frozen=True)
class Media:
    media_type: str
    schema: Schema
    encodings: dict[str, Encoding] = field(default_factory=dict)


@dataclass(frozen=True)
class RequestBody:
    """Each media type's schema is read only if that type is chosen."""

    required: bool
    description: str
    place: Node
    content: dict[str, Node | Media]


@dataclass(frozen=True)
class SecurityScheme:
    name: str
    kind: str
    """`header`, `query` or `cookie` for a key; `oauth`; `mutualtls`; or an HTTP scheme's name."""
    key: str = "Authorization"
    description: str = ""
    token_url: str | None = None
