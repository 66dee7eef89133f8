"""The variables whose names come from the catalog: one for each scheme and each other host."""

from __future__ import annotations

import difflib
import os
import re
from collections.abc import Callable, Iterable
from urllib.parse import urlsplit

from .catalog import Catalog
from .errors import SettingsError
from .settings import Settings


def host_variable(server: str) -> str:
    host = urlsplit(server).netloc.rpartition("@")[2]
    return "BASE_URL_" + re.sub(r"[^A-Z0-9]+", "_", re.sub(r":\d+$", "", host).upper()).strip("_")


def host_variables(catalog: Catalog) -> dict[str, str]:
    """Each server that names a host, and the variable that replaces it."""
    servers = dict.fromkeys(tool.endpoint.server for tool in catalog.tools if tool.endpoint)
    return {server: host_variable(server) for server in servers if "://" in server}


def read_variable(name: str, check: Callable[[str], str]) -> str | None:
    value = os.environ.get(name, "").strip()
    try:
        return check(value) if value else None
    except ValueError as error:
        raise SettingsError(f"{name}: {error}") from None


def refuse_misspelt(catalog: Catalog, also_known: Iterable[str] = ()) -> None:
    """A misspelt READ_ONLY or BASE_URL would otherwise leave writes, or production, in reach."""
    known = {name.upper() for name in (*Settings.model_fields, *also_known)}
    known |= {f"TOKEN_{scheme}" for scheme in catalog.schemes}
    known |= set(host_variables(catalog).values())
    for variable, value in os.environ.items():
        name = variable.upper().removeprefix(catalog.prefix)
        if not variable.upper().startswith(catalog.prefix) or name in known or not value:
            continue
        if name.startswith(("TOKEN_", "BASE_URL_")):
            continue
        nearest = [each for each in known if each.endswith(f"_{name}") and "LIST" in name]
        if nearest := nearest or difflib.get_close_matches(name, known, 1, 0.87):
            raise SettingsError(
                f"{variable} is not a setting; did you mean {catalog.prefix}{nearest[0]}?"
            )
