"""The server's command line."""

from __future__ import annotations

import argparse
import asyncio
import gc
import io
import logging
import os
import sys
from pathlib import Path

from .config.project import has_hosting, hosting_module, load_project, project_version
from .config.variables import load_env_file
from .errors import ProtocolError, SettingsError, ToolError
from .logs import NonBlockingLogHandler


def main(package: str) -> int:
    parser = _parser(package.replace("_", "-"))
    options = parser.parse_args()
    if not options.http and (options.host is not None or options.port is not None):
        parser.error("--host and --port go with --http")
    handler = NonBlockingLogHandler() if options.http else logging.StreamHandler()
    logging.basicConfig(format="%(levelname)s: %(message)s", handlers=[handler])
    if options.command is None:
        # Garbage collection while the SDK and the catalog load makes the start 0.4 s slower.
        gc.disable()
    elif isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status = _run(package, options)
        sys.stdout.flush()
        return status
    except (SettingsError, ToolError, ProtocolError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        # As under `list | head`. Python would try to flush again at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1


def _run(package: str, options: argparse.Namespace) -> int:
    if options.version:
        print(package.replace("_", "-"), project_version(package))
        return 0
    from .commands import tools

    if options.env_file:
        load_env_file(options.env_file)
    project = load_project(package)
    match options.command:
        case "list":
            tools.list_tools(project)
        case "call":
            call = tools.call_tool(project, options.tool, options.json, options.dry_run)
            return asyncio.run(call)
        case "connect":
            from .commands.client_setup import connect

            connect(project.catalog, options.client, options.env_file)
        case "prepare":
            tools.prepare(project)
        case "login":
            from .commands.login import login

            asyncio.run(login(project, opens_browser=not options.no_browser))
        case "logout":
            from .commands.login import logout

            asyncio.run(logout(project))
        case "keys" | "sign-ins":
            asyncio.run(hosting_module("commands").run(project, options))
        case _:
            from .server import serving

            if options.http:
                # Importing aiohttp at the first call would stall every caller meanwhile. On stdio
                # it stays lazy, because there a client is waiting for the server to start.
                from .upstream import transport  # noqa: F401

                port = 8000 if options.port is None else options.port
                serving.serve_http(project, options.host or "127.0.0.1", port)
            else:
                asyncio.run(serving.serve_stdio(project))
    return 0


def _parser(command: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(command, description="An MCP server; on stdio by default.")
    parser.add_argument("--version", action="store_true", help="print the version, and exit")
    parser.add_argument("--http", action="store_true", help="serve /mcp, /health and /ready")
    parser.add_argument("--host", help="address to listen on (default 127.0.0.1)")
    parser.add_argument("--port", type=int, help="port to listen on (default 8000)")
    commands = parser.add_subparsers(dest="command")
    commands.add_parser("list", help="list the tools")
    call = commands.add_parser("call", help="call one tool")
    call.add_argument("tool")
    call.add_argument("json", nargs="?", default="{}", help="the arguments, as a JSON object")
    call.add_argument("--dry-run", action="store_true", help="show the request, and send nothing")
    connect = commands.add_parser("connect", help="print a client's entry for this server")
    connect.add_argument(
        "client", choices=("claude-desktop", "claude-code", "cursor", "vscode", "codex")
    )
    commands.add_parser("prepare", help="fetch the search model and embed the tools ahead")
    login = commands.add_parser("login", help="sign in to an API that has OAuth, in a browser")
    login.add_argument("--no-browser", action="store_true", help="only print the address to open")
    commands.add_parser("logout", help="forget that sign-in")
    if has_hosting():
        _add_keys_commands(commands.add_parser("keys", help="manage callers' keys"))
        _add_sign_ins_commands(commands.add_parser("sign-ins", help="manage people's sign-ins"))
    for each in (*commands.choices.values(), parser):
        # A command's default would replace a file that was named before the command.
        default = None if each is parser else argparse.SUPPRESS
        each.add_argument(
            "--env-file", type=Path, default=default, metavar="FILE", help="read settings from FILE"
        )
    return parser


def _add_sign_ins_commands(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    actions.add_parser("list", help="list who is signed in, with which client")
    revoke = actions.add_parser("revoke", help="end sign-ins, at once")
    which = revoke.add_mutually_exclusive_group(required=True)
    which.add_argument("who", nargs="?", metavar="EMAIL_OR_ID", help="a person's, or just one")
    which.add_argument("--all", action="store_true", help="everybody's")


def _add_keys_commands(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    add = actions.add_parser("add", help="make a key, and print it once")
    add.add_argument("name")
    add.add_argument("--scope", action="append", default=[], help="repeatable (default read)")
    add.add_argument(
        "--tool", action="append", default=[], metavar="PATTERN", help="only these tools"
    )
    add.add_argument(
        "--context", action="append", default=[], metavar="NAME=VALUE", help="grant a value"
    )
    add.add_argument("--expires", metavar="WHEN", help="as in 90d, 12h or 2030-01-31 (UTC)")
    add.add_argument("--rate-limit", metavar="RATE", help="its own, as in 100/hour, or off")
    own = add.add_mutually_exclusive_group()
    own.add_argument("--credential-var", metavar="VARIABLE", help="holds its own API credential")
    own.add_argument(
        "--credential-stdin", action="store_true", help="read one, and store it encrypted"
    )
    actions.add_parser("list", help="list the keys")
    actions.add_parser("revoke", help="revoke a key, at once").add_argument("name")
