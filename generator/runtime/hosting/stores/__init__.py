"""The state that outlives a restart, in SQLite or Redis."""
