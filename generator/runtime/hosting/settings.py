"""The settings of a hosted server."""

from __future__ import annotations

import re
from typing import Annotated, Literal, NamedTuple

from pydantic import AfterValidator, BeforeValidator, Field

from ..catalog.model import Json
from ..config.settings import Environment, Line, WebAddress, Words, from_commas, from_json

_SECONDS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400}
DEFAULT_RATE_LIMIT = "600/minute"
DEFAULT_REDIRECT_HOSTS = (
    *("claude.ai", "claude.com", "chatgpt.com", "chat.openai.com", "platform.openai.com"),
    *("vscode.dev", "insiders.vscode.dev", "cursor.com", "www.cursor.com"),
    "cursor://anysphere.cursor-mcp",
)


class Window(NamedTuple):
    """A rate limit: at most `allowance` calls in `seconds`."""

    allowance: int
    seconds: int


def parse_rate(text: str) -> list[Window]:
    """Parses a rate such as `100/hour,1000/day`. `off` gives no windows."""
    if text.lower() == "off":
        return []
    pattern = rf"([1-9]\d{{0,11}})\s*/\s*({'|'.join(_SECONDS)})s?"
    matches = [re.fullmatch(pattern, each.strip().lower()) for each in text.split(",")]
    if not all(matches):
        raise ValueError("must be like 100/hour,1000/day (by second, minute, hour or day), or off")
    return [Window(int(each[1]), _SECONDS[each[2]]) for each in matches if each]


def parse_scopes(value: Json) -> list[str]:
    """Reads scopes given as a list, or as a string separated by spaces or commas."""
    if isinstance(value, str):
        return value.replace(",", " ").split()
    return [each for each in value if isinstance(each, str)] if isinstance(value, list) else []


def _validate_rate(text: str) -> str:
    parse_rate(text)
    return text


def _matching(pattern: str, requirement: str) -> AfterValidator:
    def validate(text: str) -> str:
        if not re.fullmatch(pattern, text):
            raise ValueError(f"must be {requirement}")
        return text

    return AfterValidator(validate)


Secret = Annotated[str, _matching(r"(?s).{32,}", "at least 32 random characters")]
Link = Annotated[str, _matching(r"https?://\S+", "a URL that starts with http:// or https://")]
Image = Annotated[
    str, _matching(r"https://\S+|data:image/.+", "a URL that starts with https:// or data:image/")
]
Rate = Annotated[str, AfterValidator(_validate_rate)]
TextMap = Annotated[dict[str, str], BeforeValidator(from_json)]
Algorithm = Literal[
    "RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "ES512", "EdDSA"
]


