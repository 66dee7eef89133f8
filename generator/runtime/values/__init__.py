"""What the other parts hand to each other: JSON, the caller, the request and the reply."""
