"""A write never stores the text that stands for a masked value."""

import pytest

from tests.support.documents import TEXT, document, operation, parameter, record
from tests.support.projects import generate

BODY = record(name=TEXT, more={"type": "object"})
SPEC = document(
    {
        "PUT /feed": operation("put", parameter("next"), body=BODY),
        "POST /notes": operation("unmasked", body=BODY, mask=[]),
        "GET /notes": operation("search", parameter("q")),
    }
)
CUSTOM = '''
from .api import Api
from .runtime.extend import tool


@tool()
async def copy(api: Api) -> None:
    """Writes what it has been shown."""
    await api.put(name="[redacted]")


@tool()
async def shout(api: Api, name: str) -> None:
    """Changes the text on its way."""
    await api.put(name=name.title())
'''


@pytest.fixture(scope="module")
def client(folder, module_api):
    with generate(folder, SPEC, custom=CUSTOM).stdio(module_api) as client:
        yield client


@pytest.mark.parametrize(
    ("tool", "arguments", "place"),
    [
        ("put", {"name": "[redacted]"}, "name"),
        ("put", {"more": {"a": [{"b": "db://app:[redacted]@host"}]}}, "more.a[0].b"),
        ("put", {"more": {"[redacted]": 1}}, "more.[redacted]"),
        ("put", {"name": "/feed?key=%5Bredacted%5d"}, "name"),
        ("put", {"next": "/go?to=%2F%3Fkey%3D%255Bredacted%255D"}, "next"),
        ("copy", {}, "name"),
        ("shout", {"name": "[redacted]"}, "name"),
    ],
)
def test_a_write_that_holds_it_is_refused(client, api, tool, arguments, place):
    result = client.call(tool, **arguments)
    assert f"It is in: {place}. " in result.text
    assert result.failed and not api.seen


def test_the_refusal_says_what_to_do(client):
    said = client.call("put", name="[redacted]").text
    assert "ask the user for the true value" in said
    assert "`merge: true`" in said and "`mask: []`" in said


@pytest.mark.parametrize(
    ("tool", "arguments"),
    [
        ("unmasked", {"name": "[redacted]"}),
        ("search", {"q": "[redacted]"}),
        ("put", {"name": "[REDACTED], and redacted"}),
    ],
)
def test_what_is_still_sent(client, api, tool, arguments):
    assert not client.call(tool, **arguments).failed and api.only
