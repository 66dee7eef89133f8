"""Limits on input, each well above the largest real documents."""

MAX_BYTES = 128 * 1024 * 1024
"""Of a document and all the files that it refers to."""
MAX_FILES = 20_000
MAX_NESTING = 128
MAX_COPIED_VALUES = 2_000_000
"""Values that YAML aliases, inlined references or overlay actions may copy, each."""
MAX_SCHEMAS = 100_000
"""Named schemas that the exposed tools may need."""
FETCH_SECONDS = 60
