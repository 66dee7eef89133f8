"""Turns the catalog into files. `writer` is the one place that writes them."""
