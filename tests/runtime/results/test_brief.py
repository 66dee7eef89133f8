"""`brief`: a long reply is shown in short, never misleads, and can be read whole."""

import base64
import json
import random

import pytest
from xmcpgen.runtime.results.brief.tables import as_table

from tests.support.api import Answer
from tests.support.documents import TEXT, document, operation, parameter, record
from tests.support.projects import generate, init

ID = parameter("id", "path", required=True)
BYTES = {**TEXT, "format": "byte"}
BOARD = record(name=TEXT, note=TEXT, owners={"type": "array", "items": record(login=TEXT)})
PAGED = {"style": "cursor", "argument": "after", "items": "data", "next": "next"}
SPEC = document(
    {
        "GET /posts": operation("posts", resource="acme://posts"),
        "POST /posts": operation("add_post", body=record(data=TEXT, author=TEXT)),
        "GET /posts/{id}": operation("post", ID),
        "GET /whole": operation("whole", brief=False),
        "GET /titles": operation("titles", brief=["title", "author.login"]),
        "GET /paged": operation("paged", parameter("after"), pagination=PAGED),
        "GET /typed": operation("typed", output_schema=True),
        "GET /boards/{id}": operation("board", ID),
        "PATCH /boards/{id}": operation("edit_board", ID, body=BOARD),
        "GET /charts/by-id/{id}": operation("chart", ID, reply=record(chart=record(id=TEXT))),
        "POST /charts/save": operation("save_chart", body=record(chart={"type": "object"})),
        "GET /rules": operation("rules"),
        "PUT /rules": operation("set_rules", body={"type": "array", "items": BOARD}),
        "GET /files/{id}": operation("file", ID, mask=["pin"]),
        "PUT /files/{id}": operation("save_file", ID, body=record(content=BYTES)),
        "GET /secret": operation("secret", reply=record(data={"additionalProperties": BYTES})),
    },
    mcp={"brief": True, "select": True},
)
CUSTOM = '''
from .runtime.extend import tool


@tool(read_only=True, select=True)
async def authors(api) -> list:
    """Lists the authors."""
    return [post["author"] for post in await api.posts()]
'''
TOKEN = "secret-token-1234"
AUTHOR = {"id": 7, "login": "ann", "email": "ann@acme.example", "bio": "Writes a lot. " * 20}
BY_ANN = {"id": 7, "login": "ann"}


def posts(count=10, **more):
    return [{"id": n, "title": f"Post {n}", "author": AUTHOR, **more} for n in range(count)]


def records_of(table):
    """The items that a table stands for, by their columns."""
    if isinstance(table, list):
        return table
    rows = table.get("_items") or [
        dict(zip(table["_columns"], r, strict=True)) for r in table["_rows"]
    ]
    return [table.get("_every_item", {}) | row for row in rows]


def encoded(text):
    return base64.b64encode(text.encode()).decode()


@pytest.fixture(scope="module")
def project(folder):
    return generate(folder, SPEC, custom=CUSTOM)


@pytest.fixture(scope="module")
def client(project, module_api):
    with project.stdio(module_api, token=TOKEN, max_result_chars=8000) as client:
        yield client


@pytest.fixture
def shown(client, api):
    def shown(reply, tool="posts", **arguments):
        api.default = Answer(reply)
        return client.call(tool, **arguments)

    return shown


@pytest.fixture
def trimmed(shown):
    """What becomes of these fields of a record that is long enough to be shown in brief."""

    def trimmed(**fields):
        result = shown({"id": 1, **fields, **{f"unset_{n}": None for n in range(400)}}).json
        return {key: value for key, value in result.items() if key != "id"}

    return trimmed


def test_a_list_is_a_table_and_its_whole_is_kept(shown, client):
    result = shown(reply := posts(due=None))
    assert result.json == {
        "_every_item": {"author.id": 7, "author.login": "ann"},
        "_columns": ["id", "title"],
        "_rows": [[n, f"Post {n}"] for n in range(10)],
    }
    assert "Brief: without empty values; details of author." in result.text
    assert client.call("read_result", **result.next_arguments).json == reply


def test_false_and_zero_are_values(trimmed):
    values = {"paid": False, "count": 0, "rate": 0.0, "gaps": [1, None, ""], "found": []}
    assert trimmed(**values, note="", extra={}) == values


def test_an_empty_setting_is_a_value(trimmed):
    spec = {"volumes": [{"name": "tmp", "emptyDir": {}}], "labels": {"control-plane": ""}}
    assert trimmed(spec=spec) == {"spec": spec}


def test_numbers_keep_their_digits(shown):
    items = ",".join(f'{{"id":{10**30 + n},"price":1.10,"due":null}}' for n in range(60))
    body = shown(f"[{items}]".encode()).body
    assert '"price":1.10' in body and f"[{10**30 + 59}]" in body


def test_only_links_that_say_nothing_new_are_dropped(trimmed, api):
    own = f"{api.url}/posts/1"
    wanted = {
        "download_url": f"{own}/data",
        "invoice_url": f"{own}/invoice.pdf",
        "next_url": f"{own}/more",
        "project_url": f"{api.url}/projects/9",
        "callback_url": "https://hooks.example/posts/1",
    }
    links = {"self": {"href": own}, "likes": {"href": f"{own}/likes"}}
    assert trimmed(url=own, likes_url=f"{own}/likes", _links=links, **wanted) == wanted


