"""What changed between two catalogs, as a caller feels it."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Literal

from ..runtime.calls.conditions import EXCEPT, GIVEN, matches
from ..runtime.catalog.model import Argument, Catalog, Endpoint, Frozen, Prompt, Tool
from .schema_diff import SchemaDiff, reply_findings

Kind = Literal["breaking", "safety", "added", "changed"]
KINDS: tuple[Kind, ...] = ("breaking", "safety", "added", "changed")
_WIRE_FIELDS = ("location", "key", "style", "explode", "reserved", "quoted", "file", "media_type")
_BRIEF_FIELDS = ("brief", "written_back")
_WORDING = ("title", "description", "intent_examples", "category")


@dataclass(frozen=True)
class Difference:
    """One change to a tool or a prompt."""

    kind: Kind
    subject: str
    text: str
    argument: str = ""
    """The argument, or the path into one, that `text` is about."""

    @property
    def message(self) -> str:
        return f"`{self.argument}` {self.text}" if self.argument else self.text

    @property
    def needs_review(self) -> bool:
        return self.kind in ("breaking", "safety")


# A difference without its subject: the kind, the text, and perhaps the argument.
_Change = tuple[Kind, str] | tuple[Kind, str, str]
_Changes = Iterator[_Change]
_Conditions = dict[tuple[str, ...], tuple[str, tuple[str, ...]]]

# What it means that a field is turned on, is turned off, or stays on with another value.
_SWITCHES: dict[tuple[str, str], _Change] = {
    ("unchecked_calls", "on"): ("safety", "can now send past any schema"),
    ("unchecked_calls", "off"): ("breaking", "is removed"),
    ("merge", "on"): ("changed", "now keeps the fields that a call leaves out"),
    ("merge", "off"): ("safety", "no longer merges, so a field that is left out may be reset"),
    ("merge", "other"): ("changed", "merges with another read, or other fields"),
    ("issues_credential", "on"): ("safety", "now shows the credential that it creates"),
    ("issues_credential", "off"): ("changed", "now masks the credential that it creates"),
    ("unmasked", "on"): ("safety", "now masks nothing"),
    ("unmasked", "off"): ("changed", "now masks secrets"),
    ("preview", "on"): ("changed", "has a new preview"),
    ("preview", "off"): ("changed", "no longer has a preview"),
    ("preview", "other"): ("changed", "has a new preview"),
    ("offers_select", "on"): ("added", "now has `_select`"),
    ("offers_select", "off"): ("breaking", "no longer has `_select`"),
    ("pagination", "on"): ("added", "now has `_all_pages`"),
    ("pagination", "off"): ("breaking", "no longer has `_all_pages`"),
    ("pagination", "other"): ("changed", "is paged differently"),
    ("output_schema", "on"): ("added", "now has structured content"),
    ("output_schema", "off"): ("breaking", "no longer has structured content"),
    ("brief", "on"): ("breaking", "now has brief results"),
    ("brief", "off"): ("changed", "no longer has brief results"),
    ("wait", "on"): ("breaking", "now returns the ended job"),
    ("wait", "off"): ("breaking", "no longer waits for its job"),
    ("wait", "other"): ("changed", "waits for its job differently"),
    ("loose", "on"): ("safety", "now sends values that fail its schema"),
    ("loose", "off"): ("breaking", "now refuses values that fail its schema"),
    ("deprecated", "on"): ("changed", "is deprecated"),
    ("success", "on"): ("changed", "has another success rule"),
    ("success", "off"): (
        "safety",
        "no longer has a success rule, so a failure under HTTP 200 passes",
    ),
    ("success", "other"): ("changed", "has another success rule"),
    ("body", "on"): ("changed", "now has a body"),
    ("body", "off"): ("changed", "no longer has a body"),
}


def compare(old: Catalog, new: Catalog) -> list[Difference]:
    differences = [*_tools(old, new), *_prompts(old, new), *_addresses(old, new)]
    differences += _listing(old, new)
    differences += _about("call_unchecked", _switched(old, new, "unchecked_calls"))
    for name in old.context:
        if name not in new.context:
            differences.append(Difference("safety", name, "is no longer pinned for hosted callers"))
    return sorted(differences, key=lambda each: KINDS.index(each.kind))


def _about(subject: str, changes: Iterable[_Change]) -> Iterator[Difference]:
    return (Difference(kind, subject, *rest) for kind, *rest in changes)


def _switched(old: Frozen, new: Frozen, *fields: str) -> _Changes:
    for name in fields:
        was, now = getattr(old, name), getattr(new, name)
        turn = "other" if bool(was) == bool(now) else "on" if now else "off"
        if was != now and (name, turn) in _SWITCHES:
            yield _SWITCHES[name, turn]


def _listing(old: Catalog, new: Catalog) -> Iterator[Difference]:
    """A tool that is not listed can't be called by its own name."""
    unlisted = {t.name for t in old.exposed if old.lists(t)} & {
        t.name for t in new.exposed if not new.lists(t)
    }
    if old.tool_mode != new.tool_mode:
        loses = old.tool_mode == "code" or (old.tool_mode == "list" and unlisted)
        loses = loses or (new.tool_mode == "list" and not all(map(old.lists, old.exposed)))
        text = f"is now {new.tool_mode} (was {old.tool_mode})"
        yield Difference("breaking" if loses else "changed", "tool_mode", text)
    if old.tool_mode != "list":
        for name in sorted(unlisted):
            yield Difference("breaking", name, "is no longer listed, or called by its own name")


