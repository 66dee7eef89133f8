"""`_select` shows an example that fits and explains a miss; escaped letters come as letters."""

import json

import jmespath
import pytest

from tests.support.api import Answer
from tests.support.documents import TEXT, document, operation, record
from tests.support.projects import generate

POST = record(body=TEXT, title=TEXT, id=TEXT)
POSTS = {"type": "array", "items": POST}
ONE, SHOWN = {"body": "b", "title": "t", "id": "1"}, {"id": "1", "title": "t"}
REPLIES = {
    "bare": (POSTS, [ONE], [SHOWN]),
    "wrapped": (record(meta=record(next=TEXT), data=POSTS), {"data": [ONE]}, [SHOWN]),
    "single": (POST, ONE, SHOWN),
    "enveloped": (record(post=POST), {"post": ONE}, SHOWN),
    "unknown": (None, None, None),
}
SPEC = document(
    {f"GET /{name}": operation(name, reply=each[0], select=True) for name, each in REPLIES.items()}
)


@pytest.fixture(scope="module")
def client(folder, module_api):
    with generate(folder, SPEC).stdio(module_api, max_result_chars=1000) as client:
        yield client


@pytest.mark.parametrize("name", REPLIES)
def test_the_example_fits_the_reply(client, name):
    said = client.tools()[name]["inputSchema"]["properties"]["_select"]["description"]
    example, (_, reply, wanted) = said.partition("such as ")[2][:-1], REPLIES[name]
    assert jmespath.search(example, reply) == wanted if wanted else not example


@pytest.mark.parametrize(
    ("reply", "expression", "said"),
    [
        ([ONE], "[].headline", "no headline in an object with the fields: body, title, id"),
        ([ONE], "[].{id: id, a: a, b: b}", "no a, b in an object"),
        ([ONE], "[?state == 'open']", "no state in"),
        ([ONE], "items[].id", "no items in a list (open it with []); each item is an object"),
        ({"data": [ONE]}, "[].id", "no [] in an object with the fields: data"),
        ({"data": [ONE]}, "[0]", "It is an object with the fields: data"),
        ({"data": [ONE]}, "length(items)", "no items in an object with the fields: data"),
        (
            [{"id": 1, "by": {"login": "a"}}],
            "[].by.id",
            "no id in an object with the fields: login",
        ),
    ],
)
def test_a_miss_names_the_fields_that_are_there(client, api, reply, expression, said):
    api.default = Answer(reply)
    assert said in client.call("unknown", _select=expression).text


def test_a_miss_can_be_mended_without_a_second_call(client, api):
    api.default = Answer([ONE])
    kept = client.call("bare", _select="[].headline").next_arguments
    assert client.call("read_result", **kept, _select="[].title").json == ["t"]
    assert len(api.seen) == 1


def test_a_field_that_only_some_items_have_is_no_miss(client, api):
    api.default = Answer([{"id": 1}, {"id": 2, "due": "May", "by": None}])
    assert client.call("bare", _select="[].[due, by.name][]").text == '["May"]'


def test_escaped_letters_are_shown_as_letters(client, api):
    value = ["Привет, мир 😀", "\\u0416", "a\u202eб", "\ud83d", '"ж"\n']
    api.default = Answer(json.dumps(value).encode(), headers={"Content-Type": "application/json"})
    result = client.call("unknown")
    assert result.body == r'["Привет, мир 😀", "\\u0416", "a\u202eб", "\ud83d", "\"ж\"\n"]'


def test_every_part_of_a_long_result_has_letters(client, api):
    value = [f"Привет {number}" for number in range(100)]
    api.default = Answer(json.dumps(value).encode(), headers={"Content-Type": "application/json"})
    first = client.call("unknown")
    second = client.call("read_result", **first.next_arguments)
    assert "\\u" not in first.body + second.body
    assert first.json + second.json == value
