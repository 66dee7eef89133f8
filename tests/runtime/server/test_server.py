"""The generated server's markers, filters, settings, commands and HTTP endpoint."""

import asyncio
import json
import os
import socket
import subprocess
import sys
from contextlib import suppress

import pytest
from mcp import Client

from tests.support.api import Answer
from tests.support.clients import LEGACY, MODERN, WEB, RpcError
from tests.support.documents import INTEGER, document, operation, parameter, record
from tests.support.projects import generate

PROMPT = {
    "name": "welcome",
    "arguments": [{"name": "guest", "required": True}, {"name": "tone"}],
    "text": "Greet {guest} ({tone}). Keep {braces}.",
}
SPEC = document(
    {
        "GET /pets": operation(
            "listPets",
            category="Pets",
            intent_examples=["Show my pets"],
            since_version="1.2",
            description="Word " * 1000,
            resource="acme://pets",
            select=True,
            output_schema=True,
            reply=record(items={"type": "array", "items": INTEGER}),
        ),
        "GET /pets/{id}": operation(
            "getPet",
            parameter("id", "path", INTEGER, required=True),
            category="Pets",
            aliases=["show_pet"],
            resource="acme://pets/{id}",
        ),
        "POST /pets": operation("addPet", category="Pets", destructive=False, select=True),
        "DELETE /pets/{id}": operation("deletePet", category="Pets"),
        "GET /auth.revoke": operation("auth_revoke"),
        "POST /search": operation("search", read_only=True),
        "GET /audit": operation("audit", exposed=None, internal=True),
    },
    mcp={"prompts": [PROMPT], "instructions": "Be kind to pets."},
)
VERSIONS = ["2024-11-05", "2025-03-26", "2025-06-18", LEGACY, MODERN]


@pytest.fixture(scope="module")
def project(folder):
    return generate(folder, SPEC)


@pytest.fixture(scope="module")
def server(project, module_api):
    with project.http(module_api) as server:
        yield server


@pytest.fixture
def client(server):
    return server.client()


@pytest.mark.parametrize("version", VERSIONS)
def test_every_revision_on_one_endpoint(server, api, version):
    client = server.client(version=version)
    assert len(client.tools()) == 6
    assert client.call("list_pets")["content"] == [{"type": "text", "text": '{"ok": true}'}]
    api.default = Answer(b"RIFF", headers={"Content-Type": "audio/wav"})
    kind = client.call("get_pet", id=1)["content"][0]["type"]
    assert kind == ("resource" if version == "2024-11-05" else "audio")


@pytest.mark.parametrize("mode", ["legacy", "auto"])
def test_the_sdks_client_takes_any_drift(server, api, mode):
    bodies = ['{"items": "drifted"}', "[1]", "null", "not json", "", '{"a": NaN}']
    api.queue = list(map(Answer, bodies))

    async def call():
        async with Client(server.url, mode=mode) as client:
            assert client.instructions == "Be kind to pets."
            return [(await client.call_tool("list_pets")).structured_content for _ in bodies]

    assert asyncio.run(call())[:2] == [{"items": "drifted"}, {"result": [1]}]


def test_markers(client):
    tools = client.tools()
    hints = {name: list(tool["annotations"].items()) for name, tool in tools.items()}
    assert all(len(each) == 5 for each in hints.values())
    assert all(tool["annotations"]["title"] == tool["title"] for tool in tools.values())
    assert {n for n, each in hints.items() if ("readOnlyHint", True) in each} == {
        "list_pets",
        "get_pet",
        "search",
    }
    assert {n for n, each in hints.items() if ("destructiveHint", True) in each} == {
        "delete_pet",
        "auth_revoke",
    }
    assert tools["list_pets"]["_meta"]["x-mcp"] == {
        "intent_examples": ["Show my pets"],
        "requires_confirmation": False,
        "read_only": True,
        "category": "Pets",
        "since_version": "1.2",
    }
    description = tools["list_pets"]["description"]
    assert len(description) <= 2048 and description.endswith("- Show my pets")


def test_aliases_are_callable_and_internal_operations_are_not(client, api):
    assert not client.call("show_pet", id=1).failed and "show_pet" not in client.tools()
    with pytest.raises(RpcError, match="Unknown tool") as error:
        client.call("audit")
    assert error.value.code == -32602 and api.only.path == "/pets/1"


@pytest.mark.parametrize(
    ("settings", "names"),
    [
        ({"read_only": "true"}, "list_pets get_pet search"),
        ({"tool_allowlist": "category:pets, search", "tool_denylist": "*_pet"}, "list_pets search"),
        ({"tool_denylist": "show_pet,category:General"}, "list_pets add_pet delete_pet"),
    ],
)
def test_filters(project, settings, names):
    listed = project.run("list", **settings).stdout.splitlines()
    assert {line.split()[0] for line in listed} == set(names.split())


