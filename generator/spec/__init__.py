"""Reads documents and overlays. Only this package knows that OpenAPI has versions."""