def test_links_may_end_with_their_format(trimmed):
    uris = {"likes": "/posts/1/Likes.json", "media": "/posts/1/Media.json"}
    shown = trimmed(uri="/posts/1.json", subresource_uris=uris)
    assert shown == {"subresource_uris": {"media": uris["media"]}}


def test_a_reference_keeps_its_amounts(trimmed):
    line = {"id": 5, "name": "Widget", "quantity": 3, "price": "19.99", "active": False}
    assert trimmed(line={**line, "url": "/lines/5", "detail": "x" * 100}) == {"line": line}


@pytest.mark.parametrize(
    "fields",
    [
        {"url": "https://pay.example/checkout/1"},
        {"url": "/exports/march"},
        {"url": "/files/1", "filename": "a.zip"},
    ],
)
def test_a_url_that_may_be_the_answer_stays(trimmed, fields):
    assert trimmed(**fields) == fields


def test_a_reference_keeps_its_state_and_message(trimmed):
    told = {"id": 5, "name": "Failed", "status": "failed", "error_message": "No room"}
    state = {**told, "detail": "x" * 100}
    assert trimmed(state=state) == {"state": state}
    assert trimmed(state={**state, "url": "/states/5"}) == {"state": told}


@pytest.mark.parametrize(
    "wrap",
    [
        lambda users: {"data": users},
        lambda users: {"id": 1, "result": users},
        lambda users: [{"node": each} for each in users],
    ],
)
def test_what_was_asked_for_is_no_reference(shown, wrap):
    users = [{**AUTHOR, "id": n, "url": f"/users/{n}"} for n in range(10)]
    assert AUTHOR["bio"] in shown(wrap(users)).body


def test_a_table_is_exact_about_types_and_separators():
    generator = random.Random(1)
    values = [1, True, "1", 0, False, "null", 'a,"b"\n|', [1], [True], 1.5]
    for _ in range(300):
        choices = {key: generator.sample(values, generator.randint(1, 2)) for key in "abcdefgh"}
        share = generator.choice([0.2, 0.9, 1])
        items = [
            {k * 9: generator.choice(v) for k, v in choices.items() if generator.random() < share}
            for _ in range(6)
        ]
        table, has_gaps = as_table(items)
        rows = records_of(table)
        rebuilt = [{key: v for key, v in row.items() if v is not None} for row in rows]
        assert json.dumps(rebuilt, sort_keys=True) == json.dumps(items, sort_keys=True)
        assert has_gaps == (rows != rebuilt)


def test_a_column_that_copies_another_is_stated_once():
    table, _ = as_table([{"state_id": f"{n:032}", "state": {"id": f"{n:032}"}} for n in range(9)])
    assert table["_columns"] == ["state_id"] and table["_same_as"] == {"state.id": "state_id"}


def test_a_key_with_a_dot_is_not_a_path():
    table, _ = as_table([{"first.second": n, "first": {"second": -n}} for n in range(9)])
    assert table["_columns"] == ['"first.second"', "first.second"]


@pytest.mark.parametrize(
    ("tool", "reply"),
    [
        ("posts", posts(3, due=None)),
        ("posts", {"id": 1, "text": "Long. " * 500, "due": None}),
        ("whole", posts()),
        ("rules", posts()),
    ],
)
def test_these_stay_as_they_are_with_no_note(shown, tool, reply):
    assert json.loads(shown(reply, tool).text) == reply


def test_a_table_that_leaves_nothing_out_has_no_note(shown):
    reply = [{"number": n, "description": "Same"} for n in range(100)]
    assert records_of(json.loads(shown(reply).text)) == reply


def test_an_error_is_whole(client, api):
    api.default = Answer(posts(), status=422)
    assert json.loads(client.call("posts").body) == posts()


def test_what_a_write_takes_back_is_whole(shown):
    board = {"id": 1, "note": "", "owners": [AUTHOR] * 3}
    reply = {"data": {**board, "viewers": [AUTHOR] * 2, "editors": [AUTHOR] * 2}}
    shortened = {"viewers": [BY_ANN] * 2, "editors": [BY_ANN] * 2}
    assert shown(reply, "board", id="1").json == {"data": board | shortened}


def test_a_free_form_object_that_a_write_takes_is_whole_at_any_path(shown):
    chart = {"id": 1, "panels": posts(due=None)}
    assert shown({"chart": chart}, "chart", id="1").json == {"chart": chart}


def test_a_table_is_not_written_back(shown, client, api):
    result = client.call("save_chart", chart={"panels": shown(posts()).json})
    assert "chart.panels: this is a table" in result.text and len(api.seen) == 1


def test_a_post_to_a_collection_takes_nothing_back(shown):
    assert "_rows" in shown({"data": posts()}).json["data"]


