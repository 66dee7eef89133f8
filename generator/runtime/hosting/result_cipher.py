"""Encrypts kept results, so that a hosted store never holds one in clear."""

from __future__ import annotations

import hashlib
import secrets

from cryptography.hazmat.primitives.ciphers.aead import AESGCM

_NONCE_BYTES = 12


class ResultCipher:
    """The key comes from the result's random handle, so replicas need no shared secret."""

    def encrypt(self, handle: str, data: bytes) -> bytes:
        nonce = secrets.token_bytes(_NONCE_BYTES)
        return nonce + _cipher(handle).encrypt(nonce, data, None)

    def decrypt(self, handle: str, data: bytes) -> bytes:
        return _cipher(handle).decrypt(data[:_NONCE_BYTES], data[_NONCE_BYTES:], None)


def _cipher(handle: str) -> AESGCM:
    return AESGCM(hashlib.sha256(f"result key:{handle}".encode()).digest())
