"""Real services on loopback, each from its own environment in `.tools`."""

import base64
import os
import signal
import socket
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx2

from ..support.projects import ROOT, eventually, save

TOOLS = ROOT / ".tools"
KINTO_LOGIN = ("ann", "kinto-password")
KINTO_SETTINGS = """
[server:main]
use = egg:waitress#main
host = 127.0.0.1
port = %(http_port)s
[app:main]
use = egg:kinto
kinto.storage_backend = kinto.core.storage.memory
kinto.cache_backend = kinto.core.cache.memory
kinto.permission_backend = kinto.core.permission.memory
kinto.userid_hmac_secret = for-the-jobs
kinto.paginate_by = 100
kinto.includes = kinto.plugins.accounts
kinto.account_create_principals = system.Everyone
multiauth.policies = account
multiauth.policy.account.use = kinto.plugins.accounts.AccountsPolicy
"""


@dataclass
class Service:
    http: httpx2.Client
    """For setting up, and for checking each outcome against the service itself."""
    document: str
    """The URL of its OpenAPI document."""
    folder: Path
    token: str | None = None

    @property
    def url(self):
        return str(self.http.base_url).rstrip("/")

    def json(self, method, path, body=None, **options):
        return self.http.request(method, path, json=body, **options).raise_for_status().json()


def _free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def _running(service, command, **variables):
    environment = {"PATH": os.environ["PATH"], "HOME": str(service.folder), **variables}
    with (service.folder.parent / "service.log").open("w") as log:
        process = subprocess.Popen(
            list(map(str, command)),
            cwd=service.folder,
            env=environment,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )

    def answers():
        assert process.poll() is None, Path(log.name).read_text()
        try:
            return service.http.get(service.document).is_success
        except httpx2.TransportError:
            return False

    try:
        eventually(answers, 240)
        yield service
    finally:
        process.terminate()
        try:
            process.wait(15)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)


def _service(folder, base, document, token=None, **options):
    (folder / "home").mkdir(parents=True)
    http = httpx2.Client(base_url=base, trust_env=False, timeout=60, **options)
    return Service(http, base + document, folder / "home", token)


def prefect(folder):
    port = _free_port()
    command = [TOOLS / "prefect/bin/prefect", "server", "start", "--host", "127.0.0.1"]
    return _running(
        _service(folder, f"http://127.0.0.1:{port}/api", "/openapi.json"),
        [*command, "--port", port, "--no-services"],
        PREFECT_SERVER_ANALYTICS_ENABLED="false",
        PREFECT_SERVER_UI_ENABLED="false",
        DO_NOT_TRACK="1",
    )


def kinto(folder):
    port, token = _free_port(), f"Basic {base64.b64encode(':'.join(KINTO_LOGIN).encode()).decode()}"
    service = _service(folder, f"http://127.0.0.1:{port}/v1", "/__api__", token)
    settings = save(service.folder / "kinto.ini", KINTO_SETTINGS)
    return _running(
        service, [TOOLS / "kinto/bin/kinto", "start", "--ini", settings, "--port", port]
    )


def jupyter(folder):
    port, token = _free_port(), "jupyter-token-0123456789"
    headers = {"Authorization": f"token {token}"}
    service = _service(
        folder, f"http://127.0.0.1:{port}", "/api/spec.yaml", f"token {token}", headers=headers
    )
    command = [TOOLS / "jupyter/bin/jupyter-server", "--allow-root", "--no-browser"]
    return _running(
        service,
        [*command, "--ip", "127.0.0.1", "--port", port, f"--IdentityProvider.token={token}"],
    )
