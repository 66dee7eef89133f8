"""Runs the server on stdio or HTTP."""

from __future__ import annotations

import gc
import socket
import sys

from ..config.project import Project
from ..errors import SettingsError
from .protocol import create_server
from .service import Service

DRAIN_SECONDS = 60
_OBJECTS_BEFORE_COLLECTION = 5000


async def serve_stdio(project: Project) -> None:
    from mcp.server.stdio import stdio_server

    server = create_server(Service(project))
    _end_start_up()
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())


def serve_http(project: Project, host: str, port: int) -> None:
    import uvicorn
    from sse_starlette.sse import AppStatus

    from .connections import TimedConnection
    from .request_checks import is_loopback
    from .web import App

    if not project.settings.auth and not is_loopback(host):
        raise SettingsError(
            f"Anyone who can reach {host} could call these tools. Set "
            f"{project.catalog.prefix}AUTH to say who may, or serve 127.0.0.1."
        )
    config = uvicorn.Config(
        App(project),
        log_level="warning",
        # Its warnings then go through our handler, which never blocks.
        log_config=None,
        access_log=False,
        proxy_headers=False,
        lifespan="on",
        ws="none",
        http=TimedConnection,
        server_header=False,
        # Longer than proxies keep idle connections, so that they never reuse a closed one.
        timeout_keep_alive=75,
        timeout_graceful_shutdown=DRAIN_SECONDS,
    )
    # Replies to older clients are event streams, which would be cut off at SIGTERM.
    AppStatus.enable_automatic_graceful_drain = False
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=config.backlog)
    except (OSError, OverflowError) as error:
        raise SettingsError(f"Can't listen on {host}:{port}: {error}") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    address = f"[{host}]" if ":" in host else host
    print(f"Serving http://{address}:{listener.getsockname()[1]}/mcp", file=sys.stderr, flush=True)
    _end_start_up()
    uvicorn.Server(config).run([listener])


def _end_start_up() -> None:
    """Turns garbage collection back on, exempting the long-lived objects that start-up built."""
    gc.freeze()
    # With the default threshold, a collection runs every few calls and finds nothing to free.
    gc.set_threshold(_OBJECTS_BEFORE_COLLECTION)
    gc.enable()
