"""Real clients call a generated server with its default settings. `make clients` runs this."""

import json
import re

import pytest

from tests.support.api import Answer
from tests.support.documents import INTEGER, document, operation, parameter, record
from tests.support.projects import generate

from .agents import ClaudeCode, Codex, CodexScripts

PAGES = {"style": "page", "argument": "page", "first": 1, "items": "rows"}
SPEC = document(
    {
        "GET /rows": operation("rows"),
        "GET /typed": operation("typed", reply=record(total=INTEGER), output_schema=True),
        "GET /paged": operation("paged", parameter("page", schema=INTEGER), pagination=PAGES),
        "DELETE /rows": operation("wipe", requires_confirmation=True),
    }
)
FILLERS = {
    "prose": {"text": "the quick brown fox jumps over the lazy dog " * 3},
    "dense": dict.fromkeys("abcdefghijklmnop", ""),
    "escaped": {"json": json.dumps(json.dumps(dict.fromkeys("abcdefgh", "")))},
    "chinese": {"text": "这是一个很长的中文句子，没有空格。" * 4},
    "emoji": {"text": "🙂🚀" * 25},
}
COUNT = 500


@pytest.fixture(scope="module")
def project(folder):
    return generate(folder, SPEC)


@pytest.fixture(params=[ClaudeCode, Codex, CodexScripts])
def run(request, tmp_path, project, api):
    return lambda script, **settings: request.param(tmp_path, project, api, **settings).run(script)


def rows(filler, status=200):
    listed = [{"id": f"row-{n}.", **FILLERS[filler]} for n in range(COUNT)]
    return Answer(json.dumps({"rows": listed}, ensure_ascii=False), status)


def unescaped(text):
    """Notes may be shown inside JSON."""
    return text.replace('\\"', '"')


def to_the_end(tool, **arguments):
    """Does as the notes say, and returns all that the model was shown."""
    shown = [(yield tool, arguments)]
    while found := re.search(r"call read_result with (\{.*?\})", unescaped(shown[-1])):
        shown.append((yield "read_result", json.loads(found[1])))
    return shown


def rows_seen(shown):
    """In order. A client may show a result twice over, as text and as structured content."""
    return [int(n) for text in shown for n in dict.fromkeys(re.findall(r"row-(\d+)\.", text))]


@pytest.mark.parametrize(("tool", "status"), [("rows", 200), ("typed", 200), ("rows", 422)])
def test_following_the_notes_shows_every_row_once(run, api, tool, status):
    seen = {}

    def script():
        for filler in FILLERS:
            api.default = rows(filler, status)
            seen[filler] = yield from to_the_end(tool)

    run(script())
    assert seen.keys() == FILLERS.keys()
    for filler, shown in seen.items():
        assert rows_seen(shown) == [*range(COUNT)], filler
        assert f"the first {len(rows_seen(shown[:1]))} of {COUNT} items" in shown[0], filler
        assert not re.search("truncated|omitted", "".join(shown)), filler


def test_the_next_page_comes_after_the_rest_of_this_one(run, api):
    api.default = rows("prose")
    *earlier, last = map(unescaped, run(to_the_end("paged", page=1)))
    assert earlier and '{"page":2}' not in "".join(earlier)
    assert '{"page":2}' in last


def test_with_nobody_present_the_model_hears_that_nobody_may_have_been_asked(run, api):
    (shown,) = run(to_the_end("wipe"))
    assert "may not have been shown" in shown and "CONFIRM=token" in shown
    assert not api.seen


def test_a_token_confirms_where_nobody_is_present(run, api):
    def script():
        question = unescaped((yield "wipe", {}))
        sent_unasked.extend(api.seen)
        yield "wipe", {"confirmation_token": re.search(r'_token": "(\w+)"', question)[1]}

    sent_unasked = []
    run(script(), confirm="token")
    assert not sent_unasked and api.only.method == "DELETE"
