"""A generated project on disk: its settings, manifest, changes, and the writer."""
