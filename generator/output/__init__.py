"""Turns the catalog into `{path: text}`. It touches no project on disk."""