def _addresses(old: Catalog, new: Catalog) -> Iterator[Difference]:
    """Clients are set up with these, and keep using the old one."""
    for key in ("public_url", "registry_name"):
        was, now = getattr(old, key), getattr(new, key)
        if now and not was:
            yield Difference("added", key, f"is {now}")
        elif was != now:
            text = f"is now {now}" if now else "is removed"
            yield Difference("breaking", key, f"{text} (was {was})")


def _route(tool: Tool) -> str:
    endpoint = tool.endpoint
    return f"{endpoint.method} {endpoint.path}?{endpoint.query}".rstrip("?") if endpoint else ""


def _tools(old: Catalog, new: Catalog) -> Iterator[Difference]:
    schemas = SchemaDiff(old.definitions, new.definitions)
    callable_as = {name: tool for tool in new.exposed for name in (*tool.aliases, tool.name)}
    old_routes = {_route(tool) for tool in old.exposed}
    successors = {callable_as[tool.name].name for tool in old.exposed if tool.name in callable_as}
    newcomers = {tool.name: tool for tool in new.exposed if tool.name not in successors}
    by_route = {_route(tool): tool for tool in newcomers.values()}
    new_routes = {_route(tool) for tool in new.exposed}
    for before in old.exposed:
        after = callable_as.get(before.name)
        if after is None and (after := by_route.pop(_route(before), None)):
            del newcomers[after.name]
            yield Difference("breaking", before.name, f"is renamed to {after.name} with no alias")
        elif after is None:
            yield Difference("breaking", before.name, "is removed")
            continue
        elif after.name != before.name:
            yield Difference("changed", before.name, f"is renamed to {after.name}, and still works")
        for alias in before.aliases:
            if callable_as.get(alias) is not after:
                yield Difference("breaking", after.name, f"no longer answers to {alias}")
        if _route(before) != _route(after):
            # A moved path is harmless, but not a name that now belongs to another operation.
            changed_hands = _route(before) in new_routes or _route(after) in old_routes
            same_method = _route(before).split()[:1] == _route(after).split()[:1]
            kind: Kind = "changed" if same_method and not changed_hands else "breaking"
            yield Difference(kind, after.name, f"now calls {_route(after)} (was {_route(before)})")
        yield from _about(after.name, _markers(before, after))
        yield from _about(after.name, _arguments(before, after, schemas))
        yield from _about(after.name, _reply(before, after))
    for tool in newcomers.values():
        if tool.read_only:
            yield Difference("added", tool.name, f"is a new read ({_route(tool)})")
        else:
            guard = "with" if tool.requires_confirmation else "without"
            guard = "with conditional" if tool.may_ask and guard == "without" else guard
            message = f"is a newly exposed write ({_route(tool)}), {guard} confirmation"
            yield Difference("safety", tool.name, message)


