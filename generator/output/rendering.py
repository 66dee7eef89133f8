"""Renders the generated project as `{path: text}`."""

from __future__ import annotations

import hashlib
from collections.abc import Sequence
from concurrent.futures import Executor, Future
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from pydantic_core import to_json

from ..runtime.catalog.model import Catalog, Tool
from . import setup_guide
from .models import Shapes, write_models
from .python import LINE_LENGTH, api_methods, formatted
from .reference import FILE_NAME, Tally, render_reference
from .samples import Sampler
from .templates import Templates, generator_sources

_RUNTIME = Path(__file__).resolve().parent.parent / "runtime"
_PACKAGE = "src/package"
_GENERATED = ("README.md", ".env.example", f"{_PACKAGE}/__init__.py", f"{_PACKAGE}/__main__.py")
_SEEDS = (".gitignore", f"{_PACKAGE}/custom.py", "tests/test_server.py")
_HOSTING_SEEDS = ("Dockerfile", "compose.yaml", ".dockerignore")


def catalog_path(package: str) -> str:
    return f"src/{package}/tools.json"


@dataclass(frozen=True)
class Rendering:
    catalog: Catalog
    custom: Sequence[Tool]
    hosting: bool
    templates: Templates

    @cached_property
    def catalog_text(self) -> str:
        return self.catalog.model_dump_json(indent=2, exclude_defaults=True) + "\n"

    @cached_property
    def fingerprint(self) -> str:
        """Of all that the generated files are made from. While it holds, they needn't be made."""
        digest = hashlib.sha256(self.catalog_text.encode() + to_json([self.custom, self.hosting]))
        for path in (*generator_sources(), *self.templates.paths.values()):
            digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
        return digest.hexdigest()

    @cached_property
    def _shapes(self) -> Shapes:
        return Shapes(self.catalog)

    def start_models(self, executor: Executor) -> Future[str]:
        return executor.submit(_formatted_models, self._shapes.classes)

    def generated(self, models: Future[str]) -> dict[str, str]:
        package, shapes = f"src/{self.catalog.package}", self._shapes
        methods = api_methods(self.catalog, shapes.arguments)
        return {
            **dict(self.file(name) for name in _GENERATED),
            **dict([self.file(f"{_PACKAGE}/api.py", methods=methods, models=shapes.arguments)]),
            FILE_NAME: render_reference(self.catalog, self.custom, self.templates),
            catalog_path(self.catalog.package): self.catalog_text,
            f"{package}/py.typed": "",
            **{f"{package}/runtime/{name}": text for name, text in self._runtime()},
            f"{package}/models.py": models.result(),
        }

    def seed_names(self) -> dict[str, str]:
        """The templates of files that are written once, by the path that each gives."""
        names = (*_SEEDS, *(_HOSTING_SEEDS if self.hosting else ()))
        return {self._path(name): name for name in names}

    def file(self, template: str, **own: object) -> tuple[str, str]:
        text = self.templates.render(template, **self._values, **own)
        try:
            return self._path(template), formatted(text) if template.endswith(".py") else text
        except ValueError as error:
            raise self.templates.failure(template, f"it gives invalid Python: {error}") from None

    def _path(self, template: str) -> str:
        return template.replace(_PACKAGE, f"src/{self.catalog.package}")

    def _runtime(self) -> list[tuple[str, str]]:
        paths = sorted(_RUNTIME.rglob("*.py"))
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
            "hosting": self.hosting,
            "line_length": LINE_LENGTH,
            "total": Tally("Total", [*catalog.exposed, *self.custom]),
            "variables": setup_guide.server_variables(catalog),
            "hosting_variables": setup_guide.hosting_variables(catalog) if self.hosting else [],
            "environment": setup_guide.needed_environment(catalog),
            "mcp_servers": setup_guide.client_configuration(catalog, "mcpServers"),
            "vscode_servers": setup_guide.client_configuration(catalog, "servers", type="stdio"),
            "first_tool": first,
            "first_arguments": first and Sampler(catalog.definitions).arguments(first) or {},
        }


def _formatted_models(classes: dict[str, dict[str, object]]) -> str:
    return formatted(write_models(classes))
