"""The catalog: every decision about the tools, made at generation and kept in `tools.json`."""

from __future__ import annotations

import re
from typing import Any, Literal, TypeAlias

from pydantic import BaseModel, ConfigDict, Field

Json: TypeAlias = Any
Schema: TypeAlias = dict[str, Any]
Location: TypeAlias = Literal["path", "query", "querystring", "header", "cookie", "field", "body"]
BodyFormat: TypeAlias = Literal["json", "lines", "form", "multipart", "text", "binary"]
# OpenAPI's styles, Swagger's `tabDelimited`, `json` for JSON text, and `plain` for form fields.
Style: TypeAlias = Literal[
    "simple", "label", "matrix", "form", "cookie", "deepObject",
    "spaceDelimited", "pipeDelimited", "tabDelimited", "json", "plain",
]  # fmt: skip
PagingStyle: TypeAlias = Literal["page", "offset", "cursor", "last_id", "next_url"]
WaitFit: TypeAlias = Literal["declared", "if_named", "if_accepted"]
ToolMode: TypeAlias = Literal["list", "search", "code"]
SchemeKind: TypeAlias = Literal["bearer", "header", "query", "cookie", "basic"]

FORMAT = 2
TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
CONFIRMATION_TOKEN = "confirmation_token"
SELECT = "_select"
ALL_PAGES = "_all_pages"
PAGE = "_page"


class Frozen(BaseModel):
    """The base of the catalog's types, which never change once they are loaded."""

    model_config = ConfigDict(frozen=True, defer_build=True, serialize_by_alias=True)


class Argument(Frozen):
    """Where one value goes in the request, and how it is written there."""

    name: str
    location: Location
    key: str
    style: Style = "form"
    explode: bool = True
    reserved: bool = False
    """Reserved characters are kept; in a path, that is `/`."""
    quoted: bool = False
    """It stands between single quotes in the path, as in OData, so its own quotes are doubled."""
    file: bool = False
    media_type: str | None = None
    aliases: tuple[str, ...] = ()
    default: Json = None
    """Sent when the caller gives no value."""
    fixed: bool = False
    """Not offered to callers: `default` is always sent."""


class Body(Frozen):
    """How a request's body is written."""

    media_type: str
    format: BodyFormat
    required: bool = False
    fields: tuple[Argument, ...] = ()
    """How to write the members of a form that is given whole."""
    takes_any_file: bool = False
    """In this multipart body, a member that `fields` lacks may be a file too."""


class Success(Frozen):
    """The field of a reply that tells success from failure, and the values that mean success."""

    field: str
    values: tuple[Json, ...]


class AuthorizationCode(Frozen):
    """Where a person agrees to OAuth access, and where the tokens then come from."""

    authorization_url: str
    token_url: str
    refresh_url: str | None = None


class Scheme(Frozen):
    """One way to present a credential. The catalog keys it by its variable's suffix."""

    kind: SchemeKind
    key: str = "Authorization"
    prefix: str = ""
    hint: str = ""
    token_url: str | None = None
    """Set where the scheme offers OAuth client credentials."""
    authorization_code: AuthorizationCode | None = None


class UncheckedCalls(Frozen):
    """What `call_unchecked` must know of an operation, beyond its arguments."""

    hidden: tuple[tuple[Location, str], ...] = ()
    """The places and keys of its hidden arguments and its credentials."""
    pointer: tuple[str, ...] = ()
    """Where it stands in the document, for an overlay's target."""


class Endpoint(Frozen):
    """All that is needed to build one operation's request and to judge its reply."""

    method: str
    path: str
    query: str = ""
    server: str = ""
    """Absolute, or relative or templated where the document leaves the host open."""
    accept: str = "application/json"
    arguments: tuple[Argument, ...] = ()
    closed_query_keys: tuple[str, ...] = ()
    """The keys of hidden arguments and credentials, which an object in the query can't hold."""
    body: Body | None = None
    unchecked: UncheckedCalls | None = None
    """Set with the root's `unchecked_calls`."""
    security: tuple[tuple[str, ...], ...] = ()
    """Alternatives, best first; each names schemes that are needed together.

    Empty for an operation on another host that asks for no credential, and so gets none.
    """
    anonymous: bool = False
    oauth_scopes: tuple[str, ...] = ()
    """The scopes to ask for with client credentials."""
    user_scopes: tuple[str, ...] = ()
    """The scopes that a person must grant in the authorization code flow."""
    broader_scopes: tuple[str, ...] = ()
    """Where a person grants one of these for another tool, `user_scopes` are not needed."""
    success: Success | None = None
    idempotency_key: str | None = None
    reply_headers: tuple[str, ...] = ()
    """Headers to show with a result, besides those that the server shows by itself."""
    redirect_outcomes: tuple[int, ...] = ()
    """The 3xx statuses that the document gives as a successful end of the call."""


