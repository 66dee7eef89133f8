"""Signing and encryption: of tokens and credentials, and of kept results."""

from __future__ import annotations

import base64
import hashlib
import hmac
import secrets
import time
from typing import Any

import jwt
from cryptography.fernet import Fernet, InvalidToken
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

Claims = dict[str, Any]
_NONCE_BYTES = 12


def unverified_claim(token: str, name: str) -> str:
    """A JWT's claim, unchecked. Use it only to choose how the token is verified."""
    try:
        return str(jwt.decode(token, options={"verify_signature": False}).get(name))
    except jwt.PyJWTError:
        return ""


class ServerCrypto:
    """Derives a separate key from SECRET for each purpose, so no token fits another purpose."""

    def __init__(self, secret: str) -> None:
        self._secret = secret.encode()
        self._fernet = Fernet(base64.urlsafe_b64encode(self.derive_key("credential")))

    def derive_key(self, purpose: str) -> bytes:
        return HKDF(SHA256(), 32, None, purpose.encode()).derive(self._secret)

    def digest(self, purpose: str, text: str) -> str:
        """A hash that can't be worked out, or tested against a guess, without the secret."""
        return hmac.digest(self.derive_key(purpose), text.encode(), "sha256").hex()

    def encrypt(self, text: str) -> str:
        return self._fernet.encrypt(text.encode()).decode()

    def decrypt(self, ciphertext: str) -> str | None:
        try:
            return self._fernet.decrypt(ciphertext).decode()
        except InvalidToken:
            return None

    def sign(self, purpose: str, claims: Claims, lifetime: int | None = None) -> str:
        expiry = {"exp": int(time.time()) + lifetime} if lifetime else {}
        return jwt.encode({**claims, **expiry}, self.derive_key(purpose), "HS256")

    def verify(
        self, purpose: str, token: str, audience: str | None = None, even_expired: bool = False
    ) -> Claims | None:
        """The token's claims, or None if it is invalid or expired."""
        try:
            key = self.derive_key(purpose)
            return jwt.decode(
                token, key, ["HS256"], {"verify_exp": not even_expired}, audience=audience
            )
        except (jwt.PyJWTError, UnicodeError):
            return None


class ResultCipher:
    """Encrypts kept results, so that a hosted store never holds one in clear.

    The key comes from the result's random handle, so replicas need no shared secret.
    """

    def encrypt(self, handle: str, data: bytes) -> bytes:
        nonce = secrets.token_bytes(_NONCE_BYTES)
        return nonce + _cipher(handle).encrypt(nonce, data, None)

    def decrypt(self, handle: str, data: bytes) -> bytes:
        return _cipher(handle).decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], None)


def _cipher(handle: str) -> AESGCM:
    return AESGCM(hashlib.sha256(f"result key:{handle}".encode()).digest())
