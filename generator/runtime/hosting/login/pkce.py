"""PKCE (RFC 7636), which this server both demands of clients and uses at the provider."""

from __future__ import annotations

import base64
import hashlib


def s256(verifier: str) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")