class HostingSettings(Environment):
    """The environment variables that only a hosted server reads."""

    enabled: bool = Field(True, description="False makes /mcp answer 503.")
    secret: Secret | None = Field(
        None,
        repr=False,
        description="32 or more random characters, the same on all replicas. Encrypts the API "
        "credentials of keys and sign-ins, and signs the tokens of AUTH=login.",
    )
    store_path: str | None = Field(
        None,
        description="The SQLite file. Default: store.db in a hidden folder named for the "
        "server, in the working directory.",
    )
    redis_url: Annotated[str, Field(pattern=r"^(rediss?|unix)://")] | None = Field(
        None, repr=False, description="Keeps the store in Redis, which replicas can share."
    )
    rate_limit: Rate | None = Field(
        None,
        description="How many calls each caller may make, such as 100/hour,1000/day; or off. "
        f"Default: {DEFAULT_RATE_LIMIT} if callers authenticate.",
    )
    write_cost: int = Field(2, ge=1, description="How many calls a write counts as.")
    auth_failure_limit: Rate = Field(
        "20/minute", description="How many bad tokens an address may send before they get 429."
    )
    trusted_proxies: int = Field(
        0, ge=0, description="How many of your own proxies append to X-Forwarded-For."
    )
    list_out_of_scope: bool = Field(
        False, description="Lists tools outside a caller's scopes, naming the missing scope."
    )
    server_info: bool = Field(False, description="Adds a tool that tells callers who they are.")
    audit_log: str | None = Field(
        None, description="The file that audit lines are appended to. Default: stdout."
    )
    token_cache_seconds: float = Field(
        30, ge=0, description="How long to cache the check of a forwarded or introspected token."
    )

    oauth_issuer: WebAddress | None = Field(
        None, description="The issuer URL of your OAuth provider."
    )
    oauth_credential: Literal["caller", "hook", "shared"] | None = Field(
        None,
        description="Which credential is sent to the API: caller (the caller's token, if the API "
        "and this server are one OAuth resource), hook (from custom.py) or shared (TOKEN).",
    )
    oauth_audience: Words = Field(
        (), description="Audiences to accept. Default: the public URL of /mcp."
    )
    oauth_jwks_url: WebAddress | None = Field(
        None, description="The URL of the provider's signing keys. Default: found by discovery."
    )
    oauth_algorithms: Annotated[tuple[Algorithm, ...], BeforeValidator(from_commas)] = Field(
        ("RS256", "PS256", "ES256", "EdDSA"), description="Signature algorithms to accept."
    )
    oauth_introspection_url: WebAddress | None = Field(
        None, description="An introspection endpoint that verifies tokens, instead of signatures."
    )
    oauth_client_id: Line | None = Field(
        None, description="This server's client id, for introspection."
    )
    oauth_client_secret: Line | None = Field(
        None, repr=False, description="This server's client secret, for introspection."
    )
    oauth_allowed_clients: Words = Field((), description="Client ids to accept. Default: any.")
    oauth_scope_claim: str | None = Field(
        None, description="The claim that holds scopes, as a dotted path. Default: scope or scp."
    )
    oauth_scope_map: TextMap = Field(
        {}, description='Maps the provider\'s scopes to this server\'s: {"api:edit": "write"}.'
    )
    oauth_context_claims: TextMap = Field(
        {},
        description='The claim that holds each context value: {"org_id": "org"}. '
        "Default: the claim with the same name.",
    )

    login_with: Literal["provider", "api_key", "api_oauth"] = Field(
        "provider",
        description="How people sign in: provider (at LOGIN_ISSUER), api_key (with their own API "
        "key) or api_oauth (at the API's own OAuth page).",
    )
    login_issuer: WebAddress | None = Field(
        None, description="The OpenID Connect provider, such as https://accounts.google.com."
    )
    login_client_id: Line | None = Field(
        None,
        description="This server's client id at LOGIN_ISSUER, or at the API for api_oauth. "
        "Register /oauth/callback as the redirect URI.",
    )
    login_client_secret: Line | None = Field(None, repr=False, description="That client's secret.")
    login_allow: Words = Field(
        (),
        description="Who may sign in, with which scopes: ann@example.com=write,example.com=read. "
        "bob@example.com=none keeps one person out, and *=write lets an admit hook decide. "
        "Empty means nobody.",
    )
    login_context: Annotated[dict[str, dict[str, Words]], BeforeValidator(from_json)] = Field(
        {}, description='Context values by email or domain: {"example.com": {"org_id": ["7"]}}.'
    )
    login_redirect_hosts: Words = Field(
        DEFAULT_REDIRECT_HOSTS,
        description="The hosts allowed in a client's redirect URI, besides loopback.",
    )
    login_account_field: str | None = Field(
        None,
        description="With api_key or api_oauth, the field of token_check's reply that identifies "
        "the account, as a dotted path. It must be unique to the account.",
    )
    login_logo_url: Image | None = Field(
        None, description="An image for the top of the sign-in pages: an https or data: URL."
    )
    login_terms_url: Link | None = Field(None, description="The pages' link to your terms.")
    login_privacy_url: Link | None = Field(
        None, description="The pages' link to your privacy policy."
    )
