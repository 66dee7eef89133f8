"""Drafts a server for a service, and reports what each job costs through it and through peers."""

import sys
from contextlib import ExitStack, contextmanager

import pytest

from ..support.clients import LEGACY, agree
from ..support.projects import Project, xmcpgen
from . import peers
from .models import Model, Newcomer

MAX_OVERLAY_LINES = 15
MAX_CHARACTERS = 20_000
MAX_CHARACTERS_OF_A_CHANGE = 10_000
REPORT = []


def draft(service, additions="", name="out"):
    """`init --writes` on the service's document, then any lines to add to the overlay."""
    folder = service.folder.parent
    is_served = service.token and service.document.startswith("http")
    header = ["--header", f"Authorization: {service.token}"] if is_served else []
    xmcpgen("init", service.document, name, "--name", "acme", "--writes", *header, cwd=folder)
    if additions:
        with (folder / name / "overlay.yaml").open("a") as overlay:
            overlay.write(additions)
        xmcpgen("generate", cwd=folder / name)
    return Project(folder / name)


def serve(service, project, **settings):
    """The document's own address must lead back to the service, unless `settings` give one."""
    settings = {"base_url": None, "token": service.token, **settings}
    return project.stdio(None, LEGACY, agree, **settings)


@contextmanager
def servers(service, additions):
    """Clients of our server and of FastMCP's, by the name of the product."""
    assert len(additions.strip().splitlines()) <= MAX_OVERLAY_LINES
    with ExitStack() as stack:
        ours = serve(service, draft(service, additions), files_dir=service.files)
        clients = {"xmcpgen": stack.enter_context(ours)}
        try:
            clients["FastMCP"] = stack.enter_context(peers.fastmcp(service))
        except AssertionError:
            print(f"FastMCP does not start on {service.document}", file=sys.stderr)
        yield clients


def report(name, model):
    parts = ", ".join(f"{part} {count:,}" for part, count in model.characters.items())
    line = f"{name}: {model.calls} calls, {model.characters.total():,} characters ({parts})"
    if isinstance(model, Newcomer):
        whole = model.characters.total() - model.characters["list"] + model.whole_list
        line += f"; {whole:,} with all of tools/list"
    REPORT.append(line)


@pytest.fixture
def job(clients, request):
    """`with job() as model:` works through our server, and `job("FastMCP")` through the peer."""

    @contextmanager
    def doing(product="xmcpgen"):
        yield (model := Model(clients[product]))
        report(f"{request.node.name}, {product}", model)
        assert product == "FastMCP" or model.characters.total() <= MAX_CHARACTERS

    return doing


@pytest.fixture
def newcomer(client, request):
    """A new conversation, for a job that may take one question and few characters."""
    client.questions.clear()
    yield (model := Newcomer(client))
    report(f"{request.node.name}, {len(client.questions)} asked", model)
    assert len(client.questions) <= 1
    assert model.characters["work"] <= MAX_CHARACTERS_OF_A_CHANGE


@contextmanager
def conversation(name, client):
    """One conversation for several tasks, so that the list and the index are read once."""
    with client:
        yield (model := Newcomer(client))
    report(name, model)


def pytest_terminal_summary(terminalreporter):
    for line in REPORT:
        terminalreporter.write_line(line)
