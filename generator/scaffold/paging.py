"""Drafts `pagination` from the names of arguments and reply fields. In doubt, it drafts none."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress

from pydantic import ValidationError

from ..compiler.argument_paths import ArgumentPath, find_paths
from ..compiler.built_tools import BuiltTool
from ..compiler.paging import find_list, fit_paging, inherit_paging, may_hide_list, stated_first
from ..compiler.shapes import Shape
from ..compiler.words import joined_words
from ..diagnostics import DiagnosticError
from ..runtime.calls.lists.evidence import header_role, role_of
from ..runtime.calls.lists.positions import published_schema
from ..runtime.catalog.model import Pagination
from ..runtime.catalog.schemas import members
from ..spec.extension import PaginationKeys
from ..spec.hints import speakeasy_pagination
from .guesses import Guess

# Each list is best first, and holds a name's words joined in lower case.
_CURSORS = [
    "cursor",
    "pagetoken",
    "nextpagetoken",
    "nexttoken",
    "continuationtoken",
    "paginationtoken",
    "startcursor",
    "nextcursor",
    "pagecursor",
    "continuation",
    "continue",
    "marker",
    "after",
    "pageafter",
]
_NEXT_CURSORS = [
    "nextcursor",
    "nextpagetoken",
    "nexttoken",
    "nextpagecursor",
    "nextmarker",
    "endcursor",
    "continuationtoken",
    "continuation",
    "continue",
    "paginationtoken",
    "next",
    "nextpage",
    "after",
    "cursor",
]
_LAST_IDS = ["startingafter", "afterid", "startafter", "after"]
_PAGES = ["page", "pagenumber", "pagenum", "pageno", "pageindex", "currentpage"]
_OFFSETS = ["offset", "skip", "pageoffset", "startindex", "startat", "firstresult"]
# These count items only if their description says so.
_VAGUE_OFFSETS = ["start", "first", "from"]
_NEXT_URLS = ["nextpageurl", "nextpageuri", "nexturl", "nextlink", "odatanextlink", "nextpagelink"]
_PAGING_OBJECTS = ("page", "paging", "pagination", "pageable")
_MEMBER = re.compile(r"(\w+)[\[.](\w+)\]?")
_FROM_ZERO = re.compile(r"\b(zero|0)[- ](based|index)|\b(start|begin)\w* (at|from|with) (0|zero)\b")
_FROM_ONE = re.compile(
    r"\b(one|1)[- ](based|index)|\b(start|begin)\w* (at|from|with) (1|one)\b|default\D{0,12}1\b"
)
_ROOT_CANDIDATES = 4


def draft_paging(
    tools: Sequence[BuiltTool], on_root: bool
) -> tuple[Guess | None, dict[BuiltTool, Guess]]:
    """The root's rule, if one saves repeating it, and the rules of the reads that differ."""
    reads = [t for t in tools if t.tool.read_only and t.operation.inherited.pagination is None]
    drafts: dict[BuiltTool, Guess] = {}
    fitted: dict[BuiltTool, Pagination] = {}
    for read in reads:
        if draft := _Read(read).draft():
            with suppress(DiagnosticError, ValidationError):
                fitted[read] = fit_paging(PaginationKeys(**draft.value), read, inherited=False)
                drafts[read] = draft

    def exceptions(root: Guess) -> dict[BuiltTool, Guess]:
        rule, unpaged = PaginationKeys(**root.value), Guess(False, "the root's rule may not fit")
        differing = (read for read in reads if inherit_paging(rule, read) != fitted.get(read))
        return {read: drafts.get(read, unpaged) for read in differing}

    # Without `items`, a rule fits each read whose reply has one list, whatever its name.
    shared = Counter(
        (tuple(pair for pair in draft.value.items() if pair[0] != "items"), draft.reason)
        for read, draft in drafts.items()
        if not read.tool.internal
    )
    best: tuple[Guess | None, dict[BuiltTool, Guess]] = None, drafts
    for (pairs, reason), _ in shared.most_common(_ROOT_CANDIDATES) if on_root else ():
        root = Guess(dict(pairs), reason)
        if len(own := exceptions(root)) + 1 < len(best[1]) + bool(best[0]):
            best = root, own
    return best


