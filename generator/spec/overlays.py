"""Applies an OpenAPI Overlay, 1.0 or 1.1."""

from __future__ import annotations

import re
from copy import deepcopy

from ..diagnostics import DiagnosticError, Diagnostics, did_you_mean
from .blocks import KEY, block_entries, entries, is_block_key
from .source import Node, Source
from .trees import Copier
from .unmatched import lost_guard, steps_of

_ACTION_KEYS = ("target", "description", "update", "copy", "remove")
_DIRECT_PATH = re.compile(r"""\$(\.[A-Za-z_][\w-]*|\['[^'\\]*'\]|\["[^"\\]*"\])*""")


class Overlays:
    """Applies overlays to one document, in place."""

    def __init__(self, document: Source, diagnostics: Diagnostics) -> None:
        self._document, self._diagnostics = document, diagnostics
        self._copier = Copier("overlays add more than")

    def apply(self, overlay: Source) -> None:
        root = overlay.root
        if not re.match(r"1\.[01]\b", root.text("overlay")):
            message = "this is not an Overlay 1.0 or 1.1 document"
            raise _malformed(root, message, "Start it with `overlay: 1.0.0`.")
        if "actions" not in root or not isinstance(root.get("actions") or [], list):
            raise _malformed(root["actions"], "an overlay needs a list of `actions`")
        for action in root["actions"].items():
            try:
                self._act(action)
            except DiagnosticError as error:
                if error.diagnostic.code == "limit":
                    raise
                self._diagnostics.add(error.diagnostic)

    def _act(self, action: Node) -> None:
        for key, node in action.members():
            if key not in _ACTION_KEYS and (is_block_key(key) or not key.startswith("x-")):
                remedy = did_you_mean(key, _ACTION_KEYS) or "Indent it under `update`."
                raise _malformed(node, f'an action has no key "{key}"', remedy)
        targets = self._select(action["target"])
        if not targets:
            self._report_unmatched(action)
        elif action.flag("remove"):
            self._remove(targets, action)
        elif action.get("copy") is not None:
            originals = self._select(action["copy"])
            if len(originals) != 1:
                message = f"`copy` must select one node, and selects {len(originals)}"
                raise _malformed(action["copy"], message)
            frozen = originals[0].holding(deepcopy(originals[0].value))
            for target in targets:
                self._update(target, frozen)
        elif "update" in action:
            for target in targets:
                self._update(target, action["update"])
        elif "remove" not in action:
            raise _malformed(action, "an action needs `update`, `copy` or `remove`")

    def _select(self, query: Node) -> list[Node]:
        if not isinstance(query.value, str) or not query.value.strip().startswith("$"):
            raise _malformed(query, "this must be a JSONPath, which starts with $")
        if _DIRECT_PATH.fullmatch(query.value):
            node = self._document.root
            for step in steps_of(query.value):
                if step not in node:
                    return []
                node = node[step]
            return [node]
        import jsonpath

        try:
            matches = jsonpath.finditer(query.value.strip(), self._document.data)
            return list(dict.fromkeys(Node(m.obj, self._document, m.parts) for m in matches))
        except jsonpath.JSONPathError as error:
            message = f"this is not a valid JSONPath: {str(error).splitlines()[0]}"
            remedy = "Address an operation as $.paths['/pets/{id}'].get"
            raise _malformed(query, message, remedy) from None

    def _parent(self, node: Node) -> Node:
        value = self._document.data
        for step in node.pointer[:-1]:
            value = value[step]
        return Node(value, self._document, node.pointer[:-1])

    def _remove(self, targets: list[Node], action: Node) -> None:
        if any(not target.pointer for target in targets):
            raise _malformed(action, "the whole document can't be removed")
        removals = [(self._parent(target).value, target.pointer[-1]) for target in targets]
        # From the end, so that the indexes still to come stay right.
        for parent, step in sorted(removals, key=lambda d: -d[1] if isinstance(d[1], int) else 0):
            del parent[step]

    def _update(self, target: Node, change: Node) -> None:
        if target.pointer and target.pointer[-1] == KEY:
            self._merge_block(self._parent(target), block_entries(change, len(target.pointer) == 1))
        elif isinstance(target.value, list):
            for item in list(change.items()) if isinstance(change.value, list) else [change]:
                target.value.append(None)
                self._set(target, len(target.value) - 1, item)
        elif isinstance(target.value, dict) and isinstance(change.value, dict):
            self._merge(target, change)
        elif target.value is None or not any(
            isinstance(each.value, dict | list) for each in (target, change)
        ):
            self._set(self._parent(target), target.pointer[-1], change)
        elif change.value is not None:
            where = ".".join(map(str, target.pointer)) or "the document"
            message = f"this can't be merged into {where}, which is another kind of value"
            raise _malformed(change, message, "Remove that value in an earlier action.")

    def _merge(self, target: Node, change: Node) -> None:
        if any(map(is_block_key, change.value)):
            self._merge_block(target, entries(change, not target.pointer))
        for key, member in change.members():
            if is_block_key(key):
                continue
            if key in target:
                self._update(target[key], member)
            else:
                self._set(target, key, member)

    def _merge_block(self, owner: Node, changes: list[tuple[str, Node]]) -> None:
        """Both sides are put in one spelling, so that `exposed: false` replaces `enabled: true`."""
        present = entries(owner, not owner.pointer)
        for key in list(filter(is_block_key, owner.value)):
            del owner.value[key]
        owner.value[KEY] = {key: node.value for key, node in present}
        block = owner[KEY]
        for key, node in present:
            if node != block[key]:
                self._document.origins[block[key].pointer] = node
        for key, node in changes:
            if type(block.get(key)) is type(node.value) and isinstance(node.value, dict | list):
                self._update(block[key], node)
            else:
                self._set(block, key, node)

    def _set(self, parent: Node, step: str | int, change: Node) -> None:
        pointer = (*parent.pointer, step)
        parent.value[step] = self._copier.copy(change.value, change, len(pointer))
        self._document.origins[pointer] = change

    def _report_unmatched(self, action: Node) -> None:
        report, message = self._diagnostics.warn, f"{action.text('target')} matches nothing"
        if guard := lost_guard(action):
            report = self._diagnostics.error
            message += f", and this action would have {guard}"
        remedy = "The operation may have moved. Correct the target, or delete the action."
        report("overlay-unmatched", action["target"], message, remedy)


def _malformed(place: Node, message: str, remedy: str = "") -> DiagnosticError:
    return DiagnosticError("overlay", place, message, remedy)
