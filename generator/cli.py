"""The command line: it parses, calls and exits. Commands are imported when they are run."""

from __future__ import annotations

import atexit
import gc
import io
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

import click

from .commands.reporting import reporting
from .diagnostics import CODES
from .runtime import VERSION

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


def format_option(*others: str, help: str) -> Callable[[Callable[..., None]], Callable[..., None]]:
    choice = click.Choice(["text", *others])
    return click.option("--format", "form", type=choice, default="text", help=help)


spec_argument = click.argument("spec", default="")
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


def _run(command: Callable[..., int], watch: bool = False, **options: Any) -> NoReturn:
    """The options that are named after fields of `Job` make the job. `command` gets the rest."""
    from .project.job import Job

    given = {name: options.pop(name) for name in Job.model_fields if name in options}

    def once(paths: set[Path]) -> int:
        return reporting(partial(command, Job(**given, read_paths=paths), **options))

    if watch:
        from .commands.watch import watch as keep_running

        sys.exit(keep_running(once))
    sys.exit(once(set()))


@main.command()
@spec_argument
@click.option(
    "--out",
    "--project",
    "project",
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
def generate(**options: Any) -> None:
    """Write the server and its TOOLS.md."""
    from .commands.generate import generate as run

    if options["watch"] and options["refresh"]:
        raise click.UsageError("--refresh and --watch don't go together.")
    _run(run, **options)


@main.command()
@spec_argument
@click.option("--out", type=_PATH, metavar="FILE", help="Default: TOOLS.md; - for stdout.")
@overlay_option
@all_option
@check_option
@watch_option
@project_option
def docs(**options: Any) -> None:
    """Write the tools reference alone."""
    from .commands.docs import docs as run

    if options["check"] and str(options["out"]) == "-":
        raise click.UsageError("--check needs a file to compare with.")
    _run(run, **options)


@main.command()
@click.argument("spec")
@click.argument("project", metavar="DIR", type=_PATH)
@name_option
@click.option("--tag", "tags", multiple=True, metavar="TAG", help="Only operations with this tag.")
@click.option("--path", "paths", multiple=True, metavar="GLOB", help="Only paths that match.")
@click.option("--writes", is_flag=True, help="Expose writes too.")
@hosting_option
@header_option
def init(**options: Any) -> None:
    """Start a project from a vendor's document, with a drafted overlay."""
    from .commands.generate import init as run
    from .spec.files import is_url

    if options["headers"] and not is_url(options["spec"]):
        raise click.UsageError("--header needs a URL as SPEC.")
    _run(run, **options)


@main.command()
@click.argument("category", default="")
@click.option("--all", "everything", is_flag=True, help="Also those that have intent examples.")
@format_option("json", help="text shortens long descriptions and lists.")
@project_option
def review(**options: Any) -> None:
    """Print a card for each operation with no intent examples yet, the doubtful first."""
    from .commands.review import review as run

    _run(run, **options)


@main.command()
@project_option
def draft(**options: Any) -> None:
    """Append the document's new operations to the drafted overlay, unexposed."""
    from .commands.generate import draft as run

    _run(run, **options)


@main.command()
@click.option("--out", type=_PATH, metavar="FILE", help="Default: build/NAME-mcp-VERSION.mcpb.")
@project_option
def bundle(**options: Any) -> None:
    """Pack the server as an .mcpb file, for one-click install."""
    from .commands.generate import bundle as run

    if options["out"] and options["out"].suffix != ".mcpb":
        raise click.UsageError("--out needs a file name that ends in .mcpb.")
    _run(run, **options)


@main.command()
@spec_argument
@overlay_option
@all_option
@click.option("--strict", is_flag=True, help="Exit 1 on warnings too.")
@click.option(
    "--only",
    type=click.Choice(list(CODES)),
    metavar="CODE",
    help="List every warning with this code, and no other.",
)
@format_option("json", "github", help="text groups repeated findings; the others give each one.")
@project_option
def lint(**options: Any) -> None:
    """Validate the whole document, and check its tools."""
    from .commands.lint import lint as run

    _run(run, **options)


@main.command()
@click.argument("old")
@click.argument("new")
@overlay_option
@all_option
@format_option("markdown", "json", help="markdown suits a pull request or a changelog.")
def diff(**options: Any) -> None:
    """Show what changed for callers. OLD and NEW are documents or tools.json files."""
    from .commands.diff import diff as run

    _run(run, **options)
