"""The index that finds tools for a request."""
