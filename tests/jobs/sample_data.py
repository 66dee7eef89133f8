"""What a small team might have in its Prefect and its Gitea."""

import base64
import uuid
from datetime import UTC, datetime, timedelta

from ..support.projects import eventually

FLOWS = ["import-orders", "send-invoices", "sync-stock", "train-forecast", "weekly-report"]
ERRORS = [
    "ConnectionError: the warehouse database refused the connection",
    "KeyError: 'customer_id' is missing from row 1841",
    "TimeoutError: the supplier's API did not answer in 30 seconds",
    "PermissionError: the bucket reports-prod denied the upload",
    "ValueError: the training set has no rows for last week",
    "OSError: the export disk is full",
]
TASKS = ["connect", "extract", "validate", "transform", "load", "notify"]
REPO = "/repos/ann/shop"
PARTS = ["cart", "checkout", "search", "invoice page", "sign-in form", "order history"]
FAULTS = ["is slow", "loses its state", "shows the wrong total", "fails on Safari", "needs a guide"]
README = "# Shop\n\nOrders ship within 5 days.\n" + "".join(
    f"\n## The {part}\n\nThe code of the {part} is in `src`, and `make test` runs its tests.\n"
    for part in PARTS
)


def add_to_prefect(service, path, body):
    """Prefect answers 503 while its SQLite file is locked."""

    def added():
        response = service.http.post(path, json=body)
        return response.status_code != 503 and response.raise_for_status()

    return eventually(added)


def add_run(service, run):
    """The key makes a second try safe."""
    keyed = {**run, "idempotency_key": uuid.uuid4().hex}
    return add_to_prefect(service, "/flow_runs/", keyed).json()


def fill_prefect(service):
    """Five deployments and 40 runs, of which six failed. Those have 6 tasks and 25 log lines."""
    pool = {"name": "workers", "type": "process"}
    add_to_prefect(service, "/work_pools/", pool)
    deployments = []
    for hour, name in enumerate(FLOWS):
        deployment = {
            "name": f"{name}-prod",
            "flow_id": add_to_prefect(service, "/flows/", {"name": name}).json()["id"],
            "work_pool_name": pool["name"],
            "entrypoint": f"flows/{name}.py:main",
            "paused": name == "train-forecast",
            "tags": ["prod"],
            "schedules": [{"schedule": {"cron": f"0 {hour} * * *"}}],
        }
        deployments.append(add_to_prefect(service, "/deployments/", deployment).json())
    for number in range(40):
        deployment, error = deployments[number % 5], number % 7 == 0 and ERRORS[number // 7]
        state = {"type": "COMPLETED", "message": "All states completed."}
        if error:
            state = {"type": "FAILED", "message": f"Flow run encountered an exception: {error}"}
        run = {"name": f"run-{number:02}", "state": state, "tags": ["prod"]}
        run |= {"flow_id": deployment["flow_id"], "deployment_id": deployment["id"]}
        run = add_run(service, {**run, "parameters": {"region": "eu", "day": number}})
        if error:
            _add_tasks_and_logs(service, run, error)


def _add_tasks_and_logs(service, run, error):
    for name in TASKS:
        state = {"type": "COMPLETED"}
        if name == "load":
            state = {"type": "FAILED", "message": f"Task run encountered an exception {error}"}
        task = {"name": name, "task_key": name, "dynamic_key": "0", "state": state}
        add_to_prefect(service, "/task_runs/", {**task, "flow_run_id": run["id"]})
    lines = [f"Batch {number} of 24: read 500 rows, and wrote 500" for number in range(1, 25)]
    start = datetime.now(UTC)
    logs = [
        {
            "name": "prefect.flow_runs",
            "level": 40 if line == error else 20,
            "message": line,
            "timestamp": (start + timedelta(seconds=number)).isoformat(),
            "flow_run_id": run["id"],
        }
        for number, line in enumerate([*lines, error])
    ]
    add_to_prefect(service, "/logs/", logs)


def fill_gitea(service):
    """30 issues, of which 12 are open bugs; five comments on issue 7; five open pull requests."""
    people = [{"Authorization": token} for token in (service.token, *service.colleagues)]
    service.json("POST", "/user/repos", {"name": "shop", "default_branch": "main"})
    for name in ("ben", "cara"):
        service.http.put(f"{REPO}/collaborators/{name}", json={}).raise_for_status()
    _commit(service, "README.md", README)
    labels = [
        service.json("POST", f"{REPO}/labels", {"name": name, "color": "#00aabb"})["id"]
        for name in ("bug", "enhancement")
    ]
    for number in range(30):
        title = f"The {PARTS[number % 6]} {FAULTS[number % 5]}"
        body = f"{title} since the last release. To see it, sign in, add two items and reload."
        issue = {"title": title, "body": body, "labels": [labels[number % 2]]}
        issue["closed"] = number % 10 == 8
        service.json("POST", f"{REPO}/issues", issue, headers=people[number % 3])
    for number in range(5):
        comment = {"body": f"I tried build {140 + number}, and the cart still forgets an item."}
        service.json("POST", f"{REPO}/issues/7/comments", comment, headers=people[number % 3])
    for number, part in enumerate(PARTS[:5]):
        _commit(service, f"src/{number}.py", f"# The {part}\n", new_branch=f"fix-{number}")
        pull = {"title": f"Speed up the {part}", "head": f"fix-{number}", "base": "main"}
        pull["body"] = f"The {part} now reads its rows in one query."
        service.json("POST", f"{REPO}/pulls", pull, headers=people[number % 3])


def _commit(service, path, text, **options):
    content = base64.b64encode(text.encode()).decode()
    service.json("POST", f"{REPO}/contents/{path}", {"content": content, **options})
