"""YAML by the 1.2 rules, built from the parser's events so that limits apply as it is read."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

import yaml

from ..diagnostics import DiagnosticError, FilePlace
from ..runtime.catalog.model import Json
from .limits import MAX_NESTING
from .trees import Copier, Pointer, syntax_error, too_deep

_CONSTANTS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER = re.compile(
    r"(?P<whole>[-+]?[0-9]{1,400})|(?P<based>0o[0-7]{1,99}|0x[0-9a-fA-F]{1,99})"
    r"|[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?"
)
_NO_BREAK_SPACE = re.compile(r"^ *(- *|[\w$./{}-]+:)?\xa0", re.MULTILINE)
_TEXT_KEYS = ("since_version", "sinceVersion")
_VALUE_KEYS = ("default", "example", "const")
# For each key or index of a value, its line and the lines inside it.
_Lines = dict[str, tuple[int, "_Lines"]]


@dataclass(slots=True)
class _Open:
    value: Json
    anchor: str | None
    key: str | None = None
    merged: list[Json] = field(default_factory=list)


class YamlReader:
    """Reads one YAML file into plain JSON values."""

    def __init__(self, label: str) -> None:
        self._label = label
        self._open = [_Open([], None)]
        """The containers that have not ended yet, inside the list of the file's documents."""
        self._anchors: dict[str, Json] = {}
        self._copier = Copier("aliases expand past the limit of", "Use $ref for what is shared.")
        # How numbers were typed, by container and key: `1.10` or `007` may turn out to be text.
        self._typed: dict[int, tuple[Json, dict[str | int, str]]] = {}
        self.duplicates: list[Pointer] = []

    def read(self, text: str) -> Json:
        parser = yaml.CSafeLoader(text)
        try:
            while (event := parser.get_event()) is not None:
                self._take(event)
        except yaml.MarkedYAMLError as error:
            line = error.problem_mark.line + 1 if error.problem_mark else None
            if "nesting depth" in str(error.problem):
                raise too_deep(self._label, line) from None
            if pasted := _NO_BREAK_SPACE.search(text):
                raise self._pasted_space(text.count("\n", 0, pasted.end()) + 1) from None
            message = f"this is not valid YAML: {error.problem} {error.context or ''}".rstrip()
            remedy = "Check the indentation (no tabs), and quote text that holds ': ' or '#'."
            raise syntax_error(self._label, line, message, remedy) from None
        except yaml.reader.ReaderError as error:
            line = text.encode()[: error.position].count(b"\n") + 1
            message = f"this is not valid YAML: {error.reason}"
            raise syntax_error(self._label, line, message, "Remove that character.") from None
        documents = [each for each in self._open[0].value if each is not None]
        if len(documents) > 1:
            message = "the file holds several YAML documents"
            raise syntax_error(self._label, 1, message, "Keep one in each file.")
        return documents[0] if documents else None

    def _take(self, event: Json) -> None:
        kind, top = type(event), self._open[-1]
        is_key = top.key is None and type(top.value) is dict
        if kind is yaml.ScalarEvent:
            value = event.value if is_key else self._scalar(event, top)
            if event.anchor:
                self._anchors[event.anchor] = value
            if not is_key:
                self._put(value)
                return
            if value.startswith("\xa0") and event.implicit[0]:
                raise self._pasted_space(_line(event))
            top.key = value
            if value in top.value:
                path = tuple(e.key or len(e.value) for e in self._open[1:-1])
                self.duplicates.append((*path, value))
        elif kind is yaml.MappingStartEvent or kind is yaml.SequenceStartEvent:
            if is_key:
                raise syntax_error(
                    self._label, _line(event), "a key must be text", "Put it in quotes."
                )
            if len(self._open) > MAX_NESTING:
                raise too_deep(self._label, _line(event))
            self._open.append(_Open({} if kind is yaml.MappingStartEvent else [], event.anchor))
        elif kind is yaml.MappingEndEvent or kind is yaml.SequenceEndEvent:
            self._close(self._open.pop())
        elif kind is yaml.AliasEvent:
            value = self._expand(event)
            if is_key:
                top.key = str(value)
            else:
                self._put(value)

    def _scalar(self, event: Json, top: _Open) -> Json:
        text: str = event.value
        if not event.implicit[0] and not (event.tag or "").endswith(("int", "float", "bool")):
            return text
        if text in _CONSTANTS:
            return _CONSTANTS[text]
        match = _NUMBER.fullmatch(text)
        if not match or top.key in _TEXT_KEYS:
            return text
        if top.key == "version" and len(self._open) == 3 and self._open[1].key == "info":
            return text
        number = int(text) if match["whole"] else int(text, 0) if match["based"] else float(text)
        if isinstance(number, float) and math.isinf(number):
            return text
        typed = self._typed.setdefault(id(top.value), (top.value, {}))[1]
        typed[top.key or len(top.value)] = text
        return number

    def _put(self, value: Json) -> None:
        top = self._open[-1]
        if top.key is None:
            top.value.append(value)
        elif top.key == "<<" and isinstance(value, dict | list):
            top.merged += value if isinstance(value, list) else [value]
        else:
            top.value[top.key] = value
        top.key = None

    def _close(self, closed: _Open) -> None:
        value = closed.value
        for other in closed.merged:
            if isinstance(other, dict):
                value.update({key: item for key, item in other.items() if key not in value})
        if type(value) is dict and value.get("type") == "string":
            typed = self._typed.get(id(value), (None, {}))[1]
            value.update({key: typed[key] for key in _VALUE_KEYS if key in typed})
            for index, text in self._typed.get(id(value.get("enum")), (None, {}))[1].items():
                value["enum"][index] = text
        if closed.anchor:
            self._anchors[closed.anchor] = value
        self._put(value)

    def _expand(self, event: Json) -> Json:
        if event.anchor not in self._anchors:
            message = f"the alias *{event.anchor} is undefined, or inside what it names"
            raise syntax_error(self._label, _line(event), message, "Define it first, or use $ref.")
        # A copy, so that an overlay which changes one place leaves the others alone.
        place = FilePlace(self._label, _line(event))
        return self._copier.copy(self._anchors[event.anchor], place, len(self._open))

    def _pasted_space(self, line: int) -> DiagnosticError:
        message = "this line has a no-break space, as text copied from a web page does"
        return syntax_error(self._label, line, message, "Type a plain space there.")


