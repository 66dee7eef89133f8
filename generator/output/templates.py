"""The Jinja templates, with the user's overrides."""

from __future__ import annotations

import hashlib
import shlex
import traceback
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ..diagnostics import DiagnosticError, FilePlace
from ..runtime.commands import client_setup
from . import escaping, markdown
from .distribution import xmcpgen_requirement

if TYPE_CHECKING:
    import jinja2

_PACKAGE = Path(__file__).resolve().parent.parent
# Installed, the templates are inside the package; in a checkout they are beside it.
BUILT_IN = next(
    each for each in (_PACKAGE / "templates", _PACKAGE.parent / "templates") if each.is_dir()
)


@cache
def generator_digest() -> bytes:
    """Changes with xmcpgen's own code, which also fixes the versions of what writes Python."""
    sources = b"".join(path.read_bytes() for path in sorted(_PACKAGE.rglob("*.py")))
    return hashlib.sha256(sources.replace(b"\r\n", b"\n")).digest()


def _by_name(folder: Path) -> dict[str, Path]:
    return {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*.j2"))}


class Templates:
    """The built-in templates, each replaced by the file of the same name in `overrides`."""

    def __init__(self, overrides: Path | None = None) -> None:
        self.paths = _by_name(BUILT_IN)
        if overrides is None:
            return
        known = f"The templates are: {', '.join(self.paths)}."
        if not (own := _by_name(overrides)):
            raise DiagnosticError("template", overrides, "it holds no template", known)
        for name, path in own.items():
            # A leading underscore marks a part that an override includes.
            if name not in self.paths and not path.name.startswith("_"):
                raise DiagnosticError("template", path, "it overrides nothing", known)
        self.paths |= own

    @cached_property
    def _environment(self) -> jinja2.Environment:
        import jinja2

        def load(name: str) -> tuple[str, str, None] | None:
            path = self.paths.get(name)
            return (path.read_text("utf-8-sig"), str(path), None) if path else None

        environment = jinja2.Environment(
            loader=jinja2.FunctionLoader(load),
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
            keep_trailing_newline=True,
        )
        environment.filters |= {
            "md": escaping.markdown_line,
            "prose": markdown.prose,
            "link": markdown.link,
            "code": escaping.code_span,
            "cell": escaping.code_cell,
            "json": escaping.json_text,
            "docstring": escaping.docstring,
            "comment": escaping.comment,
            "shell": shlex.quote,
        }
        environment.globals |= {
            "xmcpgen_requirement": xmcpgen_requirement,
            "local_setup": client_setup.local_setup,
            "remote_setup": client_setup.remote_setup,
        }
        return environment

    def is_overridden(self, output: str) -> bool:
        return self.paths[f"{output}.j2"] != BUILT_IN / f"{output}.j2"

    def render(self, output: str, /, **values: object) -> str:
        try:
            return self._environment.get_template(f"{output}.j2").render(values)
        except Exception as error:  # A user's template can raise anything.
            frames = traceback.extract_tb(error.__traceback__)
            line = next((f.lineno for f in reversed(frames) if f.filename.endswith(".j2")), None)
            raise self.failure(output, f"{type(error).__name__}: {error}", line) from None

    def failure(self, output: str, message: str, line: int | None = None) -> DiagnosticError:
        return DiagnosticError("template", FilePlace(self.paths[f"{output}.j2"], line), message)
