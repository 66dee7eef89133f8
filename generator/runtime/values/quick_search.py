"""Tells whether a long text holds a pattern. It uses Rust's engine, since `re` is too slow."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache

from pydantic_core import SchemaValidator, core_schema


@lru_cache(maxsize=256)
def quick_search(pattern: str) -> Callable[[bytes | str], bool]:
    """The pattern is for Rust's engine, which has no look-around. Bytes must be valid UTF-8."""
    return SchemaValidator(core_schema.str_schema(pattern=pattern)).isinstance_python
