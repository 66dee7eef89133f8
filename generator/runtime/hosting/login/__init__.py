"""`AUTH=login`: an OAuth 2.1 authorization server, at which each person signs in."""
