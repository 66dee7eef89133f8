"""FastMCP's `from_openapi`, with its defaults. Usage: SPEC API_URL [PORT]; stdio without one."""

import json
import os
import sys
from pathlib import Path

import httpx2
import yaml
from fastmcp import FastMCP

path, url, port = Path(sys.argv[1]), sys.argv[2], sys.argv[3:]
text = path.read_text("utf-8")
document = json.loads(text) if path.suffix == ".json" else yaml.load(text, yaml.CSafeLoader)
headers = {"Authorization": token} if (token := os.environ.get("AUTHORIZATION")) else {}
client = httpx2.AsyncClient(base_url=url, headers=headers, trust_env=False)
server = FastMCP.from_openapi(document, client=client)
if port:
    quiet = {"log_level": "warning", "uvicorn_config": {"access_log": False}}
    server.run("http", show_banner=False, port=int(port[0]), stateless_http=True, **quiet)
else:
    server.run(show_banner=False)
