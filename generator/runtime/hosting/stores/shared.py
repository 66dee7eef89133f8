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
    """Every method raises `StoreUnavailableError` if the store can't be reached."""

    place: str

    async def get(self, key: str) -> str | None: ...

    async def add(self, key: str, value: str) -> bool:
        """Puts a record that never expires, unless the key is taken."""

    async def extend(self, key: str, lifetime: float) -> bool:
        """Gives a record a new lifetime, if it still exists."""

    async def find(self, prefix: str) -> dict[str, str]:
        """The records whose keys start with the prefix, by the rest of their keys."""

    async def spend(self, key: str, cost: int, windows: Sequence[Window]) -> float:
        """Counts the cost in all windows or in none; if none, returns the seconds to wait.

        A window opens with its first call.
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

        return RedisStore(settings.redis_url, catalog.command)
    except ImportError:
        raise SettingsError(
            f'{catalog.prefix}REDIS_URL needs the redis extra: pip install ".[redis]"'
        ) from None
    except ValueError:
        raise SettingsError(f"{catalog.prefix}REDIS_URL is not a valid Redis URL.") from None
