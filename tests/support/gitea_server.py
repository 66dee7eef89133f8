"""A real Gitea on loopback, with one user."""

import getpass
import os
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import httpx2

from .clients import WEB
from .mounting import free_port
from .projects import eventually

GITEA_CONFIGURATION = """
RUN_USER = {user}
[server]
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = http://127.0.0.1:{port}/
DISABLE_SSH = true
OFFLINE_MODE = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[cron.update_checker]
ENABLED = false
"""


@dataclass
class Gitea:
    url: str
    admin: Callable[..., str]
    token: str = ""
    user = "ann"
    password = "a-long-password"
    email = "ann@team.example"

    def add_user(self, name):
        """Returns an API key of theirs."""
        account = ("--username", name, "--email", f"{name}@team.example")
        self.admin("create", *account, "--password", self.password, "--must-change-password=false")
        return self.admin("generate-access-token", "-u", name, "--scopes", "all", "--raw")

    def register_client(self, public_url):
        """Returns the settings of a hosted server that is an OAuth client of this Gitea."""
        callback = f"{public_url}/oauth/callback"
        application = WEB.post(
            f"{self.url}/api/v1/user/applications/oauth2",
            headers={"Authorization": f"token {self.token}"},
            json={"name": "MCP", "redirect_uris": [callback], "confidential_client": True},
        ).json()
        return {f"login_{name}": application[name] for name in ("client_id", "client_secret")}


@contextmanager
def running_gitea(program):
    # Gitea refuses to run as root, and its user must be able to reach the folder.
    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    with tempfile.TemporaryDirectory() as name:
        home, port, user = Path(name), free_port(), "nobody" if as_root else getpass.getuser()
        binary = shutil.copy(program, home / "gitea")
        (home / "app.ini").write_text(GITEA_CONFIGURATION.format(user=user, port=port))
        for path in (home, home / "app.ini") if as_root else ():
            shutil.chown(path, user)
        options = {"cwd": home, "user": user if as_root else None, "text": True}
        options["env"] = {"HOME": name, "USER": user, "PATH": os.defpath}
        command, url = [binary, "-w", home, "-c", home / "app.ini"], f"http://127.0.0.1:{port}"
        process = subprocess.Popen([*command, "web"], stdout=subprocess.DEVNULL, **options)

        def is_up():
            with suppress(httpx2.TransportError):
                return WEB.get(f"{url}/api/v1/version").is_success

        def admin(*words):
            return subprocess.check_output([*command, "admin", "user", *words], **options).strip()

        try:
            eventually(is_up)
            gitea = Gitea(url, admin)
            gitea.token = gitea.add_user(gitea.user)
            yield gitea
        finally:
            process.kill()
            process.wait()
