"""The `connect` command, which prints a client's entry for this installation."""

from __future__ import annotations

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from ..catalog.model import Catalog
from .client_setup import local_setup


def connect(catalog: Catalog, client: str, env_file: Path | None) -> None:
    """Copies no value from the environment, since any of them may be a secret."""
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
        instead = " If you sign in with `login`, leave the token out." * setup.can_log_in
        print(note + instead, file=sys.stderr)
