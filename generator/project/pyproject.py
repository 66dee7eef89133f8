"""Keeps our parts of the user's `pyproject.toml` current, and leaves the rest as it is."""

from __future__ import annotations

import re
from collections.abc import Mapping
from fnmatch import fnmatch
from typing import Any

import tomlkit

SERVER_REQUIREMENTS = (
    "aiohttp>=3.14,<4",
    "aiohttp-socks>=0.11,<1",
    "filelock>=4.7",
    "httptools>=0.6.3",
    "jmespath>=1,<2",
    "jsonschema-rs>=0.68,<1",
    "mcp>=2.4.1,<2.5",
    "msgspec>=0.19,<1",
    "pydantic-settings>=2.10,<3",
    "truststore>=0.10",
    "uvicorn>=0.35",
)
# Users often pin these for their own code, so ours is added beside theirs, and replaces nothing.
COMMON_REQUIREMENTS = (
    "beautifulsoup4>=4.13",
    # The MCP SDK needs it, and later versions have no wheel for Intel Macs.
    "cryptography<49; sys_platform == 'darwin' and platform_machine == 'x86_64'",
    "mcp-types",
    "opentelemetry-api",
    "pydantic>=2.12,<3",
    "pydantic-core",
    "python-dotenv>=1",
    "sse-starlette>=3.2",
    "starlette",
    "typing-extensions>=4.13",
    "yarl",
)
# An earlier xmcpgen wrote this line. It is removed, or it would stay beside the newer one.
_OUTDATED = "sse-starlette>=3"
HOSTING_REQUIREMENTS = ("cryptography>=45", "jinja2>=3.1", "pyjwt>=2.10,<3")
REDIS_REQUIREMENT = "redis>=6"
# Where onnxruntime or the hub's PyYAML has no wheel, search goes by words alone.
_HAS_SEARCH = (
    "python_version < '3.15' and (sys_platform != 'darwin' or platform_machine == 'arm64') "
    "and (platform_machine != 'ARM64' or python_version >= '3.12')"
)
SEARCH_REQUIREMENTS = tuple(
    f"{each}; {_HAS_SEARCH}"
    for each in ("huggingface-hub>=2,<3", "numpy>=2", "onnxruntime>=1.32", "tokenizers>=1,<2")
)
# Where the sandbox has no wheel, as on Windows for ARM, the server is installed without scripts.
_HAS_SANDBOX = (
    "implementation_name == 'cpython' and sys_platform in 'linux darwin win32' and "
    "platform_machine in 'x86_64 aarch64 arm64 AMD64 i686 armv7l ppc64le s390x'"
)
CODE_REQUIREMENTS = tuple(
    f"{each}; {_HAS_SANDBOX}" for each in ("pydantic-monty>=1.7,<2", "pydantic-monty-client")
)
_PAGES = "**/*.html"


def merged_pyproject(
    present: str | None, fresh: str, settings: Mapping[str, object], hosting: bool, scripts: bool
) -> str:
    """`fresh` supplies whatever table the present file lacks."""
    document: Any = tomlkit.parse(present or fresh)
    if "project" not in document:
        _fill_in(document, tomlkit.parse(fresh))
    project = document["project"]
    _require(project, "dependencies", SERVER_REQUIREMENTS + (HOSTING_REQUIREMENTS * hosting))
    listed = project["dependencies"]
    if _OUTDATED in listed:
        listed.remove(_OUTDATED)
    listed.extend(each for each in COMMON_REQUIREMENTS if each not in listed)
    _keep_sandbox_current(listed, scripts)
    extras = project.setdefault("optional-dependencies", tomlkit.table())
    _require(extras, "search", SEARCH_REQUIREMENTS)
    _require(extras, "code", CODE_REQUIREMENTS)
    if hosting:
        _require(extras, "redis", (REDIS_REQUIREMENT,))
        _package_pages(document)
    own = document.setdefault("tool", tomlkit.table(True)).setdefault("xmcpgen", tomlkit.table())
    for key, value in settings.items():
        if value and own.get(key) != value:
            own[key] = value
        elif not value and own.get(key):
            del own[key]
    return str(tomlkit.dumps(document))


def _keep_sandbox_current(listed: Any, is_wanted: bool) -> None:
    """Ours are known by their marker. A user's own requirement for the sandbox stays."""
    wanted = CODE_REQUIREMENTS if is_wanted else ()
    for each in [each for each in listed if each.endswith(_HAS_SANDBOX) and each not in wanted]:
        listed.remove(each)
    listed.extend(each for each in wanted if each not in listed)


def _package_pages(document: Any) -> None:
    """Puts the sign-in pages in the wheel. Other build backends include them unasked."""
    package_data = document.get("tool", {}).get("setuptools", {}).get("package-data", {})
    for patterns in package_data.values():
        if _PAGES not in patterns and any(fnmatch("tools.json", each) for each in patterns):
            patterns.append(_PAGES)


def _fill_in(document: Any, fresh: Any) -> None:
    for key, value in fresh.items():
        if key not in document:
            document[key] = value
        elif key == "tool":
            _fill_in(document[key], value)


def _require(table: Any, key: str, requirements: tuple[str, ...]) -> None:
    listed = table.setdefault(key, tomlkit.array())
    for requirement in (each for each in requirements if each not in listed):
        # A requirement with extras, a marker or a URL is the user's own, and is never replaced.
        same = [
            at
            for at, each in enumerate(listed)
            if package_name(each) == package_name(requirement) and not re.search(r"[\[;@]", each)
        ]
        if not same:
            listed.append(requirement)
            listed.multiline(len(listed) > 1)
        else:
            listed[same[0]] = requirement


def package_name(requirement: str) -> str:
    """The name in a requirement, in the form in which PyPI compares names."""
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement.strip())[0]).lower()
