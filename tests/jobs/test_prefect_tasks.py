"""Five everyday tasks, through our server and through Prefect's own `prefect-mcp`."""

from collections import Counter

import pytest

from . import peers, services
from .conftest import conversation, draft, serve
from .models import column
from .sample_data import ERRORS, FLOWS, fill_prefect

PEER, DRAFT, EDITED = "prefect-mcp", "draft", "edited"
OVERLAY = """
  - target: $.paths['/flow_runs/filter','/task_runs/filter'].post
    update:
      x-mcp:
        listed: true
        brief: [id, name, state_type, state.message]
        arguments:
          flows: {hidden: true}
          deployments: {hidden: true}
          flow_runs: {schema: {type: object}, description: "Such as {state: {type: {any_: [X]}}}"}
          task_runs: {schema: {type: object}, description: "Such as {flow_run_id: {any_: [ID]}}"}
  - target: $.paths['/flow_runs/filter'].post
    update: {x-mcp: {arguments: {work_pools: {hidden: true}, work_pool_queues: {hidden: true}}}}
  - target: $.paths['/logs/filter'].post
    update:
      x-mcp:
        listed: true
        brief: [timestamp, level, message]
        arguments:
          logs: {schema: {type: object}, description: "Such as {flow_run_id: {any_: [ID]}}"}
  - target: $.paths['/deployments/filter'].post
    update: {x-mcp: {brief: [id, name, paused, schedules.schedule.cron]}}
"""
ALL = {"_all_pages": True}
FAILED = {"state": {"type": {"any_": ["FAILED", "CRASHED"]}}}


@pytest.fixture(scope="module")
def prefect(folder):
    with services.prefect(folder) as service:
        fill_prefect(service)
        yield service


@pytest.fixture(scope="module", params=[PEER, DRAFT, EDITED])
def product(request):
    return request.param


@pytest.fixture(scope="module")
def model(prefect, product):
    if product == PEER:
        client = peers.prefect_mcp(prefect)
    else:
        client = serve(prefect, draft(prefect, OVERLAY * (product == EDITED), product))
    with conversation(f"Prefect's five tasks, {product}", client) as model:
        yield model


@pytest.fixture(scope="module")
def first_failure(prefect):
    """Its id was in the answer to the first task, as the model checks."""
    (run,) = prefect.json(
        "POST", "/flow_runs/filter", {"flow_runs": {"name": {"any_": ["run-00"]}}}
    )
    return {"flow_run_id": {"any_": [run["id"]]}}


def test_failed_runs_and_why(model, product):
    if product == PEER:
        runs, message = (
            model.call("get_flow_runs", filter=FAILED).json["flow_runs"],
            "state_message",
        )
    else:
        # Any of the three may tell why.
        model.learn("read_flow_runs", "read_logs", "read_task_runs")
        runs, message = model.call("read_flow_runs", flow_runs=FAILED, **ALL).json, "state.message"
    reasons = [each.partition("exception: ")[2] for each in column(runs, message)]
    expected = {f"run-{7 * number:02}": error for number, error in enumerate(ERRORS)}
    assert dict(zip(column(runs, "name"), reasons, strict=True)) == expected


def test_the_log_of_a_run(model, product, first_failure):
    if product == PEER:
        (run,) = first_failure["flow_run_id"]["any_"]
        logs = model.call("get_flow_run_logs", flow_run_id=run).json["logs"]
    else:
        select = model.selecting("[].[timestamp, level, message]")
        logs = model.call("read_logs", logs=first_failure, **ALL, **select).json
        if select:
            logs = {"_columns": ["timestamp", "level", "message"], "_rows": logs}
    assert len(set(column(logs, "timestamp"))) == 25
    assert (column(logs, "level")[-1], column(logs, "message")[-1]) == (40, ERRORS[0])


def test_deployments_and_which_are_paused(model, product):
    if product == PEER:
        deployments = model.call("get_deployments").json["deployments"]
    else:
        deployments = model.call("read_deployments").json
    paused = dict(zip(column(deployments, "name"), column(deployments, "paused"), strict=True))
    assert paused == {f"{name}-prod": name == "train-forecast" for name in FLOWS}


def test_a_health_overview(model, product):
    if product == PEER:
        overview = model.call("get_dashboard").json
        counts, pools = overview["flow_runs"], overview["active_work_pools"]
    else:
        states = model.call("read_flow_runs", **ALL, _select="[].state_type").json
        counts, pools = Counter(map(str.lower, states)), model.call("read_work_pools").json
        assert model.call("read_all_concurrency_limits").json == []
    assert (counts["failed"], counts["running"], counts["pending"]) == (6, 0, 0)
    assert (column(pools, "name"), column(pools, "status")) == (["workers"], ["NOT_READY"])


def test_which_task_failed(model, product, first_failure):
    wanted = {**first_failure, **FAILED}
    if product == PEER:
        tasks = model.call("get_task_runs", filter=wanted).json["task_runs"]
    else:
        tasks = model.call(
            "read_task_runs", task_runs=wanted, **ALL, _select="[].{name: name}"
        ).json
    assert column(tasks, "name") == ["load"]