class Pagination(Frozen):
    """How a read's list is paged. Places in the reply are dotted paths."""

    style: PagingStyle
    argument: tuple[str, ...] = ()
    """The argument that chooses the page, then the keys inside it. Empty for `next_url`."""
    items: str = ""
    """Where the list is. Empty if the reply is the list itself."""
    next: str | None = None
    """Where the cursor or URL is. For `last_id`, the item's field, which is `id` by default."""
    next_header: str | None = None
    """In place of `next`: the header with the cursor or URL. Of `Link`, its `rel=next`."""
    first: int = 0
    """The number of the first page, or the offset of the first item."""
    more: str | None = None
    """A field that is false or empty on the last page."""
    total: str | None = None
    """A field with the number of items on all pages."""


class Wait(Frozen):
    """The read that tells how a job that the tool starts is getting on."""

    tool: str
    arguments: dict[str, str] = {}
    """For each argument of the read, its path in the first reply."""
    shared: tuple[str, ...] = ()
    """Arguments that the read takes from the call itself, under the same names."""
    field: str
    done: tuple[Json, ...]
    failed: tuple[Json, ...] = ()
    inherited: WaitFit | None = None
    """If set, a reply that names no job is returned as it is. `if_accepted` needs HTTP 202 too."""

    @property
    def is_expected(self) -> bool:
        """False where only the reply will tell whether there is a job."""
        return self.inherited in (None, "declared")


class Preview(Frozen):
    """The read that names a record, for the person who is asked to confirm a change to it."""

    tool: str
    arguments: dict[str, str] = {}
    """For each argument of the read, the argument of the call that gives its value."""
    fields: tuple[str, ...]


class Merge(Frozen):
    """The read that gives the fields which a write leaves out."""

    tool: str = ""
    arguments: dict[str, str] = {}
    """For each argument of the read, the argument of the call that gives its value."""
    body: Schema
    """The schema of the whole body, with the fields that are hidden from callers."""
    unwritable: tuple[str, ...] = ()
    """Fields that `body` lacks and that are not sent back, each as `parent.name`."""


