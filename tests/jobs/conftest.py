"""Drafts a server for a service, and counts what each job costs through it and through FastMCP."""

import json
import os
import sys
from contextlib import ExitStack, contextmanager

import pytest
import yaml

from ..support.clients import LEGACY, StdioClient, agree
from ..support.projects import ROOT, Project, save, xmcpgen
from .services import TOOLS

MAX_OVERLAY_LINES = 15
MAX_CHARACTERS = 20_000
COSTS = {}


class CountingClient:
    """Counts calls, and the characters of their arguments and results."""

    def __init__(self, client):
        self.client, self.calls, self.characters = client, 0, 0

    def call(self, tool, /, **arguments):
        result = self.client.call(tool, **arguments)
        blocks = (each.get("text") or json.dumps(each) for each in result["content"])
        self.calls += 1
        self.characters += len(json.dumps(arguments)) + sum(map(len, blocks))
        return result


def draft(service, additions):
    """`init --writes` on the document that the service serves, then a few lines of overlay."""
    assert len(additions.strip().splitlines()) <= MAX_OVERLAY_LINES
    folder = service.folder.parent
    header = ["--header", f"Authorization: {service.token}"] if service.token else []
    xmcpgen("init", service.document, "out", "--name", "acme", "--writes", *header, cwd=folder)
    with (folder / "out" / "overlay.yaml").open("a") as overlay:
        overlay.write(additions)
    xmcpgen("generate", cwd=folder / "out")
    return Project(folder / "out")


@contextmanager
def servers(service, project):
    """Clients of our server and of FastMCP's, by the name of the product."""
    files = service.folder.parent / "files"
    files.mkdir()
    document = yaml.safe_load(service.http.get(service.document).text)
    spec = save(files.with_name("peer.json"), json.dumps(document, default=str))
    peer = [TOOLS / "peer/bin/python", ROOT / "benchmarks/programs/peer.py", spec, service.url]
    variables = {"PATH": os.environ["PATH"], "FASTMCP_CHECK_FOR_UPDATES": "off"}
    variables |= {"AUTHORIZATION": service.token or "", "HOME": str(files.parent)}
    with ExitStack() as stack:
        settings = {"base_url": None, "token": service.token, "files_dir": files}
        clients = {"xmcpgen": stack.enter_context(project.stdio(None, LEGACY, agree, **settings))}
        try:
            clients["FastMCP"] = stack.enter_context(StdioClient(peer, variables, LEGACY, None))
        except AssertionError:
            print(f"FastMCP does not start on {service.document}", file=sys.stderr)
        yield clients


@pytest.fixture
def job(clients, request):
    """`with job() as model:` works through our server, and `job("FastMCP")` through the peer."""

    @contextmanager
    def doing(product="xmcpgen"):
        model = CountingClient(clients[product])
        yield model
        name = request.node.name.removeprefix("test_").replace("_", " ")
        COSTS.setdefault(name, {})[
            product
        ] = f"{model.calls} calls, {model.characters:,} characters"
        assert product == "FastMCP" or model.characters <= MAX_CHARACTERS

    return doing


def pytest_terminal_summary(terminalreporter):
    for name, costs in COSTS.items():
        terminalreporter.write_line(f"{name}: {'; '.join(f'{k} {v}' for k, v in costs.items())}")
