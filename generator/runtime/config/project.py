"""Loads the generated package: its catalog, the user's `custom.py`, its settings and version."""

from __future__ import annotations

import importlib
import importlib.util
from dataclasses import dataclass, replace
from importlib import metadata
from importlib.resources import files
from pathlib import Path
from types import ModuleType

from ..catalog.model import Catalog, Tool, ToolMode
from ..errors import SettingsError
from .custom_tools import Extensions, extensions_in
from .settings import Settings, load_settings
from .variables import check_variables

_PACKAGES_FOLDER = Path(__file__).resolve().parents[3]


@dataclass(frozen=True)
class Project:
    """A generated package, loaded and ready to serve."""

    catalog: Catalog
    settings: Settings
    extensions: Extensions

    @property
    def tools(self) -> list[Tool]:
        return [*self.catalog.tools, *(each.tool for each in self.extensions.tools)]

    @property
    def tool_mode(self) -> ToolMode:
        return self.settings.tool_mode or self.catalog.tool_mode

    @property
    def scopes(self) -> list[str]:
        needed = (scope for tool in self.tools for scope in tool.scopes)
        return list(dict.fromkeys(["read", "write", *needed]))


def has_hosting() -> bool:
    return (Path(__file__).parent.parent / "hosting" / "__init__.py").exists()


def hosting_module(name: str) -> ModuleType:
    """Imports a hosting module on first use: only projects made with --hosting have them."""
    return importlib.import_module(f"..hosting.{name}", __package__)


def load_project(package: str) -> Project:
    catalog = Catalog.model_validate_json(files(package).joinpath("tools.json").read_bytes())
    check_variables(catalog)
    settings = load_settings(Settings, catalog.prefix)
    extensions = Extensions()
    if importlib.util.find_spec(f"{package}.custom"):
        extensions = extensions_in(importlib.import_module(f"{package}.custom"))
    if extensions.tools:
        extensions.api = importlib.import_module(f"{package}.api").Api
    if seconds := settings.timeout:
        tools = tuple(_with_default_timeout(tool, seconds) for tool in catalog.tools)
        catalog = catalog.model_copy(update={"tools": tools})
        extensions.tools = [
            replace(each, tool=_with_default_timeout(each.tool, seconds))
            for each in extensions.tools
        ]
    return Project(catalog, settings, extensions)


def _with_default_timeout(tool: Tool, seconds: float) -> Tool:
    return tool.model_copy(update={"chosen_timeout": tool.chosen_timeout or seconds})


def project_version(package: str) -> str:
    import tomllib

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
