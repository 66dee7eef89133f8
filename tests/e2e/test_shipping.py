"""Follows the guide to shipping, and runs its bundle against its FastAPI app, as a host would."""

import json
import os
import re
import subprocess
import sys
from contextlib import suppress

import httpx2
import pytest

from ..support.clients import MODERN, WEB, StdioClient, agree
from ..support.mounting import free_port
from ..support.projects import ROOT, eventually, save
from .conftest import program
from .test_installing import run

MCPB = ROOT / ".tools/mcpb"
# The function with which hosts fill in a bundle's settings.
EXPAND = """
const [extensionPath, typed] = process.argv.slice(1);
import("@anthropic-ai/mcpb").then(async ({getMcpConfigForManifest}) => {
  const manifest = require(`${extensionPath}/manifest.json`);
  const options = {manifest, extensionPath, userConfig: JSON.parse(typed), pathSeparator: "/"};
  console.log(JSON.stringify(await getMcpConfigForManifest(options)));
});
"""


@pytest.fixture(scope="module")
def printed(folder):
    """What the guide's local commands print."""
    page = (ROOT / "docs/how-to/shipping.md").read_text("utf-8")
    for name, text in re.findall(r"(?ms)^```(?:python|yaml)\n# (\S+)\n(.*?)^```", page):
        save(folder / name, text)
    script = "".join(re.findall(r"(?ms)^```sh\n(.*?)^```", page))
    assert "publish" not in script
    return run("sh", "-e", "-c", script, cwd=folder)


@pytest.fixture
def app_url(folder, printed):
    port = free_port()
    url = f"http://127.0.0.1:{port}"
    command = [sys.executable, "-m", "uvicorn", "app:app", "--port", str(port)]

    def is_up():
        with suppress(httpx2.TransportError):
            return WEB.get(f"{url}/orders").is_client_error

    with subprocess.Popen(command, cwd=folder) as process:
        try:
            eventually(is_up)
            yield url
        finally:
            process.kill()


def test_the_guide_gives_a_wheel_an_entry_and_a_page(folder, printed):
    assert "\nacme-mcp 1.0.0\n" in printed and "cancel_order" in printed
    assert json.loads((folder / "acme-mcp/server.json").read_text())["version"] == "1.0.0"
    assert "https://mcp.acme.example/mcp" in (folder / "site/mcp.md").read_text()


def test_the_bundle_is_valid_and_runs_unpacked(folder, app_url, tmp_path):
    unpacked = tmp_path / "a folder with spaces"
    run(
        MCPB / "node_modules/.bin/mcpb",
        "unpack",
        folder / "acme-mcp/build/acme-mcp-1.0.0.mcpb",
        unpacked,
    )
    assert "passes" in run(MCPB / "node_modules/.bin/mcpb", "validate", unpacked / "manifest.json")
    typed = json.dumps({"token": "a-key", "base_url": app_url})
    start = json.loads(run(program("node"), "-e", EXPAND, unpacked, typed, cwd=MCPB))
    command, environment = [start["command"], *start["args"]], {**os.environ, **start["env"]}
    with StdioClient(command, environment, MODERN, agree) as client:
        assert client.call("list_orders").json == [{"id": 7, "status": "open"}]
        assert client.call("cancel_order", id=7).json["status"] == "cancelled" and client.questions
        # Killing uv would leave the server running.
        client.process.stdin.close()
        assert client.process.wait(30) == 0
