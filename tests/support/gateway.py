"""The cloud gateway example, on whichever store two replicas share."""

from contextlib import ExitStack

import pytest

from .clients import LEGACY, MODERN, HttpClient, RpcError, agree
from .examples import example, serving
from .hosted import add_key
from .projects import EXAMPLES, save, vendor_document
from .provider import Provider, Registered
from .round_robin import RoundRobin


def check_gateway(folder, api, redis_url):
    spec = vendor_document("hostinger.json")
    project = example(folder, "gateway", spec, "--overlay", EXAMPLES / "gateway/overlay.yaml")
    tools = project.tools
    guarded = [
        t
        for name, t in tools.items()
        if "_purchase_" in name or t["endpoint"]["method"] == "DELETE"
    ]
    assert (
        len(tools) == 356 and len(guarded) > 50 and all(t["requires_confirmation"] for t in guarded)
    )
    if not redis_url:
        lines = project.settings_file.read_text().splitlines(keepends=True)
        without_redis = "".join(line for line in lines if "REDIS_URL" not in line)
        project.settings_file = save(folder / "settings.env", without_redis)
    key = add_key(project, "script", "--scope", "write", redis_url=redis_url)
    with ExitStack() as stack:
        provider, front = stack.enter_context(Provider()), stack.enter_context(RoundRobin())
        provider.person["email"] = "ops@team.example"
        settings = {**provider.login_settings(front.url), "redis_url": redis_url}
        front.replicas = [stack.enter_context(serving(project, api, **settings)) for _ in "ab"]
        signed_in = Registered(front.url).sign_in()["access_token"]

        modern = HttpClient(f"{front.url}/mcp", MODERN, agree, signed_in)
        legacy = HttpClient(f"{front.url}/mcp", LEGACY, None, key)
        listed = modern.tools()
        assert listed.keys() == legacy.tools().keys()
        assert {name.partition("_")[0] for name in listed} == {"billing", "dns", "domains", "vps"}
        with pytest.raises(RpcError, match="Unknown tool"):
            legacy.call("vps_set_root_password_v1")

        api.default.body = {"echo": "the-api-token"}
        delete, arguments = "vps_delete_snapshot_v1", {"virtualMachineId": 7}
        assert modern.call(delete, **arguments).json == {"echo": "[redacted]"} and modern.questions
        token = legacy.call(delete, **arguments).token
        assert not legacy.call(delete, **arguments, confirmation_token=token).failed
        assert legacy.call(delete, **arguments, confirmation_token=token).failed
        assert [each.headers["Authorization"] for each in api.seen] == ["Bearer the-api-token"] * 2
        assert all(replica.audited(tool=delete) for replica in front.replicas)

        frozen = stack.enter_context(serving(project, api, **settings, read_only="true"))
        assert all(t["annotations"]["readOnlyHint"] for t in frozen.client(key).tools().values())
