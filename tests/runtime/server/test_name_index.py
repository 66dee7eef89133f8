"""`search_tools` with no query."""

import re

import pytest

from tests.support.documents import document, operation
from tests.support.projects import generate

MANY = [f"read_{'x' * 50}_{n}" for n in range(300)]
SPEC = document(
    {
        "GET /pets": operation("list_pets", category="Pets"),
        "POST /pets": operation("add_pet", category="Pets"),
        "GET /vets": operation("list_vets", category="Vets"),
        **{f"GET /{name}": operation(name, tool_name=name, category="Many") for name in MANY},
    },
    mcp={"tool_mode": "search"},
)


@pytest.fixture(scope="module")
def project(folder):
    return generate(folder, SPEC)


@pytest.fixture(scope="module")
def client(project):
    with project.stdio() as client:
        yield client


def test_every_name_that_the_caller_may_see_is_given_by_category(project):
    with project.stdio(tool_denylist="category:Many") as client:
        lines = client.call("search_tools").text.splitlines()
        assert lines[1:] == ["Pets: list_pets add_pet*", "Vets: list_vets"]
        assert client.call("search_tools", category="Many").failed


def test_too_many_names_give_categories_with_counts(client):
    assert client.call("search_tools").text.splitlines()[1:] == ["Pets: 2", "Vets: 1", "Many: 300"]
    assert client.call("search_tools", category="pets").text.endswith("Pets: list_pets add_pet*")
    assert "nearest are: Vets" in client.call("search_tools", category="Vetz").text


def test_a_name_may_be_given_with_its_star(client):
    assert client.call("describe_tool", name="add_pet*").json["name"] == "add_pet"


def test_a_large_category_comes_in_parts(client):
    first = client.call("search_tools", category="Many").text
    offset = int(re.search(r"offset (\d+)", first)[1])
    rest = client.call("search_tools", category="Many", offset=offset).text
    assert len(first) <= 16_000 and re.findall(r"read_\w+", first + " " + rest) == MANY


def test_a_category_narrows_a_search(client):
    hits = client.call("search_tools", query="list", category="Vets").json
    assert [hit["name"] for hit in hits] == ["list_vets"]
