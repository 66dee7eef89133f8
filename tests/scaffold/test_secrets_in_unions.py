"""A draft masks a secret in whichever branch of a union it stands."""

import pytest

from tests.support.api import Answer
from tests.support.documents import INTEGER, TEXT, document, operation, record, ref
from tests.support.projects import init

SECRET = record(client_secret=TEXT)
# The default masks would leave this value, so only the drafted mask hides it.
HELD = {"client_secret": "https://hunter2"}


def after(count, last):
    return {"oneOf": [*(record(**{f"f{at}": TEXT}) for at in range(count)), last]}


def array(items):
    return {"type": "array", "items": items}


CASES = {
    "ninth": (after(8, SECRET), HELD),
    "far": (after(300, SECRET), HELD),
    "nested": (after(1, after(1, after(1, SECRET))), HELD),
    "cyclic": (ref("Cycle"), HELD),
    "broken": ({"oneOf": [ref("Broken"), SECRET]}, HELD),
    "field": ({"oneOf": [record(data=record(id=TEXT)), record(data=SECRET)]}, {"data": HELD}),
    "lists": ({"oneOf": [array(record(id=TEXT)), array(SECRET)]}, [HELD]),
    "types": (record(client_secret={"oneOf": [INTEGER, record(id=TEXT), TEXT]}), HELD),
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    operations = {
        f"GET /{name}": operation(f"get_{name}", reply=schema, exposed=None)
        for name, (schema, _) in CASES.items()
    }
    schemas = {"Cycle": {"anyOf": [ref("Cycle"), SECRET]}, "Broken": record(a=ref("Missing"))}
    return init(tmp_path_factory.mktemp("unions"), document(operations, schemas=schemas))


def test_a_secret_in_any_branch_is_masked(project, api):
    with project.stdio(api) as client:
        for name, (_, body) in CASES.items():
            api.default = Answer(body=body)
            text = client.call(f"get_{name}").text
            assert "client_secret" in text, name
            assert "hunter2" not in text, name


def test_the_draft_names_each_place(project):
    masks = {name: tool.get("mask") for name, tool in project.tools.items()}
    expected = {f"get_{name}": ["client_secret"] for name in CASES}
    assert masks == {**expected, "get_field": ["data.client_secret"]}
