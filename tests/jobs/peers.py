"""The servers that ours is compared with, each as a client that is not yet started."""

import json
import os

import yaml

from ..support.clients import LEGACY, StdioClient
from ..support.projects import ROOT, save
from .services import TOOLS


def _client(service, command, **variables):
    variables |= {"PATH": os.environ["PATH"], "HOME": str(service.folder.parent)}
    variables |= {"FASTMCP_CHECK_FOR_UPDATES": "off", "DO_NOT_TRACK": "1"}
    return StdioClient(command, variables, LEGACY, None)


def fastmcp(service):
    document = yaml.safe_load(service.http.get(service.document).text)
    spec = save(service.folder.with_name("peer.json"), json.dumps(document, default=str))
    command = [TOOLS / "peer/bin/python", ROOT / "benchmarks/programs/peer.py", spec, service.url]
    return _client(service, command, AUTHORIZATION=service.token or "")


def prefect_mcp(service):
    return _client(
        service,
        [TOOLS / "prefect-mcp/bin/prefect-mcp-server"],
        PREFECT_API_URL=service.url,
        # It would otherwise fetch more tools from a public host.
        PREFECT_DOCS_MCP_URL=f"{service.url}/no-docs",
        PREFECT_SERVER_ANALYTICS_ENABLED="false",
        PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY="false",
    )


def gitea_mcp(service):
    return _client(
        service,
        [TOOLS / "gitea-mcp/bin/gitea-mcp"],
        GITEA_URL=service.url.removesuffix("/api/v1"),
        GITEA_TOKEN=service.token.removeprefix("token "),
    )