def _markers(old: Tool, new: Tool) -> _Changes:
    if old.read_only != new.read_only:
        now_read = "was a write, and now counts as a read, so READ_ONLY lets it through"
        yield "safety", now_read if new.read_only else "was a read, and is now a write"
    elif old.scopes != new.scopes:
        kind: Kind = "breaking" if set(new.scopes) - set(old.scopes) else "safety"
        yield kind, f"now needs the scopes {' '.join(new.scopes)} (was {' '.join(old.scopes)})"
    yield from _guards(old, new)
    if old.resource != new.resource:
        if old.resource:
            yield "breaking", f"is no longer the resource {old.resource}"
        if new.resource:
            yield "added", f"is now also the resource {new.resource}"
    yield from _switched(old, new, "offers_select", "pagination", "output_schema", "brief")
    if bool(old.brief) == bool(new.brief) and _differ(old, new, *_BRIEF_FIELDS):
        yield "changed", "shows other fields in a brief result"
    if _differ(old, new, "base64_fields"):
        yield "changed", "reads other fields of its reply as base64"
    yield from _switched(old, new, "wait")
    if old.endpoint and new.endpoint:
        yield from _endpoints(old.endpoint, new.endpoint)
    yield from _switched(old, new, "loose", "deprecated")
    for key in (*_WORDING, "listed", "destructive", "idempotent", "timeout"):
        if _differ(old, new, key):
            yield "changed", f"has changed: {key}"


def _guards(old: Tool, new: Tool) -> _Changes:
    if old.requires_confirmation and not new.requires_confirmation:
        rest = " for every call" if new.confirm_when else ""
        yield "safety", f"no longer requires confirmation{rest}"
    elif new.requires_confirmation and not old.requires_confirmation:
        yield "changed", "now requires confirmation"
    elif not new.requires_confirmation:
        before, after = _conditions(old), _conditions(new)
        for path, glob in _uncovered(before, after):
            yield "safety", f"no longer needs confirmation when it is {glob}", path
        for path, glob in _uncovered(after, before):
            yield "changed", f"now needs confirmation when it is {glob}", path
    yield from _switched(old, new, "merge", "issues_credential", "unmasked", "preview")
    if unmasked := [path for path in old.mask if path not in new.mask]:
        yield "safety", f"no longer masks {', '.join(unmasked)}"
    if masked := [path for path in new.mask if path not in old.mask]:
        yield "changed", f"now masks {', '.join(masked)}"


def _conditions(tool: Tool) -> _Conditions:
    """Each path and its globs, by its place in the request, which a rename keeps."""
    places = {each.name: (each.location, each.key) for each in tool.arguments}
    conditions: _Conditions = {}
    for path, globs in tool.confirm_when.items():
        name, *keys = path.split(".")
        conditions[*places.get(name, (name,)), *keys] = path, globs
    return conditions


def _uncovered(asking: _Conditions, other: _Conditions) -> Iterator[tuple[str, str]]:
    """Each path and glob with which `asking` asks, and `other` may not."""
    for place, (path, globs) in asking.items():
        others = other.get(place, (path, ()))[1]
        kept = {each.lower() for each in others}
        for glob in globs:
            if not glob.startswith(EXCEPT) and kept.isdisjoint((glob.lower(), "*")):
                yield path, glob
        for excepted in (each[1:] for each in others if each.startswith(EXCEPT)):
            if matches(excepted, ["*", *globs] if GIVEN in globs else globs):
                yield path, excepted


