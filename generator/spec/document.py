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
from .files import Files, read_file
from .limits import MAX_COPIED_VALUES
from .model import ANY_METHOD, Operation
from .openapi3 import OpenApi3
from .overlays import Overlays
from .prose import without_html
from .references import References, circular
from .schemas import Schemas
from .source import Node, Source
from .swagger2 import Swagger2
from .trees import copy_tree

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
        message = f"version {version} is not supported"
        raise DiagnosticError(
            "not-openapi", root, message, "Use Swagger 2.0, or OpenAPI 3.0 to 3.2."
        )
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
    copied = 0

    def inline(parent: Node, key: str) -> None:
        nonlocal copied
        seen = set()
        while isinstance(reference := parent[key].get("$ref"), str):
            node = parent[key]
            if reference in seen:
                raise circular(node)
            seen.add(reference)
            target = references.target(reference, node["$ref"])
            if not isinstance(target.value, dict):
                raise DiagnosticError("reference", node["$ref"], "this must refer to an object")
            value, count, _ = copy_tree(target.value)
            if (copied := copied + count) > MAX_COPIED_VALUES:
                message = f"references expand to more than {MAX_COPIED_VALUES:,} values"
                raise DiagnosticError("limit", node, message)
            beside = {name: each for name, each in node.value.items() if name != "$ref"}
            parent.value[key] = {**value, **beside}
            for name in value.keys() - beside.keys():
                root.source.origins[(*node.pointer, name)] = target[name]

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
            if not isinstance(node.value, dict):
                continue
            block = read_block(node, OperationKeys, diagnostics)
            yield Operation(
                method=method,
                path=path,
                operation_id=node.text("operationId"),
                summary=without_html(node.text("summary")),
                description=without_html(node.text("description")),
                path_summary=without_html(item.text("summary")),
                path_description=without_html(item.text("description")),
                tags=tuple(node.texts("tags")),
                deprecated=node.flag("deprecated"),
                consequential=node.flag("x-openai-isConsequential"),
                block=block,
                inherited=_inherit(root.keys, item_keys, block.keys),
                node=node,
                item=item,
            )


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
    for pointer, line in source.duplicates:
        place, message = FilePlace(source.label, line), f'the key "{pointer[-1]}" stands twice'
        in_overlay = "overlay" in source.root
        if any(map(is_block_key, pointer)) or in_overlay:
            diagnostics.error("duplicate-key", place, message, "Merge the two, or delete one.")
        elif pointer[0] in _PATH_SECTIONS and len(pointer) <= 3:
            message += ", and only the last counts"
            diagnostics.warn("duplicate-key", place, message, "Merge the two.")


def read_about(root: Node) -> About:
    info = root["info"]
    return About(
        summary=without_html(info.text("summary")),
        description=without_html(info.text("description")),
        documentation_url=_address(root["externalDocs"], "url"),
        support_url=_address(info["contact"], "url"),
        support_email=info["contact"].text("email"),
        terms_url=_address(info, "termsOfService"),
    )


def tag_descriptions(root: Node) -> dict[str, str]:
    return {
        " ".join(tag.text("name").split()): without_html(tag.text("description"))
        for tag in root["tags"].items()
    }


def _address(owner: Node, key: str) -> str:
    """A relative address means nothing away from the document."""
    address = owner.text(key)
    return address if address.lower().startswith(("http://", "https://")) else ""
