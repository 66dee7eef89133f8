"""The `x-mcp` block: its keys, and what each may hold."""

from __future__ import annotations

import re
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from ..runtime.catalog.model import TOOL_NAME, PagingStyle, ToolMode
from ..runtime.values.jsontext import scalar_text


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list) else [value]


def _as_version(value: Any) -> Any:
    if isinstance(value, float):
        raise ValueError("must be in quotes, as a number can't tell 1.1 from 1.10")
    return str(value) if type(value) is int else value


def _as_globs(value: Any) -> Any:
    return [scalar_text(v) if isinstance(v, int | float) else v for v in _as_list(value)]


def _as_token_check(value: Any) -> Any:
    return {"operation": value} if isinstance(value, str) else value


def _as_named_list(value: Any) -> Any:
    if isinstance(value, dict) and all(isinstance(each, dict) for each in value.values()):
        return [{"name": name, **each} for name, each in value.items()]
    return value


def _as_endpoint(url: str) -> str:
    """As with the server's `PUBLIC_URL`, the `/mcp` may be left out."""
    origin = r"https://[\w.-]+|https?://(localhost|127\.0\.0\.1|\[::1\])"
    if not re.fullmatch(rf"({origin})(:\d{{1,5}})?(/[\w.~%/-]*)?", url, re.ASCII):
        raise ValueError("must be like https://mcp.acme.example/mcp, with no password or query")
    return f"{url.rstrip('/').removesuffix('/mcp')}/mcp"


def _as_registry_name(name: str) -> str:
    if len(name) > 200 or not re.fullmatch(r"[A-Za-z0-9.-]+/[A-Za-z0-9._-]+", name):
        raise ValueError("must be a reversed domain and a name, such as com.acme/acme-mcp")
    return name


Text = Annotated[str, Field(min_length=1)]
Name = Annotated[str, Field(pattern=f"^{TOOL_NAME.pattern}$")]
Scope = Annotated[str, Field(pattern=r"^[!#-\[\]-~]+$")]
Dotted = Annotated[str, Field(pattern=r"^[^.]+(\.[^.]+)*$")]
Globs = Annotated[list[str], Field(min_length=1), BeforeValidator(_as_globs)]
MediaType = Annotated[str, Field(pattern=r"^[A-Za-z0-9_.+-]+/[A-Za-z0-9_.+-]+( *;[ -~]*)?$")]
Item = TypeVar("Item")
OneOrMore = Annotated[list[Item], BeforeValidator(_as_list)]
CORRECTIONS = {"replacement", "location", "required", "explode"}
"""The fields of `ArgumentKeys` that correct the document."""


class Keys(BaseModel):
    """The base of every mapping in an `x-mcp` block."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", str_strip_whitespace=True, defer_build=True
    )


class ArgumentKeys(Keys):
    """An entry of `arguments`."""

    name: Name | None = Field(None, description="The name that callers use.")
    description: Text | None = Field(None, description="Replaces the document's description.")
    aliases: OneOrMore[Text] = Field([], description="Former names that still work.")
    hidden: bool = Field(False, description="Not offered to callers.")
    value: Any = Field(None, description="Always sent, and not offered to callers.")
    replacement: dict[str, Any] | None = Field(
        None, alias="schema", description="Replaces the document's schema."
    )
    location: Literal["query", "header", "body"] | None = Field(
        None, alias="in", description="Adds an optional argument that the document lacks."
    )
    required: bool | None = Field(
        None, description="Whether a call must give it. Either way, no default is sent."
    )
    explode: bool | None = Field(None, description="A list is `a=1&a=2` if true, else `a=1,2`.")

    @property
    def corrects_document(self) -> bool:
        return any(getattr(self, key) is not None for key in CORRECTIONS)


class SuccessKeys(Keys):
    """The `success` rule."""

    field: Text = Field(description="A dotted path into the reply.")
    values: OneOrMore[Any] = Field(min_length=1, description="The values that mean success.")


class PromptArgumentKeys(Keys):
    """One of a prompt's `arguments`."""

    name: Annotated[str, Field(pattern=r"^[A-Za-z_][A-Za-z0-9_-]*$")] = Field(
        description="Stands as `{name}` in the text."
    )
    description: str = Field("", description="Shown to the person who fills it in.")
    required: bool = Field(False, description="Without it, an argument left out is empty text.")


