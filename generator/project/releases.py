"""Reads `[project]` in the user's `pyproject.toml`, and checks that it can be released."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Callable
from pathlib import Path

from pydantic import ValidationError

from ..diagnostics import DiagnosticError
from ..output.distribution import Distribution
from ..runtime.catalog.model import Catalog
from .job import PYPROJECT, read_recorded
from .pyproject import package_name

_VERSION = re.compile(r"v?\d[\w.!+-]{0,99}", re.ASCII)


def read_distribution(folder: Path, fresh: Callable[[], str]) -> Distribution:
    """`fresh` renders the `pyproject.toml` that a new project is about to get."""
    text = (folder / PYPROJECT).read_text("utf-8-sig") if read_recorded(folder) else ""
    try:
        table = tomllib.loads(text).get("project") or tomllib.loads(fresh()).get("project", {})
        return Distribution.model_validate(table)
    except tomllib.TOMLDecodeError as error:
        raise _error(folder, f"its template gives invalid TOML: {error}") from None
    except ValidationError as error:
        first = error.errors()[0]
        message = f"[project] {'.'.join(map(str, first['loc']))}: {first['msg']}"
        raise _error(folder, message) from None


def require_version(folder: Path, distribution: Distribution, needed_by: str) -> None:
    if not _VERSION.fullmatch(distribution.version or ""):
        remedy = 'Write it in [project], as in version = "1.2.0", and not in `dynamic`.'
        raise _error(folder, f"{needed_by} needs the project's version number", remedy)


def check_registry_entry(folder: Path, distribution: Distribution, catalog: Catalog) -> None:
    if catalog.registry_name is None:
        return
    require_version(folder, distribution, "server.json")
    if distribution.is_private and not catalog.public_url:
        message = "the package is private and there is no `public_url`: the registry needs one"
        raise _error(folder, message, "Set `public_url`, or remove `registry_name`.")
    is_renamed = package_name(distribution.name) != package_name(catalog.command)
    if distribution.is_published(catalog) and is_renamed:
        raise _error(
            folder,
            f'the package is named "{distribution.name}", so `uvx {catalog.command}` would run '
            "somebody else's",
            f'Name it "{catalog.command}". If that is taken, generate with another --name.',
        )


def _error(folder: Path, message: str, remedy: str = "") -> DiagnosticError:
    return DiagnosticError("project", folder / PYPROJECT, message, remedy)
