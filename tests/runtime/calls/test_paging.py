"""A paged read names its next page, and can return all of them as one."""

import pytest

from tests.support.api import Answer, Api
from tests.support.documents import INTEGER, TEXT, document, operation, parameter, record
from tests.support.hosted import add_key
from tests.support.projects import generate

ROWS = [{"id": n, "token": f"t{n}"} for n in range(23)]
SIZE = 5


def paged(name, *parameters, style, body=None, **rule):
    return operation(
        name, *parameters, body=body, read_only=True, pagination={"style": style, **rule}
    )


CURSOR = {"style": "cursor", "argument": "cursor", "items": "data", "next": "meta.next"}
SPEC = document(
    {
        "GET /page": paged(
            "by_page", parameter("page", schema=INTEGER), style="page", argument="page", first=1
        ),
        "POST /offset": paged(
            "by_offset",
            style="offset",
            body=record(offset=INTEGER, name=TEXT),
            argument="offset",
            items="data",
            total="total",
        ),
        "GET /cursor": operation(
            "by_cursor", parameter("cursor"), pagination=CURSOR, mask=["data.token"]
        ),
        "GET /last": paged(
            "by_last_id",
            parameter("after"),
            style="last_id",
            argument="after",
            items="data",
            more="more",
        ),
        "GET /url": paged("by_url", parameter("name"), style="next_url", items="data", next="next"),
        "GET /link": paged("by_link", style="next_url", next_header="Link"),
    },
    schemes={"key": {"type": "apiKey", "in": "query", "name": "key"}},
)
CUSTOM = '''
from .api import Api
from .runtime.extend import tool


@tool(read_only=True)
async def tokens(api: Api) -> list[str]:
    """Lists every token."""
    return [row["token"] async for page in api.pages(api.by_cursor) for row in page["data"]]
'''


def serve(request, _):
    query = request.json if request.body else request.query
    start = int(query.get("offset") or query.get("cursor") or query.get("at") or 0)
    start += (int(query.get("page", 1)) - 1) * SIZE + int(query.get("after", -1)) + 1
    rows, end = ROWS[start : start + SIZE], start + SIZE
    more, url = end < len(ROWS), f"{request.path}?at={end}&key={request.query['key']}"
    if request.path in ("/page", "/link"):
        # As some APIs do, it sends rel=next even with an empty page.
        return Answer(rows, headers={"Link": f'</first>; rel="first", <{url}>; rel="next"'})
    meta = {"meta": {"next": str(end) if more else None}, "next": url if more else None}
    return Answer({"data": rows, "total": len(ROWS), "more": more, **meta})


@pytest.fixture(scope="module")
def project(folder):
    return generate(folder, SPEC, "--hosting", custom=CUSTOM)


@pytest.fixture(scope="module")
def shared_client(project, module_api):
    with project.stdio(module_api, token="the-api-key-123") as client:
        yield client


@pytest.fixture
def client(shared_client, api):
    api.default = serve
    return shared_client


def ids(result):
    return [row["id"] for row in (result["data"] if isinstance(result, dict) else result)]


REQUESTS = {
    "by_page": 6,
    "by_offset": 5,
    "by_cursor": 5,
    "by_last_id": 5,
    "by_url": 5,
    "by_link": 6,
}


@pytest.mark.parametrize("tool", REQUESTS)
def test_page_by_page_and_all_at_once(client, api, tool):
    found, arguments = [], {}
    while arguments is not None:
        result = client.call(tool, **arguments)
        found, arguments = found + ids(result.json), result.next_arguments
    assert found == [*range(23)] and len(api.seen) == REQUESTS[tool]
    assert all(
        each.target.count("key=the-api-key-123") == each.target.count("key=") for each in api.seen
    )
    result = client.call(tool, _all_pages=True)
    assert ids(result.json) == found and "all 23 items" in result.text and not result.next_arguments


def test_joined_pages_are_masked_and_then_selected(client):
    assert client.call("by_cursor", _all_pages=True, _select="length(data)").json == 23
    result = client.call("by_cursor", _all_pages=True).json
    assert {row["token"] for row in result["data"]} == {"[redacted]"} and not result["meta"]["next"]


def test_the_typed_client_iterates_over_true_values(client):
    assert client.call("tokens").json == [row["token"] for row in ROWS]


def test_a_failure_cuts_the_list_short_and_says_how_to_go_on(client, api):
    api.queue = [serve, serve, Answer(status=400)]
    result = client.call("by_offset", name="a", _all_pages=True, _select="data[].id")
    assert result.failed and result.body == "[0,1,2,3,4,5,6,7,8,9]" and "incomplete" in result.text
    assert client.call("by_offset", **result.next_arguments).json == [*range(10, 23)]
    assert {each.json["name"] for each in api.seen} == {"a"}


def test_repeats_and_endless_lists_stop(client, api):
    api.default = Answer(ROWS[:2])
    result = client.call("by_page", _all_pages=True)
    assert ids(result.json) == [0, 1] and "repeated a page" in result.text and len(api.seen) == 2
    api.default = lambda *_: Answer({"data": [len(api.seen)], "meta": {"next": "same"}})
    assert "repeated a cursor" in client.call("by_cursor", _all_pages=True).text
    api.seen, api.default = [], lambda *_: Answer([len(api.seen)])
    result = client.call("by_page", _all_pages=True)
    assert result.failed and len(api.seen) == 200 and result.next_arguments["page"] == 201


def test_an_empty_page_with_a_cursor_is_not_the_end(client, api):
    api.queue = [Answer({"meta": {"next": "20"}})]
    assert ids(client.call("by_cursor", _all_pages=True).json) == [20, 21, 22]


def test_a_next_url_stays_on_the_origin_and_is_never_the_callers(client, api):
    with Api() as other:
        api.queue = [Answer({"data": ROWS[:1], "next": f"{other.url}/url"})]
        result = client.call("by_url", _all_pages=True)
        assert result.failed and "origin" in result.text and not other.seen
    following, api.seen = client.call("by_url", name="a").next_arguments, []
    assert client.call("by_url", _page="/admin").failed
    assert client.call("by_url", **{**following, "name": "b"}).failed and not api.seen


def test_each_page_is_counted_and_audited(project, api):
    key, api.default = add_key(project, "ann"), serve
    with project.http(
        api, token="k", auth="keys", rate_limit="3/hour", tool_mode="search"
    ) as server:
        result = server.client(key).call(
            "call_read_tool", name="by_url", arguments={"_all_pages": True}
        )
        assert result.failed and "15 items" in result.text and "Too many requests" in result.text
        assert server.audited(outcome="error") and len(api.seen) == 3
        assert [line["outcome"] for line in server.audit] == ["ok", "ok", "limited", "error"]
