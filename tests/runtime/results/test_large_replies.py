"""Large replies, and selections that would make one, stay within bounds of memory."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.api import Answer
from tests.support.documents import document, operation
from tests.support.projects import generate, peak_megabytes


@pytest.fixture(scope="module")
def project(folder):
    return generate(folder, document({"GET /a": operation("read", select=True)})).cold()


def rows(count):
    return json.dumps({"items": [{"name": f"row {n}", "note": "x" * 70} for n in range(count)]})


def test_a_selection_cant_build_far_more_than_the_reply(project, api):
    api.default = Answer(rows(3000))
    copies = f"[{','.join('@' * 150)}]"
    with project.stdio(api) as client:
        for expression in (
            "join(to_string(@), items[].name)",
            "@" + "|to_string([@])" * 40,
            copies,
            f"to_string({copies})",
            f"items[].['{'y' * 900}',@,@,@,@,@,@,@,@,@,@,@,@,@,@,@,@,@,@,@,@]",
        ):
            result = client.call("read", _select=expression)
            assert not result.failed and "builds far more" in result.text, expression
        names = client.call("read", _select="join(',', items[:3].name)").json
        assert names == "row 0,row 1,row 2" and peak_megabytes(client.process) < 200


def test_many_large_replies_at_once(project, api):
    api.default = Answer(rows(280_000).encode())
    with project.http(api) as server, ThreadPoolExecutor(12) as pool:
        results = list(pool.map(lambda _: server.client().call("read"), range(12)))
        assert all(each.json["items"][0]["name"] == "row 0" for each in results)
        assert peak_megabytes(server.process) < 450
