"""What `init` guesses about a vendor's document, for a person to review."""
