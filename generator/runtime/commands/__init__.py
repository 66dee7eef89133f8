"""The subcommands that every server has. Those of a hosted one are in `hosting/`."""
