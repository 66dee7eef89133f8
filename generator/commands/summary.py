"""What `generate` says when it is done."""

from __future__ import annotations

import shlex
from collections.abc import Sequence

from ..output.escaping import one_line
from ..output.reference import Tally, tally
from ..output.setup_guide import needed_environment
from ..project.changes import Changes
from ..review.diff import Difference
from ..review.lint import MAX_LIST_BYTES, MAX_TOOLS, list_size
from ..runtime.catalog.model import Catalog, Tool
from ..spec.files import shown
from .console import plural, say

_MAX_DIFFERENCES = 12
_MAX_CATEGORIES = 15


def print_differences(differences: Sequence[Difference]) -> None:
    for each in differences[:_MAX_DIFFERENCES]:
        say(f"{each.kind}: {each.subject} {one_line(each.message)}")
    if len(differences) > _MAX_DIFFERENCES:
        say(f"… and {len(differences) - _MAX_DIFFERENCES} more; `xmcpgen diff` shows them all")
    if differences:
        say()


def headline(catalog: Catalog, custom: Sequence[Tool]) -> str:
    tools = [*catalog.exposed, *custom]
    total, size = Tally("Total", tools), max(list_size(tools) / 1000, 1)
    return (
        f"{catalog.command}: {plural(len(tools), 'tool')} ({total.reads} read, {total.writes} "
        f"write, {total.confirmed} need confirmation); the tool list is {size:,.0f} kB"
    )


def print_summary(catalog: Catalog, custom: Sequence[Tool], changes: Changes) -> None:
    tools, folder = [*catalog.exposed, *custom], shown(changes.folder)
    if not changes.items:
        say("Up to date.")
        return
    categories = tally(tools)
    if len(categories) > _MAX_CATEGORIES:
        categories.sort(key=lambda each: -len(each.tools))
        rest = categories[_MAX_CATEGORIES - 1 :]
        others = Tally(f"{len(rest)} others", [tool for each in rest for tool in each.tools])
        categories[_MAX_CATEGORIES - 1 :] = [others]
    width = min(max([8, *(len(each.name) for each in categories)]), 40)
    say(f"\n  {'Category':{width}}  Tools  Read  Write  Confirm")
    for each in categories:
        counts = f"{len(each.tools):5}  {each.reads:4}  {each.writes:5}  {each.confirmed:7}"
        say(f"  {each.name[:width]:{width}}  {counts}")
    target = folder if folder[0] in "./" else f"./{folder}"
    if len(tools) > MAX_TOOLS or list_size(tools) > MAX_LIST_BYTES:
        say(f"\nThat is too much for some clients: serve it with {catalog.prefix}TOOL_MODE=search.")
        say("With the `search` extra, that mode finds tools by meaning as well as by words.")
        target += "[search]"
    place = "here" if folder == "." else f"in {folder}"
    say(f"\n{plural(len(changes.items), 'file')} changed {place}. Next:")
    say(f"  pip install -e {shlex.quote(target)}")
    for name, value in needed_environment(catalog).items():
        say(f"  export {name}={value}")
    say(f"  {catalog.command} list")
