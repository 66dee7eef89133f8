"""The `api` and `files` that a script sees. This file runs in the sandbox, before each script.

Nothing here is trusted: a script can reach `host`, and so the server checks each call itself.
"""

import csv as _csv
import json as _json
import re as _re
from typing import Any

# The sandbox has no subclasses of exceptions.
ApiError = RuntimeError
# Numbers and phone numbers can't call anything. Apostrophes count, so that escaping can be undone.
_FORMULA = _re.compile(r"'*\s*(=|@|[+-].*[^\d\s.,()/+-])", _re.DOTALL)


class ApiMethod:
    """One tool. As with any coroutine, a call that is never awaited is never made."""

    def __init__(self, host: Any, name: str) -> None:
        self.host, self.name = host, name

    async def __call__(self, *positional: Any, **arguments: Any) -> Any:
        if positional:
            raise TypeError(f"api.{self.name} takes its arguments by keyword")
        return _data_of(await self.host.call(self.name, arguments))


class ApiPages:
    """Reads each page when the loop asks for it."""

    def __init__(self, host: Any, number: int) -> None:
        self.host, self.number = host, number

    def __iter__(self) -> "ApiPages":
        return self

    def __next__(self) -> Any:
        page = self.host.next_page(self.number)
        if page is None:
            raise StopIteration
        return _data_of(page)


class ApiReply:
    """A reply's status, and the headers that a plain call would show, by lower-case name."""

    def __init__(self, status: int, headers: dict[str, str]) -> None:
        self.status, self.headers = status, headers


class Api:
    """Has a method for each of `names`."""

    def __init__(self, host: Any, names: list[str]) -> None:
        self._host = host
        for name in names:
            setattr(self, name, ApiMethod(host, name))

    def pages(self, *method: Any, **arguments: Any) -> ApiPages:
        return ApiPages(self._host, self._host.open_pages(_name_of(method), arguments))

    async def with_reply(self, *method: Any, **arguments: Any) -> tuple[Any, ApiReply]:
        reply = await self._host.call(_name_of(method), arguments)
        if "status" not in reply:
            raise ApiError("A write has no reply in a script, since it is only planned.")
        return _data_of(reply), ApiReply(reply["status"], reply["headers"])


class Files:
    """The server's folder. The sandbox has `csv` but no `io`, so tables have methods here."""

    def __init__(self, host: Any) -> None:
        self._host = host

    async def read(self, name: str, binary: bool = False) -> Any:
        return self._host.read_file(str(name), bool(binary))

    def write(self, name: str, data: Any) -> Any:
        """It writes at once, so that a forgotten `await` loses no file."""
        if not isinstance(data, (str, bytes)):
            raise TypeError("files.write takes text or bytes: use json.dumps, or files.write_csv")
        self._host.write_file(str(name), data)
        return _nothing()

    async def read_csv(self, name: str, delimiter: str | None = None) -> list[dict[str, str]]:
        text = await self.read(name)
        if not isinstance(text, str):
            raise ValueError(f"{name} is not UTF-8 text: have it saved as CSV UTF-8")
        text = _re.sub(r"^sep=.\r?\n", "", text)
        # `splitlines` would also split at characters that may stand in a field.
        lines = [line + "\n" for line in text.split("\n" if "\n" in text else "\r")]
        heading = _re.sub(r'"[^"]*"', "", text.lstrip().partition("\n")[0])
        mark = delimiter or max(",;\t", key=lambda each: heading.count(each))
        table = _csv.reader(
            lines, delimiter=mark, skipinitialspace=f"{mark} " in heading, strict=True
        )
        rows = [[_unescaped(cell) for cell in row] for row in table if "".join(row).strip()]
        names = [cell.strip() for cell in rows[0]] if rows else []
        for row in rows:
            if len(row) != len(names):
                raise ValueError(f"{name} has the header {names!s:.300}, but the row {row!s:.300}")
        # A spreadsheet also saves columns that have neither a name nor a value.
        columns = [at for at in range(len(names)) if any(row[at].strip() for row in rows)]
        if len({names[at] for at in columns}) < len(columns):
            raise ValueError(f"two columns of {name} have one name, in the header {names!s:.300}")
        return [{names[at]: row[at] for at in columns} for row in rows[1:]]

    def write_csv(self, name: str, rows: Any, delimiter: str = ",", escape: bool = True) -> Any:
        rows, text = list(rows), TextBuffer()
        if rows and isinstance(rows[0], dict):
            columns = list({key: None for row in rows for key in row})
            rows = [columns] + [[row.get(key) for key in columns] for row in rows]
        writer, escaped = _csv.writer(text, delimiter=delimiter), 0
        for row in rows:
            cells = [_cell(value) for value in row]
            formulas = [at for at, cell in enumerate(cells) if escape and _is_formula(cell)]
            for at in formulas:
                cells[at], escaped = "'" + cells[at], escaped + 1
            writer.writerow(cells)
        if escaped:
            print(f"{name}: {escaped} cells got a leading ', or a spreadsheet would run them.")
            print("files.read_csv removes it. For another program, write with escape=False.")
        return self.write(name, "".join(text.parts))


class TextBuffer:
    """What `csv.writer` writes to."""

    def __init__(self) -> None:
        self.parts: list[str] = []

    def write(self, text: str) -> None:
        self.parts.append(text)


def _next(values: Any, *default: Any) -> Any:
    """The sandbox makes a list of a generator expression, and its own `next` refuses a list."""
    if not isinstance(values, list):
        return _builtin_next(values, *default)
    return values.pop(0) if values else _builtin_next(iter(values), *default)


_builtin_next = next
next = _next


async def _nothing() -> None:
    pass


def _cell(value: Any) -> Any:
    return (
        _json.dumps(value, ensure_ascii=False) if isinstance(value, (dict, list, bool)) else value
    )


def _is_formula(cell: Any) -> bool:
    return isinstance(cell, str) and _FORMULA.match(cell) is not None


def _unescaped(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and _is_formula(cell) else cell


def _name_of(positional: tuple[Any, ...]) -> str:
    if len(positional) != 1 or not isinstance(positional[0], ApiMethod):
        raise TypeError("give a method of `api`, then its arguments by keyword")
    return positional[0].name


def _data_of(reply: dict[str, Any]) -> Any:
    """JSON is parsed here, so that it counts against the script's memory and not the server's."""
    return _json.loads(reply["json"]) if "json" in reply else reply["data"]
