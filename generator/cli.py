"""The command line: it parses, calls and exits. Commands are imported when they are run."""

from __future__ import annotations

import atexit
import gc
import io
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from .commands.reporting import collecting, reporting
from .diagnostics import Diagnostics
from .runtime import VERSION

if TYPE_CHECKING:
    from .project.job import Job

_PATH = click.Path(path_type=Path)


def _project_name(context: click.Context, option: click.Parameter, value: str | None) -> Any:
    from .compiler.names import PROJECT_NAME, project_name

    if value is not None and not PROJECT_NAME.fullmatch(project_name(value)):
        raise click.BadParameter("it must start with a letter from a to z")
    return value and project_name(value)


def _headers(context: click.Context, option: click.Parameter, lines: tuple[str, ...]) -> Any:
    from .runtime.values.request import HEADER_NAME

    headers = {}
    for line in lines:
        name, _, value = (part.strip() for part in line.partition(":"))
        if not (HEADER_NAME.fullmatch(name) and value and value.isascii() and value.isprintable()):
            # The line may hold a secret, so it is not quoted.
            raise click.BadParameter("write it as 'Name: value', in ASCII and on one line")
        headers[name] = value
    return headers


spec_argument = click.argument("spec", required=False)
name_option = click.option(
    "--name", callback=_project_name, help="acme gives acme-mcp. Default: from the title."
)
overlay_option = click.option(
    "--overlay", "overlays", type=_PATH, multiple=True, metavar="FILE", help="Apply an overlay."
)
all_option = click.option(
    "--all", "expose_all", is_flag=True, help="Expose every operation that doesn't say false."
)
hosting_option = click.option(
    "--hosting", is_flag=True, help="Add keys, OAuth, limits and audit, to serve many callers."
)
header_option = click.option(
    "--header",
    "headers",
    multiple=True,
    callback=_headers,
    metavar="'NAME: VALUE'",
    help="Send this when fetching the document. It is never recorded.",
)
project_option = click.option(
    "--project",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    metavar="DIR",
    help="The project's folder. Default: the one that this is run in.",
)
check_option = click.option(
    "--check", is_flag=True, help="Write nothing; show what would change, and exit 1 if any."
)
watch_option = click.option("--watch", is_flag=True, help="Run again whenever an input changes.")


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(VERSION)
def main() -> None:
    """Compile an OpenAPI document into a standalone MCP server and its tools reference.

    SPEC is a path or URL. Without it, commands use [tool.xmcpgen] in the project's
    pyproject.toml, else ./config.json.
    """
    # A large document is millions of objects and no garbage: collecting often doubles the time.
    gc.set_threshold(3_000_000, 5, 5)
    # This skips the last collection, at exit, which would only walk all those objects again.
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _existing_project(given: Path | None, made_by: str) -> Path:
    from .project.job import enclosing_project, read_recorded

    folder = given or enclosing_project()
    if folder is None or read_recorded(folder) is None:
        raise click.UsageError(
            f"Run this in a project that `{made_by}` made, or name it with --project."
        )
    return folder


def _run(
    resolve: Callable[[], Job], work: Callable[[Job, Diagnostics], int], watch: bool
) -> NoReturn:
    def once(paths: set[Path]) -> int:
        def with_job(diagnostics: Diagnostics) -> int:
            job = replace(resolve(), read_paths=paths)
            paths.update([job.project / "pyproject.toml"] if job.project else [])
            return work(job, diagnostics)

        return reporting(with_job)

    if watch:
        from .commands.watch import watch as keep_running

        sys.exit(keep_running(once))
    sys.exit(once(set()))


@main.command()
@spec_argument
@click.option(
    "--out",
    "--project",
    "out",
    type=_PATH,
    metavar="DIR",
    help="Default: this project, else ./NAME-mcp.",
)
@name_option
@overlay_option
@all_option
@hosting_option
@click.option("--templates", type=_PATH, metavar="DIR", help="Override single templates.")
@check_option
@watch_option
@click.option("--refresh", is_flag=True, help="Copy the document again from its URL or file.")
@header_option
@click.option("--force", is_flag=True, help="Overwrite edited and foreign files.")
def generate(
    spec: str | None,
    out: Path | None,
    name: str | None,
    overlays: tuple[Path, ...],
    expose_all: bool,
    hosting: bool,
    templates: Path | None,
    check: bool,
    watch: bool,
    refresh: bool,
    headers: dict[str, str],
    force: bool,
) -> None:
    """Write the server and its TOOLS.md."""
    from .commands.generate import generate as run
    from .project.job import enclosing_project, resolve_job
    from .spec.files import is_url

    if watch and refresh:
        raise click.UsageError("--refresh and --watch don't go together.")

    def resolve() -> Job:
        job = resolve_job(spec, overlays, expose_all, out or enclosing_project())
        if refresh and not (job.url or job.origin or is_url(job.spec)):
            raise click.UsageError(
                "--refresh needs a `url` or `origin` in the project's [tool.xmcpgen]."
            )
        if headers and not (refresh and job.url) and not is_url(job.spec):
            raise click.UsageError("--header needs --refresh from a URL, or a URL as SPEC.")
        own = {"headers": headers, "name": name, "hosting": hosting, "templates": templates}
        given: dict[str, Any] = {key: value for key, value in own.items() if value}
        return replace(job, **given)

    _run(
        resolve,
        lambda job, diagnostics: run(
            job, resolve, diagnostics, check=check, force=force, refresh=refresh
        ),
        watch,
    )