class PromptKeys(Keys):
    """An entry of `prompts`."""

    name: Name = Field(description="The prompt's name.")
    title: Text | None = Field(None, description="Shown in the client's menu.")
    description: Text | None = Field(None, description="What it is for.")
    arguments: Annotated[list[PromptArgumentKeys], BeforeValidator(_as_named_list)] = Field(
        [], description="Each has `name`, `description` and `required`."
    )
    text: Text = Field(description="The user's message, with `{name}` for each argument.")


class TokenCheckKeys(Keys):
    """The `token_check` mapping."""

    operation: Text = Field(description="A read, by operationId, tool name or `GET /path`.")
    scopes_field: Text | None = Field(None, description="The reply's field that holds the scopes.")


class PaginationKeys(Keys):
    """The `pagination` rule."""

    style: PagingStyle = Field(description="How the next page is asked for.")
    argument: Text | None = Field(
        None,
        description="The parameter or body field that chooses the page, such as `page.number`. "
        "Needed by every style but `next_url`.",
    )
    items: Dotted | None = Field(
        None, description="The reply's list. Default: the reply itself, or its one list."
    )
    next: Dotted | None = Field(
        None,
        description="The reply's field with the cursor or URL. For `last_id`, the item's field, "
        "by default `id`.",
    )
    next_header: Text | None = Field(
        None, description="In place of `next`: the header with the cursor or URL, such as `Link`."
    )
    first: Annotated[int, Field(ge=0)] | None = Field(
        None,
        description="The first page or offset. Default: the argument's default or minimum, else 1 "
        "for pages and 0 for offsets.",
    )
    more: Dotted | None = Field(None, description="A field that is false on the last page.")
    total: Dotted | None = Field(None, description="A field that counts the items of all pages.")

    @model_validator(mode="after")
    def _check_style(self) -> PaginationKeys:
        if self.style != "next_url" and not self.argument:
            raise ValueError(f"the style {self.style} needs `argument`")
        if self.style in ("cursor", "next_url") and bool(self.next) == bool(self.next_header):
            raise ValueError(f"the style {self.style} needs one of `next` and `next_header`")
        unused = {
            "cursor": ["first", "total"],
            "next_url": ["argument", "first", "total"],
            "last_id": ["next_header", "first", "total"],
        }
        for key in unused.get(self.style, ["next", "next_header"]):
            if getattr(self, key) is not None:
                raise ValueError(f"the style {self.style} has no use for `{key}`")
        return self


class WaitKeys(Keys):
    """The `wait` rule."""

    operation: Text = Field(
        description="The read to poll, by operationId, tool name or `GET /path`."
    )
    arguments: dict[str, Dotted] = Field(
        {},
        description="For each argument of the read, its path in the first reply. Other required "
        "ones come from the call.",
    )
    field: Dotted = Field(description="The job's state in the read's reply.")
    done: OneOrMore[Any] = Field(
        min_length=1, description="The states in which the job has succeeded."
    )
    failed: OneOrMore[Any] = Field([], description="The states that are an error.")


class PreviewKeys(Keys):
    """The `preview` rule."""

    operation: Text = Field(
        description="The read that finds the record, by operationId, tool name or `GET /path`."
    )
    arguments: dict[str, Text] = Field(
        {},
        description="For each argument of the read, the call's argument that gives its value. "
        "Default: the one at the same place in the path, or of the same name.",
    )
    fields: OneOrMore[Dotted] = Field(
        min_length=1, description="The fields of the read's reply to show."
    )


class InheritedKeys(Keys):
    """Keys that an operation takes from its path item, then from the root."""

    exposed: bool | None = Field(None, description="Makes the operation a tool. Default: false.")
    success: SuccessKeys | Literal[False] | None = Field(
        None,
        description="`{field, values}`: a 2xx JSON object whose `field` is missing or holds "
        "another value is a failure. `false` for no rule. Default: the status decides.",
    )
    pagination: PaginationKeys | Literal[False] | None = Field(
        None, description="How lists are paged; it adds `_all_pages`. `false` for no paging."
    )
    wait: WaitKeys | Literal[False] | None = Field(
        None, description="A read to poll until the job that a write starts ends. `false` for none."
    )
    category: Text | None = Field(None, description="Groups tools. Default: the first tag.")
    listed: bool | None = Field(
        None, description="Listed, and called directly, in search and code mode too."
    )
    select: bool | None = Field(
        None, description="Adds the argument `_select`, a JMESPath expression over the reply."
    )
    brief: bool | Annotated[list[Dotted], Field(min_length=1)] | None = Field(
        None, description="Shows a long JSON reply in short: `true`, or the fields to show."
    )
    output_schema: bool | None = Field(
        None, description="Publishes a loose output schema, and returns structured content."
    )
    timeout: Annotated[float, Field(gt=0, le=86_400)] | None = Field(
        None, description="Seconds for a call, retries included. Default: `TIMEOUT`, else 30."
    )
    validation: Literal["strict", "loose"] | None = Field(
        None,
        description="`loose` sends values that fail the schema, nulls included. Path, header and "
        "context checks stay. Default: `strict`.",
    )


