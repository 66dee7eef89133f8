"""Works out what a command works on, from its options and the project's `[tool.xmcpgen]`."""

from __future__ import annotations

import os
import re
import tomllib
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import urlsplit

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, SkipValidation, ValidationError

from ..compiler.names import PROJECT_NAME
from ..diagnostics import DiagnosticError, FilePlace, OptionError
from ..spec.files import Files, is_url

PYPROJECT = "pyproject.toml"
DEFAULT_SPEC = "config.json"
# An empty text means no path, where `Path("")` would be the project's folder.
OptionalPath = Annotated[Path | None, BeforeValidator(lambda value: None if value == "" else value)]


class Recorded(BaseModel):
    """`[tool.xmcpgen]`. Its paths are relative to the project."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    name: str | None = Field(
        None, pattern=f"^{PROJECT_NAME.pattern}$", description="As `--name`. It can't be changed."
    )
    spec: str = Field(DEFAULT_SPEC, description="The document's path or URL.")
    overlays: list[Path] = Field([], description="Applied in this order.")
    expose_all: bool = Field(False, alias="all", description="As `--all`.")
    hosting: bool = Field(False, description="As `--hosting`.")
    templates: OptionalPath = Field(None, description="As `--templates`.")
    url: str | None = Field(None, description="Where `--refresh` fetches `spec` from.")
    redirected_to: str | None = Field(
        None, description="Where that URL last led; references and servers are relative to it."
    )
    origin: OptionalPath = Field(None, description="The file that `--refresh` copies `spec` from.")
    drafted: OptionalPath = Field(None, description="The overlay that `draft` appends to.")
    tags: list[str] = Field([], description="As `init --tag`; `draft` keeps within them.")
    paths: list[str] = Field([], description="As `init --path`; `draft` keeps within them.")

    def as_table(self, write_path: Callable[[Path], str]) -> dict[str, Any]:
        """The settings by their keys in `[tool.xmcpgen]`, with each path passed to `write_path`."""
        table = self.model_dump(by_alias=True, include=set(Recorded.model_fields))
        table |= {key: write_path(value) for key, value in table.items() if isinstance(value, Path)}
        table["overlays"] = list(map(write_path, self.overlays))
        if not is_url(self.spec):
            table["spec"] = write_path(Path(self.spec))
        return table


class Job(Recorded):
    """A command's inputs: its options, to which `resolve_job` adds the project's settings.

    Here, paths are relative to the working directory.
    """

    model_config = ConfigDict(validate_by_name=True)

    spec: str = ""
    project: Path | None = None
    headers: dict[str, str] = Field({}, repr=False)
    """For fetching the document. They may be secret, so they are never recorded."""
    read_paths: SkipValidation[set[Path]] = Field(default_factory=set)
    """Gathers the files that a run reads, for `--watch`. Validation would copy the set."""

    def files(self) -> Files:
        return Files(self.spec, self.redirected_to or self.url, self.headers, self.read_paths)

    @property
    def folder(self) -> Path:
        return self.project or Path()

    def reading(self, spec: str) -> Job:
        """The same job for another document, which is no copy of anything."""
        job = self.model_copy()
        job.spec, job.url, job.redirected_to, job.origin = spec, None, None, None
        return job

    def record(self) -> dict[str, Any]:
        """What `[tool.xmcpgen]` must say for a later run to do the same."""

        def relative(path: Path) -> str:
            return _relative(path.resolve(), self.folder.resolve()).as_posix()

        table = self.as_table(relative)
        if self.origin:
            # The origin may be a link to the newest version, so only its folder is resolved.
            table["origin"] = Path(relative(self.origin.parent), self.origin.name).as_posix()
        return table


def _relative(path: Path, start: Path) -> Path:
    try:
        return Path(os.path.relpath(path, start))
    except ValueError:  # On another Windows drive.
        return path


def read_recorded(folder: Path) -> Recorded | None:
    path = folder / PYPROJECT
    if not path.is_file():
        return None
    try:
        tools = tomllib.loads(path.read_text("utf-8-sig")).get("tool", {})
        return Recorded.model_validate(tools["xmcpgen"]) if "xmcpgen" in tools else None
    except ValidationError as error:
        keys = (field.alias or name for name, field in Recorded.model_fields.items())
        remedy = f"Its keys are: {', '.join(keys)}."
        raise DiagnosticError("project", path, first_error("tool.xmcpgen", error), remedy) from None
    except (OSError, ValueError, TypeError) as error:
        line = re.search(r"at line (\d+)", str(error))
        place = FilePlace(path, int(line[1]) if line else None)
        raise DiagnosticError("project", place, f"this is not valid TOML: {error}") from None


def first_error(table: str, error: ValidationError) -> str:
    """Says which key of a table in `pyproject.toml` is wrong, and why."""
    first = error.errors()[0]
    reason = "Input should be a path, in quotes" if first["type"] == "path_type" else first["msg"]
    return f"[{table}] {'.'.join(map(str, first['loc']))}: {reason}"


def enclosing_project() -> Path | None:
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / PYPROJECT).is_file():
            return Path(os.path.relpath(folder)) if read_recorded(folder) else None
    return None


def _recorded_job(project: Path | None) -> Job | None:
    if project is None or (recorded := read_recorded(project)) is None:
        return None
    table = recorded.as_table(lambda path: str(_relative(project.resolve() / path, Path())))
    return Job(**table, project=project)


def require_project(given: Job, made_by: str) -> Path:
    """Finds the folder, for a command that works only in a project."""
    given.project = given.project or enclosing_project()
    if given.project is None or read_recorded(given.project) is None:
        raise OptionError(
            f"Run this in a project that `{made_by}` made, or name it with --project."
        )
    return given.project


def resolve_in_own_project(given: Job) -> Job:
    """The enclosing project counts, unless another document than its own is named."""
    enclosing = None if given.project else _recorded_job(enclosing_project())
    if enclosing and (not given.spec or is_same_spec(given.spec, enclosing)):
        given.project = enclosing.project
    return resolve_job(given)


def resolve_job(given: Job) -> Job:
    """Each option that is given replaces the project's setting, but overlays may be added.

    With a new SPEC the recorded overlays stay, as they guard tools, but `--all` is dropped.
    """
    if given.project:
        given.read_paths.add(given.project / PYPROJECT)
    if (job := _recorded_job(given.project)) is None:
        given.spec = checked_spec(given.spec)
        return given
    options = {key: value for key, value in given if value or key == "read_paths"}
    if given.spec:
        if not is_same_spec(checked_spec(given.spec), job):
            job = job.reading(given.spec)
        job.expose_all = False
    else:
        known = {each.resolve() for each in job.overlays}
        added = [each for each in given.overlays if each.resolve() not in known]
        options["overlays"] = job.overlays + added
    return job.model_copy(update=options)


def checked_spec(spec: str) -> str:
    """The document that the command line names, or else the default one."""
    if is_url(spec) and "@" in urlsplit(spec.replace("[", "")).netloc:
        remedy = "Download the document, and give its path."
        raise DiagnosticError(
            "unreadable", FilePlace("SPEC"), "a URL can't hold a password", remedy
        )
    if not spec and not Path(DEFAULT_SPEC).exists():
        message = f"there is none here, and no {PYPROJECT} with [tool.xmcpgen]"
        remedy = "Name the OpenAPI document, by its path or URL."
        raise DiagnosticError("unreadable", FilePlace(DEFAULT_SPEC), message, remedy)
    return spec or DEFAULT_SPEC


def is_same_spec(spec: str, job: Job) -> bool:
    return spec == job.spec or os.path.realpath(spec) == os.path.realpath(job.spec)
