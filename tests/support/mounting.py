"""Serves a generated package inside a FastAPI app, under /tools."""

import socket
import sys

_HOST_APP = """
import importlib, socket, sys
import fastapi, uvicorn

tools = importlib.import_module(sys.argv[1]).create_app()
app = fastapi.FastAPI(lifespan=tools.lifespan, routes=tools.root_routes if sys.argv[3] else [])
app.mount("/tools", tools)
listener = socket.create_server(("127.0.0.1", int(sys.argv[2])))
print(f"Serving http://127.0.0.1:{listener.getsockname()[1]}/tools/mcp", file=sys.stderr)
uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
"""


def mounted(project, api, port=0, root_routes=False, **settings):
    command = [sys.executable, "-c", _HOST_APP, project.module, str(port), "yes" * root_routes]
    return project.http(api, command=command, **settings)


def free_port():
    """For a server that must know its own URL before it starts."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
