"""`xmcpgen generate`, `init`, `draft` and `bundle`, which say what they did in the same words."""

from __future__ import annotations

import platform
import shlex
from collections.abc import Sequence
from pathlib import Path

from ..console import plural, say
from ..diagnostics import Diagnostics, shown
from ..output.escaping import one_line
from ..output.reference import Tally, tally
from ..output.rendering import OVERLAY, REVIEW_GUIDE
from ..project.drafting import append_additions, find_additions, start_project
from ..project.generating import Plan, generate_project
from ..project.job import Job
from ..project.packing import write_bundle
from ..review.diff import Difference
from ..runtime import VERSION
from ..runtime.commands.client_setup import needed_environment
from ..scaffold.listing import MAX_LIST_CHARS, MAX_TOOLS, list_size, shorter_list_remedy
from ..spec.model import Operation
from .reporting import report_drift, show

_MAX_DIFFERENCES = 12
_MAX_CATEGORIES = 15
_MAX_OPERATIONS = 8


def generate(
    given: Job, diagnostics: Diagnostics, *, check: bool, force: bool, refresh: bool
) -> int:
    plan = generate_project(given, diagnostics, check=check, force=force, refresh=refresh)
    if (version := plan.changes.manifest.version) != VERSION:
        say(
            f"This takes the server from xmcpgen {version} to {VERSION}. Read "
            "xmcpgen's CHANGELOG.md, and install the project again afterwards.\n"
        )
    show(diagnostics)
    _print_differences(plan.differences())
    status = 0
    if check:
        flag = " --refresh" if plan.copies else ""
        status = report_drift(plan.changes, f"xmcpgen generate{flag}")
    else:
        _print_summary(plan)
    if (additions := find_additions(plan.built.job, plan.built.document)) and additions.new:
        count = plural(len(additions.new), "operation")
        _print_operations(f"\n{shown(additions.overlay)} doesn't mention {count}:", additions.new)
        say("`xmcpgen draft` appends a block for each, unexposed.")
    return status


def init(given: Job, diagnostics: Diagnostics, *, writes: bool) -> int:
    plan, unexposed = start_project(given, writes, diagnostics)
    show(diagnostics)
    _print_summary(plan)
    overlay = shown(given.folder / OVERLAY)
    say(f"\nEdit {overlay} to change the tools, then run `xmcpgen generate` there.")
    if unexposed > 0:
        say(f"It says why it leaves {plural(unexposed, 'operation')} unexposed.")
    say("It is a guess, with no intent examples yet: check it with `xmcpgen review`.")
    if any(each.path == REVIEW_GUIDE for each in plan.changes.items):
        say(f"{shown(given.folder / REVIEW_GUIDE)} tells you, or your coding assistant, how.")
    return 0


def draft(given: Job, diagnostics: Diagnostics) -> int:
    additions = append_additions(given, diagnostics)
    overlay, new, hidden = shown(additions.overlay), additions.new, additions.hidden
    show(diagnostics)
    if not new:
        say(f"Nothing to add to {overlay}.")
        return 0
    _print_operations(f"Appended {plural(len(new), 'operation')} to {overlay}, unexposed:", new)
    if hidden:
        count = plural(len(hidden), "tool")
        _print_operations(f"That hides {count} that no overlay had chosen:", hidden)
    say("Set `exposed: true` on those that you want, then run `xmcpgen generate`.")
    return 0


def bundle(given: Job, diagnostics: Diagnostics, *, out: Path | None) -> int:
    target, count = write_bundle(given, out, diagnostics)
    show(diagnostics)
    say(f"{shown(target)} is written: {plural(count, 'file')}, {target.stat().st_size // 1000} kB.")
    return 0


def _print_operations(heading: str, operations: Sequence[Operation]) -> None:
    say(heading)
    for each in operations[:_MAX_OPERATIONS]:
        say(f"  {one_line(each.route)}")
    if len(operations) > _MAX_OPERATIONS:
        say(f"  … and {len(operations) - _MAX_OPERATIONS} more")


def _print_differences(differences: Sequence[Difference]) -> None:
    for each in differences[:_MAX_DIFFERENCES]:
        say(f"{each.kind}: {each.subject} {one_line(each.message)}")
    if len(differences) > _MAX_DIFFERENCES:
        say(f"… and {len(differences) - _MAX_DIFFERENCES} more; `xmcpgen diff` shows them all")
    if differences:
        say()


def _print_summary(plan: Plan) -> None:
    catalog, changes = plan.built.catalog, plan.changes
    tools, folder = [*catalog.exposed, *plan.rendering.custom], shown(changes.folder)
    total, listed = Tally("Total", tools), list(filter(catalog.lists, tools))
    size = list_size(listed)
    listing = f"{max(size / 1000, 1):,.0f} kB in the tool list"
    if len(listed) < len(tools):
        listing = f"{len(listed) or 'none'} listed, and search_tools finds the rest"
    say(
        f"{catalog.command}: {plural(len(tools), 'tool')} ({total.reads} read, {total.writes} "
        f"write, {total.confirmed} need confirmation); {listing}"
    )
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
    if len(listed) > MAX_TOOLS or size > MAX_LIST_CHARS:
        say(f"\nThat list is too long for some clients. {shorter_list_remedy(catalog)}")
    place = "here" if folder == "." else f"in {folder}"
    say(f"\n{plural(len(changes.items), 'file')} changed {place}. Next:")
    say(f"  pip install -e {shlex.quote(target)}")
    for name, value in needed_environment(catalog).items():
        is_windows = platform.system() == "Windows"
        say(f'  $env:{name} = "{value}"' if is_windows else f"  export {name}={value}")
    say(f"  {catalog.command} list")
    if plan.built.job.hosting:
        say(f"  {catalog.command} keys add NAME --scope read")
        say(f"To serve such callers, set {catalog.prefix}AUTH=keys and run with --http.")
