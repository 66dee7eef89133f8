"""A paged read names its next page, and can return all of them as one."""

import re
import time

import pytest

from tests.support.api import Answer, Api
from tests.support.documents import INTEGER, TEXT, document, operation, parameter, record
from tests.support.hosted import add_key
from tests.support.projects import generate

ROWS = [{"id": n, "token": f"t{n}"} for n in range(23)]
SIZE = 5
FROM_ZERO = parameter("page", schema={**INTEGER, "minimum": 0})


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
        "GET /range": paged(
            "by_range",
            parameter("offset", schema=INTEGER),
            parameter("limit", schema={**INTEGER, "default": SIZE}),
            style="offset",
            argument="offset",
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
        "GET /guess": paged("by_guess", FROM_ZERO, style="page", argument="page", first=0),
        "GET /either": paged(
            "either_way",
            *map(parameter, ("after", "before")),
            style="last_id",
            argument="after",
        ),
        "GET /stripe": paged(
            "by_stripe",
            *map(parameter, ("starting_after", "ending_before")),
            style="last_id",
            argument="starting_after",
        ),
        "GET /secret": operation(
            "by_secret",
            parameter("after"),
            pagination={"style": "last_id", "argument": "after", "next": "token"},
            mask=["token"],
        ),
        "GET /slow": operation("slowly", parameter("cursor"), pagination=CURSOR, timeout=1),
    },
    schemes={"key": {"type": "apiKey", "in": "query", "name": "key"}},
)
CUSTOM = '''
from .api import Api
from .runtime.extend import after_call, tool


@after_call
async def without_sevens(call, reply):
    if call.arguments.get("name") == "hooked":
        page = reply.json()
        return reply.with_json({**page, "data": [r for r in page["data"] if r["id"] != 7][::-1]})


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
        # As Sentry does, it always sends rel=next, and marks the one that leads to nothing.
        link = f'</first>; rel="first", <{url}>; rel="next"; results="{str(more).lower()}"'
        return Answer(rows, headers={"Link": link})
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


TOOLS = ("by_page", "by_offset", "by_cursor", "by_last_id", "by_url", "by_link")


@pytest.mark.parametrize("tool", TOOLS)
def test_page_by_page_and_all_at_once(client, api, tool):
    found, arguments = [], {}
    while arguments is not None:
        result = client.call(tool, **arguments)
        found, arguments = found + ids(result.json), result.next_arguments
    assert found == [*range(23)] and len(api.seen) == 5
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


def test_a_long_run_of_empty_pages_is_never_a_silent_end(client, api):
    api.default = lambda *_: Answer({"data": [], "meta": {"next": f"c{len(api.seen)}"}})
    result = client.call("by_cursor", _all_pages=True)
    assert "5 empty pages" in result.text and result.next_arguments["cursor"] == "c5"
    assert "may be incomplete" in client.call("by_cursor", cursor="c5").text


def test_a_next_url_stays_on_the_origin_and_is_never_the_callers(client, api):
    with Api() as other:
        api.queue = [Answer({"data": ROWS[:5], "next": f"{other.url}/url?at=5"})]
        assert ids(client.call("by_url", _all_pages=True).json) == [*range(23)] and not other.seen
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
        assert (
            result.failed and "15 of 23 items" in result.text and "Too many requests" in result.text
        )
        assert server.audited(outcome="error") and len(api.seen) == 3
        assert [line["outcome"] for line in server.audit] == ["ok", "ok", "limited", "error"]


def rows(*numbers):
    return [{"id": n} for n in numbers]


def test_a_custom_tool_passes_on_the_doubts(client, api):
    api.default = Answer({"data": ROWS[:2], "total": 9})
    assert "by_cursor: The list may be incomplete: it has 2 of 9" in client.call("tokens").text


@pytest.mark.parametrize(
    "last, words",
    [
        ({"data": rows(2), "total": 9}, "it has 2 of 9 items"),
        ({"data": rows(2), "has_more": True}, "not how to get it"),
        ({"data": rows(2), "incomplete_results": True}, "incomplete_results"),
        ({"data": rows(2, 1)}, "changed while it was read"),
        ({"error": "rate limited"}, "no list"),
    ],
)
def test_what_disagrees_is_named(client, api, last, words):
    api.queue = [Answer({"data": rows(1), "meta": {"next": "b"}}), Answer(last)]
    text = client.call("by_cursor", _all_pages=True).text
    assert words in text and "These are all" not in text


def test_the_tail_of_a_list_is_not_called_whole(client):
    text = client.call("by_offset", offset=20, _all_pages=True).text
    assert "3 of 23 items. It starts in the middle" in text


def test_a_joined_envelope_holds_only_what_is_true_of_all_pages(client, api):
    def page(number, state, following):
        beside = {"state": state, "sha": "a1", "count": 1, "included": rows(9, 10 + number)}
        return Answer({"data": rows(number), "meta": {"next": following}, **beside})

    api.queue = [page(1, "failure", "b"), page(2, "success", None)]
    result = client.call("by_cursor", _all_pages=True)
    whole = {"data": rows(1, 2), "meta": {"next": None}, "sha": "a1", "included": rows(9, 11, 12)}
    assert result.json == whole and "differ from page to page: state." in result.text


def test_repeats_are_found_again_after_a_hook_has_moved_the_items(client, api):
    api.queue = [Answer({"data": rows(*each), "total": 5}) for each in ((5, 6, 7), (7, 8, 9), ())]
    assert ids(client.call("by_offset", name="hooked", _all_pages=True).json) == [6, 5, 9, 8]


@pytest.mark.parametrize("total, is_offered", [(lambda rows: 10, False), (len, True)])
def test_a_total_that_may_count_one_page_is_put_to_the_test(client, api, total, is_offered):
    pages = [ROWS[:10], ROWS[10:15] if is_offered else []]
    api.queue = [Answer({"data": each, "total": total(each)}) for each in pages]
    assert bool(client.call("by_offset").next_arguments) == is_offered


@pytest.mark.parametrize("page_0", [Answer(status=404), Answer([])])
def test_a_first_number_that_is_wrong_costs_no_page(client, api, page_0):
    api.queue = [page_0, Answer(rows(1))]
    result = client.call("by_guess")
    assert result.json == rows(1) and result.next_arguments == {"page": 2}
    assert [each.query.get("page") for each in api.seen] == ["0", None]


def test_a_list_from_newest_to_oldest_is_read_by_before(client, api):
    def newest_first(request, _):
        if "after" in request.query:
            return Answer(rows(*range(int(request.query["after"]) + 1, 8)[:3][::-1]))
        return Answer(rows(*range(int(request.query.get("before", 8)))[-3:][::-1]))

    api.default = newest_first
    assert ids(client.call("either_way", _all_pages=True).json) == [*range(7, -1, -1)]
    assert client.call("either_way").next_arguments == {"before": 5}
    assert client.call("either_way", before="5").next_arguments == {"before": 2}
    assert client.call("either_way", before="1").next_arguments == {"before": 0}


@pytest.mark.parametrize("echo, offer", [({"cursor": 2, "limit": 2}, {"cursor": 0}), ({}, None)])
def test_a_cursor_of_0_is_the_end_unless_it_names_a_place(client, api, echo, offer):
    api.default = Answer({"data": rows(2, 1), "meta": {"next": 0}, **echo})
    assert client.call("by_cursor").next_arguments == offer


def test_an_empty_range_is_passed(client, api):
    def filtered(request, _):
        start = int(request.query.get("offset", 0))
        return Answer([row for row in ROWS[start : start + SIZE] if row["id"] // SIZE in (1, 3)])

    api.default = filtered
    assert client.call("by_range", offset=10).next_arguments == {"offset": 15}
    assert ids(client.call("by_range", _all_pages=True).json) == [*range(5, 10), *range(15, 20)]


@pytest.mark.parametrize("length, is_whole", [(0, True), (15, False), (103, False)])
def test_an_empty_range_that_may_have_been_capped_is_not_passed_in_silence(
    client, api, length, is_whole
):
    def capped(request, _):
        start = int(request.query.get("offset", 0))
        return Answer(rows(*(n for n in range(length)[start : start + 10] if n >= 10)))

    api.default = capped
    assert ("These are all" in client.call("by_range", limit=100, _all_pages=True).text) == is_whole


@pytest.mark.parametrize("fault", [Answer(status=500), None])
def test_a_list_that_seems_empty_is_doubted_if_the_last_look_fails(client, api, fault):
    api.default = lambda request, _: fault if request.query.get("offset") == "10" else Answer([])
    said = client.call("by_range", limit=100, _all_pages=True).text
    assert "incomplete" in said and "go on" not in said


def test_an_empty_list_may_be_left_out_beside_other_lists(client, api):
    api.default = Answer({"schemas": ["urn:list"], "totalResults": 0})
    assert "These are all 0 items" in client.call("by_offset", _all_pages=True).text


def test_a_page_that_is_refused_after_the_last_link_is_not_offered(client, api):
    last = Answer(rows(1), headers={"X-Total-Count": "9", "Link": '</page>; rel="first"'})
    api.queue = [last, Answer({"message": "Only the first results are available"}, 422)]
    result = client.call("by_page", _all_pages=True)
    assert "it has 1 of 9" in result.text and not result.failed and not result.next_arguments


@pytest.mark.parametrize("end, is_whole", [({"resume": "b"}, False), ({"has_more": False}, True)])
def test_a_full_page_with_no_place_for_its_cursor_is_doubted(client, api, end, is_whole):
    api.default = Answer({"data": ROWS[:20], **end})
    assert ("These are all" in client.call("by_cursor", _all_pages=True).text) == is_whole


def test_ending_before_is_never_sent_with_starting_after(client, api):
    def backwards(request, _):
        end = int(request.query["ending_before"])
        return Answer({"data": rows(*range(end)[-2:]), "has_more": end > 2})

    api.default = backwards
    assert ids(client.call("by_stripe", ending_before="5", _all_pages=True).json) == [*range(5)]
    assert all("starting_after" not in each.query for each in api.seen)


def test_a_masked_cursor_goes_by_a_token(client, api):
    api.default = lambda *_: Answer([{"token": f"hunter{len(api.seen)}-real"}])
    arguments = {}
    for _ in range(3):
        result = client.call("by_secret", **arguments)
        arguments = result.next_arguments
        assert "hunter" not in result.text and set(arguments) == {"_page"}
    assert [each.query.get("after") for each in api.seen] == [None, "hunter1-real", "hunter2-real"]


def test_the_store_holds_no_credential_and_no_masked_cursor(project, api):
    key, secret = add_key(project, "bob"), "the-api-key-123"
    link = f"/url?at=5&key={secret}&access_token={secret}"
    api.queue = [Answer({"data": ROWS[:1], "next": link}), Answer([{"token": "hunter2-real"}])]
    with project.http(api, token=secret, auth="keys") as server:
        client = server.client(key)
        assert client.call("by_url").next_arguments["_page"]
        client.call("by_secret", **client.call("by_secret").next_arguments)
    files = [
        each for each in project.folder.parent.rglob("*") if re.search(r"\.(db|sqlite)", each.name)
    ]
    stored = b"".join(each.read_bytes() for each in files)
    assert b"/url?at=5" in stored and secret.encode() not in stored and b"hunter" not in stored
    assert api.seen[-1].query["after"] == "hunter2-real"


def test_all_pages_share_one_deadline(client, api):
    def late(*_):
        time.sleep(0.1)
        return Answer({"data": rows(len(api.seen)), "meta": {"next": str(len(api.seen))}})

    # Each page is in time, but one second can't hold eleven of them.
    api.queue = [late] * 20
    result = client.call("slowly", _all_pages=True, _select="length(data)")
    assert result.failed and int(result.body) < 11
    assert result.next_arguments["cursor"] == result.body
