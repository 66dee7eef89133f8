"""Compiles an OpenAPI document into a standalone MCP server and its tools reference."""