def _endpoints(old: Endpoint, new: Endpoint) -> _Changes:
    yield from _switched(old, new, "success")
    if old.server != new.server:
        yield "safety", f"now sends its credential to {new.server or 'BASE_URL'}"
    if _differ(old, new, "security", "anonymous", "oauth_scopes", "user_scopes"):
        yield "changed", "takes other credentials"
    if new.idempotency_key and new.idempotency_key != old.idempotency_key:
        yield "safety", "is now the idempotency key, so a write is retried", new.idempotency_key
    elif old.idempotency_key and not new.idempotency_key:
        yield "changed", "is no longer the idempotency key", old.idempotency_key
    opened = set(old.closed_query_keys) - set(new.closed_query_keys)
    if opened and new.closed_query_keys:
        yield "safety", f"now lets callers put {', '.join(sorted(opened))} in the query"
    elif old.closed_query_keys != new.closed_query_keys:
        yield "changed", "keeps other keys out of its query"
    if old.unchecked and new.unchecked:
        for location, key in sorted(set(old.unchecked.hidden) - set(new.unchecked.hidden)):
            yield "safety", f"no longer keeps {key} ({location}) out of unchecked calls"
    if old.accept != new.accept:
        yield "changed", f"now asks for {new.accept} (was {old.accept})"
    if old.body and new.body and old.body != new.body:
        yield "changed", f"writes its body differently ({new.body.media_type})"
    yield from _switched(old, new, "body")
    if old.reply_headers != new.reply_headers:
        yield "changed", "shows other headers of the reply"
    if added := sorted(set(new.redirect_outcomes) - set(old.redirect_outcomes)):
        yield "safety", f"now counts HTTP {', '.join(map(str, added))} as a success"
    if removed := sorted(set(old.redirect_outcomes) - set(new.redirect_outcomes)):
        yield "changed", f"no longer counts HTTP {', '.join(map(str, removed))} as a success"


def _differ(old: Frozen, new: Frozen, *fields: str) -> bool:
    return any(getattr(old, name) != getattr(new, name) for name in fields)


def _arguments(old: Tool, new: Tool, schemas: SchemaDiff) -> _Changes:
    renamed = {alias: each.name for each in new.arguments for alias in each.aliases}
    now = {each.name: each for each in new.arguments}
    places = {(each.location, each.key): each for each in new.arguments}
    for before in old.arguments:
        after = now.get(renamed.get(before.name, before.name))
        same_place = places.get((before.location, before.key))
        if after and same_place and same_place is not after and not before.fixed:
            yield "breaking", f"means another value; the old one is {same_place.name}", before.name
        elif after and after.name != before.name:
            yield "changed", f"is renamed to `{after.name}`, and still works", before.name
        elif after and _differ(before, after, *_WIRE_FIELDS):
            yield "changed", "is sent differently", before.name
        if same_place:
            yield from _unasked_value(before, same_place)
        for alias in before.aliases:
            if alias not in renamed and alias not in now:
                yield "breaking", f"no longer takes the former argument name `{alias}`"
    for each in schemas.fields(old.exact_schema, new.exact_schema, renamed):
        yield "breaking" if each.narrows else "changed", each.text, each.path
    if new.exact_schema.get("allOf") and new.argument_rule not in ("", old.argument_rule):
        yield "breaking", f"has a new rule for its arguments: {new.argument_rule}"


def _unasked_value(old: Argument, new: Argument) -> _Changes:
    """What is sent without the caller's saying so."""
    if old.fixed and not (new.fixed and new.default == old.default):
        kind: Kind = "changed" if new.fixed else "safety"
        yield kind, f"no longer has the fixed value {old.default!r}", old.name
    elif new.fixed and not old.fixed:
        yield "changed", f"now has the fixed value {new.default!r}", old.name
    elif new.default != old.default:
        yield "changed", f"is now sent as {new.default!r} if left out", old.name


def _reply(old: Tool, new: Tool) -> _Changes:
    # A model reads whatever comes; only an output schema promises programs a shape.
    for each in reply_findings(old.reply, new.reply):
        yield "breaking" if each.narrows and old.output_schema else "changed", each.text, each.path


def _prompts(old: Catalog, new: Catalog) -> Iterator[Difference]:
    before, after = ({each.name: each for each in side.prompts} for side in (old, new))
    for name in dict.fromkeys([*before, *after]):
        yield from _about(f"prompt {name}", _prompt(before.get(name), after.get(name)))


def _prompt(old: Prompt | None, new: Prompt | None) -> _Changes:
    if old is None or new is None:
        yield ("added", "is new") if new else ("breaking", "is removed")
        return
    before, after = ({each.name: each.required for each in side.arguments} for side in (old, new))
    yield from (("breaking", "is removed", name) for name in before if name not in after)
    for name, required in after.items():
        if required and not before.get(name):
            yield "breaking", "is now required", name
    if old != new:
        yield "changed", "has other text or arguments"
