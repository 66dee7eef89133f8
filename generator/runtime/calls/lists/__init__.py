"""Reads a paged list, and holds its `pagination` rule to what the replies show."""
