"""Search by meaning. The tests that need the default model are skipped where it can't be had."""

import os
import shutil
import signal
import subprocess
import threading
from pathlib import Path

import pytest

from tests.support.api import Answer
from tests.support.documents import document, operation
from tests.support.projects import eventually, generate

HUB = {
    name: value
    for name, value in os.environ.items()
    if name.upper().startswith(("HF_", "SSL_CERT_")) or name.upper().endswith("_PROXY")
}
OPERATIONS = {
    "POST /orders/{id}/refund": operation("refundOrder", title="Refund an order"),
    "GET /staff": operation("listEmployees", title="List employees", aliases=["weather"]),
    "GET /forecast": operation("getForecast", title="Get the weather forecast"),
    "POST /machines/{id}/reboot": operation("rebootMachine", title="Reboot a machine"),
    "GET /r7": operation("reportSeven", intent_examples=["Which cars need repairs?", "Reboot"]),
    "GET /rooms": operation("listRooms", description="空いている部屋を探す"),
    "GET /salaries": operation("listSalaries", title="List salaries"),
}
SHORT_WAIT = "from acme_mcp.runtime.search import meaning; meaning.FETCH_WAIT_SECONDS = 1"


def found(client, query):
    return [hit["name"] for hit in client.call("search_tools", query=query).json]


@pytest.fixture(scope="module")
def project(folder):
    return generate(folder, document(OPERATIONS))


@pytest.fixture(scope="module")
def with_model(project, folder):
    """Settings for the default model, with a cache of vectors that no other test run shares."""
    settings = {"search_model": None, "plain": {**HUB, "HF_ASSETS_CACHE": str(folder / "vectors")}}
    command, environment = [*project.command, "prepare"], project.environment(**settings)
    try:
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)
    except subprocess.TimeoutExpired:
        pytest.skip("the model's download is too slow")
    if done.returncode:
        from huggingface_hub import try_to_load_from_cache

        repository, revision = default_model()
        is_here = try_to_load_from_cache(repository, "tokenizer.json", revision=revision)
        assert not is_here, done.stderr
        pytest.skip(done.stderr)
    return settings


def default_model():
    from xmcpgen.runtime.config.settings import Settings

    return Settings.model_fields["search_model"].default.split("@")


@pytest.fixture
def hub(api, tmp_path):
    """Settings for a hub on loopback, of which nothing is cached."""
    plain = {"HF_ENDPOINT": api.url, "HF_HOME": str(tmp_path)}
    return {"tool_mode": "search", "search_model": None, "plain": plain}


@pytest.fixture(scope="module")
def client(project, with_model):
    with project.stdio(tool_mode="search", tool_denylist="list_salaries", **with_model) as client:
        yield client


@pytest.mark.parametrize(
    ("query", "first"),
    [
        ("give the buyer their money back", "refund_order"),
        ("who works here", "list_employees"),
        ("will it rain tomorrow", "get_forecast"),
        ("broken vehicles", "report_seven"),
        ("部屋はありますか", "list_rooms"),
        ("weather", "list_employees"),
        ("reboot!", "report_seven"),
        ("restart the computer " * 500, "reboot_machine"),
    ],
    ids=lambda value: value[:20],
)
def test_meaning_ranks_and_an_exact_phrase_still_wins(client, query, first):
    assert found(client, query)[0] == first


def test_a_removed_tool_is_not_found_by_meaning(client):
    hits = found(client, "how much are people paid")
    assert len(hits) == len(OPERATIONS) - 1 and "list_salaries" not in hits


def test_only_changed_tools_are_embedded_again_and_the_hub_is_not_asked(with_model, tmp_path, api):
    changed = {**OPERATIONS, "GET /staff": operation("listEmployees", title="List the staff")}
    project = generate(tmp_path, document(changed))
    plain = {**with_model["plain"], "HF_ENDPOINT": api.url}
    for count in (1, 0):
        assert (
            f"embedded: {count}." in project.run("prepare", search_model=None, plain=plain).stdout
        )
    assert not api.seen


def test_a_folder_is_a_model_and_a_broken_cache_is_done_without(project, with_model, tmp_path):
    from huggingface_hub import try_to_load_from_cache

    repository, revision = default_model()
    tokenizer = try_to_load_from_cache(repository, "tokenizer.json", revision=revision)
    model = shutil.copytree(Path(tokenizer).parent, tmp_path / "my model")
    settings = {"search_model": model, "plain": {"HF_HOME": str(model / "tokenizer.json")}}
    with project.stdio(tool_mode="search", **settings) as client:
        assert found(client, "who works here")[0] == "list_employees"
    assert "Can't keep the vectors" in project.run("prepare", status=1, **settings).stderr


def test_search_goes_on_by_words_if_the_models_process_dies(project, with_model):
    with project.http(tool_mode="search", **with_model) as server:
        assert found(server.client(), "who works here")[0] == "list_employees"
        os.kill(child_of(server.process), signal.SIGKILL)
        assert found(server.client(), "refund") == ["refund_order"]
        assert "by words only" in eventually(lambda: server.log.partition("WARNING")[2])


@pytest.mark.parametrize("model", [None, "/no/such/folder", "."])
def test_without_a_model_search_goes_by_words_and_says_so_once(project, hub, api, model):
    api.default = Answer(status=404)
    settings = {**hub, "search_model": model}
    with project.http(**settings) as server:
        assert [found(server.client(), "refund") for _ in range(3)] == [["refund_order"]] * 3
        eventually(lambda: "by words only" in server.log)
        assert server.log.count("WARNING") == 1
    assert "can't be used" in project.run("prepare", status=1, **settings).stderr
    assert all("refund" not in each.target and not each.body for each in api.seen)


def test_a_missing_extra_is_named(project, hub):
    without = project.patched("import sys; sys.modules['onnxruntime'] = None")
    assert '".[search]"' in without.run("prepare", status=1, **hub).stderr


def test_a_stalled_hub_holds_up_neither_listing_nor_search_nor_exit(project, hub, api):
    released = threading.Event()
    api.default = lambda *_: released.wait(60) and None
    try:
        with project.patched(SHORT_WAIT).stdio(**hub) as client:
            eventually(lambda: api.seen)
            assert "search_tools" in client.tools()
            assert found(client, "refund") == ["refund_order"]
            status = Path(f"/proc/{child_of(client.process)}/stat")
            client.process.stdin.close()
            assert client.process.wait(5) == 0
            eventually(lambda: has_ended(status), 5)
    finally:
        released.set()


def child_of(process):
    if not (threads := list(Path(f"/proc/{process.pid}/task").glob("*/children"))):
        pytest.skip("processes are read from Linux's /proc")
    (child,) = (pid for each in threads for pid in each.read_text().split())
    return int(child)


def has_ended(status):
    try:
        return ") Z " in status.read_text()
    except OSError:
        return True
