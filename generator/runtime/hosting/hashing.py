"""Hashes tokens and names, so that they can be stored or compared without being revealed."""

from __future__ import annotations

import hashlib


def sha256_hex(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
