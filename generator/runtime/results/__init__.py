"""Turns a reply into a tool result that a model can take in."""
