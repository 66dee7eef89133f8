"""Speaks MCP on stdio and HTTP: tool modes, resources and prompts."""
