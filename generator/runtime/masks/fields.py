"""Masks the fields of a JSON value: those that `mask` names, and those with a secret's name."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial, reduce

import msgspec

from ..catalog.model import Json
from ..upstream.redaction import MASK
from ..values.jsontext import records_in, with_member
from ..values.masked_values import quick_search
from ..values.raw_json import RawJson
from .names import (
    LONG_WORD,
    PAGING,
    SECRET_NAME,
    Judge,
    is_card_code,
    is_card_number,
    is_long_key,
    judge_for,
    takes_any_long_word,
)

Record = dict[str, Json]
Keys = tuple[str, ...]

# Parsed JSON takes ten times the memory of its text, so a large value is parsed in batches.
_BATCH_BYTES = 128 * 1024
_ESCAPED_LETTER = r"\\u00[4-7]"
# Matches after a name unless its value is masked already. Rust's engine has no look-ahead, so
# this lists each place at which the value can first differ from the mask.
_DONE = f':"{MASK}"'
_NOT_YET_MASKED = '"(?:{})'.format(
    "|".join(f"{re.escape(_DONE[:at])}[^{re.escape(each)}]" for at, each in enumerate(_DONE))
)
_BY_NAME = rf'(?i-u:{SECRET_NAME}){_NOT_YET_MASKED}|":"?[2-6][0-9]{{3}}[0-9 -]{{9,19}}[",}}]'
_IN_PAGING = rf'(?i-u){PAGING}":\{{'
_TEXT_MEMBER = re.compile(rb'"([\w.-]{1,60})":"')
_FIELD_BEFORE = re.compile(rb'"([^"\\]{1,100})$')
# Where a secret is a record, as in {"secret": {"value": ...}}, these fields hold its text.
_CONTENT = ("value", "key", "raw", "plain", "plaintext", "data", "content")
_ABOUT = ("id", "name", "url", "href", "type", "_at")
_COMPLAINT = re.compile(
    r" [^\W\d_][^\W\d_A-Z]+([ .]|$)|[\u3040-\u9fff]{2}|^(blank|taken|too_[a-z]+)$"
)
_VARIABLE = re.compile(r"[A-Z]+(_[A-Z]+)+").fullmatch


class FieldMasks:
    """Masks one reply, and collects what it has masked."""

    def __init__(self, paths: Sequence[str], by_name: bool, is_error: bool) -> None:
        self._paths, self.by_name, self._is_error = paths, by_name, is_error
        last_keys = (re.split(r"[^\w-]", path, flags=re.ASCII)[-1] for path in paths)
        suspects = [key and key + _NOT_YET_MASKED for key in last_keys]
        if by_name:
            suspects.append(_BY_NAME)
        self._suspect = "|".join([*suspects, _ESCAPED_LETTER])
        self.names: dict[str, None] = {}
        self.declared: set[str] = set()
        """The masked names that come from the `mask` key."""
        self.values: list[bytes] = []
        self._changed = False

    def masked(self, data: bytes) -> bytes:
        """`data` is compact JSON. It is returned itself if it holds nothing to mask."""
        if not self._may_hold_secret(data):
            return data
        if len(data) <= _BATCH_BYTES:
            return self._masked_batch(data, ())
        masked = data if self._is_error else self._with_columns_masked(data)
        if self._may_hold_secret(masked):
            masked = b"".join(self._pieces(RawJson(masked), ()))
        return masked if self.names else data

    def _may_hold_secret(self, data: bytes) -> bool:
        return quick_search(self._suspect)(data)

    def _with_columns_masked(self, data: bytes) -> bytes:
        """A short cut for a field that every item of a long list has, which needs no parsing."""
        for key in map(bytes.decode, dict.fromkeys(_TEXT_MEMBER.findall(data, 0, _BATCH_BYTES))):
            if f"**.{key}" in self._paths:
                value = rb'[^"\\]*+'
            elif self.by_name and takes_any_long_word(key):
                value = LONG_WORD
                if key.lower() == "token" and quick_search(_IN_PAGING)(data):
                    continue
            else:
                continue
            start = f'"{key}":"'.encode()
            parts = re.split(b'%b(%b)"' % (re.escape(start), value), data)
            if len(parts) > 1:
                self.values += parts[1::2]
                self.names[key] = None
                if value != LONG_WORD:
                    self.declared.add(key)
                data = (start + MASK.encode() + b'"').join(parts[::2])
        return data

    def _pieces(self, value: RawJson, keys: Keys) -> Iterator[bytes]:
        """The masked text of a large value that stands under `keys`."""
        if value.kind not in ("object", "array"):
            yield self._masked_batch(value.as_bytes, keys)
            return
        if (whole := self._masked_batch(b"[]", keys)) != b"[]":
            yield whole
            return
        is_list, names = value.kind == "array", list(value.members)
        parts = value.items or list(value.members.values())
        yield b"[" if is_list else b"{"
        for start, end in _batches(parts):
            yield b"," if start else b""
            if len(parts[start]) > _BATCH_BYTES:
                yield b"" if is_list else msgspec.json.encode(names[start]) + b":"
                yield from self._pieces(RawJson(parts[start]), (*keys, *names[start:end]))
                continue
            batch = parts[start:end]
            data = msgspec.json.encode(
                batch if is_list else dict(zip(names[start:end], batch, strict=True))
            )
            is_suspect = self._may_hold_secret(msgspec.json.encode(dict.fromkeys(keys)) + data)
            yield (self._masked_batch(data, keys) if is_suspect else data)[1:-1]
        yield b"]" if is_list else b"}"

    def _masked_batch(self, data: bytes, keys: Keys) -> bytes:
        # Put back under its keys, a batch is masked as the whole reply would be.
        top = {"": with_member(None, keys, RawJson(data).editable())}
        self._changed = False
        records = records_in([top[""]], at_any_depth=True)
        for path in self._paths:
            if not path:
                self.mask([top], "")
            elif path.startswith("**."):
                self._mask_path(records, path.removeprefix("**."))
            else:
                self._mask_path(records_in([top[""]]), path)
        if self.by_name:
            self._mask_by_name(records)
        if not self._changed:
            return data
        return msgspec.json.encode(reduce(dict.__getitem__, keys, top[""]))

    def _mask_path(self, records: list[Record], path: str) -> None:
        steps = path.split(".")
        # A key may itself hold dots.
        for length in range(1, len(steps) + 1):
            key, rest = ".".join(steps[:length]), ".".join(steps[length:])
            places = {key: [record for record in records if key in record]}
            if key == "*":
                places = defaultdict(list)
                for record in records:
                    for each in record:
                        places[each].append(record)
            if not rest:
                for each, holders in places.items():
                    self.mask(holders, each)
                    if each in self.names:
                        self.declared.add(each)
            elif values := [record[each] for each in places for record in places[each]]:
                inner = records_in(values, at_any_depth=rest.startswith("**."))
                self._mask_path(inner, rest.removeprefix("**."))

    def _mask_by_name(self, records: list[Record]) -> None:
        keys = set[str]().union(*records)
        for key in sorted(filter(judge_for, keys)):
            holders = [record for record in records if key in record]
            if key.lower() == "token":
                # As in {"paging": {"token": ...}}.
                lists = [name for name in keys if re.search(f"(?i){PAGING}$", name)]
                harmless = {id(record.get(name)) for name in lists for record in records}
                holders = [record for record in holders if id(record) not in harmless]
            self._mask_secrets(holders, key, key)
        # As in {"name": "DB_PASSWORD", "value": ...}.
        for key in sorted(each for each in keys if each.endswith(("value", "Value"))):
            for label in keys & {key[:-5] + each for each in ("name", "Name", "key", "Key")}:
                for record in records:
                    if key in record and type(name := record.get(label)) is str:
                        self._mask_secrets([record], key, name)

    def _mask_secrets(self, holders: list[Record], key: str, name: str) -> None:
        """Masks each holder's value of `key`, if it is a secret under this name."""
        if (judge := judge_for(name)) is None:
            return
        is_secret = partial(_is_secret_in_error, judge) if self._is_error else judge
        kinds = (str, int) if judge in (is_card_code, is_card_number) else (str,)
        values = [each[key] for each in holders if type(each[key]) in (list, dict)]
        for items in (each for each in values if type(each) is list):
            for at, item in enumerate(items):
                if type(item) is str and is_secret(item) and not _VARIABLE(item):
                    self.mask([items], at, key)
        is_plural = name.lower().endswith(("secrets", "passwords", "keys"))
        maps = {id(each) for each in values if is_plural}
        for inner in records_in(values):
            for member in [each for each in inner if id(inner) in maps or each in _CONTENT]:
                is_text = type(inner[member]) is str and not member.endswith(_ABOUT)
                # A short `key` only says which secret is meant.
                if is_text and (member != "key" or is_long_key(inner[member])):
                    self._mask_secrets([inner], member, name)
        self.mask([h for h in holders if type(h[key]) in kinds and is_secret(str(h[key]))], key)

    def mask(self, holders: list[Json], place: str | int, name: str | None = None) -> None:
        """Replaces what each object or list holds at that place, unless that is null."""
        if not (holders := [each for each in holders if each[place] is not None]):
            return
        self.names[name or str(place) or "the reply"], self._changed = None, True
        for holder in holders:
            value, holder[place] = holder[place], MASK
            if type(value) in (str, int):
                self.values.append(str(value).encode())
            elif type(value) in (list, dict):
                inner = value if type(value) is list else map(value.get, _CONTENT)
                self.values += [each.encode() for each in inner if type(each) is str]


def field_at(data: bytes, at: int) -> str:
    """The name of the JSON field whose text holds this place."""
    end = at
    while (end := data.rfind(b'":', max(at - 100_000, 0), end)) > 0 and data[end - 1] == ord("\\"):
        pass
    found = _FIELD_BEFORE.search(data[max(end - 101, 0) : max(end, 0)])
    return found[1].decode(errors="replace") if found else "the text"


def _is_secret_in_error(judge: Judge, value: str) -> bool:
    """An error says what is wrong with a field under that field's name."""
    return bool(judge(value)) and not _COMPLAINT.search(value)


def _batches(parts: list[msgspec.Raw]) -> Iterator[tuple[int, int]]:
    """Ranges of parts that together fit a batch. A larger part stands alone."""
    start = size = 0
    for at, length in enumerate(map(len, parts)):
        if size + length > _BATCH_BYTES and at > start:
            yield start, at
            start, size = at, 0
        size += length
    yield start, len(parts)
