"""The values that an operation takes, before they are named."""

from __future__ import annotations

from dataclasses import dataclass

from ..diagnostics import DiagnosticError, Place
from ..runtime.catalog.model import Argument, Json, Location, Style
from .stages import ExactSchema


@dataclass
class Input:
    """An `Argument` in the making, with its schema."""

    location: Location
    key: str
    schema: ExactSchema
    required: bool = False
    style: Style = "form"
    explode: bool = True
    reserved: bool = False
    quoted: bool = False
    file: bool = False
    media_type: str | None = None
    default: Json = None
    fixed: bool = False
    name: str = ""
    aliases: tuple[str, ...] = ()

    def argument(self) -> Argument:
        values = {name: getattr(self, name) for name in Argument.model_fields}
        return Argument(**{**values, "name": self.name or self.key})


def unsendable(place: Place, reason: str, remedy: str = "") -> DiagnosticError:
    return DiagnosticError(
        "unsendable", place, reason, remedy or "Correct the document with an overlay."
    )