def test_a_list_names_the_fields_to_show(shown):
    result = shown({"total": 10, "data": posts()}, "titles")
    assert result.json["total"] == 10 and "only title, author.login." in result.text
    assert records_of(result.json["data"])[3] == {"title": "Post 3", "author.login": "ann"}


def test_a_list_that_fits_nothing_hides_no_reply(shown):
    reply = [{"id": n, "by": AUTHOR} for n in range(10)]
    assert records_of(shown(reply, "titles").json)[3] == {"id": 3, "by.id": 7, "by.login": "ann"}


def test_select_and_custom_tools_see_the_whole(shown):
    assert shown(posts(), _select="[0].author").json == AUTHOR
    assert shown(posts(), "authors", _select="[0].email").json == AUTHOR["email"]


def test_a_resource_is_whole(client, api):
    api.default = Answer(posts())
    (content,) = client.ask("resources/read", {"uri": "acme://posts"})["contents"]
    assert json.loads(content["text"]) == posts()


def test_structured_content_keeps_its_shape(shown):
    structured = shown({"data": posts()}, "typed")["structuredContent"]
    assert structured["data"] == posts(author=BY_ANN) and "read_result" in structured["_notes"]


def test_a_long_view_is_cut_and_ends_with_the_next_page(shown, client):
    result = shown({"data": posts(700), "next": "c2"}, "paged")
    assert "Whole reply" in result.text
    rows = result.json["data"]["_rows"]
    result = client.call("read_result", **result.next_arguments)
    assert rows + result.json == [[n, f"Post {n}"] for n in range(700)]
    assert result.next_arguments == {"after": "c2"}


@pytest.mark.parametrize("more", [{"due": None}, {}])
def test_select_on_a_cut_view_sees_the_reply(shown, client, more):
    result = shown([{"id": n, "description": f"Post {n}", **more} for n in range(700)])
    handle = result.next_arguments["result"]
    assert client.call("read_result", result=handle, _select="length(@)").json == 700


def test_brief_results_evict_only_each_other(shown, client):
    cut, oldest = shown(posts(700), "whole").next_arguments, shown(posts()).next_arguments
    newest = [shown(posts()).next_arguments for _ in range(120)][-1]
    failed = [client.call("read_result", **each).failed for each in (cut, oldest, newest)]
    assert failed == [False, True, False]


def test_without_a_limit_nothing_is_left_out(project, api):
    api.default = Answer(posts())
    with project.stdio(api, max_result_chars=0) as client:
        assert json.loads(client.call("posts").text) == posts()


def test_the_call_command_says_how_to_see_the_whole(project, api):
    api.default = Answer(posts())
    ran = project.run("call", "posts", "{}", api=api)
    assert "_rows" in json.loads(ran.stdout)
    assert "MAX_RESULT_CHARS=0" in ran.stderr and "read_result" not in ran.stderr


def test_a_reply_that_names_another_encoding_is_believed(shown):
    reply = {"encoding": "utf-8", "content": "YWJj"}
    assert shown(reply, "file", id="a").json == reply


@pytest.mark.parametrize(("own", "is_brief"), [(None, True), ({"brief": False}, False)])
def test_init_drafts_it_unless_the_document_decides(tmp_path, own, is_brief):
    project = init(
        tmp_path, document({"GET /posts": operation("list_posts", exposed=None)}, mcp=own)
    )
    (catalog,) = project.folder.glob("src/*/tools.json")
    (tool,) = json.loads(catalog.read_text())["tools"]
    assert tool["select"] and tool.get("brief", False) == is_brief


def test_decoded_text_can_be_written_straight_back(shown, client, api):
    content = encoded("\ufeffя = 1\r\n")
    result = shown({"content": content[:8] + "\n" + content[8:]}, "file", id="a")
    assert result.json == {"content": {"text": "\ufeffя = 1\r\n"}}
    client.call("save_file", id="a", **result.json)
    assert api.seen[-1].json == {"content": content}


def test_a_file_in_a_brief_reply_is_saved_from_the_whole_reply(project, api, tmp_path):
    api.default = Answer(posts(due=None, image="iVBORw0KGgo="))
    with project.stdio(api, files_dir=tmp_path) as client:
        result = client.call("posts")
        handle = result.next_arguments["result"]
        assert f'{{"result":"{handle}","path":"[0].image","decode_base64":true' in result.text
        client.call("read_result", result=handle, path="[0].image", decode_base64=True, save="a")
    assert (tmp_path / "a").read_bytes() == b"\x89PNG\r\n\x1a\n"


def test_the_schema_or_the_reply_says_what_is_base64(shown):
    text, binary = encoded("Hello"), base64.b64encode(b"\x89PNG\0").decode()
    reply = {"data": {"a": text, "b": binary}, "other": text}
    assert shown(reply, "secret").json == {**reply, "data": {"a": {"text": "Hello"}, "b": binary}}
    assert shown({"encoding": "base64", "content": text}).json["content"] == {"text": "Hello"}


def test_masked_text_is_not_written_back(shown, client):
    result = shown({"content": encoded("DB_PASSWORD=hunter2x\n")}, "file", id="a")
    assert "Secrets are masked in: content." in result.text
    assert client.call("save_file", id="a", **result.json).failed