class OperationKeys(InheritedKeys):
    """An operation's block."""

    internal: bool = Field(False, description="Callable from `custom.py` only.")
    tool_name: Name | None = Field(
        None, description="Default: snake_case of `operationId`, else of method and path."
    )
    title: Text | None = Field(None, description="Default: `summary`, else method and path.")
    description: Text | None = Field(
        None, description="Written for a model. Default: `summary` and `description`."
    )
    intent_examples: OneOrMore[Text] = Field(
        [], description="Phrases that should lead to this tool."
    )
    read_only: bool | None = Field(
        None,
        description="Default: true for GET, HEAD and QUERY, unless the document says that it "
        "acts, as in `runJob`.",
    )
    destructive: bool | None = Field(
        None,
        description="False for a write that only adds. Default: true for writes, except a plain "
        "create that isn't exposed by name.",
    )
    requires_confirmation: bool | None = Field(
        None,
        description="A person must agree to each call. Default: true for DELETE, and with "
        "`x-openai-isConsequential: true`, unless there is a `confirm_when`. For a write that "
        "isn't exposed by name, true unless it is a plain create or edit.",
    )
    confirm_when: Annotated[dict[Text, Globs], Field(min_length=1)] | None = Field(
        None,
        description="Asks only if an argument, by its dotted path, matches one of its globs. "
        "`!glob` is an exception, and `<given>` is any value that the caller gives.",
    )
    merge: bool = Field(
        False,
        description="The body's fields are optional: the rest come from a GET of the same path.",
    )
    preview: PreviewKeys | None = Field(
        None, description="A read whose fields are shown to the person who is asked."
    )
    mask: OneOrMore[Dotted] | None = Field(
        None,
        description="Reply fields to redact, besides the plainly secret ones. `[]` masks none.",
    )
    since_version: Annotated[Text, BeforeValidator(_as_version)] | None = Field(
        None, description="The first version that had this tool."
    )
    aliases: OneOrMore[Name] = Field([], description="Former names: callable, not listed.")
    scopes: OneOrMore[Scope] = Field(
        [], description="All needed by a hosted caller. Default: `read` or `write`."
    )
    arguments: dict[str, ArgumentKeys] = Field(
        {}, description="Changes to single arguments, by name."
    )
    content_type: MediaType | None = Field(
        None, description="The body's media type, in place of the document's."
    )
    idempotency_key: Text | None = Field(
        None, description="The argument that makes a repeated write safe; with it, one is retried."
    )
    resource: Text | None = Field(
        None, description="Also serves this read at a URI, or a template of its arguments."
    )


class RootKeys(InheritedKeys):
    """The block at the document's root."""

    name: Text | None = Field(None, description="The default of `--name`.")
    public_url: Annotated[str, AfterValidator(_as_endpoint)] | None = Field(
        None, description="Where you host the server. TOOLS.md tells people to connect there."
    )
    registry_name: Annotated[str, AfterValidator(_as_registry_name)] | None = Field(
        None, description="The server's name in the MCP registry, such as `com.acme/acme-mcp`."
    )
    tool_mode: ToolMode = Field("list", description="The default of the setting `TOOL_MODE`.")
    unchecked_calls: bool = Field(
        False, description="Adds the tool `call_unchecked`, for where the document is wrong."
    )
    instructions: Text | None = Field(None, description="Given to the model on connecting.")
    prompts: Annotated[list[PromptKeys], BeforeValidator(_as_named_list)] = Field(
        [], description="MCP prompts."
    )
    context: OneOrMore[Text] = Field(
        [], description="Arguments, such as an organisation id, pinned for each hosted caller."
    )
    token_check: Annotated[TokenCheckKeys, BeforeValidator(_as_token_check)] | None = Field(
        None, description="The read that verifies a forwarded token: its name, or the keys below."
    )
    request_id: Text | None = Field(
        None, description="The reply's header or field that the audit line quotes."
    )
