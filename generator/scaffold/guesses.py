"""What is drafted, and how the overlay writes it."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ..output.escaping import json_text, one_line
from ..runtime.catalog.model import Json
from ..runtime.catalog.portable import shorten_prose
from ..spec.model import Operation

_NOT_TEXT = ("true", "false", "null", "yes", "no", "on", "off")


@dataclass(frozen=True)
class Guess:
    """The value of an `x-mcp` key, and the reason for it."""

    value: Json
    reason: str = ""

    def written(self) -> Guess:
        """With its value as YAML, and its reason fit for a comment."""
        return Guess(_yaml(self.value), one_line(self.reason))


@dataclass(frozen=True)
class Draft:
    """The overlay action drafted for one operation."""

    operation: Operation
    guesses: dict[str, Guess]

    @property
    def exposed(self) -> bool:
        return bool(self.guesses["exposed"].value)

    @property
    def summary(self) -> str:
        text = one_line(self.operation.summary or self.operation.description)
        return shorten_prose(text or self.operation.route, 94)

    @property
    def target(self) -> str:
        return _yaml("$" + "".join(_step(str(each)) for each in self.operation.pointer))

    @property
    def keys(self) -> list[tuple[str, str, str]]:
        """Each key, its value as YAML, and the reason for it."""
        written = {key: guess.written() for key, guess in self.guesses.items()}
        return [(key, guess.value, guess.reason) for key, guess in written.items()]


def _step(name: str) -> str:
    if re.fullmatch(r"[A-Za-z]+", name):
        return f".{name}"
    is_plain = name.isprintable() and not {"'", "\\"} & set(name)
    return f"['{name}']" if is_plain else f"[{json_text(name)}]"


def _yaml(value: Json) -> str:
    if isinstance(value, dict):
        pairs = (f"{_in_flow(key)}: {_in_flow(each)}" for key, each in value.items())
        return f"{{{', '.join(pairs)}}}"
    if isinstance(value, list):
        return f"[{', '.join(map(_in_flow, value))}]"
    plain = isinstance(value, str) and re.fullmatch(r"[A-Za-z$][\w$.'\[\]{}/-]*", value, re.ASCII)
    return value if plain and value.lower() not in _NOT_TEXT else json_text(value)


def _in_flow(value: Json) -> str:
    """Inside `{...}`, brackets and braces need quotes too."""
    needs_quotes = isinstance(value, str) and re.search(r"[][{}]", value)
    return json_text(value) if needs_quotes else _yaml(value)