def test_a_removed_tool_cant_be_reached_by_any_route(project, api):
    with project.stdio(api, tool_denylist="get_pet") as client:
        for name in ("get_pet", "show_pet"):
            with pytest.raises(RpcError, match="Unknown tool"):
                client.call(name, id=1)
        with pytest.raises(RpcError, match="Unknown resource"):
            client.ask("resources/read", {"uri": "acme://pets/1"})
        assert client.ask("resources/templates/list")["resourceTemplates"] == []
    assert not api.seen


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"read_only": "maybe"}, "ACME_MCP_READ_ONLY"),
        ({"readonly": "true"}, "did you mean ACME_MCP_READ_ONLY"),
        ({"denylist": "add_pet"}, "did you mean ACME_MCP_TOOL_DENYLIST"),
        ({"tool_denylist": "delete_pets"}, 'no tool matches "delete_pets"'),
        ({"base_url": "example.com"}, "ACME_MCP_BASE_URL"),
        ({"headers": "{secret"}, "ACME_MCP_HEADERS"),
        ({"base_url_upload_exmaple": "http://127.0.0.1:9"}, "names no host"),
        ({"token": "${user_config.token}"}, "ACME_MCP_TOKEN holds a placeholder"),
        ({"token": "Bearer $API_TOKEN"}, "ACME_MCP_TOKEN holds a placeholder"),
        ({"headers": '{"X-Key": "${secret}"}'}, "ACME_MCP_HEADERS holds a placeholder"),
        ({"tool_mode": "search", "confirm": "client"}, "ACME_MCP_CONFIRM=client"),
    ],
)
def test_bad_settings_stop_the_server(project, settings, message):
    said = project.run(status=1, **settings).stderr
    assert message in said and "secret" not in said


def test_an_env_file_is_read_only_on_request(project):
    (project.folder / ".env").write_text("\ufeffACME_MCP_READ_ONLY=true\r\n", "utf-8")
    assert "add_pet" in project.run("list").stdout
    assert "add_pet" not in project.run("--env-file", ".env", "list").stdout
    assert "add_pet" not in project.run("list", "--env-file", ".env", read_only="").stdout
    assert "add_pet" in project.run("--env-file", ".env", "list", read_only="false").stdout


@pytest.mark.parametrize("line", [": true", " true", '="true', ""])
def test_a_line_of_the_env_file_that_cant_be_read_stops_the_server(project, line):
    (project.folder / "bad.env").write_text(f"# Safe\n\nACME_MCP_READ_ONLY{line}\n")
    assert "bad.env:3: " in project.run("--env-file", "bad.env", "list", status=1).stderr


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the environment takes any text")
def test_an_accent_in_the_env_file_is_read_or_clearly_refused_in_the_c_locale(project):
    (project.folder / "accent.env").write_text('ACME_MCP_HEADERS={"X-Team": "Zoë"}\n', "utf-8")
    command, locale = ["--env-file", "accent.env", "call", "list_pets", "--dry-run"], {
        "LC_ALL": "C"
    }
    assert "X-Team: Zoë" in project.run(*command, plain=locale).stdout
    refused = project.run(*command, plain={**locale, "PYTHONUTF8": "0"}, status=1)
    assert "ACME_MCP_HEADERS" in refused.stderr and "PYTHONUTF8=1" in refused.stderr


def test_the_call_command_says_how_to_see_a_cut_result_whole(project, api):
    api.default = Answer({"items": [*range(9000)]})
    said = project.run("call", "list_pets", api=api).stderr
    assert "of 9000 items" in said and "ACME_MCP_MAX_RESULT_CHARS=0" in said
    assert "read_result" not in said


def test_silent_connections_are_dropped_and_slow_calls_are_not(project, api):
    hasty = "from acme_mcp.runtime.server import connections; connections.REQUEST_SECONDS = 0.5"
    head = b"POST /mcp HTTP/1.1\r\nHost: localhost\r\n"
    with project.patched(hasty).http(api) as server:
        address = ("127.0.0.1", int(server.base.rpartition(":")[2]))

        def wait_for_drops(*_):
            for sent in (b"", head, head + b"Content-Length: 9\r\n\r\n{"):
                with socket.create_connection(address, 15) as peer, suppress(ConnectionResetError):
                    peer.sendall(sent)
                    while peer.recv(4096):
                        pass
            return Answer()

        api.queue = [wait_for_drops]
        assert not server.client().call("add_pet").failed


