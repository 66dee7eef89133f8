"""The server's settings, read from variables that start with its prefix."""

from __future__ import annotations

import json
import re
from typing import Annotated, Any, Literal, TypeVar
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from ..catalog.model import ToolMode
from ..errors import SettingsError
from ..values.request import HEADER_NAME


def from_commas(value: Any) -> Any:
    if not isinstance(value, str):
        return value
    if value.lstrip().startswith("["):
        return json.loads(value)
    return [word.strip() for word in re.split(r"[,\n]", value) if word.strip()]


def from_json(value: Any) -> Any:
    return json.loads(value) if isinstance(value, str) else value


def web_address(value: str) -> str:
    parts = urlsplit(value)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("must be a URL that starts with http:// or https://")
    if parts.query or parts.fragment or parts.username or re.search(r"\s", value):
        raise ValueError("must be a URL with no query, fragment, credentials or spaces")
    return value


def _page_address(value: str) -> str:
    web_address(value.partition("?")[0])
    return one_line(value)


def one_line(value: str) -> str:
    if re.search(r"[\x00-\x1f\x7f]", value):
        raise ValueError("must be one line of text")
    return value


Words = Annotated[tuple[str, ...], BeforeValidator(from_commas)]
WebAddress = Annotated[str, AfterValidator(web_address)]
Line = Annotated[str, AfterValidator(one_line)]
HeaderName = Annotated[str, Field(pattern=f"^{HEADER_NAME.pattern}$")]
AuthMethod = Literal["keys", "forward", "oauth", "login", "none"]


class Environment(BaseSettings):
    """The base of settings that are read from environment variables."""

    model_config = SettingsConfigDict(
        env_ignore_empty=True, enable_decoding=False, str_strip_whitespace=True, frozen=True
    )


class Settings(Environment):
    """The settings that every server has."""

    base_url: WebAddress | None = Field(
        None, description="Replaces every server URL in the document, base path included."
    )
    token: Line | None = Field(
        None, description="The API credential: a token, a key, or user:password.", repr=False
    )
    client_id: Line | None = Field(None, description="The id of your OAuth client at the API.")
    client_secret: Line | None = Field(None, description="That client's secret.", repr=False)
    client_token_url: WebAddress | None = Field(
        None, description="Replaces the document's OAuth token URL."
    )
    client_authorization_url: Annotated[str, AfterValidator(_page_address)] | None = Field(
        None,
        description="Replaces the document's OAuth authorization URL. It may have a query, such "
        "as ?access_type=offline.",
    )
    client_redirect_uri: WebAddress | None = Field(
        None,
        description="The loopback redirect URI that is registered for the login command. "
        "Default: http://127.0.0.1/callback, on any free port.",
    )
    client_scopes: Words = Field(
        (),
        description="The API's scopes to ask a person for; +SCOPE adds one to the default, "
        "which is what the tools need.",
    )
    client_token_params: Annotated[dict[str, str], BeforeValidator(from_json)] = Field(
        {},
        description='More fields for the token request, in JSON: {"audience": "..."}.',
        repr=False,
    )
    tls_client_cert: str | None = Field(
        None, description="A PEM file with the certificate to present to the API."
    )
    tls_client_key: str | None = Field(
        None, description="A PEM file with that certificate's key, unless its own file has the key."
    )
    tls_client_key_password: Line | None = Field(
        None, description="That key's password, if it has one.", repr=False
    )
    headers: Annotated[dict[HeaderName, Line], BeforeValidator(from_json)] = Field(
        {}, description="Headers for every API request, as a JSON object.", repr=False
    )
    timeout: float | None = Field(
        None,
        gt=0,
        le=86_400,
        description="Seconds for a call to a tool with no timeout of its own. Default: 30.",
    )
    read_only: bool = Field(False, description="Removes every tool that writes.")
    tool_allowlist: Words = Field(
        (), description="Keeps only these tools: names, globs or category:NAME, with commas."
    )
    tool_denylist: Words = Field((), description="Removes these tools; written the same way.")
    confirm: Literal["ask", "strict", "token", "client"] = Field(
        "ask",
        description="ask: ask the person, or hand out a token where the client can't. "
        "strict: refuse such clients. token: always hand out a token, for a client with nobody "
        "present. client: leave it to the client.",
    )
    tool_mode: ToolMode | None = Field(
        None,
        description="list shows every tool; search shows those marked `listed`, and tools that "
        "find and call the rest; code adds run_script. "
        "Default: the overlay's `tool_mode`, else list.",
    )
    search_model: str = Field(
        "Xenova/all-MiniLM-L6-v2@751bff37182d3f1213fa05d7196b954e230abad9",
        description="The ONNX model with which search mode finds tools by meaning: a Hugging Face "
        "id, a folder, or off. Needs the search extra.",
    )
    max_result_chars: int = Field(
        24_000,
        ge=0,
        description="Longer results are cut, and read_result reads the rest; 0 for no cut.",
    )
    files_dir: str | None = Field(
        None,
        description="A folder that tools may read files from and save files in. Not with AUTH.",
    )
    auth: Annotated[tuple[AuthMethod, ...], BeforeValidator(from_commas)] = Field(
        (),
        description="Who may call over HTTP: any of keys, forward, oauth and login, or none. "
        "Unset, only direct loopback requests are served.",
    )
    public_url: WebAddress | None = Field(
        None, description="The address at which clients reach this server."
    )
    allowed_hosts: Words = Field(
        (), description="Host headers to accept, besides loopback and the public URL's."
    )
    allowed_origins: Words = Field(
        (), description="Origin headers to accept, besides loopback and the public URL's."
    )
    max_request_bytes: int = Field(
        4 * 1024 * 1024, gt=0, description="Larger HTTP requests get 413."
    )

    @property
    def public_base(self) -> str:
        """The public URL is typed with or without /mcp; this is without."""
        return (self.public_url or "").rstrip("/").removesuffix("/mcp")


Loaded = TypeVar("Loaded", bound=Environment)


def load_settings(kind: type[Loaded], prefix: str) -> Loaded:
    options: dict[str, Any] = {"_env_prefix": prefix}
    try:
        return kind(**options)
    except ValidationError as error:
        # The value stays out of the message: it may be a secret.
        problems = (
            f"{prefix}{str(each['loc'][0]).upper()}: {each['msg'].removeprefix('Value error, ')}"
            for each in error.errors()
        )
        raise SettingsError("\n".join(problems)) from None
