"""Finds what a name in `custom.py` stands for, following imports within the project's package."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ..diagnostics import DiagnosticError, FilePlace
from ..runtime.catalog.model import Json

Function = ast.FunctionDef | ast.AsyncFunctionDef
UNKNOWN: Json = object()
"""In place of a value that only running the code would give."""
_MOST_STEPS = 100


@dataclass(eq=False)
class Module:
    """One parsed file of the package."""

    package: Package
    path: Path
    tree: ast.Module
    names: dict[str, Source] = field(default_factory=dict)
    """What each top-level name is bound to."""


@dataclass(frozen=True)
class Source:
    """A piece of code, with the module in which its names are looked up.

    What comes from elsewhere, such as an import, is an `ast.alias` with its dotted name.
    """

    node: ast.AST
    module: Module

    @property
    def place(self) -> FilePlace:
        return FilePlace(self.module.path, getattr(self.node, "lineno", None))

    def beside(self, node: ast.AST) -> Source:
        """Another piece of the same module."""
        return Source(node, self.module)

    def resolved(self) -> Source:
        """What a name stands for. Any other code stands for itself."""
        found = self
        for _ in range(_MOST_STEPS):
            if (following := found._follow()) is None:
                return found
            found = following
        return self.beside(ast.alias(""))

    def _follow(self) -> Source | None:
        match self.node:
            case ast.alias(name=dotted):
                owner, _, name = dotted.rpartition(".")
                module = self.module.package.module(owner)
                return module.names.get(name) if module else None
            case ast.Name(id=name):
                return self.module.names.get(name) or self.beside(ast.alias(name))
            case ast.Attribute(value=value, attr=name):
                if isinstance(parent := self.beside(value).resolved().node, ast.alias):
                    return self.beside(ast.alias(f"{parent.name}.{name}"))
        return None

    @property
    def dotted_name(self) -> str:
        """That of what is named, called or subscripted, if it is defined outside the package."""
        node = self.node.func if isinstance(self.node, ast.Call) else self.node
        node = node.value if isinstance(node, ast.Subscript) else node
        found = self.beside(node).resolved().node
        return found.name if isinstance(found, ast.alias) else ""

    @property
    def bare_name(self) -> str:
        return self.dotted_name.rpartition(".")[2]

    def calls(self, *names: str) -> bool:
        return isinstance(self.node, ast.Call) and self.bare_name in names

    @property
    def is_class(self) -> bool:
        return isinstance(self.node, ast.ClassDef) or self.calls("TypedDict")

    def literal(self) -> Json:
        found = self.resolved()
        if isinstance(found.node, ast.Attribute):
            owner = found.beside(found.node.value).resolved()
            return owner.enum_members().get(found.node.attr, UNKNOWN)
        try:
            return ast.literal_eval(found.node)
        except (ValueError, TypeError):
            return UNKNOWN

    def enum_members(self) -> dict[str, Json]:
        if not isinstance(self.node, ast.ClassDef):
            return {}
        if not any(self.beside(base).bare_name.endswith("Enum") for base in self.node.bases):
            return {}
        return {
            ast.unparse(each.targets[0]): getattr(each.value, "value", UNKNOWN)
            for each in self.node.body
            if isinstance(each, ast.Assign)
        }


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
                for statement in module.tree.body:
                    for name, node in self._bindings(statement, module):
                        module.names[name] = Source(node, module)
        return self.modules[dotted]

    def _parse(self, parts: list[str]) -> Module | None:
        path = self._folder.joinpath(*parts)
        path = path / "__init__.py" if (path / "__init__.py").exists() else path.with_suffix(".py")
        try:
            if parts == ["models"]:
                return Module(self, path, ast.parse(self._models()))
            self._read_paths.add(path)
            return Module(self, path, ast.parse(path.read_bytes()))
        except (FileNotFoundError, NotADirectoryError):
            return None
        except (SyntaxError, ValueError, OSError, RecursionError, MemoryError) as error:
            place = FilePlace(path, getattr(error, "lineno", None))
            message = f"can't read it: {getattr(error, 'msg', error)}"
            raise DiagnosticError(
                "custom-tool", place, message, "Correct it; TOOLS.md lists its tools."
            ) from None

    def _bindings(self, statement: ast.stmt, module: Module) -> Iterator[tuple[str, ast.AST]]:
        """Each name that a top-level statement binds, and to what."""
        match statement:
            case ast.Assign(targets=[ast.Name(id=name)], value=value) | ast.AnnAssign(
                target=ast.Name(id=name), value=ast.expr() as value
            ):
                yield name, value
            case ast.ClassDef() | ast.FunctionDef() | ast.AsyncFunctionDef():
                yield statement.name, statement
            case ast.Import(names=aliases):
                for alias in aliases:
                    top = alias.name.partition(".")[0]
                    yield (alias.asname, alias) if alias.asname else (top, ast.alias(top))
            case ast.ImportFrom(names=aliases):
                own = module.path.relative_to(self._folder.parent).parts
                origin = ".".join(filter(None, (*own[: -statement.level], statement.module)))
                for alias in aliases:
                    if alias.name != "*":
                        yield alias.asname or alias.name, ast.alias(f"{origin}.{alias.name}")
                    elif other := self.module(origin):
                        for name in _exported(other):
                            yield name, ast.alias(f"{origin}.{name}")


def _exported(module: Module) -> list[str]:
    """The names that `from module import *` binds."""
    match module.names.get("__all__"):
        case Source(node=ast.List(elts=listed) | ast.Tuple(elts=listed)):
            return [str(each.value) for each in listed if isinstance(each, ast.Constant)]
    return [name for name in module.names if not name.startswith("_")]
