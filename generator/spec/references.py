"""Follows `$ref`, loading other files only when they are needed."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from urllib.parse import unquote

from ..diagnostics import DiagnosticError, did_you_mean
from .files import Files, joined, reference_error
from .source import Node, Source
from .trees import objects_in

_BESIDE_A_REFERENCE = ("description", "summary", "required")


class References:
    """Resolves the references of one document."""

    def __init__(self, files: Files) -> None:
        self.files = files
        self._targets: dict[str, Node] = {}
        self._passing: set[Node] = set()
        self._identified: dict[Source, dict[str, Node]] = {}

    def target(self, reference: str, referrer: Node) -> Node:
        if reference in self._targets:
            return self._targets[reference]
        try:
            self._targets[reference] = self._from_root(reference, referrer)
        except DiagnosticError:
            if target := self._from_schema(reference, referrer):
                return target
            raise
        return self._targets[reference]

    def referred(self, node: Node) -> Node | None:
        """What the node's `$ref` names, if it has one."""
        reference = node.get("$ref")
        return self.target(reference, node["$ref"]) if isinstance(reference, str) else None

    def chain(self, node: Node) -> list[Node]:
        """The node, then each that its reference leads on to."""
        chain, seen = [node], set[Node]()
        while target := self.referred(chain[-1]):
            if target in seen:
                raise circular(chain[-1])
            seen.add(target)
            chain.append(target)
        return chain

    def follow(self, node: Node) -> Node:
        """The object behind any chain of references. Not for schemas, which keep theirs."""
        if "$ref" not in node:
            return node
        *referrers, target = self.chain(node)
        beside = {
            key: referrer.get(key)
            for referrer in reversed(referrers)
            for key in _BESIDE_A_REFERENCE
            if key in referrer
        }
        if beside and isinstance(target.value, dict):
            return target.holding(target.value | beside)
        return target

    def follow_if_possible(self, node: Node) -> Node:
        """For examples and replies, which a right request doesn't depend on."""
        try:
            return self.follow(node)
        except DiagnosticError:
            return node.holding(None)

    def section(self, node: Node, path: str) -> Node:
        """A part such as `components/schemas`, any step of which may be in another file."""
        for step in path.split("/"):
            node = self.follow_if_possible(node[step])
        return node

    def load_all(self) -> list[Source]:
        """Every file that the document refers to, directly or not, and can be read."""
        loaded: list[Source] = []
        while new := list(self.files.sources.values())[len(loaded) :]:
            loaded += new
            for reference in (each for source in new for each in _outward_references(source)):
                with suppress(DiagnosticError):
                    self.target(reference.value, reference)
        return loaded

    def _from_root(self, reference: str, referrer: Node) -> Node:
        address, _, fragment = joined(self.files.entry.uri, reference).partition("#")
        try:
            source = self.files.get(address, referrer)
        except ValueError:
            raise _dangling(reference, referrer, "") from None
        return self._descend(source.root, fragment, reference, referrer)

    def _descend(self, node: Node, fragment: str, reference: str, referrer: Node) -> Node:
        for step in fragment.removeprefix("/").split("/") if fragment not in ("", "/") else ():
            step = step.replace("~1", "/").replace("~0", "~")
            child = _child(node, unquote(step)) or _child(node, step)
            if child is None and "$ref" in node and node not in self._passing:
                self._passing.add(node)
                try:
                    child = _child(self.follow(node), unquote(step))
                finally:
                    self._passing.remove(node)
            if child is None:
                raise _dangling(reference, referrer, did_you_mean(step, dict(node.members()), 0.8))
            node = child
        return node

    def _from_schema(self, reference: str, referrer: Node) -> Node | None:
        """JSON Schema's own ways to refer: by `$anchor`, by `$id`, or to `$defs` close by."""
        source = referrer.source
        if source not in self._identified:
            self._identified[source] = {
                mark + node.text(key): node
                for node in _objects_with(source, {"$anchor", "$dynamicAnchor", "$id"})
                for mark, key in (("#", "$anchor"), ("#", "$dynamicAnchor"), ("", "$id"))
                if node.text(key)
            }
        address, _, fragment = reference.partition("#")
        if target := self._identified[source].get(f"#{fragment}"):
            return target
        scopes = [self._identified[source][address]] if address in self._identified[source] else []
        if address in ("", source.uri) and fragment.startswith(("/$defs/", "/definitions/")):
            scopes = [source.root]
            for step in referrer.pointer:
                scopes.insert(0, _child(scopes[0], str(step)) or scopes[0])
        for scope in scopes:
            with suppress(DiagnosticError):
                return self._descend(scope, fragment, reference, referrer)
        return None


def _objects_with(source: Source, keys: set[str]) -> Iterator[Node]:
    """Those that have any of the keys."""
    for pointer, value in objects_in(source.data):
        if not keys.isdisjoint(value):
            yield Node(value, source, pointer)


def _outward_references(source: Source) -> Iterator[Node]:
    for node in _objects_with(source, {"$ref", "discriminator"}):
        mapping = node["discriminator"]["mapping"]
        for reference in (node["$ref"], *(each for _, each in mapping.members())):
            if isinstance(reference.value, str) and not reference.value.startswith("#"):
                yield reference


def circular(node: Node) -> DiagnosticError:
    message = "these references lead only to one another"
    return reference_error(node, message, "Make one of them a definition.")


def _child(node: Node, step: str) -> Node | None:
    if isinstance(node.value, list) and step.isdecimal() and int(step) < len(node.value):
        return Node(node.value[int(step)], node.source, (*node.pointer, int(step)))
    return Node(node.value[step], node.source, (*node.pointer, step)) if step in node else None


def _dangling(reference: str, referrer: Node, suggestion: str) -> DiagnosticError:
    reference = reference.rpartition("/")[2] if "#" not in reference else reference
    shown = reference.removeprefix(referrer.source.uri)
    remedy = suggestion or "Correct it, or add what it names."
    return reference_error(referrer, f'the reference "{shown}" leads nowhere', remedy)
