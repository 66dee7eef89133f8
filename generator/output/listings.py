"""The server as installers read it: the registry's `server.json`, and a bundle's manifest."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Sequence

from ..runtime.catalog.model import Catalog, Json, Tool
from .distribution import Distribution
from .escaping import json_text, one_line
from .setup_guide import Variable, install_settings

REGISTRY_FILE = "server.json"
_REGISTRY_SCHEMA = "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json"
_MAX_REGISTRY_TEXT = 100
# The registry takes no other kind of repository.
_REPOSITORY = re.compile(r"(https://(github|gitlab)\.com/[\w.-]+/[\w.-]+?)(\.git)?/?")
_ENTRY_POINT = "server.py"


def registry_entry(catalog: Catalog, distribution: Distribution) -> str:
    package = {
        "registryType": "pypi",
        "identifier": distribution.name,
        "version": distribution.version,
        "runtimeHint": "uvx",
        "transport": {"type": "stdio"},
        "environmentVariables": list(map(_registry_variable, install_settings(catalog).values())),
    }
    website = distribution.url("documentation", "homepage")
    repository = _REPOSITORY.fullmatch(distribution.repository)
    entry = {
        "$schema": _REGISTRY_SCHEMA,
        "name": catalog.registry_name,
        "title": _shortened(catalog.title),
        "description": _shortened(distribution.summary(catalog)),
        "version": distribution.version,
        "websiteUrl": website.startswith("https://") and website,
        "repository": repository and {"url": repository[1], "source": repository[2]},
        "packages": distribution.is_published(catalog) and [package],
        "remotes": catalog.public_url and [{"type": "streamable-http", "url": catalog.public_url}],
    }
    return json_text(_without_empty(entry)) + "\n"


def _registry_variable(setting: Variable) -> Json:
    return _without_empty(
        {
            "name": setting.name,
            "description": setting.description,
            "format": "boolean" if setting.is_flag else "string",
            "default": setting.default,
            "isRequired": setting.is_required,
            "isSecret": setting.is_secret,
        }
    )


def _shortened(text: str) -> str:
    lines = textwrap.wrap(one_line(text), _MAX_REGISTRY_TEXT - 1)
    return f"{lines[0]}…" if len(one_line(text)) > _MAX_REGISTRY_TEXT else one_line(text)


def bundle_files(
    catalog: Catalog, custom: Sequence[Tool], distribution: Distribution
) -> dict[str, str]:
    """What a bundle has besides the project's own files."""
    settings = install_settings(catalog)
    authors = (each["name"] for each in distribution.authors if each.get("name"))
    python = distribution.python_range
    manifest = {
        "manifest_version": "0.4",
        "name": catalog.command,
        "display_name": one_line(catalog.title),
        "version": distribution.version,
        "description": distribution.summary(catalog),
        "author": {"name": next(authors, one_line(catalog.title))},
        "homepage": distribution.url("homepage"),
        "documentation": distribution.url("documentation"),
        "privacy_policies": (privacy := distribution.url("privacy", "privacypolicy")) and [privacy],
        "server": {
            "type": "uv",
            "entry_point": _ENTRY_POINT,
            "mcp_config": {
                "command": "uv",
                "args": ["run", "--no-dev", "--directory", "${__dirname}", _ENTRY_POINT],
                "env": {each.name: f"${{user_config.{key}}}" for key, each in settings.items()},
            },
        },
        "tools": [
            {"name": tool.name, "description": tool.title} for tool in (*catalog.exposed, *custom)
        ],
        # The settings decide which tools are listed.
        "tools_generated": True,
        "compatibility": python and {"runtimes": {"python": python}},
        "user_config": {key: _bundle_setting(each) for key, each in settings.items()},
    }
    # A host runs the entry point as a file, where the relative import of `__main__.py` would fail.
    entry_point = f"from {catalog.package}.__main__ import main\n\nraise SystemExit(main())\n"
    return {"manifest.json": json_text(_without_empty(manifest)) + "\n", _ENTRY_POINT: entry_point}


def _bundle_setting(setting: Variable) -> Json:
    # With neither a value nor a default, a host would pass `${user_config.KEY}` on unexpanded.
    default = setting.default == "true" if setting.is_flag else setting.default
    return {
        "type": "boolean" if setting.is_flag else "string",
        "title": setting.title,
        "description": setting.description,
        "sensitive": setting.is_secret,
        "required": setting.is_required,
        **({} if setting.is_required else {"default": default}),
    }


def _without_empty(fields: dict[str, Json]) -> dict[str, Json]:
    return {key: value for key, value in fields.items() if value}
