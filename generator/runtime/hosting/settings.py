"""The settings of a hosted server."""

from __future__ import annotations

import re
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, BeforeValidator, Field

from ..config.settings import Environment, Line, WebAddress, Words, from_commas, from_json
from ..errors import SettingsError

_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400}
_SHORTEST_SECRET = 32
DEFAULT_RATE_LIMIT = "600/minute"
ASSISTANTS = (
    *("claude.ai", "claude.com", "chatgpt.com", "chat.openai.com"),
    *("vscode.dev", "insiders.vscode.dev", "cursor.com", "www.cursor.com"),
    "cursor://anysphere.cursor-mcp",
)


class Window(NamedTuple):
    allowance: int
    seconds: int


def windows(text: str) -> list[Window]:
    if text.lower() == "off":
        return []
    pattern = rf"([1-9]\d{{0,11}})\s*/\s*({'|'.join(_SECONDS)})s?"
    found = [re.fullmatch(pattern, each.strip().lower()) for each in text.split(",")]
    if not all(found):
        raise ValueError("must be like 100/hour,1000/day (by second, minute, hour or day), or off")
    return [Window(int(each[1]), _SECONDS[each[2]]) for each in found if each]


def _rate(text: str) -> str:
    windows(text)
    return text


def _secret(text: str) -> str:
    if len(text) < _SHORTEST_SECRET:
        raise ValueError(f"must be at least {_SHORTEST_SECRET} random characters")
    return text


Rate = Annotated[str, AfterValidator(_rate)]
TextMap = Annotated[dict[str, str], BeforeValidator(from_json)]
Algorithm = Literal[
    "RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"
]


class HostingSettings(Environment):
    enabled: bool = Field(True, description="False makes /mcp answer 503.")
    secret: Annotated[str, AfterValidator(_secret)] | None = Field(
        None,
        repr=False,
        description="32 or more random characters, the same on all replicas. It encrypts keys' "
        "API credentials and signs the built-in sign-in's tokens.",
    )
    store_path: str | None = Field(
        None,
        description="The SQLite file. Default: store.db in a hidden folder named for the "
        "server, in the working directory.",
    )
    redis_url: Annotated[str, Field(pattern=r"^(rediss?|unix)://")] | None = Field(
        None, repr=False, description="Keeps the state in Redis, for any number of replicas."
    )
    rate_limit: Rate | None = Field(
        None,
        description="Calls for each caller, such as 100/hour,1000/day; or off. "
        f"Default: {DEFAULT_RATE_LIMIT} where callers authenticate.",
    )
    write_cost: int = Field(2, ge=1, description="How many calls a write counts as.")
    auth_failure_limit: Rate = Field(
        "20/minute", description="Bad tokens from one address, after which they get 429."
    )
    trusted_proxies: int = Field(
        0, ge=0, description="How many proxies of yours add to X-Forwarded-For."
    )
    list_out_of_scope: bool = Field(
        False, description="Lists tools outside a caller's scopes, naming the missing scope."
    )
    server_info: bool = Field(False, description="Adds a tool that tells callers who they are.")
    audit_log: str | None = Field(None, description="A file to append to. Default: stdout.")
    token_cache_seconds: float = Field(
        30, ge=0, description="How long a forwarded or introspected token stays verified."
    )

    oauth_issuer: WebAddress | None = Field(None, description="Your OAuth provider's issuer.")
    oauth_credential: Literal["caller", "hook", "shared"] | None = Field(
        None,
        description="Whose credential reaches the API: caller (their token, where the API and this "
        "server are one resource), hook (from custom.py) or shared (the server's).",
    )
    oauth_audience: Words = Field(
        (), description="Audiences to accept. Default: the public URL of /mcp."
    )
    oauth_jwks_url: WebAddress | None = Field(None, description="Default: found by discovery.")
    oauth_algorithms: Annotated[tuple[Algorithm, ...], BeforeValidator(from_commas)] = Field(
        ("RS256", "PS256", "ES256", "EdDSA"), description="Signatures to accept."
    )
    oauth_introspection_url: WebAddress | None = Field(
        None, description="Verifies tokens there, in place of checking signatures."
    )
    oauth_client_id: Line | None = Field(None, description="This server's id, for introspection.")
    oauth_client_secret: Line | None = Field(None, repr=False, description="And its secret.")
    oauth_allowed_clients: Words = Field((), description="Client ids to accept. Default: any.")
    oauth_scope_claim: str | None = Field(
        None, description="The claim that holds scopes, as a dotted path. Default: scope or scp."
    )
    oauth_scope_map: TextMap = Field(
        {}, description='The provider\'s scopes as ours, in JSON: {"api:edit": "write"}.'
    )
    oauth_context_claims: TextMap = Field(
        {}, description='The claim for each context name: {"org_id": "org"}. Default: its own name.'
    )

    login_issuer: WebAddress | None = Field(
        None, description="The OpenID Connect provider, such as https://accounts.google.com."
    )
    login_client_id: Line | None = Field(
        None, description="This server's id there. Its redirect URI is /oauth/callback."
    )
    login_client_secret: Line | None = Field(None, repr=False, description="And its secret.")
    login_allow: Words = Field(
        (),
        description="Who may sign in, with which scopes: ann@example.com=write,example.com=read. "
        "bob@example.com=none keeps one person out. Empty means nobody.",
    )
    login_context: Annotated[dict[str, dict[str, Words]], BeforeValidator(from_json)] = Field(
        {}, description='Context values by email or domain: {"example.com": {"org_id": ["7"]}}.'
    )
    login_redirect_hosts: Words = Field(
        ASSISTANTS, description="Where clients may be redirected to, besides loopback."
    )


def demand(prefix: str, method: str, **values: object) -> None:
    if missing := [prefix + name.upper() for name, value in values.items() if not value]:
        raise SettingsError(f"{prefix}AUTH={method} needs {', '.join(missing)}.")
