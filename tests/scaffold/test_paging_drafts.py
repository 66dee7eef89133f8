"""`init` drafts a paging rule for the spellings that real documents use."""

import pytest

from tests.support.api import Answer
from tests.support.documents import INTEGER, TEXT, document, operation, parameter, record
from tests.support.projects import init


def listing(items):
    return {"type": "array", "items": items}


SNOWFLAKE = {**TEXT, "format": "snowflake"}
ROWS, LIMIT = listing(record(id=TEXT)), parameter("limit", schema=INTEGER)
DOTNET = {"type": ["integer", "string"], "pattern": r"^-?\d+$", "default": 1}
CASES = {
    "okta": ([parameter("after"), LIMIT], ROWS, {"style": "cursor", "next_header": "Link"}),
    "sentry": ([parameter("cursor")], ROWS, {"style": "cursor", "next_header": "Link"}),
    "notion": ([parameter("start_cursor")], {"type": "object"}, {"argument": ["start_cursor"]}),
    "discord": (
        [parameter("after", schema=SNOWFLAKE), LIMIT],
        listing(record(user=record(id=SNOWFLAKE))),
        {"style": "last_id", "next": "user.id"},
    ),
    "spotify": (
        [parameter("after", schema=INTEGER)],
        record(items=ROWS, cursors=record(after=TEXT), next={**TEXT, "description": "The URL."}),
        {"style": "next_url", "next": "next"},
    ),
    "scim": (
        [parameter("startIndex", schema=INTEGER)],
        record(schemas=listing(TEXT), Resources=ROWS),
        {"style": "offset", "first": 1, "items": "Resources"},
    ),
    "spring": (
        [parameter("pageable", schema=record(page={**INTEGER, "minimum": 0}, size=INTEGER))],
        record(content=ROWS),
        {"style": "page", "argument": ["pageable", "page"]},
    ),
    "strapi": (
        [parameter("pagination[page]", schema=INTEGER)],
        record(data=ROWS),
        {"style": "page"},
    ),
    "dotnet": ([parameter("page", schema=DOTNET)], ROWS, {"style": "page", "first": 1}),
    "meilisearch": (
        [parameter("from", schema=INTEGER)],
        record(results=ROWS, next=INTEGER),
        {"style": "cursor", "argument": ["from"], "next": "next"},
    ),
    "asana": (
        [parameter("offset")],
        record(data=ROWS, next_page=record(offset=TEXT)),
        {"style": "cursor", "next": "next_page.offset"},
    ),
}


@pytest.fixture(scope="module")
def project(folder):
    since = parameter("after", schema={**TEXT, "format": "date-time"})
    reads = {name: case[:2] for name, case in CASES.items()} | {"dated": ([since, LIMIT], ROWS)}
    operations = {
        f"GET /{name}": operation(name, *parameters, reply=reply, exposed=None)
        for name, (parameters, reply) in reads.items()
    }
    return init(folder, document(operations))


@pytest.mark.parametrize("name", CASES)
def test_a_rule_is_drafted(project, name):
    assert project.tools[name]["pagination"].items() >= CASES[name][2].items()


def test_a_date_is_no_cursor(project):
    assert "pagination" not in project.tools["dated"]


def test_the_server_finds_a_list_and_a_cursor_that_the_document_leaves_out(project, api):
    api.queue = [
        Answer({"members": [{"id": 1}], "response_metadata": {"next_cursor": "b"}}),
        Answer({"members": [{"id": 2}], "response_metadata": {"next_cursor": ""}}),
    ]
    with project.stdio(api) as client:
        result = client.call("notion", _all_pages=True, _select="members[].id")
    assert result.json == [1, 2] and api.seen[1].query == {"start_cursor": "b"}
