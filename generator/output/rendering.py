"""Renders the generated project as `{path: text}`."""

from __future__ import annotations

import ast
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from pydantic_core import to_json

from ..runtime.catalog.model import Catalog, Tool
from . import setup_guide
from .distribution import Distribution
from .listings import REGISTRY_FILE, registry_entry
from .python import LINE_LENGTH, Models, formatted
from .reference import FILE_NAME, Reference, Tally
from .samples import Sampler
from .templates import Templates, generator_digest

_RUNTIME = Path(__file__).resolve().parent.parent / "runtime"
_PACKAGE = "src/package"
_API = f"{_PACKAGE}/api.py"
MAINTAINERS_GUIDE = "DEVELOPING.md"
_GENERATED = (
    "README.md",
    MAINTAINERS_GUIDE,
    ".env.example",
    f"{_PACKAGE}/__init__.py",
    f"{_PACKAGE}/__main__.py",
)
_SEEDS = (".gitignore", f"{_PACKAGE}/custom.py", "tests/test_server.py")
_HOSTING_SEEDS = ("Dockerfile", "compose.yaml", ".dockerignore")


def catalog_path(package: str) -> str:
    return f"src/{package}/tools.json"


def _pages() -> list[Path]:
    """The templates of the sign-in pages, which the server renders itself."""
    return sorted(_RUNTIME.rglob("*.html"))


@dataclass(frozen=True)
class Rendering:
    """All that a project's files are made from, and the means to make them."""

    catalog: Catalog
    models: Models
    custom: Sequence[Tool]
    hosting: bool
    templates: Templates
    distribution: Distribution = field(default_factory=Distribution)

    @cached_property
    def catalog_text(self) -> str:
        return self.catalog.model_dump_json(indent=2, exclude_defaults=True) + "\n"

    @cached_property
    def fingerprint(self) -> str:
        """A digest of every input. While it is unchanged, no file needs to be rendered again."""
        digest = hashlib.sha256(self.catalog_text.encode() + to_json([self.custom, self.hosting]))
        digest.update(generator_digest() + to_json([self.models.client.records, self.distribution]))
        for path in (*_pages(), *self.templates.paths.values()):
            digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
        return digest.hexdigest()

    def generated(self) -> dict[str, str]:
        package = f"src/{self.catalog.package}"
        files = {
            **dict(self.file(name) for name in _GENERATED),
            f"{package}/api.py": self._api(),
            **Reference(self.catalog, self.custom, self.templates).files(FILE_NAME),
            catalog_path(self.catalog.package): self.catalog_text,
            f"{package}/py.typed": "",
            **{f"{package}/runtime/{name}": text for name, text in self._runtime()},
            self.models.path: self.models.text,
        }
        if self.catalog.registry_name:
            files[REGISTRY_FILE] = registry_entry(self.catalog, self.distribution)
        return files

    def seed_names(self) -> dict[str, str]:
        """The templates of files that are written once, by the path that each gives."""
        names = (*_SEEDS, *(_HOSTING_SEEDS if self.hosting else ()))
        return {self._path(name): name for name in names}

    def file(self, template: str) -> tuple[str, str]:
        text = self.templates.render(template, **self._values)
        if template.endswith(".py") and self.templates.is_overridden(template):
            text = self._formatted(template, text)
        return self._path(template), text

    def _api(self) -> str:
        text = self.templates.render(_API, **self._values, **self.models.api_values())
        return self.models.earlier.reused_or_made(
            self._path(_API), text.encode(), lambda: self._formatted(_API, text)
        )

    def _formatted(self, template: str, text: str) -> str:
        try:
            ast.parse(text)  # black accepts some code that Python doesn't.
            return formatted(text)
        except (SyntaxError, ValueError) as error:
            raise self.templates.failure(template, f"it gives invalid Python: {error}") from None

    def _path(self, template: str) -> str:
        return template.replace(_PACKAGE, f"src/{self.catalog.package}")

    def _runtime(self) -> list[tuple[str, str]]:
        paths = [*sorted(_RUNTIME.rglob("*.py")), *_pages()]
        paths = [p for p in paths if self.hosting or not p.is_relative_to(_RUNTIME / "hosting")]
        return [(path.relative_to(_RUNTIME).as_posix(), path.read_text("utf-8")) for path in paths]

    @cached_property
    def _values(self) -> dict[str, object]:
        catalog = self.catalog
        tools = sorted(
            catalog.exposed, key=lambda t: (not t.read_only, "required" in t.exact_schema)
        )
        first = tools[0] if tools else None
        return {
            "catalog": catalog,
            "distribution": self.distribution,
            "hosting": self.hosting,
            "line_length": LINE_LENGTH,
            "total": Tally("Total", [*catalog.exposed, *self.custom]),
            "variables": setup_guide.server_variables(catalog),
            "http_variables": setup_guide.http_variables(catalog),
            "hosting_variables": setup_guide.hosting_variables(catalog) if self.hosting else [],
            "environment": setup_guide.needed_environment(catalog),
            "first_tool": first,
            "first_arguments": first and Sampler(catalog.definitions).arguments(first) or {},
        }
