"""Finds tools for a request, by its words and by its meaning."""