class _Read:
    """One read's arguments and reply fields, by their plain names."""

    def __init__(self, read: BuiltTool) -> None:
        self._read, self._reply = read, read.reply.shape
        self._arguments = dict(self._argument_names())
        self._has_page_size = any(role_of(name) == "limit" for name in self._arguments)
        self._fields: dict[str, tuple[str, Shape]] = {}

    def draft(self) -> Guess | None:
        if declared := speakeasy_pagination(self._read.operation):
            return Guess(declared, "from x-speakeasy-pagination")
        items = find_list(self._reply)
        if items is None or not {"items", "type"} & self._reply.at(items).keywords.keys():
            may_list = self._read.reply.may_be_json and may_hide_list(self._reply)
            return self._by_arguments() if may_list else None
        # A SCIM list keeps its items in `Resources`, and may have an `id` of its own.
        if items and "id" in self._reply.fields and items != "Resources":
            return None  # One record, which happens to hold a list.
        self._gather_fields(items)
        if draft := self._by_cursor() or self._by_last_id(items):
            draft = self._by_url() or draft
        draft = draft or self._by_count(items) or self._by_url() or self._by_header(items)
        if draft and items:
            return Guess({**draft.value, "items": items}, draft.reason)
        return draft

    def _argument_names(self) -> Iterator[tuple[str, str]]:
        for each in self._read.offered:
            if each.location not in ("query", "field", "body"):
                continue
            inner = members(self._read.schema_of(each), self._read.definitions)
            named = _MEMBER.fullmatch(each.key)
            if each.location == "body":
                yield from ((joined_words(key), key) for key in inner)
            elif inner and joined_words(each.key) in _PAGING_OBJECTS:
                yield from ((_member_name(key), f"{each.key}.{key}") for key in inner)
            elif named and joined_words(named[1]) in _PAGING_OBJECTS:
                yield _member_name(named[2]), each.key
            else:
                yield joined_words(each.key), each.key

    def _gather_fields(self, items: str) -> None:
        """Those beside the list, and inside objects that hold facts about the page."""
        level = [("", self._reply)]
        for prefix, holder in level:
            for name, shape in holder.fields.items():
                is_about_page = re.search("meta|pag|link|cursor", name.lower())
                if not shape.is_record:
                    self._fields.setdefault(joined_words(name), (prefix + name, shape))
                elif prefix.count(".") < 2 and (is_about_page or items.startswith(f"{name}.")):
                    level.append((f"{prefix}{name}.", shape))

    def _argument(self, names: list[str]) -> str | None:
        return next((self._arguments[name] for name in names if name in self._arguments), None)

    def _field(self, names: list[str], kind: str, is_url: bool = False) -> str | None:
        for path, shape in (self._fields[name] for name in names if name in self._fields):
            if kind in (shape.types or [kind]) and _is_url(path, shape) == is_url:
                return path
        return None

    def _path(self, argument: str) -> ArgumentPath:
        return find_paths(self._read, argument)[0]

    def _is_number(self, argument: str) -> bool:
        kinds = {shape.get("type") for shape in self._path(argument).shapes} - {"null"}
        # .NET types each integer as an integer or a string.
        kinds -= {"string"}
        return bool(kinds) and kinds <= {"integer", "number"}

    def _description(self, argument: str) -> str:
        schema = published_schema(self._read.tool, self._path(argument).steps)
        return str(schema.get("description", "")).lower()

    def _by_cursor(self) -> Guess | None:
        # Beside an offset or a switch such as `usemarker`, a cursor may be sent only on request.
        offset = self._argument(_OFFSETS)
        if (offset and self._is_number(offset)) or self._argument(["usemarker", "usecursor"]):
            return None
        argument, names = self._argument(_CURSORS), _NEXT_CURSORS
        if argument is None:
            # An argument `x` takes the field `next_x`.
            paired = {name: f"next{name}" for name in self._arguments if not role_of(name)}
            for name, field_name in (paired | {"from": "next"}).items():
                if name in self._arguments and field_name in self._fields:
                    argument, names = self._arguments[name], [field_name]
        if argument is None:
            # A `page` or an `offset` that is no number is a token.
            argument = self._argument(["page", "offset"])
            names = ["nextpage", "nextoffset", "nextpageoffset", "offset", *_NEXT_CURSORS[:3]]
            if argument is None or self._is_number(argument):
                return None
        if field := self._field(names, "string") or self._field(names, "integer"):
            rule = {"style": "cursor", "argument": argument, "next": field}
            return Guess(rule, f"{argument} takes the reply's {field}")
        return None

    def _by_last_id(self, items: str) -> Guess | None:
        if (argument := self._argument(_LAST_IDS)) is None:
            return None
        if "lastid" in self._fields:
            rule = {"style": "cursor", "argument": argument, "next": self._fields["lastid"][0]}
            return Guess(rule, f"{argument} takes the reply's {rule['next']}")
        item, prose = self._reply.at(items).items, self._description(argument)
        # A membership has no id of its own, and goes by its user's.
        field = next((each for each in ("id", "user.id") if item and item.at(each).keywords), None)
        if item is None or field is None or "link header" in prose:
            return None
        own_format = item.at(field).keywords.get("format")
        is_like_id = own_format and not prose and self._has_format(argument, own_format)
        if argument != "after" or is_like_id or re.search(r"\bid\b|\blast\b", prose):
            inner_id = {"next": field} if "." in field else {}
            rule = {"style": "last_id", "argument": argument, **inner_id}
            return Guess(rule, f"{argument} takes the last item's {field}")
        return None

    def _has_format(self, argument: str, name: str) -> bool:
        """A whole number is taken to fit any format of id."""
        shapes = self._path(argument).shapes
        return self._is_number(argument) or any(each.get("format") == name for each in shapes)

    def _by_count(self, items: str) -> Guess | None:
        offset = self._argument(_OFFSETS)
        if not offset and (vague := self._argument(_VAGUE_OFFSETS)):
            counts = re.search(r"offset|skip|first result", self._description(vague))
            offset = vague if counts or (vague == "first" and "max" in self._arguments) else None
        if offset and self._is_number(offset) and "page number" not in self._description(offset):
            is_scim = items == "Resources" and joined_words(offset) == "startindex"
            first = {"first": 1} if is_scim or _FROM_ONE.search(self._description(offset)) else {}
            rule = {"style": "offset", "argument": offset, **first}
            return Guess(rule, f"{offset} counts items")
        page = self._argument(_PAGES)
        # Beside a token, a page number may be only for the client to keep.
        if not page or not self._is_number(page) or self._argument(_CURSORS):
            return None
        rule, prose = {"style": "page", "argument": page}, self._description(page)
        if stated_first(self._read.tool, self._path(page)) is not None:
            return Guess(rule, f"{page} counts pages")
        if _FROM_ZERO.search(prose) or _FROM_ONE.search(prose):
            first = {"first": 0 if _FROM_ZERO.search(prose) else 1}
            return Guess(rule | first, f"{page} counts pages")
        # Counting from 0 can repeat a page, but counting from 1 could skip one.
        reason = f"{page} counts pages; if the API's first page is 1, set first to 1"
        return self._by_url() or Guess(rule | {"first": 0}, reason)

    def _by_url(self) -> Guess | None:
        if field := self._field([*_NEXT_URLS, "next", "nextpage"], "string", is_url=True):
            return Guess({"style": "next_url", "next": field}, f"{field} is the next URL")
        if "link" in map(str.lower, self._read.reply.headers):
            rule = {"style": "next_url", "next_header": "Link"}
            return Guess(rule, "the reply has a Link header")
        return None

    def _by_header(self, items: str) -> Guess | None:
        """A bare list has no room for its cursor, which must then come in a header."""
        if items or (argument := self._cursor_argument()) is None:
            return None
        declared = self._read.reply.headers
        header = next((each for each in declared if header_role(each.lower()) == "next"), "Link")
        rule = {"style": "cursor", "argument": argument, "next_header": header}
        return Guess(rule, f"{argument} is a cursor, and the reply is a bare list")

    def _by_arguments(self) -> Guess | None:
        """For a reply that isn't described. The server finds the list, and any other cursor."""
        if argument := self._cursor_argument():
            rule = {"style": "cursor", "argument": argument, "next": "next_cursor"}
            return Guess(rule, f"{argument} is a cursor; the document doesn't say where from")
        return self._by_count("") if self._has_page_size else None

    def _cursor_argument(self) -> str | None:
        argument = self._argument(_CURSORS)
        if argument and joined_words(argument) == "after":
            is_time = any("date" in e.get("format", "") for e in self._path(argument).shapes)
            says_time = re.search(r"time|date", self._description(argument))
            if is_time or says_time or not self._has_page_size:
                return None
        return argument


def _member_name(key: str) -> str:
    """The plain name of a member of a paging object, such as `page[number]`."""
    name = joined_words(key)
    return {"number": "page", "start": "offset", "token": "pagetoken"}.get(name, name)


def _is_url(path: str, shape: Shape) -> bool:
    notes = (shape.keywords.get(key, "") for key in ("format", "description", "examples"))
    said = " ".join(map(str, notes))
    named = re.search(r"links?\b|ur[il]$", path, re.IGNORECASE)
    return bool(named or re.search(r"\b(ur[il]|link)\b|://|'/\S*\?", said, re.IGNORECASE))
