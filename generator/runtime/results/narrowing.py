"""The arguments of `read_result` that choose what to read: `path`, `find` and `offset`."""

from __future__ import annotations

import json
import re

import msgspec

from ..catalog.portable import shorten_prose
from ..errors import ToolError
from ..values.raw_json import RawJson, Step
from .kept import Content
from .shorten import Path, path_text

_STEP = re.compile(r'\[(-?\d{1,9})\]|("(?:[^"\\]|\\.)*")|([^.\[\]]+)')


def resolve_path(content: Content, written: str) -> Path:
    """The steps of a path such as `items[3].name`. It must lead somewhere."""
    path: Path = ()
    for index, quoted, plain in _STEP.findall(written.removeprefix("$.")):
        if isinstance(content, str):
            raise ToolError("This result is text, so it has no `path`. Use `offset` or `find`.")
        step: Step = plain or index or (RawJson.parse(quoted.encode()) or RawJson(b'""')).value
        if content.kind == "array" and re.fullmatch(r"-?\d{1,9}", str(step)):
            step = int(step) + (len(content.items) if int(step) < 0 else 0)
        if (inner := content.at([step])) is None or (isinstance(step, int) and step < 0):
            raise ToolError(f"There is no {path_text((*path, step))[-200:]}. {_outline(content)}")
        content, path = inner, (*path, step)
    return path


def start_of(content: Content, offset: int) -> int:
    """A negative offset counts from the end."""
    is_text = isinstance(content, str)
    total = len(content) if isinstance(content, str) else len(content.items or content.members)
    is_object = not is_text and isinstance(content, RawJson) and content.kind == "object"
    if offset > max(total - 1, 0) or (is_object and -offset > total):
        outline = f"It has {total} characters." if isinstance(content, str) else _outline(content)
        hint = " Give the `path` of the list or text to read." if is_object else ""
        raise ToolError(f"The offset {offset} is out of range. {outline}{hint}")
    return max(total + offset, 0) if offset < 0 else offset


def matching(content: Content, wanted: str) -> tuple[Content, str]:
    """The lines or items that hold a text, in any case, and a sentence on where they are."""
    pattern = re.compile(re.escape(wanted), re.IGNORECASE)
    where: Path = ()
    if isinstance(content, RawJson):
        content, where = _main_part(content)
    place = f" in {path_text(where)}" if where else ""
    found: Content
    if isinstance(content, str):
        lines, offsets, start = [], [], 0
        while match := pattern.search(content, start):
            offsets.append(max(content.rfind("\n", 0, match.start()) + 1, start))
            start = content.find("\n", match.end()) + 1 or len(content)
            lines.append(content[offsets[-1] : start])
        found, unit = "".join(lines), "line"
    else:
        raws = content.items or list(content.members.values())
        offsets = [at for at, raw in enumerate(raws) if pattern.search(_searchable(raw))]
        keys, unit = list(content.members), "item"
        found = RawJson.of(
            {keys[at]: raws[at] for at in offsets} if keys else [raws[at] for at in offsets]
        )
    shown = ", ".join(map(str, offsets[:10])) + (", …" if len(offsets) > 10 else "")
    located = f", at offset {shown}" if offsets else ""
    return found, f"Found {len(offsets)} {unit}(s){place}{located}."


def _main_part(value: RawJson) -> tuple[Content, Path]:
    """Steps into the member that is most of an object, as the list in an envelope is."""
    path: Path = ()
    while members := value.members:
        key = max(members, key=lambda key: len(members[key]))
        if 2 * len(members[key]) < len(value.data):
            break
        value, path = value[key], (*path, key)
    return value.value if value.kind == "string" else value, path


def _searchable(raw: msgspec.Raw) -> str:
    text = bytes(raw).decode()
    return f"{text} {json.dumps(json.loads(text), ensure_ascii=False)}" if "\\" in text else text


def _outline(value: RawJson) -> str:
    if value.kind == "array":
        return f"It is a list of {len(value.items)} items."
    names = shorten_prose(", ".join(list(value.members)[:100]), 600)
    return f"Its fields are: {names}." if names else "It has no fields."
