"""Environment variables: the `--env-file`, those named by the catalog, and mistakes in either."""

from __future__ import annotations

import difflib
import io
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from urllib.parse import urlsplit

from ..catalog.model import Catalog
from ..errors import SettingsError
from .settings import Settings

# What a client's configuration leaves behind when it has no value to put in.
_UNEXPANDED = re.compile(r"\$\{[^{}]+\}|(?:^|\s)(?:\$[A-Z_][A-Z0-9_]+|%[A-Z_][A-Z0-9_]+%)$")


def load_env_file(path: Path) -> None:
    """Only on request: clients start servers in folders whose `.env` nobody has vetted."""
    from dotenv.parser import parse_stream

    try:
        entries = list(parse_stream(io.StringIO(path.read_text("utf-8-sig"))))
    except (OSError, UnicodeError) as error:
        raise SettingsError(f"Can't read {path}: {error}") from None
    values = {}
    for entry in entries:
        if entry.error or (entry.key and (entry.value is None or not entry.key.isidentifier())):
            text = entry.original.string
            line = entry.original.line + text[: len(text) - len(text.lstrip())].count("\n")
            # The line stays out of the message, since it may hold a secret.
            raise SettingsError(f"{path}:{line}: this line is not NAME=VALUE. Check its quotes.")
        if entry.key and entry.value:
            values[entry.key] = entry.value
    for name, value in values.items():
        if not _value_of(name):
            for empty in [each for each in os.environ if each.upper() == name.upper()]:
                del os.environ[empty]
            try:
                os.environ[name] = value
            except UnicodeError:
                raise SettingsError(
                    f"{path}: {name} has a character that this locale lacks. Set PYTHONUTF8=1."
                ) from None
            except ValueError:
                raise SettingsError(f"{path}: {name} has a null character.") from None


def host_variable(server: str) -> str:
    host = urlsplit(server).netloc.rpartition("@")[2]
    return "BASE_URL_" + re.sub(r"[^A-Z0-9]+", "_", re.sub(r":\d+$", "", host).upper()).strip("_")


def host_variables(catalog: Catalog) -> dict[str, str]:
    """Each server that names a host, and the variable that replaces it."""
    servers = dict.fromkeys(tool.endpoint.server for tool in catalog.tools if tool.endpoint)
    return {server: host_variable(server) for server in servers if "://" in server}


def read_variable(name: str, check: Callable[[str], str]) -> str | None:
    value = _value_of(name)
    try:
        return check(value) if value else None
    except ValueError as error:
        raise SettingsError(f"{name}: {error}") from None


def _value_of(name: str) -> str:
    """Names are matched in any case, as those of the other settings are."""
    values = (value.strip() for each, value in os.environ.items() if each.upper() == name.upper())
    return next(filter(None, values), "")


def check_variables(catalog: Catalog, also_known: Iterable[str] = ()) -> None:
    """A misspelt READ_ONLY or BASE_URL would otherwise leave writes, or production, in reach."""
    prefix, hosts = catalog.prefix, sorted(set(host_variables(catalog).values()))
    known = {name.upper() for name in (*Settings.model_fields, *also_known)}
    known |= {*hosts, *(f"TOKEN_{scheme}" for scheme in catalog.schemes)}
    for variable, value in os.environ.items():
        name = variable.upper().removeprefix(prefix)
        if not variable.upper().startswith(prefix) or not value:
            continue
        if _UNEXPANDED.search(value.strip()):
            raise SettingsError(
                f"{variable} holds a placeholder such as ${{NAME}} that nothing expanded. "
                "Give it the value itself, or leave it unset."
            )
        if name in known:
            continue
        if name.startswith("BASE_URL_"):
            choices = ", ".join(prefix + each for each in ("BASE_URL", *hosts))
            raise SettingsError(f"{variable} names no host of this API. Use one of: {choices}.")
        nearest = [each for each in known if each.endswith(f"_{name}") and "LIST" in name]
        if nearest := nearest or difflib.get_close_matches(name, known, 1, 0.87):
            raise SettingsError(f"{variable} is not a setting; did you mean {prefix}{nearest[0]}?")
