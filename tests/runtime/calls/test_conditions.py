"""Which calls `confirm_when` stops."""

import pytest

from tests.support.clients import decline
from tests.support.documents import TEXT, document, operation, record, ref
from tests.support.projects import generate, save, xmcpgen

MODE = record(mode={**TEXT, "default": "delete_all"})
VERBS = record(action={**TEXT, "enum": ["rename", "reboot", "start", "destroy"]})
FIELDS = record(
    parent={**TEXT, "nullable": True, "default": "root"},
    tags={"type": "array", "items": TEXT},
    options={"type": "object"},
)
DELETES = {"options.mode": "delete_*"}
GUARDS = {
    "nullable": (record(options={**MODE, "nullable": True}), DELETES),
    "union": (record(options={"anyOf": [TEXT, ref("Mode")]}), DELETES),
    "branch": (record(mode={"anyOf": [MODE["properties"]["mode"], MODE]}), {"mode": "delete_*"}),
    "free": (FIELDS, {"options.dry_run": False}),
    "given": (FIELDS, {"parent": ["<given>", "!home"], "tags": "<given>"}),
    "anything": (FIELDS, {"tags": "*"}),
    "listed": (VERBS, {"action": ["reboot", "!start"]}),
    "pattern": (VERBS, {"action": "re*t"}),
    "excepted": (VERBS, {"action": "!start"}),
    "dotted": (record(config=record(**{"job.role": TEXT})), {"config.job.role": "<given>"}),
    "operator": (record(op={**TEXT, "enum": ["=", "!="]}), {"op": "!="}),
}
SPEC = document(
    {
        f"POST /{name}": operation(name, body=body, confirm_when=guard)
        for name, (body, guard) in GUARDS.items()
    },
    schemas={"Mode": MODE},
)


@pytest.fixture(scope="module")
def project(folder):
    return generate(folder, SPEC)


@pytest.fixture(scope="module")
def client(project, module_api):
    with project.stdio(module_api, person=decline) as client:
        yield client


@pytest.mark.parametrize(
    ("tool", "arguments", "asks"),
    [
        ("nullable", {"options": {}}, True),
        ("nullable", {"options": None}, True),
        ("nullable", {"options": {"mode": "keep"}}, False),
        ("nullable", {"options": {"Mode": "keep"}}, True),
        ("nullable", {"options": {"mode": "keep", "MODE": "delete_all"}}, True),
        ("union", {"options": {}}, True),
        ("union", {"options": {"mode": "keep"}}, False),
        ("branch", {}, True),
        ("free", {"options": {"dryRun": False}}, True),
        ("free", {"options": {"dryRun": True}}, False),
        ("given", {}, False),
        ("given", {"parent": "home"}, False),
        ("given", {"parent": "root"}, True),
        ("given", {"parent": None}, True),
        ("given", {"parent": ""}, True),
        ("given", {"tags": []}, True),
        ("anything", {}, False),
        ("anything", {"tags": []}, True),
        ("listed", {"action": "reboot"}, True),
        ("listed", {"action": "destroy"}, True),
        ("listed", {"action": "rename"}, False),
        ("listed", {"action": "start"}, False),
        ("pattern", {"action": "start"}, False),
        ("excepted", {"action": "rename"}, True),
        ("excepted", {"action": "start"}, False),
        ("dotted", {"config": {"job.role": "admin"}}, True),
        ("dotted", {"config": {}}, False),
        ("operator", {"op": "!="}, True),
        ("operator", {"op": "="}, False),
    ],
)
def test_a_call_asks(client, api, tool, arguments, asks):
    result = client.call(tool, **arguments)
    assert ("Nothing was done" in result.text) == asks == (not api.seen)


def test_the_page_says_when(project):
    assert "`parent` is given, except `home`" in (project.folder / "TOOLS.md").read_text()


@pytest.mark.parametrize(
    ("old", "new", "is_loosened"),
    [
        (["*", "!rename"], ["*", "!rename", "!start"], True),
        (["*", "!rename", "!start"], ["*", "!rename"], False),
        (["reboot"], ["*", "!rename"], False),
        (["reboot"], ["reboot", "!start"], True),
    ],
)
def test_diff_knows_an_exception(tmp_path, old, new, is_loosened):
    for name, globs in (("old", old), ("new", new)):
        act = operation("act", body=VERBS, confirm_when={"action": globs})
        save(tmp_path / f"{name}.json", document({"POST /a": act}))
    said = xmcpgen("diff", "old.json", "new.json", cwd=tmp_path, status=None).output
    assert ("no longer needs confirmation when it is start" in said) == is_loosened
    assert ("no longer needs" in said) == is_loosened
