"""Keeps the secrets in a reply from the model."""
