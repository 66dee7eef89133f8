"""The MCP server. It knows no OpenAPI: `tools.json` tells it everything."""

VERSION = "0.3.0"
