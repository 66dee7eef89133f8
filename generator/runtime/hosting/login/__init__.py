"""`AUTH=login`: an OAuth 2.1 authorization server, for APIs that have only a token."""
