"""jupyter-server: no operation ids, bodies that its document forbids, and files inside JSON."""

import json
import random

import pytest

from ..support.projects import save
from . import services
from .conftest import servers

OVERLAY = """
  - target: $.paths['/api/contents/{path}'].put
    update:
      x-mcp:
        arguments:
          content:
            schema: {anyOf: [{type: string, format: byte}, {type: object}]}
            description: Text, base64 or a notebook, as `format` says.
  - target: $.paths['/api/sessions'].post
    update:
      x-mcp: {validation: loose}
"""
CELL = {"cell_type": "markdown", "id": "a", "metadata": {}, "source": "# Occupancy"}
NOTEBOOK = {"nbformat": 4, "nbformat_minor": 5, "metadata": {}, "cells": [CELL]}


@pytest.fixture(scope="module")
def jupyter(folder):
    with services.jupyter(folder) as service:
        yield service


@pytest.fixture(scope="module")
def clients(jupyter):
    with servers(jupyter, OVERLAY) as started:
        yield started


def test_find_the_last_line_of_a_1_mb_log(job, jupyter):
    save(jupyter.folder / "logs" / "build.log", "step passed\n" * 90_000 + "ERROR disk full\n")
    with job() as model:
        place = model.call("get_content", path="logs/build.log").next_arguments
        end = model.call("read_result", **{**place, "offset": -200})
        assert end.body.splitlines()[-1] == "ERROR disk full"


def test_save_and_read_a_notebook(job, jupyter):
    with job() as model:
        assert not model.call(
            "save_content", path="a.ipynb", type="notebook", content=NOTEBOOK
        ).failed
        assert model.call("get_content", path="a.ipynb").json["content"]["cells"] == [CELL]
    assert json.loads((jupyter.folder / "a.ipynb").read_text())["cells"][0]["source"] == [
        "# Occupancy"
    ]


def test_upload_and_download_a_1_mb_file_by_path(job, jupyter):
    content, files = random.Random(1).randbytes(2**20), jupyter.files
    save(files / "data.bin", content)
    with job() as model:
        file = {"type": "file", "format": "base64", "content": {"path": "data.bin"}}
        assert not model.call("save_content", path="copy.bin", **file).failed
        place = model.call("get_content", path="copy.bin").next_arguments
        assert not model.call("read_result", **place, save="back.bin", decode_base64=True).failed
    assert (
        (jupyter.folder / "copy.bin").read_bytes() == (files / "back.bin").read_bytes() == content
    )


def test_start_a_session_by_kernel_name(job, jupyter):
    with job() as model:
        name = model.call("get_kernel_specs").json["default"]
        result = model.call(
            "create_session", path="a.ipynb", type="notebook", kernel={"name": name}
        )
    (session,) = jupyter.json("GET", "/api/sessions")
    assert session["id"] == result.json["id"] and session["kernel"]["name"] == "python3"
