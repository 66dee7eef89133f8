"""Loads a document with its overlays, and finds its operations."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..diagnostics import DiagnosticError, Diagnostics, FilePlace
from ..runtime.catalog.model import About
from .blocks import Block, is_block_key, read_block
from .extension import InheritedKeys, OperationKeys, RootKeys
from .files import Files, is_url, read_file, reference_error
from .model import ANY_METHOD, Operation
from .openapi3 import OpenApi3
from .overlays import Overlays
from .references import References
from .schemas import Schemas
from .source import Node, Source
from .swagger2 import Swagger2
from .trees import Copier

METHODS = ("get", "put", "post", "delete", "options", "head", "patch", "trace", "query")
# Azure lists under `x-ms-paths` the operations that share a path and method with another.
_PATH_SECTIONS = ("paths", "x-ms-paths")
_ANY_METHOD_KEY = re.compile(r"any|x-(.+-)?any(-method)?", re.IGNORECASE)


@dataclass(frozen=True)
class Document:
    """An OpenAPI document with its overlays applied."""

    title: str
    version: str
    root: Node
    block: Block[RootKeys]
    operations: list[Operation]
    reader: OpenApi3

    @property
    def place(self) -> FilePlace:
        return FilePlace(self.root.source.label)


def load_document(
    files: Files, overlays: Sequence[Path | Source], diagnostics: Diagnostics
) -> Document:
    """The overlays change `files` in place, so loading them again adds more overlays."""
    entry = files.entry
    version = _version(entry.root)
    _inline_operations(entry.root, References(files))
    applying = Overlays(entry, diagnostics)
    for overlay in overlays:
        source = overlay if isinstance(overlay, Source) else read_file(overlay)
        _report_duplicates(source, diagnostics)
        applying.apply(source)
    for source in files.sources.values():
        _report_duplicates(source, diagnostics)
    references = References(files)
    _inline_operations(entry.root, references)
    dialect = Swagger2 if version == "2.0" else OpenApi3
    reader = dialect(entry.root, references, Schemas(references, version))
    block = read_block(entry.root, RootKeys, diagnostics)
    info, operations = entry.root["info"], list(_operations(block, diagnostics))
    return Document(info.text("title"), info.text("version"), entry.root, block, operations, reader)


def _version(root: Node) -> str:
    version = root.text("openapi") or root.text("swagger")
    if match := re.match(r"(2(\.0)?|3(\.[012])?)(\.\d+|-.*)?$", version):
        return match[1] if "." in match[1] else f"{match[1]}.0"
    if version:
        remedy = "Use Swagger 2.0, or OpenAPI 3.0 to 3.2."
        raise DiagnosticError("not-openapi", root, f"version {version} is not supported", remedy)
    kind, remedy = "it has no `openapi` or `swagger` key", "Give the API's OpenAPI document."
    if root.value is None:
        kind = "it is empty"
    elif "collection" in root or ("item" in root and "info" in root):
        kind, remedy = "it is a Postman collection", "Convert it to OpenAPI, as Postman can."
    elif "overlay" in root:
        kind, remedy = "it is an overlay", "Give the document as SPEC, and this with --overlay."
    place = FilePlace(root.source.label, 1)
    raise DiagnosticError("not-openapi", place, f"this is not an OpenAPI document: {kind}", remedy)


def _inline_operations(root: Node, references: References) -> None:
    """Copies in path items and operations given by `$ref`, so overlays can address them by path."""
    copier = Copier("references expand to more than")

    def inline(parent: Node, key: str) -> None:
        chain = references.chain(node := parent[key])
        if len(chain) == 1:
            return
        if not isinstance(chain[-1].value, dict):
            raise reference_error(chain[-2]["$ref"], "this must refer to an object")
        # A key that stands beside a reference replaces its target's.
        members = dict(member for link in reversed(chain) for member in link.members())
        del members["$ref"]
        parent.value[key] = {name: copier.copy(each.value, node) for name, each in members.items()}
        for name in members.keys() - node.value.keys():
            root.source.origins[node[name].pointer] = members[name]

    for section in _PATH_SECTIONS:
        inline(root, section)
        for path, _ in list(root[section].members()):
            inline(root[section], path)
            item = root[section][path]
            for method in filter(item.__contains__, METHODS):
                inline(item, method)


def _operations(root: Block[RootKeys], diagnostics: Diagnostics) -> Iterator[Operation]:
    for path, item in (pair for key in _PATH_SECTIONS for pair in root.owner[key].members()):
        if path.startswith("x-"):
            continue
        item_keys = read_block(item, InheritedKeys, diagnostics).keys
        standard = [(key.upper(), node) for key, node in item.members() if key.lower() in METHODS]
        open_ended = [
            (ANY_METHOD, node) for key, node in item.members() if _ANY_METHOD_KEY.fullmatch(key)
        ]
        for method, node in (*standard, *open_ended, *item["additionalOperations"].members()):
            if isinstance(node.value, dict):
                block = read_block(node, OperationKeys, diagnostics)
                inherited = _inherit(root.keys, item_keys, block.keys)
                yield Operation(method, node, item, block, inherited)


def _inherit(*outermost_first: InheritedKeys) -> InheritedKeys:
    if not any(keys.model_fields_set for keys in outermost_first[1:]):
        return outermost_first[0]
    values: dict[str, Any] = {
        key: value
        for keys in outermost_first
        for key in InheritedKeys.model_fields
        if (value := getattr(keys, key)) is not None
    }
    return InheritedKeys.model_construct(**values)


def _report_duplicates(source: Source, diagnostics: Diagnostics) -> None:
    for pointer in source.duplicates:
        message = f'the key "{pointer[-1]}" stands twice'
        if any(map(is_block_key, pointer)) or "overlay" in source.root:
            report, remedy = diagnostics.error, "Merge the two, or delete one."
        elif pointer[0] in _PATH_SECTIONS and len(pointer) <= 3:
            report, remedy = diagnostics.warn, "Merge the two."
            message += ", and only the last counts"
        else:
            continue
        place = FilePlace(source.label, source.lines.line_of(pointer))
        report("duplicate-key", place, message, remedy)


def read_about(root: Node) -> About:
    info = root["info"]
    return About(
        summary=info.prose("summary"),
        description=info.prose("description"),
        documentation_url=_address(root["externalDocs"], "url"),
        support_url=_address(info["contact"], "url"),
        support_email=info["contact"].text("email"),
        terms_url=_address(info, "termsOfService"),
    )


def tag_descriptions(root: Node) -> dict[str, str]:
    tags = root["tags"].items()
    return {" ".join(tag.text("name").split()): tag.prose("description") for tag in tags}


def _address(owner: Node, key: str) -> str:
    """A relative address means nothing away from the document."""
    address = owner.text(key)
    return address if is_url(address) else ""
