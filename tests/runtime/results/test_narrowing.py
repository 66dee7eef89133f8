"""`_select` is right about numbers, and `find` looks everywhere."""

import json

import pytest

from tests.support.api import Answer
from tests.support.documents import document, operation
from tests.support.projects import generate

NUMBERS = """{
  "rows": [{"id": 9007199254740993, "p": 19.989999999999998}, {"id": 2, "p": 5.5}],
  "long": [0.1000000000000000000001, 0.1, 12345678901234567890.25],
  "huge": 1e999999999, "price": 10.50
}"""


@pytest.fixture(scope="module")
def client(folder, module_api):
    project = generate(folder, document({"GET /a": operation("read", select=True)}))
    with project.stdio(module_api, max_result_chars=2000) as client:
        yield client


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("[rows[0].p, price, rows[0].id]", "[19.989999999999998,10.50,9007199254740993]"),
        ("sum(rows[].p)", "25.49"),
        ("sum(rows[].to_number(p))", "25.49"),
        ("sum(rows[].id)", "9007199254740995"),
        ("sum(long)", "12345678901234567890.4500000000000000000001"),
        ("sum(`[0.1, 0.2]`)", "0.3"),
        ("[sum(`[]`), avg(`[]`), max(`[]`), sort(`[]`)]", "[0,null,null,[]]"),
        ("[avg(rows[].p), avg(`[1, 2]`)]", "[12.745,1.5]"),
        ("avg(rows[].id)", "4503599627370497.5"),
        ("[max(rows[].p), min(long)]", "[19.989999999999998,0.1]"),
        ("sort(long)[:2]", "[0.1,0.1000000000000000000001]"),
        (
            "[sort_by(rows, &p)[0].id, max_by(rows, &p).id, min_by(rows, &p).id]",
            "[2,9007199254740993,2]",
        ),
        ("[ceil(long[2]), floor(rows[0].p)]", "[12345678901234567891,19]"),
        ("abs(`-0.123456789012345678901234567890123`)", "0.123456789012345678901234567890123"),
        ("[type(long[0]), type(price), type(huge)]", '["number","number","number"]'),
        ("[to_string(long[0]), to_string(price)]", '["0.1000000000000000000001","10.50"]'),
        ("to_number('12345678901234567890.25')", "12345678901234567890.25"),
        ("map(&to_number(@), ['007', 'NaN', '1_0', `true`])", "[7,null,null,null]"),
        ("rows[?p == `19.99` && p == `19.989999999999998`].id", "[9007199254740993]"),
        ("[rows[0].p >= `19.99`, rows[0].p < `19.99`, long[0] > long[1]]", "[true,false,true]"),
        ("long[?@ == `0.1000000000000000000001`]", "[0.1000000000000000000001]"),
        ("rows[?id == `9007199254740992`]", "[]"),
        ("[contains(rows[].p, `19.99`), contains(`[1]`, `true`)]", "[true,false]"),
        ("[rows[].p == `[19.99, 5.50]`, `[1]` != `[true]`]", "[true,true]"),
        ("""['`1`', `"a\\`b"`, sort(['b', 'a'])]""", '["`1`","a`b",["a","b"]]'),
    ],
)
def test_numbers_keep_their_value_and_digits(client, api, expression, expected):
    api.default = Answer(NUMBERS)
    assert client.call("read", _select=expression).text == expected


@pytest.mark.parametrize(
    "expression",
    ["sum(rows)", "ceil(huge)", "sort_by(rows, &nope)", "max_by(rows, nope)", "price > '1'"],
)
def test_what_is_no_number_is_never_counted_as_one(client, api, expression):
    api.default = Answer(NUMBERS)
    assert "_select failed" in client.call("read", _select=expression).text


def test_find_searches_every_list_text_and_field(client, api):
    failed = [{"why": "disk full" if n == 80 else "other"} for n in range(90)]
    log = "fine\n" * 90 + "Disk FULL again\n"
    run = {"jobs": {"failed": failed}, "log": log, "state": "disk full", "owner": "ann"}
    api.default = Answer({"passed": [{"why": "fine"}] * 1500, "run": run})
    handle = client.call("read").next_arguments["result"]
    assert client.call("read_result", result=handle, find="ann").json == {"owner": "ann"}
    found = client.call("read_result", result=handle, find="disk full")
    assert found.json == {
        "run": {"state": "disk full"},
        "run.jobs.failed": [failed[80]],
        "run.log": "Disk FULL again\n",
    }
    assert "in run.jobs.failed, at offset 80" in found.text


def test_find_gives_a_record_of_a_map_whole_by_its_key_or_its_content(client, api):
    records = {f"id-{n}": {"name": f"name-{n}", "about": "a b " * 60} for n in range(50)}
    api.default = Answer(json.dumps({"records": records}))
    handle = client.call("read").next_arguments["result"]
    for text in ("id-37", "name-37"):
        assert client.call("read_result", result=handle, find=text).json == {
            "id-37": records["id-37"]
        }
