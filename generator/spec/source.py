"""One parsed file, and the places in it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from ..diagnostics import DiagnosticError, FilePlace
from ..runtime.catalog.model import Json
from .json_text import JsonLines, read_json
from .prose import without_html
from .trees import Pointer, syntax_error

if TYPE_CHECKING:
    from .yaml_text import YamlLines

_HTML = re.compile(r"\s*<(!doctype|html|head|body|\?xml|!--)", re.IGNORECASE)
# Text that opens with a // or /* comment is read as JSON, so that the error is about JSON.
_JSON = re.compile(r"\s*([{\[]|/[/*])")


class Source:
    """A parsed JSON or YAML file."""

    def __init__(self, uri: str, label: str, content: bytes) -> None:
        self.uri, self.label, self.content = uri, label, content
        self.origins: dict[Pointer, Node] = {}
        """Where parts came from that an overlay or a reference put here."""
        text = self._text()
        if _HTML.match(text):
            message = "this is an HTML page"
            remedy = "Use the raw JSON or YAML; the page's download link usually leads to it."
            raise DiagnosticError("not-openapi", FilePlace(label, 1), message, remedy)
        if text.lstrip().startswith("```"):
            message, remedy = "this is in a Markdown code fence", "Delete the two lines of ```."
            raise syntax_error(label, 1, message, remedy)
        self._is_json = not uri.lower().endswith((".yaml", ".yml")) and bool(_JSON.match(text))
        if self._is_json:
            self.data, self.duplicates = read_json(text, label)
        else:
            from .yaml_text import YamlReader

            reader = YamlReader(label)
            self.data, self.duplicates = reader.read(text), reader.duplicates

    def _text(self) -> str:
        try:
            return self.content.decode(json.detect_encoding(self.content))
        except UnicodeDecodeError as error:
            line, message = self.content.count(b"\n", 0, error.start) + 1, "this is not UTF-8 text"
            raise syntax_error(self.label, line, message, "Save it as UTF-8.") from None

    @cached_property
    def lines(self) -> JsonLines | YamlLines:
        if self._is_json:
            return JsonLines(self._text())
        from .yaml_text import YamlLines

        return YamlLines(self._text())

    @property
    def root(self) -> Node:
        return Node(self.data, self, ())

    def locate(self, pointer: Pointer, hops: int = 0) -> tuple[str, int | None]:
        for length in range(len(pointer), 0, -1):
            # Origins can form a cycle within one file, so the hops are bounded.
            if hops < 8 and (origin := self.origins.get(pointer[:length])):
                return origin.source.locate((*origin.pointer, *pointer[length:]), hops + 1)
        return self.label, self.lines.line_of(pointer)


@dataclass(slots=True, unsafe_hash=True)
class Node:
    """A value and its place. Reading it never fails, however sloppy the document."""

    value: Json = field(compare=False, repr=False)
    source: Source
    pointer: Pointer

    def __getitem__(self, key: str) -> Node:
        value = self.value.get(key) if isinstance(self.value, dict) else None
        return Node(value, self.source, (*self.pointer, key))

    def __contains__(self, key: str) -> bool:
        return isinstance(self.value, dict) and key in self.value

    def get(self, key: str) -> Json:
        return self.value.get(key) if isinstance(self.value, dict) else None

    def text(self, key: str) -> str:
        value = self.get(key)
        return str(value).strip() if type(value) in (str, int, float) else ""

    def prose(self, key: str) -> str:
        return without_html(self.text(key))

    def texts(self, key: str) -> list[str]:
        value = self.get(key)
        listed = value if isinstance(value, list) else [value]
        return [str(item) for item in listed if type(item) in (str, int, float)]

    def flag(self, key: str, default: bool = False) -> bool:
        value = self.get(key)
        if isinstance(value, str):
            return value.lower() in ("true", "yes", "on")
        return value if isinstance(value, bool) else default

    def members(self) -> Iterator[tuple[str, Node]]:
        if isinstance(self.value, dict):
            for key, value in self.value.items():
                yield key, Node(value, self.source, (*self.pointer, key))

    def items(self) -> Iterator[Node]:
        if isinstance(self.value, list):
            for index, value in enumerate(self.value):
                yield Node(value, self.source, (*self.pointer, index))

    def holding(self, value: Json) -> Node:
        """Another value in the same place."""
        return Node(value, self.source, self.pointer)

    def where(self) -> tuple[str, int | None]:
        return self.source.locate(self.pointer)
