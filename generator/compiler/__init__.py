"""Turns a document into the catalog: selection, names, arguments, schemas and security."""
