"""The `pagination` key: fits a rule to one read's arguments and reply."""

from __future__ import annotations

from ..diagnostics import DiagnosticError
from ..runtime.calls.lists.evidence import main_lists
from ..runtime.calls.lists.positions import published_schema
from ..runtime.catalog.model import Pagination, Tool
from ..spec.extension import PaginationKeys
from .argument_paths import ArgumentPath, find_paths, suggestion
from .built_tools import BuiltTool
from .replies import CORRECT_THE_REPLY
from .shapes import Shape


def compile_paging(read: BuiltTool) -> Pagination | None:
    if own := read.operation.keys.pagination:
        return fit_paging(own, read, inherited=False)
    inherited = read.operation.inherited.pagination
    return inherit_paging(inherited, read) if inherited else None


def inherit_paging(rule: PaginationKeys, read: BuiltTool) -> Pagination | None:
    """None if the rule is not for this tool."""
    try:
        return fit_paging(rule, read, inherited=True)
    except DiagnosticError:
        return None


def fit_paging(rule: PaginationKeys, read: BuiltTool, inherited: bool) -> Pagination:
    tool, operation, reply = read.tool, read.operation, read.reply.shape

    def misfit(reason: str, remedy: str = CORRECT_THE_REPLY) -> DiagnosticError:
        place = operation.block.place("pagination")
        return DiagnosticError("invalid-value", place, f"`pagination` {reason}", remedy)

    if not tool.read_only or operation.method == "HEAD" or operation.keys.wait:
        remedy = "Set `read_only: true` if it only reads."
        raise misfit("is only for a read that returns a list and has no `wait`", remedy)
    path = None
    if rule.argument:
        paths = find_paths(read, rule.argument)
        path = next((each for each in paths if not each.argument.fixed), None)
        if path is None:
            reason = f'names "{rule.argument}", which is no argument that callers can give'
            raise misfit(reason, suggestion(tool, rule.argument))
    if inherited and not read.reply.may_be_json:
        raise misfit("needs a JSON reply")
    items = rule.items
    if items is None or not reply.may_have(items, "array"):
        if items is not None and not inherited:
            raise misfit(f'names "{items}", which is no list in the reply')
        items = find_list(reply)
        # The server looks for the list in an envelope that the document leaves open.
        items = "" if items is None and not inherited and may_hide_list(reply) else items
        if items is None:
            raise misfit("can't tell which field of the reply is the list", "Set `items`.")
        is_record = operation.path.endswith("}") or "id" in reply.fields
        if inherited and items and is_record and path is None:
            raise misfit("is not for one record that holds a list")

    def checked(dotted: str | None, holder: Shape | None, is_needed: bool) -> str | None:
        if not dotted or holder is None or holder.may_have(dotted):
            return dotted
        if is_needed:
            raise misfit(f'names "{dotted}", which is not in the reply')
        return None

    if rule.style == "last_id":
        checked(rule.next or "id", reply.at(items).items, is_needed=True)
    else:
        checked(rule.next, reply, is_needed=True)
    first = stated_first(tool, path) if rule.first is None and path else rule.first
    return Pagination(
        style=rule.style,
        argument=path.steps if path else (),
        items=items,
        next=rule.next,
        next_header=rule.next_header,
        first=int(rule.style == "page") if first is None else first,
        more=checked(rule.more, reply, is_needed=not inherited),
        total=checked(rule.total, reply, is_needed=not inherited),
    )


def may_hide_list(reply: Shape) -> bool:
    """Whether the reply may be an envelope whose list the document doesn't declare."""
    has_list = any(field.items for field in reply.fields.values())
    return not has_list and reply.may_have("items", "array")


def find_list(reply: Shape) -> str | None:
    """The path of the reply's one list. Empty if the reply is, or may be, the list itself."""
    level = reply.fields
    if reply.may_have("", "array"):
        # A reply that is either a list or an envelope has its items in no one place.
        return None if level else ""
    for _ in range(2):
        paths = (path for path, shape in level.items() if shape.items or shape.types == ["array"])
        if lists := main_lists(paths):
            return lists[0] if len(lists) == 1 else None
        level = {
            f"{path}.{name}": field
            for path, shape in level.items()
            for name, field in shape.fields.items()
        }
    return None


def stated_first(tool: Tool, path: ArgumentPath) -> int | None:
    """Where the argument counts from, if its default or minimum says so."""
    shapes = [published_schema(tool, path.steps), *path.shapes]
    stated = [shape.get(key) for key in ("default", "minimum") for shape in shapes]
    return next((int(each) for each in map(str, stated) if each in ("0", "1")), None)
