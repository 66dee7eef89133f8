"""The values that an operation takes, before they are named."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..diagnostics import DiagnosticError, Place
from ..runtime.catalog.model import Argument, Json, Location, Schema


@dataclass
class Input:
    location: Location
    key: str
    schema: Schema
    required: bool = False
    writing: dict[str, Json] = field(default_factory=dict)
    """Fields of `Argument` that say how the value is written."""
    default: Json = None
    fixed: bool = False
    name: str = ""
    aliases: tuple[str, ...] = ()

    def argument(self) -> Argument:
        return Argument(
            name=self.name or self.key,
            location=self.location,
            key=self.key,
            aliases=self.aliases,
            default=self.default,
            fixed=self.fixed,
            **self.writing,
        )


def unsendable(place: Place, reason: str, remedy: str = "") -> DiagnosticError:
    return DiagnosticError(
        "unsendable", place, reason, remedy or "Correct the document with an overlay."
    )
