"""`make bench`: us, FastMCP and a bare relay, side by side. It reads /proc, so it needs Linux."""
