"""OAuth clients.

A registration is not stored: the client id is a signed token that holds it. So anonymous
registrations can't fill the store.
"""

from __future__ import annotations

import base64
import binascii
import hmac
import secrets
import time
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import unquote_plus, urlsplit

from pydantic_core import from_json
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from ...catalog.model import Json
from ...values.hashing import sha256_hex
from ..auth.crypto import ServerCrypto
from ..errors import OAuthError
from ..stores.shared import SharedStore
from .client_assertions import ASSERTION_TYPE, ClientAssertions, claimed_client
from .forms import NO_STORE, read_body
from .metadata_documents import MetadataDocuments, UnreadableMetadataError
from .redirects import is_allowed

_REGISTRATION_METHODS = ("none", "client_secret_post", "client_secret_basic")
AUTH_METHODS = (*_REGISTRATION_METHODS, "private_key_jwt")
_MAX_REDIRECT_CHARACTERS = 1500


@dataclass(frozen=True)
class Client:
    """An OAuth client, with those of its redirect URIs that are allowed now."""

    id: str
    name: str
    redirects: Sequence[str]


def publisher_of(client_id: str) -> str | None:
    """The host of the client's metadata document, or None for a registered client."""
    return urlsplit(client_id).netloc if client_id.startswith("https://") else None


def short_id(client_id: str) -> str:
    """The client id for records and logs. A registered client's id is long, so it is hashed."""
    return client_id if client_id.startswith("https://") else sha256_hex(client_id)[:24]


class ClientRegistry:
    """Registers clients (RFC 7591), looks them up and authenticates them."""

    def __init__(
        self, crypto: ServerCrypto, hosts: Sequence[str], issuer: str, store: SharedStore
    ) -> None:
        self._crypto, self._hosts = crypto, hosts
        self._documents = MetadataDocuments()
        self._assertions = ClientAssertions(issuer, store, self._documents)

    async def register(self, request: Request) -> Response:
        try:
            metadata = from_json(await read_body(request))
        except ValueError:
            metadata = None
        if not isinstance(metadata, dict):
            raise OAuthError("invalid_client_metadata", "The body must be a JSON object.")
        kind, redirects = metadata.get("application_type"), metadata.get("redirect_uris")
        method = metadata.get("token_endpoint_auth_method") or "client_secret_basic"
        if kind not in (None, "web", "native") or method not in _REGISTRATION_METHODS:
            message = "That application_type or token_endpoint_auth_method is not supported."
            raise OAuthError("invalid_client_metadata", message)
        if (
            not isinstance(redirects, list)
            or not 2 < len(str(redirects)) < _MAX_REDIRECT_CHARACTERS
        ):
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

    async def find(self, client_id: str) -> Client:
        if client_id.startswith("https://"):
            document = await self._documents.get(client_id)
            name, redirects = _display_name(document), document.get("redirect_uris")
        elif claims := self._crypto.verify("client", client_id):
            name, redirects = claims["n"], claims["r"]
        else:
            raise OAuthError("invalid_client", "This client is not registered here.")
        listed = redirects if isinstance(redirects, list) else []
        # The allow-list may have shrunk since the client registered.
        return Client(client_id, name, [uri for uri in listed if is_allowed(uri, self._hosts)])

    async def authenticate(self, request: Request, form: dict[str, str]) -> str:
        """Checks the client's secret or assertion, if it needs one, and returns its short id."""
        client_id, secret = _basic_credentials(request) or (
            form.get("client_id") or claimed_client(form.get("client_assertion", "")),
            form.get("client_secret", ""),
        )
        if client_id.startswith("https://"):
            proven = await self._meets_its_metadata(client_id, form)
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

    async def _meets_its_metadata(self, client_id: str, form: dict[str, str]) -> bool:
        """A client that doesn't declare `none` must prove itself with its key."""
        try:
            document = await self._documents.get(client_id)
            if assertion := form.get("client_assertion"):
                is_jwt = form.get("client_assertion_type") == ASSERTION_TYPE
                return is_jwt and await self._assertions.proves(assertion, document)
        except UnreadableMetadataError as error:
            # `invalid_client` would make the client throw its tokens away.
            raise OAuthError("temporarily_unavailable", str(error), 503) from None
        others = document.get("token_endpoint_auth_methods_supported")
        declared = [document.get("token_endpoint_auth_method")]
        declared += others if isinstance(others, list) else []
        return "none" in declared or not any(declared)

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
    except (binascii.Error, ValueError):
        return None
    return (unquote_plus(client_id), unquote_plus(secret)) if scheme.lower() == "basic" else None
