"""The levels of access that the consent page offers, and the scopes that each grants."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from ...catalog.model import Tool


@dataclass(frozen=True)
class Choice:
    """One option on the consent page, and the scopes that choosing it grants."""

    value: str
    title: str
    description: str
    scopes: list[str]

    @property
    def read_only(self) -> bool:
        return self.value != "write"

    @property
    def custom_scopes(self) -> list[str]:
        return [scope for scope in self.scopes if scope not in ("read", "write")]


def choices_for(requested: list[str], tools: Sequence[Tool]) -> list[Choice]:
    """The choices that fit the requested scopes, from least to most access."""
    reachable = [tool for tool in tools if set(tool.scopes) <= set(requested)]
    scopes_of_reads = {scope for tool in tools if tool.read_only for scope in tool.scopes}
    write = Choice(
        "write", "Read and change", "It can look up, create, change and delete things.", requested
    )
    read = Choice(
        "read",
        "Read only",
        "It can look things up, but change nothing.",
        [scope for scope in requested if scope == "read"],
    )
    read_more = Choice(
        "read-more",
        "Read more",
        "It can also look up restricted things, but change nothing.",
        [scope for scope in requested if scope in {"read", *scopes_of_reads} - {"write"}],
    )
    choices = [read] if read.scopes else []
    choices += [read_more] if read_more.custom_scopes else []
    choices += [write] if any(not tool.read_only for tool in reachable) else []
    return choices or [read]


def preselected(choices: list[Choice]) -> Choice:
    """Writing if the client asked for it, since it would only ask again; otherwise the least."""
    return choices[0] if choices[-1].read_only else choices[-1]
