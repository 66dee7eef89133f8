"""The ways in which a caller proves who they are."""
