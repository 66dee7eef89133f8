"""What the settings require of each other, of the document and of `custom.py`.

A server that lacks any of it stops at start, and not at its first call.
"""

from __future__ import annotations

import secrets
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from ..errors import NotSentError, SettingsError, ToolError
from ..server.request_checks import is_loopback
from .context import Hosting

_NEEDED_FOR_LOGIN = {
    "provider": ("login_issuer", "login_client_id", "login_client_secret"),
    "api_key": (),
    "api_oauth": ("login_client_id",),
}


def check_requirements(hosting: Hosting) -> None:
    """Raises `SettingsError`, with a message that says what to change."""
    prefix, auth = hosting.prefix, hosting.project.settings.auth
    if not hosting.limits.has_room_for_write:
        raise SettingsError(f"{prefix}WRITE_COST is over {prefix}RATE_LIMIT: no write would fit.")
    if auth:
        try:
            hosting.upstream.addresses.base_url(hosting.catalog.server)
        except ToolError as error:
            raise SettingsError(error.reason) from None
    if "login" in auth:
        _check_login(hosting)
    if "oauth" in auth:
        _check_oauth(hosting)
    if "forward" in auth:
        _require_token_check(hosting, "AUTH=forward", verifies="token")


def _check_login(hosting: Hosting) -> None:
    login_with = hosting.settings.login_with
    _require(hosting, "login", "public_url", "secret", *_NEEDED_FOR_LOGIN[login_with])
    _require_https(hosting, "public_url")
    if login_with != "provider":
        return _check_own_credentials(hosting)
    if not hosting.project.extensions.credential:
        _require(hosting, "login", "token")
    _require_https(hosting, "login_issuer")


def _check_own_credentials(hosting: Hosting) -> None:
    prefix, settings = hosting.prefix, hosting.settings
    catalog = hosting.catalog
    method = f"{prefix}LOGIN_WITH={settings.login_with}"
    if settings.login_with == "api_key":
        _require_token_check(hosting, "LOGIN_WITH=api_key", verifies="credential")
    if settings.login_account_field:
        _require_token_check(hosting, "LOGIN_ACCOUNT_FIELD", verifies="credential")
    if settings.login_allow or settings.login_context:
        raise SettingsError(
            f"{method} admits everyone whom the API accepts, so {prefix}LOGIN_ALLOW and "
            f"{prefix}LOGIN_CONTEXT would not apply. Unset them, and use an @admit hook."
        )
    # The server's credential, sent beside a person's own, could let them do more than they may.
    of_schemes = {"authorization", *(each.key.lower() for each in catalog.schemes.values())}
    headers = hosting.project.settings.headers
    shared = [f"{prefix}HEADERS" for name in headers if name.lower() in of_schemes]
    for endpoint in filter(None, (tool.endpoint for tool in catalog.tools)):
        with suppress(NotSentError):
            chosen = hosting.upstream.credentials.choose(endpoint, own := secrets.token_hex())
            shared += [each.source for each in chosen if each.value != own]
    if shared:
        raise SettingsError(
            f"{method} sends the API only each person's own credential, but the one in "
            f"{shared[0]} would be sent with it. Remove that one."
        )


def _check_oauth(hosting: Hosting) -> None:
    prefix, settings = hosting.prefix, hosting.settings
    _require(hosting, "oauth", "public_url", "oauth_issuer")
    if settings.oauth_credential is None:
        raise SettingsError(
            f"{prefix}AUTH=oauth needs {prefix}OAUTH_CREDENTIAL, to say whose credential "
            "reaches the API: caller, hook or shared."
        )
    _require_https(
        hosting, "public_url", "oauth_issuer", "oauth_jwks_url", "oauth_introspection_url"
    )
    if settings.oauth_credential == "hook" and not hosting.project.extensions.credential:
        raise SettingsError(f"{prefix}OAUTH_CREDENTIAL=hook needs @api_credential in custom.py.")
    if settings.oauth_credential == "shared":
        _require(hosting, "oauth", "token")
    if settings.oauth_introspection_url:
        _require(hosting, "oauth", "oauth_client_id", "oauth_client_secret")
        if "forward" in hosting.project.settings.auth:
            raise SettingsError(
                f"{prefix}AUTH=forward can't be combined with {prefix}OAUTH_INTROSPECTION_URL: "
                "a revoked token could not be told from an API token."
            )
    if extra := settings.oauth_context_claims.keys() - set(hosting.catalog.context):
        raise SettingsError(f"{prefix}OAUTH_CONTEXT_CLAIMS: {min(extra)} is no context name.")


def _require(hosting: Hosting, method: str, *names: str) -> None:
    """The settings are checked together, so that one message names all that are missing."""
    if missing := [hosting.prefix + name.upper() for name in names if not _value(hosting, name)]:
        raise SettingsError(f"{hosting.prefix}AUTH={method} needs {', '.join(missing)}.")


def _require_https(hosting: Hosting, *names: str) -> None:
    """Each of these URLs that is set must be https, or on loopback."""
    for name in names:
        url = _value(hosting, name)
        variable = hosting.prefix + name.upper()
        if url and not (url.startswith("https://") or is_loopback(urlsplit(url).hostname or "")):
            raise SettingsError(f"{variable} must be https, as tokens depend on it.")


def _require_token_check(hosting: Hosting, setting: str, verifies: str) -> None:
    if hosting.catalog.token_check is None:
        raise SettingsError(
            f"{hosting.prefix}{setting} needs `token_check` in the document's root x-mcp block: "
            f"the read that verifies a {verifies}."
        )


def _value(hosting: Hosting, name: str) -> Any:
    if name == "token":
        # The server's credential counts as TOKEN, whichever variable holds it.
        return hosting.upstream.credentials.secrets
    if name == "public_url":
        return hosting.project.settings.public_url
    return getattr(hosting.settings, name)