@main.command()
@spec_argument
@click.option("--out", type=_PATH, metavar="FILE", help="Default: TOOLS.md; - for stdout.")
@overlay_option
@all_option
@check_option
@watch_option
@project_option
def docs(
    spec: str | None,
    project: Path | None,
    out: Path | None,
    overlays: tuple[Path, ...],
    expose_all: bool,
    check: bool,
    watch: bool,
) -> None:
    """Write the tools reference alone."""
    from .commands.docs import write_docs
    from .project.job import project_of, resolve_job

    if check and str(out) == "-":
        raise click.UsageError("--check needs a file to compare with.")
    _run(
        lambda: resolve_job(spec, overlays, expose_all, project or project_of(spec)),
        lambda job, diagnostics: write_docs(job, out, diagnostics, check=check),
        watch,
    )


@main.command()
@click.argument("spec")
@click.argument("folder", metavar="DIR", type=_PATH)
@name_option
@click.option("--tag", "tags", multiple=True, metavar="TAG", help="Only operations with this tag.")
@click.option("--path", "globs", multiple=True, metavar="GLOB", help="Only paths that match.")
@click.option("--writes", is_flag=True, help="Expose writes too.")
@hosting_option
@header_option
def init(
    spec: str,
    folder: Path,
    name: str | None,
    tags: tuple[str, ...],
    globs: tuple[str, ...],
    writes: bool,
    hosting: bool,
    headers: dict[str, str],
) -> None:
    """Start a project from a vendor's document, with a drafted overlay."""
    from .commands.building import exclusively
    from .commands.init import init as run
    from .project.job import resolve_job
    from .spec.files import is_url

    if headers and not is_url(spec):
        raise click.UsageError("--header needs a URL as SPEC.")

    def work(job: Job, diagnostics: Diagnostics) -> int:
        with exclusively(folder):
            return run(job, folder, tags, globs, writes, diagnostics)

    _run(
        lambda: replace(
            resolve_job(spec, (), False, None), name=name, hosting=hosting, headers=headers
        ),
        work,
        watch=False,
    )


@main.command()
@project_option
def draft(project: Path | None) -> None:
    """Append the document's new operations to the drafted overlay, unexposed."""
    from .commands.building import exclusively
    from .commands.draft import draft as run
    from .project.job import resolve_job

    def work(diagnostics: Diagnostics) -> int:
        folder = _existing_project(project, "init")
        with exclusively(folder):
            return run(resolve_job(None, (), False, folder), folder, diagnostics)

    sys.exit(reporting(work))


@main.command()
@click.option("--out", type=_PATH, metavar="FILE", help="Default: build/NAME-mcp-VERSION.mcpb.")
@project_option
def bundle(out: Path | None, project: Path | None) -> None:
    """Pack the server as an .mcpb file, for one-click install."""
    from .commands.bundle import bundle as run
    from .project.job import resolve_job

    if out and out.suffix != ".mcpb":
        raise click.UsageError("--out needs a file name that ends in .mcpb.")

    def work(diagnostics: Diagnostics) -> int:
        folder = _existing_project(project, "generate")
        return run(resolve_job(None, (), False, folder), folder, out, diagnostics)

    sys.exit(reporting(work))


@main.command()
@spec_argument
@overlay_option
@all_option
@click.option("--strict", is_flag=True, help="Exit 1 on warnings too.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "json", "github"]),
    default="text",
    help="text groups repeated findings; the others give each one.",
)
@project_option
def lint(
    spec: str | None,
    project: Path | None,
    overlays: tuple[Path, ...],
    expose_all: bool,
    strict: bool,
    form: str,
) -> None:
    """Validate the whole document, and review its tools."""
    from .commands.lint import print_findings, run_checks
    from .project.job import project_of, resolve_job

    status, diagnostics = collecting(
        lambda diagnostics: run_checks(
            resolve_job(spec, overlays, expose_all, project or project_of(spec)), diagnostics
        )
    )
    print_findings(diagnostics, form)
    sys.exit(1 if strict and any(diagnostics) else status)


@main.command()
@click.argument("old")
@click.argument("new")
@overlay_option
@all_option
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "markdown", "json"]),
    default="text",
    help="markdown suits a pull request or a changelog.",
)
def diff(old: str, new: str, overlays: tuple[Path, ...], expose_all: bool, form: str) -> None:
    """Show what changed for callers. OLD and NEW are documents or tools.json files."""
    from .commands.diff import diff as run
    from .project.job import enclosing_project, resolve_job

    def resolve() -> Job:
        project = None if overlays else enclosing_project()
        return resolve_job(None if project else new, overlays, expose_all, project)

    _run(resolve, lambda job, diagnostics: run(old, new, job, form, diagnostics), watch=False)
