"""Serving many callers: who they are, what they may do, and the record of it."""
