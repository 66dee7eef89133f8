"""Real services on loopback, each from its own environment in `.tools`."""

import base64
import os
import signal
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import httpx2

from ..support.gitea_server import running_gitea
from ..support.mounting import free_port
from ..support.projects import ROOT, SHARED, eventually, save

TOOLS = ROOT / ".tools"
MEILISEARCH_DOCUMENT = SHARED / "services" / "meilisearch-1.7.0.yaml"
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
    """The URL or the path of its OpenAPI document."""
    folder: Path
    token: str | None = None
    colleagues: list[str] = field(default_factory=list)
    """The tokens of other users."""

    @property
    def url(self):
        return str(self.http.base_url).rstrip("/")

    @property
    def files(self):
        """The folder for a server's `FILES_DIR`."""
        (files := self.folder.with_name("files")).mkdir(exist_ok=True)
        return files

    def json(self, method, path, body=None, **options):
        return self.http.request(method, path, json=body, **options).raise_for_status().json()


@contextmanager
def _running(service, command, health=None, **variables):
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
            return service.http.get(health or service.document).is_success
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
    port = free_port()
    command = [TOOLS / "prefect/bin/prefect", "server", "start", "--host", "127.0.0.1"]
    return _running(
        _service(folder, f"http://127.0.0.1:{port}/api", "/openapi.json"),
        [*command, "--port", port, "--no-services"],
        PREFECT_SERVER_ANALYTICS_ENABLED="false",
        PREFECT_SERVER_UI_ENABLED="false",
        DO_NOT_TRACK="1",
    )


def kinto(folder):
    port, token = free_port(), f"Basic {base64.b64encode(':'.join(KINTO_LOGIN).encode()).decode()}"
    service = _service(folder, f"http://127.0.0.1:{port}/v1", "/__api__", token)
    settings = save(service.folder / "kinto.ini", KINTO_SETTINGS)
    return _running(
        service, [TOOLS / "kinto/bin/kinto", "start", "--ini", settings, "--port", port]
    )


def jupyter(folder):
    port, token = free_port(), "jupyter-token-0123456789"
    headers = {"Authorization": f"token {token}"}
    service = _service(
        folder, f"http://127.0.0.1:{port}", "/api/spec.yaml", f"token {token}", headers=headers
    )
    command = [TOOLS / "jupyter/bin/jupyter-server", "--allow-root", "--no-browser"]
    return _running(
        service,
        [*command, "--ip", "127.0.0.1", "--port", port, f"--IdentityProvider.token={token}"],
    )


@contextmanager
def gitea(folder):
    with running_gitea(TOOLS / "conda/bin/gitea") as server:
        token = f"token {server.token}"
        service = _service(folder, f"{server.url}/api/v1", "", token)
        service.document = f"{server.url}/swagger.v1.json"
        service.http.headers["Authorization"] = token
        service.colleagues = [f"token {server.add_user(name)}" for name in ("ben", "cara")]
        yield service


def chroma(folder):
    port = free_port()
    service = _service(folder, f"http://127.0.0.1:{port}", "/openapi.json")
    settings = {"port": port, "listen_address": "127.0.0.1", "persist_path": "data"}
    command = [TOOLS / "chroma/bin/chroma", "run", save(service.folder / "chroma.yaml", settings)]
    return _running(service, command, ANONYMIZED_TELEMETRY="False", DO_NOT_TRACK="1")


def meilisearch(folder):
    port, key = free_port(), "meilisearch-key-0123456789"
    headers = {"Authorization": f"Bearer {key}"}
    service = _service(folder, f"http://127.0.0.1:{port}", "", key, headers=headers)
    service.document = str(MEILISEARCH_DOCUMENT)
    command = [TOOLS / "meilisearch/bin/meilisearch", "--no-analytics", "--master-key", key]
    return _running(service, [*command, "--http-addr", f"127.0.0.1:{port}"], "/health")
