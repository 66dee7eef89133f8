"""The state that outlives a restart: keys, limits, confirmations and sign-ins."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from ...catalog.model import Catalog
from ...errors import SettingsError
from ...store import Store
from ..settings import HostingSettings, Window


class SharedStore(Store, Protocol):
    """A key-value store with expiry. Methods raise `StoreUnavailableError` if it is unreachable."""

    location: str
    """Where the store is, for messages."""

    async def add(self, key: str, value: str) -> bool:
        """Stores a record that never expires. Returns False if the key already exists."""

    async def extend(self, key: str, lifetime: float) -> bool:
        """Gives a record a new lifetime. Returns False if the record no longer exists."""

    async def charge(self, key: str, cost: int, windows: Sequence[Window]) -> float:
        """Adds the cost to every window and returns 0, if all of them have room.

        Otherwise counts nothing, and returns the seconds to wait. A window starts at its first use.
        """

    async def close(self) -> None: ...


def open_store(catalog: Catalog, settings: HostingSettings) -> SharedStore:
    if not settings.redis_url:
        from .sqlite_store import SqliteStore

        if settings.store_path:
            return SqliteStore(Path(settings.store_path))
        return SqliteStore(Path(f".{catalog.command}", "store.db"))
    try:
        from .redis_store import RedisStore

        store = RedisStore(settings.redis_url, catalog.command)
    except ImportError:
        raise SettingsError(
            f'{catalog.prefix}REDIS_URL needs the redis extra: pip install ".[redis]"'
        ) from None
    except ValueError:
        raise SettingsError(f"{catalog.prefix}REDIS_URL is not a valid Redis URL.") from None
    if store.is_cluster():
        raise SettingsError(
            f"{catalog.prefix}REDIS_URL names a Redis cluster, which this server can't use. "
            "Give it one primary, with or without replicas (cluster mode off)."
        )
    return store
