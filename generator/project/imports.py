"""Checks that an overridden template imports from the runtime only what is there."""

from __future__ import annotations

import ast
import symtable
from collections.abc import Iterator

from ..diagnostics import Diagnostics
from ..output.rendering import Rendering
from ..output.templates import BUILT_IN
from .changes import Changes
from .manifest import Manifest

_REMEDY = "It may have moved. Compare your template with the built-in one of this xmcpgen."


def check_imports(
    rendering: Rendering, changes: Changes, new: Manifest, diagnostics: Diagnostics
) -> None:
    """Nothing is imported: the modules are read from `changes`, as they will be after the run."""
    package = rendering.catalog.package
    ours = {*new.generated, *(change.path for change in changes.items)}
    for name, template in rendering.templates.paths.items():
        path = rendering.path(name.removesuffix(".j2"))
        if path.endswith(".py") and path in ours and not template.is_relative_to(BUILT_IN):
            for module, member in _imports(ast.parse(changes.coming(path) or b""), package):
                is_from_runtime = module.split(".")[:2] == [package, "runtime"]
                if is_from_runtime and not _exists(changes, module, member):
                    missing = f"{module}.{member}".rstrip(".")
                    message = f"it imports {missing}, which the project doesn't have"
                    diagnostics.error("template", template, message, _REMEDY)


def _imports(node: ast.AST, package: str) -> Iterator[tuple[str, str]]:
    """Each module, and the name taken from it, if any."""
    match node:
        case ast.Import(names=names):
            yield from ((each.name, "") for each in names)
        case ast.ImportFrom(module=module, names=names, level=level):
            origin = ".".join(filter(None, [package if level else "", module]))
            yield from ((origin, each.name.strip("*")) for each in names)
        case ast.Try(handlers=[ast.ExceptHandler(ast.Name("ImportError" | "ModuleNotFoundError"))]):
            pass  # The template allows for the move.
        case _:
            for child in ast.iter_child_nodes(node):
                yield from _imports(child, package)


def _exists(changes: Changes, module: str, member: str = "") -> bool:
    stem = f"src/{module.replace('.', '/')}"
    for path in (f"{stem}/__init__.py", f"{stem}.py"):
        if (source := changes.coming(path)) is not None:
            symbols = symtable.symtable(source.decode(), path, "exec").get_symbols()
            defined = {"", *(each.get_name() for each in symbols if each.is_local())}
            return member in defined or _exists(changes, f"{module}.{member}")
    return False
