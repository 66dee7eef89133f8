"""What `--hosting` adds: authentication, scopes, rate limits and the audit log."""
