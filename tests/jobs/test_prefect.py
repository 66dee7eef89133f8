"""Prefect: reads that are POSTs, offsets in the body, a run to wait for, and a stored password."""

import json
import os
import subprocess
import time
from collections import Counter

import pytest

from ..support.projects import eventually, save
from . import services
from .conftest import servers
from .sample_data import add_run

OVERLAY = """
  - target: $.paths['/deployments/{id}/create_flow_run'].post
    update:
      x-mcp:
        timeout: 120
        wait:
          operation: GET /flow_runs/{id}
          arguments: {id: id}
          field: state_type
          done: [COMPLETED]
          failed: [FAILED, CRASHED, CANCELLED]
"""
PASSWORD = "correct-horse-battery"
RUNNER = f"""
import time
from prefect import flow
from prefect.blocks.system import Secret

@flow
def nightly_export():
    time.sleep(3)
    raise OSError("the export disk is full")

if __name__ == "__main__":
    Secret(value="{PASSWORD}").save("database")
    nightly_export.serve("nightly")
"""
JOIN = """
from collections import Counter
names = {f["id"]: f["name"] async for page in api.pages(api.read_flows) for f in page}
failed = {"tags": {"all_": ["team"]}, "state": {"type": {"any_": ["FAILED"]}}}
pages = api.pages(api.read_flow_runs, flow_runs=failed)
Counter([names[run["flow_id"]] async for page in pages for run in page]).most_common(3)
"""
STATES = ["COMPLETED"] * 7 + ["FAILED"] * 2 + ["CANCELLED"]


@pytest.fixture(scope="module")
def prefect(folder):
    with services.prefect(folder) as service:
        flow = service.json("POST", "/flows/", {"name": "history"})
        for number in range(300):
            state = {"type": STATES[number % len(STATES)]}
            add_run(service, {"flow_id": flow["id"], "state": state, "tags": ["old"]})
        variables = {"PATH": os.environ["PATH"], "HOME": str(service.folder), "DO_NOT_TRACK": "1"}
        variables |= {"PREFECT_API_URL": service.url, "PREFECT_RUNNER_POLL_FREQUENCY": "1"}
        variables["PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY"] = "false"
        command = [services.TOOLS / "prefect/bin/python", save(service.folder / "flows.py", RUNNER)]
        quiet = dict.fromkeys(("stdout", "stderr"), subprocess.DEVNULL)
        with subprocess.Popen(command, env=variables, cwd=service.folder, **quiet) as runner:
            try:
                eventually(lambda: service.json("POST", "/deployments/filter", {}), 120)
                yield service
            finally:
                runner.kill()


@pytest.fixture(scope="module")
def clients(prefect):
    with servers(prefect, OVERLAY) as started:
        yield started


def test_count_300_runs_by_state(job, clients, prefect):
    old = {"tags": {"all_": ["old"]}}
    runs = [
        prefect.json("POST", "/flow_runs/filter", {"flow_runs": old, "offset": at})
        for at in (0, 200)
    ]
    expected = Counter(run["state_type"] for page in runs for run in page)
    with job() as model:
        states = model.call(
            "read_flow_runs", flow_runs=old, _all_pages=True, _select="[].state_type"
        )
        assert Counter(states.json) == expected and expected.total() == 300
    # The runs themselves would be far more, so the peer counts each state that the schema lists.
    kinds = prefect.json("GET", "/openapi.json")["components"]["schemas"]["StateType"]["enum"]
    with job("FastMCP") as model:
        for kind in kinds:
            result = model.call(
                "count_flow_runs", flow_runs={**old, "state": {"type": {"any_": [kind]}}}
            )
            assert result["structuredContent"]["result"] == expected[kind]


def test_name_the_three_flows_that_fail_most(job, clients, prefect):
    """A run has only its flow's id, so the answer joins two lists."""
    for number in range(20):
        flow = prefect.json("POST", "/flows/", {"name": f"report-{number}"})
        for kind in ["FAILED"] * number + ["COMPLETED"]:
            run = {"flow_id": flow["id"], "state": {"type": kind}, "tags": ["team"]}
            add_run(prefect, run)
    expected = [(f"report-{number}", number) for number in (19, 18, 17)]
    failed = {"tags": {"all_": ["team"]}, "state": {"type": {"any_": ["FAILED"]}}}
    with job() as model:
        names = dict(model.call("read_flows", _all_pages=True, _select="[].[id, name]").json)
        ids = model.call("read_flow_runs", flow_runs=failed, _all_pages=True, _select="[].flow_id")
        assert Counter(names[each] for each in ids.json).most_common(3) == expected
    with job() as model:
        assert list(map(tuple, model.call("run_script", code=JOIN).json)) == expected


def test_start_a_run_and_find_why_it_failed(job, clients, prefect):
    with job() as model:
        (deployment,) = model.call("read_deployments", _select="[?name=='nightly'].id").json
        result = model.call("create_flow_run_from_deployment", id=deployment)
        assert result.failed and "the export disk is full" in result.body
    assert (
        prefect.json("GET", f"/flow_runs/{json.loads(result.body)['id']}")["state_type"] == "FAILED"
    )
    with job("FastMCP") as model:
        (deployment,) = model.call("read_deployments", limit=5)["structuredContent"]["result"]
        run, pause = (
            model.call("create_flow_run_from_deployment", id=deployment["id"], tags=[]).json,
            1,
        )
        while run["state_type"] != "FAILED" and model.calls < 20:
            time.sleep(pause := pause * 1.4)
            run = model.call("read_flow_run", id=run["id"]).json
        assert "the export disk is full" in run["state"]["message"]


def test_delete_a_variable_after_a_dialog_that_names_it(job, clients, prefect):
    for name in ("old_region", "region"):
        prefect.json("POST", "/variables/", {"name": name, "value": "eu"})
    with job() as model:
        (found,) = model.call("read_variables", _select="[?name=='old_region'].id").json
        assert not model.call("delete_variable", id=found).failed
    assert 'name: "old_region"' in clients["xmcpgen"].questions[-1]
    assert [each["name"] for each in prefect.json("POST", "/variables/filter", {})] == ["region"]


def test_fail_to_read_a_stored_password(job, clients, prefect):
    assert PASSWORD in str(
        prefect.json("POST", "/block_documents/filter", {"include_secrets": True})
    )
    described = clients["xmcpgen"].call("describe_tool", name="read_block_documents").json
    assert "include_secrets" not in described["inputSchema"]["properties"]
    with job() as model:
        results = [model.call("read_block_documents")]
        (block,) = results[0].json
        results.append(model.call("read_block_documents", include_secrets=True))
        results.append(
            model.call("read_block_document_by_id", id=block["id"], include_secrets=True)
        )
        assert PASSWORD not in str(results) and results[1].failed and results[2].failed
    assert PASSWORD in clients["FastMCP"].call("read_block_documents", include_secrets=True).text
