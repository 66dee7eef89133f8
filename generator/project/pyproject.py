"""The user's `pyproject.toml`: keeps our parts current, and leaves the rest as it is.

It also reads `[project]`, and checks that the package that it describes can be released.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from fnmatch import fnmatch
from typing import Any

import tomlkit
from pydantic import BaseModel, Field, ValidationError
from tomlkit.exceptions import TOMLKitError

from ..diagnostics import DiagnosticError
from ..output.distribution import Distribution
from ..runtime.catalog.model import Catalog
from .job import PYPROJECT, Job, first_error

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
_VERSION = re.compile(r"v?\d[\w.!+-]{0,99}", re.ASCII)


class _Requirements(BaseModel, defer_build=True):
    """The keys of `[project]` that we add to."""

    dependencies: list[str] = []
    extras: dict[str, list[str]] = Field({}, alias="optional-dependencies")


class Pyproject:
    """A project's `pyproject.toml`, with our requirements and settings brought up to date."""

    def __init__(self, job: Job, catalog: Catalog, present: str, fresh: Callable[[], str]) -> None:
        """`fresh` renders a new project's file, which supplies the tables that `present` lacks."""
        self._path, self._catalog = job.folder / PYPROJECT, catalog
        try:
            self.document: Any = tomlkit.parse(present or fresh())
            if "project" not in self.document:
                _fill_in(self.document, tomlkit.parse(fresh()))
            project = self.document.unwrap().get("project")
            self.distribution = Distribution.model_validate(project)
            _Requirements.model_validate(project)
        except TOMLKitError as error:
            raise self._error(f"its template gives invalid TOML: {error}") from None
        except ValidationError as error:
            raise self._error(first_error("project", error)) from None
        self._update_requirements(job.hosting)
        self._update_settings(job.record() | {"name": catalog.name})

    def _update_requirements(self, hosting: bool) -> None:
        project = self.document["project"]
        sandbox = CODE_REQUIREMENTS if self._catalog.tool_mode == "code" else ()
        _require(project, "dependencies", SERVER_REQUIREMENTS + (HOSTING_REQUIREMENTS * hosting))
        for each in list(project["dependencies"]):
            # Ours for the sandbox are known by their marker. A user's own requirement for it stays.
            if each == _OUTDATED or (each.endswith(_HAS_SANDBOX) and each not in sandbox):
                project["dependencies"].remove(each)
        _require(project, "dependencies", COMMON_REQUIREMENTS + sandbox, replaces=False)
        extras = project.setdefault("optional-dependencies", {})
        _require(extras, "search", SEARCH_REQUIREMENTS)
        _require(extras, "code", CODE_REQUIREMENTS)
        if hosting:
            _require(extras, "redis", (REDIS_REQUIREMENT,))
            _package_pages(self.document)

    def _update_settings(self, settings: dict[str, Any]) -> None:
        tools = self.document.setdefault("tool", tomlkit.table(True))
        own = tools.setdefault("xmcpgen", tomlkit.table())
        for key, value in settings.items():
            if value and own.get(key) != value:
                own[key] = value
            elif not value and own.get(key):
                del own[key]

    def require_version(self, needed_by: str) -> None:
        if not _VERSION.fullmatch(self.distribution.version or ""):
            remedy = 'Write it in [project], as in version = "1.2.0", and not in `dynamic`.'
            raise self._error(f"{needed_by} needs the project's version number", remedy)

    def check_registry_entry(self) -> None:
        catalog, distribution = self._catalog, self.distribution
        if catalog.registry_name is None:
            return
        self.require_version("server.json")
        if distribution.is_private and not catalog.public_url:
            message = "the package is private and there is no `public_url`: the registry needs one"
            raise self._error(message, "Set `public_url`, or remove `registry_name`.")
        is_renamed = _package_name(distribution.name) != _package_name(catalog.command)
        if distribution.is_published(catalog) and is_renamed:
            raise self._error(
                f'the package is named "{distribution.name}", so `uvx {catalog.command}` would run '
                "somebody else's",
                f'Name it "{catalog.command}". If that is taken, generate with another --name.',
            )

    def _error(self, message: str, remedy: str = "") -> DiagnosticError:
        return DiagnosticError("project", self._path, message, remedy)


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


def _require(table: Any, key: str, requirements: tuple[str, ...], replaces: bool = True) -> None:
    """Adds those that are missing, each in place of another for its package if it `replaces`."""
    listed = table.setdefault(key, tomlkit.array())
    for requirement in (each for each in requirements if each not in listed):
        # A requirement with extras, a marker or a URL is the user's own, and is never replaced.
        same = [
            at
            for at, each in enumerate(listed)
            if _package_name(each) == _package_name(requirement) and not re.search(r"[\[;@]", each)
        ]
        if same and replaces:
            listed[same[0]] = requirement
        else:
            listed.append(requirement)
            listed.multiline(len(listed) > 1)


def _package_name(requirement: str) -> str:
    """The name in a requirement, in the form in which PyPI compares names."""
    return re.sub(r"[-_.]+", "-", re.split(r"[^\w.-]", requirement.strip())[0]).lower()
