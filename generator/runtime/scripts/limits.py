"""What one script may use. Past a limit it is stopped, and `except` can't prevent that."""

from __future__ import annotations

MAX_CODE_CHARS = 50_000
CPU_SECONDS = 10
# Below the 60 s after which many clients give up, so that the model learns why it was stopped.
TOTAL_SECONDS = 50
MAX_MEMORY_BYTES = 256 * 1024 * 1024
MAX_CALLS = 500
MAX_CALLS_AT_ONCE = 8
MAX_READ_BYTES = 128 * 1024 * 1024
MAX_VALUE_CHARS = 8_000_000
MAX_PRINTED_CHARS = 20_000
MAX_SCRIPTS_AT_ONCE = 4
MAX_FILES = 1000
MAX_PLAN_CALLS = 1000
MAX_PLAN_CHARS = 16_000_000
MAX_PLAN_REPLY_BYTES = 32 * 1024 * 1024
# After this long `apply_plan` starts no call, so that the client still waits for the result.
APPLY_SECONDS = 45


class LimitError(Exception):
    """Raised when a script passes a limit. Unlike a `ToolError`, it never reaches the script."""
