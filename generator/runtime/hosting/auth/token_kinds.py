"""Tells a bearer access token from the other tokens that a provider signs or introspects.

Few providers mark access tokens with `typ: at+jwt`, so this looks for the marks of other kinds.
"""

from __future__ import annotations

import re

from ..errors import InvalidTokenError
from .crypto import Claims

_KIND_CLAIMS = ("typ", "token_use", "token_type", "tokenName")
_ACCESS = re.compile(r"access|bearer|at\+jwt")
# Keycloak calls a long-lived refresh token "Offline".
_OTHER_KIND = re.compile(r"refresh|offline|logout|secevent|\b(id|rt)(_?token)?\b")
_ID_TOKEN_HASHES = ("at_hash", "c_hash", "s_hash")


def require_bearer_access_token(claims: Claims, header_type: object = None) -> None:
    """Raises `InvalidTokenError` for a refresh token, an ID token or a sender-constrained token."""
    kind = " ".join(str(each) for each in (header_type, *map(claims.get, _KIND_CLAIMS))).lower()
    if claims.get("cnf") or "dpop" in kind:
        # We don't check proof of possession, so a stolen token would work without its key.
        raise InvalidTokenError(
            "The token is bound to a key, and this server takes only bearer tokens."
        )
    # A nonce suggests an ID token. Providers that also put it in access tokens mark those
    # with a type or with `scp`.
    has_id_nonce = "nonce" in claims and "scp" not in claims and not _ACCESS.search(kind)
    if _OTHER_KIND.search(kind) or has_id_nonce or any(name in claims for name in _ID_TOKEN_HASHES):
        raise InvalidTokenError(
            "The token is not an access token. Refresh and ID tokens are not accepted."
        )
