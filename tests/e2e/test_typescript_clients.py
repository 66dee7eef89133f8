"""Both official TypeScript SDKs sign in under a path prefix, on two replicas."""

import json
import os
import subprocess
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import urlencode

import pytest
from redis import Redis

from ..support.accounts import AccountsApi, accounts_document
from ..support.mounting import mounted
from ..support.projects import generate
from ..support.provider import SECRET, browse
from ..support.round_robin import RoundRobin
from .conftest import program


@pytest.mark.parametrize("sdk", ["@modelcontextprotocol/sdk", "@modelcontextprotocol/client"])
def test_it_signs_in_and_survives_parallel_refreshes(sdk, redis, tmp_path):
    assert "NODE_PATH" in os.environ, "`make e2e` installs the SDKs, and sets NODE_PATH"
    project = generate(tmp_path, accounts_document(token_check="whoami"), "--hosting")
    with ExitStack() as stack:
        api, front = stack.enter_context(AccountsApi()), stack.enter_context(RoundRobin())
        settings = {
            "auth": "login",
            "login_with": "api_oauth",
            "login_client_id": "mcp",
            "public_url": f"{front.url}/tools",
            "secret": SECRET,
            "redis_url": redis.url,
        }
        front.replicas = [stack.enter_context(mounted(project, api, **settings)) for _ in "ab"]
        for replica in front.replicas:
            replica.base = replica.base.removesuffix("/tools")
        script = Path(__file__).with_name("typescript_client.cjs")
        command = [program("node"), script, sdk, f"{front.url}/tools/mcp", "list_notes"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        client = stack.enter_context(subprocess.Popen(command, **pipes))
        stack.callback(client.kill)
        store = stack.enter_context(Redis.from_url(redis.url))

        print(urlencode(browse(client.stdout.readline().strip())), file=client.stdin)
        for _ in range(5):
            print(file=client.stdin, flush=True)
            outcome = json.loads(client.stdout.readline())
            assert outcome["succeeded"] == 10 and outcome["refreshes"] > 1
            # An hour passes: the refresh token that the client kept must still be good.
            store.delete(*store.keys("*:grace:*"))
    assert len(api.sent_to("/authorize")) == 1
