"""Two replicas on a real Redis."""

import asyncio
import json
import re
from collections import Counter
from pathlib import Path

import aiohttp
import pytest

from ..support.api import Answer
from ..support.clients import MODERN, HttpClient, agree
from ..support.gateway import check_gateway
from ..support.hosted import SPEC, add_key
from ..support.projects import generate
from ..support.round_robin import RoundRobin

CALLERS, CALLS_EACH, MOST_SECONDS = 200, 100, 480


@pytest.fixture(scope="module")
def project(folder):
    return generate(folder, SPEC, "--hosting")


def test_one_limit_and_one_confirmation(project, redis, api):
    settings = {"auth": "keys", "redis_url": redis.url, "rate_limit": "6/hour,100/day"}
    key = add_key(project, "ann", "--scope", "write", redis_url=redis.url)
    assert "ann" in project.run("keys", "list", redis_url=redis.url).stdout
    with (
        project.http(api, **settings) as one,
        project.http(api, **settings) as other,
        RoundRobin() as front,
    ):
        front.replicas = [one, other]
        client = HttpClient(f"{front.url}/mcp", MODERN, agree, key)
        assert not client.call("delete_pet", id="1").failed
        assert one.audited(outcome="unconfirmed") and other.audited(outcome="ok")
        assert [client.attempt("list_pets").status_code for _ in range(5)] == [200] * 3 + [429] * 2
        redis.process.kill()
        assert client.attempt("list_pets").status_code == 503
    assert len(api.seen) == 4


def test_the_cloud_gateway_on_redis(redis, api, tmp_path):
    check_gateway(tmp_path, api, redis.url)


def megabytes(server):
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s+(\d+)", status)[1]) / 1024


def echo(request, _):
    """Says whose token it saw without quoting it, and tries to leave a cookie."""
    who = request.headers["Authorization"].rpartition("-")[2]
    return Answer({"ok": True, "scopes": "write", "who": who}, headers={"Set-Cookie": f"who={who}"})


async def load(replicas, on_call):
    """Every tenth call is a write. Returns the names of the writes that were reported done."""
    done, lost, made = [], [], 0
    builder = HttpClient("", MODERN, None, None)

    async def caller(session, who):
        nonlocal made
        for number in range(CALLS_EACH):
            name, writes = f"{who}.{number}", (who + number) % 10 == 0
            params = (
                {"name": "add_pet", "arguments": {"name": name}} if writes else {"name": "pets"}
            )
            message = builder.message("tools/call", params)
            headers = {**builder.headers(message), "Authorization": f"Bearer token-{who}"}
            on_call(made := made + 1)
            try:
                url = replicas[(who + number) % len(replicas)].url
                async with session.post(url, json=message, headers=headers) as response:
                    result = (await response.json())["result"]
            except aiohttp.ClientError:
                lost.append(name)
                continue
            assert json.loads(result["content"][0]["text"])["who"] == str(who)
            done.extend([name] * writes)

    connector = aiohttp.TCPConnector(limit=0)
    async with asyncio.timeout(MOST_SECONDS), aiohttp.ClientSession(connector=connector) as session:
        await asyncio.gather(*(caller(session, who) for who in range(CALLERS)))
    return done, lost


def test_many_callers_and_a_replica_that_dies(project, redis, api):
    api.default = echo
    settings = {"auth": "forward", "redis_url": redis.url}
    with project.http(api, **settings) as one, project.http(api, **settings) as other:
        replicas, memory = [one, other], {}

        def on_call(count):
            if count in (5_000, 18_000):
                memory[count] = [megabytes(each) for each in replicas]
            if count == 18_000:
                replicas.pop().process.kill()

        done, lost = asyncio.run(load(replicas, on_call))
    writes = [each for each in api.seen if each.method == "POST"]
    received = Counter(each.query["name"] for each in writes)
    print(f"\nMB by call: {memory}; {len(done)} writes done; {len(lost)} calls lost in the kill")
    assert set(received.values()) == {1} and set(done) <= set(received) <= {*done, *lost}
    assert 0 < len(lost) <= CALLERS
    assert all(
        w.headers["Authorization"] == f"Bearer token-{w.query['name'].split('.')[0]}"
        for w in writes
    )
    assert not any(each.headers["Cookie"] for each in api.seen)
    assert all(late - early < 10 for early, late in zip(*memory.values(), strict=True))