class Tool(Frozen):
    """One tool: what clients are shown, and what a call to it must satisfy."""

    name: str
    title: str
    description: str
    category: str
    read_only: bool
    destructive: bool = False
    idempotent: bool = False
    requires_confirmation: bool = False
    confirm_when: dict[str, tuple[str, ...]] = {}
    """Asks only if an argument, by its dotted path, matches one of these globs in any case."""
    merge: Merge | None = None
    preview: Preview | None = None
    pagination: Pagination | None = None
    wait: Wait | None = None
    mask: tuple[str, ...] = ()
    """Dotted paths that pass through lists. `*` is any one key, and `**` any number of keys."""
    unmasked: bool = False
    """It has `mask: []`."""
    issues_credential: bool = False
    """It exists to create a credential, so only `mask` applies to its success."""
    intent_examples: tuple[str, ...] = ()
    since_version: str | None = None
    deprecated: bool = False
    aliases: tuple[str, ...] = ()
    scopes: tuple[str, ...] = ()
    internal: bool = False
    listed: bool = False
    """In search and code mode too."""
    select: bool = False
    brief: bool | tuple[str, ...] = False
    """Whether a long reply is shown in brief, or the dotted paths of the fields to show."""
    written_back: tuple[str, ...] = ()
    """The fields that a write of the same path takes, which a brief result never shortens."""
    base64_fields: tuple[str, ...] = ()
    """Dotted paths that a brief result decodes. If there are any, masks look inside base64."""
    loose: bool = False
    """Values that fail the schema are sent anyway, except in the path and in headers."""
    unchecked: bool = False
    """This is the copy of a tool that `call_unchecked` has made for one call."""
    chosen_timeout: float | None = Field(default=None, alias="timeout")
    """The tool's own, or else that of the setting TIMEOUT."""
    resource: str | None = None
    id_sources: tuple[str, ...] = Field(default=(), alias="finders")
    """Tools whose replies hold the ids that this one takes, likeliest first."""
    endpoint: Endpoint | None = None
    """None for a tool written in Python."""
    input_schema: Schema
    """What clients are shown. It is portable, and never narrower than `exact_schema`."""
    exact_schema: Schema
    """What validates. Its references point into the catalog's `definitions`."""
    argument_rule: str = ""
    """What holds between the arguments, in words: that one needs another, for example."""
    output_schema: Schema | None = None
    reply: Schema | None = None
    """The outermost fields of what a call returns, and their types. See `outlines.py`.

    Empty if the document doesn't say. None for a tool written in Python, and in a file of 0.1.
    """

    @property
    def timeout(self) -> float:
        """Seconds for a call. A tool written in Python may make several requests."""
        return self.chosen_timeout or (30 if self.endpoint else 60)

    @property
    def may_ask(self) -> bool:
        return self.requires_confirmation or bool(self.confirm_when)

    @property
    def replaces_record(self) -> bool:
        """Whether the API may reset the fields that a call leaves out."""
        if self.endpoint is None or self.endpoint.body is None or self.read_only or self.merge:
            return False
        return self.endpoint.method == "PUT" and self.endpoint.body.format != "binary"

    @property
    def is_plain_read(self) -> bool:
        """Only such a tool can be called where nobody can be asked, as for a poll or a resource."""
        return self.read_only and not self.may_ask

    def acts_on_record_of(self, read: Tool) -> bool:
        """As `POST /jobs/{id}/cancel` does on that of `GET /jobs/{id}/status`."""
        own, other = (
            re.sub(r"\{[^{}]*\}", "{}", each.endpoint.path) if each.endpoint else ""
            for each in (self, read)
        )
        return own.startswith(other[: other.rfind("{}") + 2] if "{}" in other else other)

    @property
    def defaults(self) -> dict[str, Json]:
        """What is sent for the arguments that a call leaves out, fixed ones included."""
        return {each.name: each.default for each in self.arguments if each.default is not None}

    @property
    def offers_select(self) -> bool:
        """All the pages of a list are seldom wanted whole, so a paged tool always offers it."""
        return self.select or self.pagination is not None

    @property
    def arguments(self) -> tuple[Argument, ...]:
        return self.endpoint.arguments if self.endpoint else ()


class PromptArgument(Frozen):
    """A value that the person fills into a prompt."""

    name: str
    description: str = ""
    required: bool = False


class Prompt(Frozen):
    """A message that the person can pick from the client's menu."""

    name: str
    title: str | None = None
    description: str
    arguments: tuple[PromptArgument, ...] = ()
    text: str


class TokenCheck(Frozen):
    """The read that verifies a caller's own API credential."""

    tool: str
    scopes_field: str | None = None


class About(Frozen):
    """What the document says of the API as a whole. The texts are Markdown."""

    summary: str = ""
    description: str = ""
    documentation_url: str = ""
    support_url: str = ""
    support_email: str = ""
    terms_url: str = ""


class Catalog(Frozen):
    """The contents of `tools.json`."""

    format: int
    name: str
    title: str
    version: str
    about: About = Field(default_factory=About)
    categories: dict[str, str] = {}
    """The description of each category that has one."""
    public_url: str | None = None
    """The hosted server's endpoint, which ends in `/mcp`."""
    registry_name: str | None = None
    instructions: str | None = None
    tool_mode: ToolMode = "list"
    """The default of the setting TOOL_MODE."""
    server: str = ""
    """The server that most tools use."""
    schemes: dict[str, Scheme] = {}
    context: tuple[str, ...] = ()
    token_check: TokenCheck | None = None
    request_id: str | None = None
    prompts: tuple[Prompt, ...] = ()
    tools: tuple[Tool, ...]
    definitions: dict[str, Schema] = {}

    @property
    def command(self) -> str:
        return f"{self.name}-mcp"

    @property
    def package(self) -> str:
        return self.command.replace("-", "_")

    @property
    def prefix(self) -> str:
        return f"{self.package.upper()}_"

    @property
    def unchecked_calls(self) -> bool:
        return any(tool.endpoint and tool.endpoint.unchecked for tool in self.exposed)

    @property
    def exposed(self) -> list[Tool]:
        return [tool for tool in self.tools if not tool.internal]

    def lists(self, tool: Tool) -> bool:
        """Whether the tool is listed while TOOL_MODE is unset."""
        return tool.listed or self.tool_mode == "list"
