"""Finds what a name in `custom.py` stands for, following imports within the project's package."""

from __future__ import annotations

import ast
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from ..diagnostics import DiagnosticError, FilePlace

Function = ast.FunctionDef | ast.AsyncFunctionDef
_MOST_STEPS = 100


@dataclass(eq=False)
class Module:
    """One parsed file of the package."""

    path: Path
    tree: ast.Module
    names: dict[str, Source | str] = field(default_factory=dict)
    """What each top-level name is bound to: code in this file, or an import's dotted name."""


@dataclass(frozen=True)
class Source:
    """A piece of code, with the module in which its names are looked up."""

    node: ast.AST
    module: Module

    @property
    def place(self) -> FilePlace:
        return FilePlace(self.module.path, getattr(self.node, "lineno", None))

    def beside(self, node: ast.AST) -> Source:
        """Another piece of the same module."""
        return Source(node, self.module)


class Package:
    """The project's package as source code. A module is parsed when it is first needed."""

    def __init__(self, folder: Path, models: Callable[[], str], read_paths: set[Path]) -> None:
        """`models` gives the text of the coming `models.py`: the one on disk may be out of date."""
        self._folder, self._models, self._read_paths = folder, models, read_paths
        self.name = folder.name
        self.modules: dict[str, Module | None] = {}

    def module(self, dotted: str) -> Module | None:
        """The user's module of that name, or `models`. None for any other."""
        package, *parts = dotted.split(".")
        if package != self.name or not parts or parts[0] in ("api", "runtime"):
            return None
        if dotted not in self.modules:
            module = self.modules[dotted] = self._parse(parts)
            if module:
                self._bind(module, module.tree.body)
        return self.modules[dotted]

    def resolve(self, source: Source) -> Source | str:
        """The code that a name stands for, or its dotted name if it comes from elsewhere."""
        found: Source | str = source
        for _ in range(_MOST_STEPS):
            if (following := self._follow(found)) is None:
                return found
            found = following
        return ""

    def _follow(self, found: Source | str) -> Source | str | None:
        if isinstance(found, str):
            owner, _, name = found.rpartition(".")
            module = self.module(owner)
            return module.names.get(name) if module else None
        match found.node:
            case ast.Name(id=name):
                return found.module.names.get(name, name)
            case ast.Attribute(value=value, attr=name):
                parent = self.resolve(found.beside(value))
                return f"{parent}.{name}" if isinstance(parent, str) else None
        return None

    def _parse(self, parts: list[str]) -> Module | None:
        path = self._folder.joinpath(*parts)
        path = path / "__init__.py" if (path / "__init__.py").exists() else path.with_suffix(".py")
        try:
            if parts == ["models"]:
                return Module(path, ast.parse(self._models()))
            self._read_paths.add(path)
            return Module(path, ast.parse(path.read_bytes()))
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (SyntaxError, ValueError, OSError, RecursionError, MemoryError) as error:
            place = FilePlace(path, getattr(error, "lineno", None))
            message = f"can't read it: {getattr(error, 'msg', error)}"
            raise DiagnosticError(
                "custom-tool", place, message, "Correct it; TOOLS.md lists its tools."
            ) from None

    def _bind(self, module: Module, statements: list[ast.stmt]) -> None:
        for statement in statements:
            match statement:
                case ast.Assign(targets=[ast.Name(id=name)], value=value) | ast.AnnAssign(
                    target=ast.Name(id=name), value=ast.expr() as value
                ):
                    module.names[name] = Source(value, module)
                case ast.ClassDef() | ast.FunctionDef() | ast.AsyncFunctionDef():
                    module.names[statement.name] = Source(statement, module)
                case ast.Import(names=aliases):
                    for alias in aliases:
                        top = alias.name.partition(".")[0]
                        module.names[alias.asname or top] = alias.name if alias.asname else top
                case ast.ImportFrom():
                    self._bind_imported(module, statement)

    def _bind_imported(self, module: Module, statement: ast.ImportFrom) -> None:
        own = module.path.relative_to(self._folder.parent).parts
        origin = ".".join(filter(None, (*own[: -statement.level], statement.module)))
        for alias in statement.names:
            if alias.name != "*":
                module.names[alias.asname or alias.name] = f"{origin}.{alias.name}"
            elif other := self.module(origin):
                module.names |= {name: f"{origin}.{name}" for name in _exported(other)}


def _exported(module: Module) -> list[str]:
    """The names that `from module import *` binds."""
    match module.names.get("__all__"):
        case Source(node=ast.List(elts=listed) | ast.Tuple(elts=listed)):
            return [str(each.value) for each in listed if isinstance(each, ast.Constant)]
    return [name for name in module.names if not name.startswith("_")]
