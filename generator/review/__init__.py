"""Lint and diff, both over the catalog."""
