"""How each client is set up for the server, as `connect`, the README and TOOLS.md show it."""

from __future__ import annotations

import base64
import json
import shlex
import subprocess
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from urllib.parse import quote, urlencode

from ..catalog.model import Catalog, Json
from ..upstream.addresses import is_complete
from ..upstream.oauth_client import declared_flow


@dataclass(frozen=True)
class Setup:
    """One way to reach the server: at its `url`, or by starting its `command`."""

    name: str
    url: str | None = None
    command: tuple[str, ...] = ()
    environment: dict[str, str] = field(default_factory=dict)
    """The variables that the command needs, each with a placeholder."""
    can_log_in: bool = False
    """The command has `login`, for an API with OAuth's authorization code flow."""
    join: Callable[[Iterable[str]], str] = shlex.join
    """Quotes the words of a command for the person's shell."""

    @property
    def command_line(self) -> str:
        return self.join(self.command)

    @property
    def claude_code_command(self) -> str:
        if self.url:
            return self.join(["claude", "mcp", "add", "--transport", "http", self.name, self.url])
        return self._local_command("claude")

    @property
    def codex_command(self) -> str:
        if self.url:
            return self.join(["codex", "mcp", "add", self.name, "--url", self.url])
        return self._local_command("codex")

    @property
    def mcp_servers(self) -> Json:
        """The configuration file of Cursor and, for a local server, of Claude Desktop."""
        return {"mcpServers": {self.name: self._entry}}

    @property
    def vscode_servers(self) -> Json:
        return {"servers": {self.name: self._vscode_entry}}

    @property
    def cursor_link(self) -> str:
        config = base64.b64encode(_compact(self._entry).encode()).decode()
        return f"https://cursor.com/en/install-mcp?{self._query(config)}"

    @property
    def vscode_link(self) -> str:
        return (
            f"https://vscode.dev/redirect/mcp/install?{self._query(_compact(self._vscode_entry))}"
        )

    @property
    def _entry(self) -> Json:
        if self.url:
            return {"url": self.url}
        program, *arguments = self.command
        entry = {"command": program, "args": arguments, "env": self.environment}
        return {key: value for key, value in entry.items() if value}

    @property
    def _vscode_entry(self) -> Json:
        return {"type": "http" if self.url else "stdio", **self._entry}

    def _local_command(self, client: str) -> str:
        # The name comes first: Claude Code's `--env` takes every word that follows it.
        options = (word for pair in self.environment.items() for word in ("--env", "=".join(pair)))
        return self.join([client, "mcp", "add", self.name, *options, "--", *self.command])

    def _query(self, config: str) -> str:
        return urlencode({"name": self.name, "config": config}, quote_via=quote)


def remote_setup(catalog: Catalog) -> Setup | None:
    return Setup(catalog.name, catalog.public_url) if catalog.public_url else None


def local_setup(catalog: Catalog, uvx: bool = False) -> Setup:
    """`uvx` is for a published package: under any other name, it would run a stranger's code."""
    return Setup(
        catalog.name,
        command=("uvx", catalog.command) if uvx else (catalog.command,),
        environment=needed_environment(catalog),
        can_log_in=declared_flow(catalog) is not None,
    )


def needed_environment(catalog: Catalog) -> dict[str, str]:
    endpoints = [tool.endpoint for tool in catalog.tools if tool.endpoint]
    best = next((each.security[0] for each in endpoints if not each.anonymous), ("",))
    names = ["TOKEN"] if len(best) == 1 else [f"TOKEN_{name}" for name in best]
    needed = {catalog.prefix + name: "YOUR_TOKEN" for name in names}
    if not is_complete(catalog.server):
        needed[f"{catalog.prefix}BASE_URL"] = "https://YOUR_HOST"
    return needed


def connect(catalog: Catalog, client: str, env_file: Path | None) -> None:
    """Prints a client's entry. No value is copied from the environment: any may be a secret."""
    # A client has its own PATH, and starts in a folder whose modules -P keeps from being imported.
    setup = replace(local_setup(catalog), command=(sys.executable, "-P", "-m", catalog.package))
    if sys.platform == "win32":
        setup = replace(setup, join=subprocess.list2cmdline)
    if env_file:
        command = (*setup.command, "--env-file", str(env_file.absolute()))
        setup = replace(setup, command=command, environment={})
    entry = {
        "claude-desktop": json.dumps(setup.mcp_servers, indent=2),
        "claude-code": setup.claude_code_command,
        "cursor": json.dumps(setup.mcp_servers, indent=2),
        "vscode": json.dumps(setup.vscode_servers, indent=2),
        "codex": setup.codex_command,
    }
    print(entry[client])
    if setup.environment:
        note = f"Fill in {', '.join(setup.environment)}, and add any other settings that you use."
        note += " If you sign in with `login`, leave the token out." if setup.can_log_in else ""
        print(note, file=sys.stderr)


def _compact(value: Json) -> str:
    return json.dumps(value, separators=(",", ":"))
