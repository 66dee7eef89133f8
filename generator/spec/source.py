"""One parsed file, and the places in it."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from ..diagnostics import DiagnosticError, FilePlace
from ..runtime.catalog.model import Json
from .json_text import JsonLines, read_json
from .trees import Pointer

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
            remedy = "Use the raw JSON or YAML; the page's download link usually leads to it."
            raise DiagnosticError(
                "not-openapi", FilePlace(label, 1), "this is an HTML page", remedy
            )
        if text.lstrip().startswith("```"):
            message, remedy = "this is in a Markdown code fence", "Delete the two lines of ```."
            raise DiagnosticError("syntax", FilePlace(label, 1), message, remedy)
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
            place = FilePlace(self.label, self.content.count(b"\n", 0, error.start) + 1)
            raise DiagnosticError(
                "syntax", place, "this is not UTF-8 text", "Save it as UTF-8."
            ) from None

    @cached_property
    def _lines(self) -> JsonLines | YamlLines:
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
        return self.label, self._lines.line_of(pointer)


class Node:
    """A value and its place. Reading it never fails, however sloppy the document."""

    __slots__ = ("pointer", "source", "value")

    def __init__(self, value: Json, source: Source, pointer: Pointer) -> None:
        self.value, self.source, self.pointer = value, source, pointer

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Node):
            return False
        return other.source is self.source and other.pointer == self.pointer

    def __hash__(self) -> int:
        return hash((self.source, self.pointer))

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

    def where(self) -> tuple[str, int | None]:
        return self.source.locate(self.pointer)
