"""The `pagination` key: fits a rule to one read's arguments and reply."""

from __future__ import annotations

from ..diagnostics import DiagnosticError
from ..runtime.calls.lists.evidence import main_lists
from ..runtime.calls.lists.positions import published_schema
from ..runtime.catalog.model import Pagination, Tool
from ..runtime.catalog.schemas import Definitions
from ..spec.extension import PaginationKeys
from ..spec.model import Operation, RaisedSchema
from .argument_paths import ArgumentPath, find_paths, suggestion
from .replies import CORRECT_THE_REPLY, Replies


class Paging:
    """Fits rules to the tools of one document."""

    def __init__(self, replies: Replies, definitions: Definitions) -> None:
        self.replies, self.definitions = replies, definitions

    def compile(self, tool: Tool, operation: Operation) -> Pagination | None:
        if own := operation.keys.pagination:
            return self.fit(own, tool, operation, inherited=False)
        inherited = operation.inherited.pagination
        return self.inherit(inherited, tool, operation) if inherited else None

    def inherit(self, rule: PaginationKeys, tool: Tool, operation: Operation) -> Pagination | None:
        """None if the rule is not for this tool."""
        try:
            return self.fit(rule, tool, operation, inherited=True)
        except DiagnosticError:
            return None

    def fit(
        self, rule: PaginationKeys, tool: Tool, operation: Operation, inherited: bool
    ) -> Pagination:
        def misfit(reason: str, remedy: str = CORRECT_THE_REPLY) -> DiagnosticError:
            place = operation.block.place("pagination")
            return DiagnosticError("invalid-value", place, f"`pagination` {reason}", remedy)

        if not tool.read_only or operation.method == "HEAD" or operation.keys.wait:
            remedy = "Set `read_only: true` if it only reads."
            raise misfit("is only for a read that returns a list and has no `wait`", remedy)
        path = None
        if rule.argument:
            paths = find_paths(tool, rule.argument, self.definitions)
            path = next((each for each in paths if not each.argument.fixed), None)
            if path is None:
                reason = f'names "{rule.argument}", which is no argument that callers can give'
                raise misfit(reason, suggestion(tool, rule.argument))
        reply = self.replies.schema(operation)
        if inherited and not reply and not self.replies.may_be_json(operation):
            raise misfit("needs a JSON reply")
        items = rule.items
        if items is None or not self.replies.may_have(reply, items, "array"):
            if items is not None and not inherited:
                raise misfit(f'names "{items}", which is no list in the reply')
            items = self.find_list(reply)
            # The server looks for the list in an envelope that the document leaves open.
            items = "" if items is None and not inherited and self.is_open(reply) else items
            if items is None:
                raise misfit("can't tell which field of the reply is the list", "Set `items`.")
            is_record = operation.path.endswith("}") or "id" in dict(self.replies.fields(reply))
            if inherited and items and is_record and path is None:
                raise misfit("is not for one record that holds a list")
        places = {"next": rule.next, "more": rule.more, "total": rule.total}
        if rule.style == "last_id":
            places["next"] = rule.next or "id"
        for key, dotted in places.items():
            in_item = key == "next" and rule.style == "last_id"
            holder = self.replies.at(reply, items).get("items", {}) if in_item else reply
            if dotted and not self.replies.may_have(holder, dotted):
                if key == "next" or not inherited:
                    raise misfit(f'names "{dotted}", which is not in the reply')
                places[key] = None
        first = stated_first(tool, path) if rule.first is None and path else rule.first
        return Pagination(
            style=rule.style,
            argument=path.steps if path else (),
            items=items,
            next=rule.next,
            next_header=rule.next_header,
            first=int(rule.style == "page") if first is None else first,
            more=places["more"],
            total=places["total"],
        )

    def is_open(self, reply: RaisedSchema) -> bool:
        """Whether the reply may be an envelope whose list the document doesn't declare."""
        has_list = any("items" in shape for _, shape in self.replies.fields(reply))
        return not has_list and self.replies.may_have(reply, "items", "array")

    def find_list(self, reply: RaisedSchema) -> str | None:
        """The path of the reply's one list. Empty if the reply is, or may be, the list itself."""
        level = dict(self.replies.fields(reply))
        if self.replies.may_have(reply, "", "array"):
            # A reply that is either a list or an envelope has its items in no one place.
            return None if level else ""
        for _ in range(2):
            if lists := main_lists(
                path
                for path, shape in level.items()
                if "items" in shape or shape.get("type") == ["array"]
            ):
                return lists[0] if len(lists) == 1 else None
            level = {
                f"{path}.{name}": self.replies.shape(member)[0]
                for path, shape in level.items()
                for name, member in shape.get("properties", {}).items()
            }
        return None


def stated_first(tool: Tool, path: ArgumentPath) -> int | None:
    """Where the argument counts from, if its default or minimum says so."""
    shapes = [published_schema(tool, path.steps), *path.shapes]
    stated = [shape.get(key) for key in ("default", "minimum") for shape in shapes]
    return next((int(each) for each in map(str, stated) if each in ("0", "1")), None)
