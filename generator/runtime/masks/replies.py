"""Masks a whole reply: its body of any kind of text, its headers and what is said about it."""

from __future__ import annotations

import csv
import io
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

import msgspec

from ..catalog.model import Tool
from ..upstream.redaction import MASK
from ..values.base64_text import SAYS_BASE64
from ..values.masked_values import MaskedValues, Span
from ..values.raw_json import RawJson
from ..values.reply import Reply
from .encoded import with_base64_masked
from .fields import FieldMasks, field_at
from .names import judge_for
from .text import secrets_in

WITHHELD = "The reply is withheld, since its secret fields could not be masked."
_MAX_NAMED_SPANS = 200
_TABLE = re.compile(r"\b[ct]sv\b|-separated-values", re.IGNORECASE)


def without_secrets(
    reply: Reply, tool: Tool, known: MaskedValues, without_credentials: Callable[[Reply], Reply]
) -> Reply:
    """What a model may see of an API's reply. A clean reply is returned itself."""

    def mask(each: Reply) -> Reply:
        return masked(without_credentials(each), tool, known)

    shown = mask(reply)
    if not (tool.base64_fields or known.in_base64 or _says_base64(shown)) or not shown.is_text:
        return shown
    if (inside := with_base64_masked(shown, mask)) is shown:
        return shown
    known.in_base64 = True
    # A secret found in base64 may have copies earlier in the reply, so everything is read again.
    return with_base64_masked(mask(inside), mask)


def masked(reply: Reply, tool: Tool, known: MaskedValues) -> Reply:
    """`known` has what the call has masked so far. A clean reply is returned itself."""
    if tool.unmasked:
        return reply
    # A key that is shown once must not be lost.
    by_form = not tool.issues_credential or reply.failure is not None
    # What a custom tool returns may hold the fields of the replies that it read.
    read = known.names if tool.endpoint is None and reply.raw_json else ()
    paths = [*tool.mask, *(f"**.{name}" for name in read)]
    fields = FieldMasks(paths, by_form, reply.failure is not None)
    if reply.body and reply.is_text:
        reply = _with_body_masked(reply, tool, fields, known)
    said = [*reply.headers.values(), *reply.notes, reply.failure or ""]
    if by_form and masked_text(whole := "\n".join(said), known) is not whole:
        reply = replace(
            reply,
            headers={name: masked_text(value, known) for name, value in reply.headers.items()},
            notes=tuple(masked_text(note, known) for note in reply.notes),
            failure=reply.failure and masked_text(reply.failure, known),
        )
    return reply


def masked_text(text: str, known: MaskedValues) -> str:
    """The text itself if it is clean."""
    data = text.encode(errors="replace")
    spans = _secrets_and_copies(data, False, known, True)
    return _without(data, spans).decode(errors="replace") if spans else text


def _says_base64(reply: Reply) -> bool:
    value = reply.raw_json if b'"base64"' in reply.body else None
    return value is not None and SAYS_BASE64.encode() in value.as_bytes


def _with_body_masked(reply: Reply, tool: Tool, fields: FieldMasks, known: MaskedValues) -> Reply:
    value, data = reply.raw_json, None
    true = value.as_bytes if value else reply.utf8
    with suppress(RecursionError, msgspec.DecodeError, csv.Error):
        data = fields.masked(true) if value else _masked_records(reply, tool.mask, fields)
    if data is None:
        return reply.with_text("[withheld]").with_note(WITHHELD)
    if fields.values:
        known.add(filter(MASK.encode().__ne__, fields.values))
    known.names.update(fields.declared)
    names = [*reply.masked_fields, *fields.names]
    if spans := _secrets_and_copies(data, value is not None, known, fields.by_name):
        starts = (start for start, _ in spans[:_MAX_NAMED_SPANS])
        names += [field_at(data, start) if value else "the text" for start in starts]
        data = _without(data, spans)
    if data is true:
        return reply
    shown = reply.with_text("" if value else data.decode(errors="replace"))
    body = data if value else shown.body
    return replace(shown, body=body, masked_fields=tuple(dict.fromkeys(names)))


def _masked_records(reply: Reply, paths: Sequence[str], fields: FieldMasks) -> bytes | None:
    """Masks a table, or a stream of JSON values. None if a masked field may stand in other text."""
    names = [path.rpartition(".")[2].strip("*").encode() for path in paths]
    if any(name in reply.utf8 for name in names):
        naming = re.compile(b"|".join(map(_as_word, names))).search
        if naming(reply.utf8):
            return _masked_lines(reply.utf8, naming, fields)
    # Many exports are labelled as plain text, bytes or Excel, and only their name tells.
    if fields.by_name and _TABLE.search(f"{reply.media_type} {reply.file_name}"):
        return _masked_table(reply.utf8, fields)
    return reply.utf8


def _as_word(name: bytes) -> bytes:
    """Finds `pin` in `pin_code`, `pins` and after an escaped line break, but not in "Shipping"."""
    return name and rb"%b(?<![^\\][a-z]%b)s?(?![a-z])" % ((re.escape(name),) * 2)


def _masked_lines(
    data: bytes, naming: Callable[[bytes], object], fields: FieldMasks
) -> bytes | None:
    lines = data.split(b"\n")
    numbers = [at for at, line in enumerate(lines) if line.strip() and naming(line)]
    values = [lines[at].removeprefix(b"data:").removeprefix(b" ") for at in numbers]
    joined = RawJson.parse(b"[%b]" % b",".join(values))
    is_json = all(each.startswith((b"{", b"[")) for each in values)
    if not is_json or joined is None or len(joined.items) != len(values):
        return None
    for at, item in zip(numbers, RawJson(fields.masked(joined.as_bytes)).items, strict=True):
        prefix = b"data:" if lines[at].startswith(b"data:") else b""
        lines[at] = prefix + item
    return b"\n".join(lines) if fields.names else data


def _masked_table(data: bytes, fields: FieldMasks) -> bytes:
    heading = data[:10_000].partition(b"\n")[0].decode(errors="replace")
    delimiter = max(",;\t", key=heading.count)
    if not any(judge_for(name.strip('"\r ')) for name in heading.split(delimiter)):
        return data
    rows, out = csv.reader(io.StringIO(data.decode()), delimiter=delimiter), io.StringIO()
    writer = csv.writer(out, delimiter=delimiter, lineterminator="\n")
    writer.writerow(names := next(rows))
    judges = {at: judge for at, name in enumerate(names) if (judge := judge_for(name.strip()))}
    for row in rows:
        for at, judge in judges.items():
            if at < len(row) and judge(row[at]):
                fields.mask([row], at, names[at])
        writer.writerow(row)
    return out.getvalue().encode() if fields.names else data


def _secrets_and_copies(
    data: bytes, is_json: bool, known: MaskedValues, by_form: bool
) -> list[Span]:
    spans = list(secrets_in(data, is_json)) if by_form else []
    if spans:
        known.add(data[start:end] for start, end in spans)
    return sorted({*spans, *known.copies_in(data, is_json)})


def _without(data: bytes, spans: list[Span]) -> bytes:
    """The spans are in order, and may overlap."""
    kept, done = bytearray(), 0
    for start, end in spans:
        if start >= done:
            kept += data[done:start] + MASK.encode()
        done = max(done, end)
    return bytes(kept + data[done:])
