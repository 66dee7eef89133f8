"""Hashes tokens and names, so that they can be stored or compared without being revealed."""

from __future__ import annotations

import base64
import hashlib


def sha256_hex(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def s256(verifier: str) -> str:
    """The PKCE challenge for a verifier (RFC 7636)."""
    return base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")
