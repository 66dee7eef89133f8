"""Works out what a command works on, from its options and the project's `[tool.xmcpgen]`."""

from __future__ import annotations

import os
import re
import tomllib
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from ..compiler.names import PROJECT_NAME
from ..diagnostics import DiagnosticError, FilePlace, OptionError
from ..spec.files import Files, is_url

PYPROJECT = "pyproject.toml"
DEFAULT_SPEC = "config.json"


class Recorded(BaseModel):
    """`[tool.xmcpgen]`. Its paths are relative to the project."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    name: str | None = Field(
        None, pattern=f"^{PROJECT_NAME.pattern}$", description="As `--name`. It can't be changed."
    )
    spec: str = Field(DEFAULT_SPEC, description="The document's path or URL.")
    overlays: list[str] = Field([], description="Applied in this order.")
    all: bool = Field(False, description="As `--all`.")
    hosting: bool = Field(False, description="As `--hosting`.")
    templates: str | None = Field(None, description="As `--templates`.")
    url: str | None = Field(None, description="Where `--refresh` fetches `spec` from.")
    redirected_to: str | None = Field(
        None, description="Where that URL last led; references and servers are relative to it."
    )
    origin: str | None = Field(None, description="The file that `--refresh` copies `spec` from.")
    drafted: str | None = Field(None, description="The overlay that `draft` appends to.")
    tags: list[str] = Field([], description="As `init --tag`; `draft` keeps within them.")
    paths: list[str] = Field([], description="As `init --path`; `draft` keeps within them.")


@dataclass(frozen=True)
class Job:
    """A command's inputs: its options, to which `resolve_job` adds the project's settings."""

    spec: str = ""
    overlays: tuple[Path, ...] = ()
    expose_all: bool = False
    project: Path | None = None
    name: str | None = None
    hosting: bool = False
    templates: Path | None = None
    url: str | None = None
    redirected_to: str | None = None
    origin: Path | None = None
    drafted: Path | None = None
    tags: tuple[str, ...] = ()
    paths: tuple[str, ...] = ()
    headers: dict[str, str] = field(default_factory=dict, repr=False)
    """For fetching the document. They may be secret, so they are never recorded."""
    read_paths: set[Path] = field(default_factory=set, compare=False)
    """Gathers the files that a run reads, for `--watch`."""

    def files(self) -> Files:
        return Files(self.spec, self.redirected_to or self.url, self.headers, self.read_paths)

    @property
    def folder(self) -> Path:
        return self.project or Path()

    def reading(self, spec: str) -> Job:
        """The same job for another document, which is no copy of anything."""
        return replace(self, spec=spec, url=None, redirected_to=None, origin=None)

    def record(self, name: str | None) -> dict[str, object]:
        def relative(path: Path) -> str:
            return _relative(path.resolve(), self.folder.resolve()).as_posix()

        # The origin may be a link to the newest version, so only its folder is resolved.
        origin = self.origin and Path(relative(self.origin.parent), self.origin.name)
        return Recorded(
            name=name,
            spec=self.spec if is_url(self.spec) else relative(Path(self.spec)),
            overlays=list(map(relative, self.overlays)),
            all=self.expose_all,
            hosting=self.hosting,
            templates=relative(self.templates) if self.templates else None,
            url=self.url,
            redirected_to=self.redirected_to,
            origin=origin.as_posix() if origin else None,
            drafted=relative(self.drafted) if self.drafted else None,
            tags=list(self.tags),
            paths=list(self.paths),
        ).model_dump()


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
        first = error.errors()[0]
        message = f"[tool.xmcpgen] {'.'.join(map(str, first['loc']))}: {first['msg']}"
        remedy = f"Its keys are: {', '.join(Recorded.model_fields)}."
        raise DiagnosticError("project", path, message, remedy) from None
    except (OSError, ValueError, TypeError) as error:
        line = re.search(r"at line (\d+)", str(error))
        place = FilePlace(path, int(line[1]) if line else None)
        raise DiagnosticError("project", place, f"this is not valid TOML: {error}") from None


def enclosing_project() -> Path | None:
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (folder / PYPROJECT).is_file():
            return Path(os.path.relpath(folder)) if read_recorded(folder) else None
    return None


def _recorded_job(project: Path) -> Job | None:
    if (recorded := read_recorded(project)) is None:
        return None

    def beside(name: str) -> Path:
        return _relative(project.resolve() / name, Path())

    return Job(
        spec=recorded.spec if is_url(recorded.spec) else str(beside(recorded.spec)),
        overlays=tuple(map(beside, recorded.overlays)),
        expose_all=recorded.all,
        project=project,
        name=recorded.name,
        hosting=recorded.hosting,
        templates=beside(recorded.templates) if recorded.templates else None,
        url=recorded.url,
        redirected_to=recorded.redirected_to,
        origin=beside(recorded.origin) if recorded.origin else None,
        drafted=beside(recorded.drafted) if recorded.drafted else None,
        tags=tuple(recorded.tags),
        paths=tuple(recorded.paths),
    )


def existing_project(given: Job, made_by: str) -> Job:
    """For a command that works only in a project."""
    folder = given.project or enclosing_project()
    if folder is None or read_recorded(folder) is None:
        raise OptionError(
            f"Run this in a project that `{made_by}` made, or name it with --project."
        )
    return replace(given, project=folder)


def own_project(given: Job) -> Job:
    """The enclosing project counts, unless another document than its own is named."""
    folder = None if given.project else enclosing_project()
    job = _recorded_job(folder) if folder else None
    is_own = job and (not given.spec or is_same_spec(given.spec, job))
    return replace(given, project=folder) if is_own else given


def resolve_job(given: Job) -> Job:
    """With a new SPEC the recorded overlays stay, as they guard tools, but `--all` is dropped."""
    given.read_paths.update([given.project / PYPROJECT] if given.project else [])
    job = _recorded_job(given.project) if given.project else None
    if job is None:
        return replace(given, spec=checked_spec(given.spec))
    if given.spec:
        job = job if is_same_spec(checked_spec(given.spec), job) else job.reading(given.spec)
        overlays, expose_all = given.overlays or job.overlays, given.expose_all
    else:
        known = {each.resolve() for each in job.overlays}
        added = tuple(each for each in given.overlays if each.resolve() not in known)
        overlays, expose_all = job.overlays + added, job.expose_all or given.expose_all
    return replace(
        job,
        spec=given.spec or job.spec,
        overlays=overlays,
        expose_all=expose_all,
        name=given.name or job.name,
        hosting=given.hosting or job.hosting,
        templates=given.templates or job.templates,
        headers=given.headers,
        read_paths=given.read_paths,
    )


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
