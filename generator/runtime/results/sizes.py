"""How much of a result reaches the model. Past these sizes, clients drop the middle."""

from __future__ import annotations

from ..values import jsontext

# Claude Code keeps about 10,000 characters of an error.
MAX_ERROR_BYTES = 9_500
MAX_ERROR_BODY_CHARS = 5_000
# Codex keeps 40,000 bytes of the whole result, written as JSON.
MAX_RESULT_BYTES = 39_000
LEAST_NOTES_BYTES = 2_000
BYTES_PER_CHAR = 1.5
MAX_BYTES_PER_CHAR = 6
"""What a character takes as a JSON escape. By this, a short text needn't be measured."""


def sent_size(text: str) -> int:
    """In bytes as a JSON string, where a quote takes two and a Chinese character three."""
    return len(jsontext.dumps(text).encode(errors="replace"))


def byte_limit(char_limit: int) -> int:
    return int(char_limit * BYTES_PER_CHAR)


def fits(text: str, limit: int) -> bool:
    is_short = MAX_BYTES_PER_CHAR * len(text) < byte_limit(limit)
    return is_short or (len(text) <= limit and sent_size(text) <= byte_limit(limit))


def ends_of(text: str, size: int) -> tuple[str, str]:
    """The start and the end of a longer text, within that many bytes together."""
    length = size // 2
    while length and sent_size(text[:length] + text[-length:]) > size:
        length = length * 9 // 10
    return text[:length], text[len(text) - length :]