def _line(event: Json) -> int:
    return int(event.start_mark.line) + 1


class YamlLines:
    """Finds the line of a value in YAML text."""

    def __init__(self, text: str) -> None:
        # `yaml.compose` refuses an anchor that is defined again, which YAML allows.
        self._events: Iterator[Json] = yaml.parse(text, yaml.CSafeLoader)
        self._anchors: dict[str, _Lines] = {}
        starts = (each for each in self._events if isinstance(each, yaml.CollectionStartEvent))
        self._root = next(map(self._lines_in, starts), {})

    def _lines_in(self, start: Json) -> _Lines:
        if isinstance(start, yaml.AliasEvent):
            return self._anchors.get(start.anchor or "", {})
        lines: _Lines = {}
        if isinstance(start, yaml.CollectionStartEvent):
            is_list = isinstance(start, yaml.SequenceStartEvent)
            while not isinstance(event := next(self._events), yaml.CollectionEndEvent):
                step = str(len(lines)) if is_list else getattr(event, "value", "")
                value = event if is_list else next(self._events)
                lines[step] = _line(event), self._lines_in(value)
        if start.anchor:
            self._anchors[start.anchor] = lines
        return lines

    def line_of(self, pointer: Pointer) -> int:
        lines, line = self._root, 1
        for step in map(str, pointer):
            if step not in lines:
                break
            line, lines = lines[step]
        return line