def test_endless_headers_are_refused_and_an_offer_of_http_2_is_ignored(project, api):
    with project.http(api) as server:
        address = ("127.0.0.1", int(server.base.rpartition(":")[2]))
        with socket.create_connection(address, 15) as peer:
            peer.sendall(b"POST /mcp HTTP/1.1\r\nHost: localhost\r\nX-Long: " + b"a" * 70_000)
            assert peer.recv(4096).startswith(b"HTTP/1.1 400")
        client = server.client()
        offer = {"Connection": "Upgrade, HTTP2-Settings", "Upgrade": "h2c"}
        assert "add_pet" in client.post(client.message("tools/list"), **offer).text


def test_the_call_command(project, api):
    shown = project.run("call", "delete_pet", '{"id": "a b"}', "--dry-run", api=api)
    assert shown.stdout.startswith(f"DELETE {api.url}/pets/a%20b\n") and not api.seen
    assert "asks for confirmation" in shown.stderr
    assert project.run("call", "get_pet", '{"id": 1}', api=api).stdout == '{"ok": true}\n'
    api.default = Answer("{}", 404)
    assert "404" in project.run("call", "get_pet", '{"id": 1}', api=api, status=1).stderr
    assert "JSON object" in project.run("call", "get_pet", "{id: 1}", status=1).stderr


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Origin": "http://localhost:6274"}, 200),
        ({"Origin": "https://evil.example"}, 403),
        ({"Origin": "http://localhost.evil.example"}, 403),
        ({"Origin": "null"}, 403),
        ({"Host": "evil.example"}, 421),
        ({"X_Forwarded_For": "127.0.0.1"}, 403),
        ({"Forwarded": "for=192.0.2.1"}, 403),
    ],
)
def test_only_direct_loopback_requests_are_served(client, headers, status):
    assert client.post(client.message("tools/list"), **headers).status_code == status


def test_other_addresses_need_auth(project, server):
    assert "ACME_MCP_AUTH" in project.run("--http", "--host", "0.0.0.0", status=1).stderr
    assert "--hosting" in project.run("--http", auth="keys", status=1).stderr
    port = server.base.rpartition(":")[2]
    assert "Can't listen" in project.run("--http", "--port", port, status=1).stderr
    assert WEB.get(f"{server.base}/health").json()["status"] == "ok"


def test_select(client, api):
    api.default = Answer('{"items": [{"id": 1, "n": 0.12345678901234567890}, {"id": 2}]}')
    assert client.call("list_pets", _select="items[].id").body == "[1,2]"
    assert client.call("list_pets", _select="items[0].n").body == "0.12345678901234567890"
    late = client.call("add_pet", _select="length(missing)")
    assert not late.failed and "items" in late.json and "_select failed" in late.text
    api.default = Answer('{"error": "no"}', 400)
    assert client.call("list_pets", _select="items").body == '{"error": "no"}'
    assert "unknown argument" in client.call("get_pet", id=1, _select="id").text


@pytest.mark.parametrize(
    "expression", ["items[", "nope(@)", "length(@, @)", 5, "[@,@]|" * 40 + "@"]
)
def test_a_bad_selection_is_refused_before_anything_is_sent(client, api, expression):
    assert client.call("add_pet", _select=expression).failed and not api.seen


@pytest.mark.parametrize("version", [MODERN, LEGACY])
def test_resources(server, api, version):
    client = server.client(version=version)
    assert [each["uri"] for each in client.ask("resources/list")["resources"]] == ["acme://pets"]
    (template,) = client.ask("resources/templates/list")["resourceTemplates"]
    assert template["uriTemplate"] == "acme://pets/{id}"
    (content,) = client.ask("resources/read", {"uri": "acme://pets/7"})["contents"]
    assert json.loads(content["text"]) == {"ok": True} and api.only.path == "/pets/7"
    api.default = Answer('{"error": "gone"}', 404)
    for uri, message in (("acme://pets/7", "gone"), ("acme://pets/x", "integer")):
        with pytest.raises(RpcError, match=message):
            client.ask("resources/read", {"uri": uri})


@pytest.mark.parametrize("version", [MODERN, LEGACY])
def test_prompts(server, version):
    client = server.client(version=version)
    assert [each["name"] for each in client.ask("prompts/list")["prompts"]] == ["welcome"]
    filled = client.ask("prompts/get", {"name": "welcome", "arguments": {"guest": "{tone}"}})
    assert filled["messages"][0]["content"]["text"] == "Greet {tone} (). Keep {braces}."
    with pytest.raises(RpcError, match="needs guest"):
        client.ask("prompts/get", {"name": "welcome"})


def test_a_closed_pipe_ends_a_command_quietly(project):
    docs = [sys.executable, "-m", "xmcpgen", "docs", "--out", "-"]
    for command in ([*project.command, "list"], docs):
        reading, writing = os.pipe()
        os.close(reading)
        options = {"cwd": project.folder, "env": project.environment(), "stderr": subprocess.PIPE}
        assert b"pipe" not in subprocess.run(command, stdout=writing, **options).stderr.lower()
        os.close(writing)
