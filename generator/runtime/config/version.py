"""The version of the project, as its `pyproject.toml` gives it."""

from __future__ import annotations

import tomllib
from importlib import metadata
from pathlib import Path

from ..errors import SettingsError

_PACKAGES_FOLDER = Path(__file__).resolve().parents[3]


def project_version(package: str) -> str:
    # An editable install's metadata keeps the version that the project had when it was installed.
    pyproject = _PACKAGES_FOLDER.parent / "pyproject.toml"
    if _PACKAGES_FOLDER.name == "src" and pyproject.is_file():
        try:
            project = tomllib.loads(pyproject.read_text("utf-8-sig")).get("project", {})
        except (OSError, ValueError) as error:
            raise SettingsError(f"Can't read {pyproject}: {error}") from None
        if "version" in project:
            return str(project["version"])
    try:
        return metadata.version(metadata.packages_distributions().get(package, [package])[0])
    except metadata.PackageNotFoundError:
        raise SettingsError(f"{package} has no version, since it is not installed.") from None
