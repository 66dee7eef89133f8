"""OAuth clients.

A registration is not stored: the client id is a signed token that holds it. So anonymous
registrations can't fill the store.
"""

from __future__ import annotations

import base64
import hmac
import secrets
import time
from urllib.parse import unquote_plus, urlsplit

from pydantic_core import from_json
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from ...catalog.model import Json
from ...values.hashing import sha256_hex
from ..context import Hosting
from ..crypto import unverified_claim
from ..endpoints import NO_STORE, read_oauth_body
from ..errors import OAuthError
from .metadata_documents import MetadataDocuments
from .redirects import is_allowed

_REGISTRATION_METHODS = ("none", "client_secret_post", "client_secret_basic")
AUTH_METHODS = (*_REGISTRATION_METHODS, "private_key_jwt")
_MAX_REDIRECT_CHARACTERS = 1500


def publisher_of(client_id: str) -> str | None:
    """The host of the client's metadata document, or None for a registered client."""
    return urlsplit(client_id).netloc if client_id.startswith("https://") else None


def short_id(client_id: str) -> str:
    """The client id for records and logs. A registered client's id is long, so it is hashed."""
    return client_id if client_id.startswith("https://") else sha256_hex(client_id)[:24]


class ClientRegistry:
    """Registers clients (RFC 7591), looks them up and authenticates them."""

    def __init__(self, hosting: Hosting) -> None:
        self._crypto = hosting.crypto
        self._hosts = hosting.settings.login_redirect_hosts
        self._documents = MetadataDocuments(hosting)

    async def register(self, request: Request) -> Response:
        try:
            metadata = from_json(await read_oauth_body(request))
        except ValueError:
            metadata = None
        if not isinstance(metadata, dict):
            raise OAuthError("invalid_client_metadata", "The body must be a JSON object.")
        kind, redirects = metadata.get("application_type"), metadata.get("redirect_uris")
        method = metadata.get("token_endpoint_auth_method") or "client_secret_basic"
        if kind not in (None, "web", "native") or method not in _REGISTRATION_METHODS:
            message = "That application_type or token_endpoint_auth_method is not supported."
            raise OAuthError("invalid_client_metadata", message)
        is_short = len(str(redirects)) < _MAX_REDIRECT_CHARACTERS
        if not (isinstance(redirects, list) and redirects and is_short):
            raise OAuthError("invalid_redirect_uri", "redirect_uris must list a few URIs.")
        if not all(is_allowed(uri, self._hosts, kind) for uri in redirects):
            raise OAuthError(
                "invalid_redirect_uri",
                "A redirect URI must be on an allowed host or, for a native client, on loopback.",
            )
        name, confidential = _display_name(metadata), method != "none"
        claims = {"n": name, "r": redirects, "c": confidential, "jti": secrets.token_urlsafe(8)}
        client_id = self._crypto.sign("client", claims)
        registration = {
            "client_id": client_id,
            "client_id_issued_at": int(time.time()),
            "client_name": name,
            "redirect_uris": redirects,
            "token_endpoint_auth_method": method,
            "grant_types": ["authorization_code", "refresh_token"],
            "response_types": ["code"],
            **({"application_type": kind} if kind else {}),
        }
        if confidential:
            registration |= {
                "client_secret": self._secret_of(client_id),
                "client_secret_expires_at": 0,
            }
        return JSONResponse(registration, 201, NO_STORE)

    async def find(self, client_id: str) -> tuple[str, list[str]]:
        """The client's name, and those of its redirect URIs that are allowed now."""
        if client_id.startswith("https://"):
            document = await self._documents.get(client_id)
            name, redirects = _display_name(document), document.get("redirect_uris")
        elif claims := self._crypto.verify("client", client_id):
            name, redirects = claims["n"], claims["r"]
        else:
            raise OAuthError("invalid_client", "This client is not registered here.")
        listed = redirects if isinstance(redirects, list) else []
        # The allow-list may have shrunk since the client registered.
        return name, [uri for uri in listed if is_allowed(uri, self._hosts)]

    async def authenticate(self, request: Request, form: dict[str, str]) -> str:
        """Checks the client's secret or assertion, if it needs one, and returns its short id."""
        client_id, secret = _basic_credentials(request) or (
            form.get("client_id") or unverified_claim(form.get("client_assertion", ""), "sub"),
            form.get("client_secret", ""),
        )
        if client_id.startswith("https://"):
            proven = await self._documents.authenticates(client_id, form)
        else:
            claims = self._crypto.verify("client", client_id)
            proven = claims is not None and (
                not claims["c"]
                or hmac.compare_digest(secret.encode(), self._secret_of(client_id).encode())
            )
        if not proven:
            message = "The client is unknown, or its secret or assertion is missing or wrong."
            raise OAuthError("invalid_client", message, 401)
        return short_id(client_id)

    def _secret_of(self, client_id: str) -> str:
        return self._crypto.digest("client secret", client_id)


def _display_name(metadata: Json) -> str:
    name = metadata.get("client_name")
    # Drop control characters: a right-to-left override could disguise the consent page's text.
    shown = "".join(filter(str.isprintable, name))[:80].strip() if isinstance(name, str) else ""
    return shown or "An unnamed application"


def _basic_credentials(request: Request) -> tuple[str, str] | None:
    scheme, _, encoded = request.headers.get("authorization", "").partition(" ")
    try:
        client_id, _, secret = base64.b64decode(encoded).decode().partition(":")
    except ValueError:
        return None
    return (unquote_plus(client_id), unquote_plus(secret)) if scheme.lower() == "basic" else None
