"""Calls the API: the request, credentials, retries and the reply."""
