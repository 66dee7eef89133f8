"""What changed between two catalogs, as a caller feels it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from ..runtime.catalog.model import Catalog, Endpoint, Prompt, Tool
from .schema_diff import SchemaDiff

Kind = Literal["breaking", "safety", "added", "changed"]
KINDS: tuple[Kind, ...] = ("breaking", "safety", "added", "changed")
Said = Iterator[tuple[Kind, str]]


@dataclass(frozen=True)
class Difference:
    kind: Kind
    subject: str
    message: str

    @property
    def needs_review(self) -> bool:
        return self.kind in ("breaking", "safety")


def compare(old: Catalog, new: Catalog) -> list[Difference]:
    found = [*_tools(old, new), *_prompts(old, new)]
    for name in old.context:
        if name not in new.context:
            found.append(Difference("safety", name, "is no longer pinned for hosted callers"))
    return sorted(found, key=lambda each: KINDS.index(each.kind))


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
            # A path that merely moved is the same tool. A name that changed hands is not.
            changed_hands = _route(before) in new_routes or _route(after) in old_routes
            same_method = _route(before).split()[:1] == _route(after).split()[:1]
            kind: Kind = "changed" if same_method and not changed_hands else "breaking"
            yield Difference(kind, after.name, f"now calls {_route(after)} (was {_route(before)})")
        said = (*_markers(before, after), *_arguments(before, after, schemas))
        yield from (Difference(kind, after.name, message) for kind, message in said)
    for tool in newcomers.values():
        if tool.read_only:
            yield Difference("added", tool.name, f"is a new read ({_route(tool)})")
        else:
            guard = "with" if tool.requires_confirmation else "without"
            message = f"is a newly exposed write ({_route(tool)}), {guard} confirmation"
            yield Difference("safety", tool.name, message)


def _markers(old: Tool, new: Tool) -> Said:
    if old.read_only != new.read_only:
        now_read = "was a write, and now counts as a read, so READ_ONLY lets it through"
        yield "safety", now_read if new.read_only else "was a read, and is now a write"
    elif old.scopes != new.scopes:
        kind: Kind = "breaking" if set(new.scopes) - set(old.scopes) else "safety"
        yield kind, f"now needs the scopes {' '.join(new.scopes)} (was {' '.join(old.scopes)})"
    if old.requires_confirmation and not new.requires_confirmation:
        yield "safety", "no longer requires confirmation"
    elif new.requires_confirmation and not old.requires_confirmation:
        yield "changed", "now requires confirmation"
    if old.resource != new.resource:
        if old.resource:
            yield "breaking", f"is no longer the resource {old.resource}"
        if new.resource:
            yield "added", f"is now also the resource {new.resource}"
    for label, was, now in (
        ("`_select`", old.select, new.select),
        ("structured content", old.output_schema, new.output_schema),
    ):
        if bool(was) != bool(now):
            yield ("breaking", f"no longer has {label}") if was else ("added", f"now has {label}")
    if old.endpoint and new.endpoint:
        yield from _endpoints(old.endpoint, new.endpoint)
    if new.deprecated and not old.deprecated:
        yield "changed", "is deprecated"
    for key in ("title", "description", "intent_examples", "category", "destructive", "timeout"):
        if getattr(old, key) != getattr(new, key):
            yield "changed", f"has changed: {key}"


def _endpoints(old: Endpoint, new: Endpoint) -> Said:
    if old.success and not new.success:
        yield "safety", "no longer has a success rule, so a failure under HTTP 200 passes"
    elif old.success != new.success:
        yield "changed", "has another success rule"
    if old.server != new.server:
        yield "safety", f"now sends its credential to {new.server or 'BASE_URL'}"
    if old.security != new.security:
        yield "changed", "takes other credentials"


def _arguments(old: Tool, new: Tool, schemas: SchemaDiff) -> Said:
    renamed = {alias: each.name for each in new.arguments for alias in each.aliases}
    now = {each.name: each for each in new.arguments}
    places = {(each.location, each.key): each for each in new.arguments}
    for before in old.arguments:
        after = now.get(renamed.get(before.name, before.name))
        heir = places.get((before.location, before.key))
        if after and heir and heir is not after and not before.fixed:
            yield "breaking", f"`{before.name}` means another value; the old one is {heir.name}"
        elif after and after.name != before.name:
            yield "changed", f"`{before.name}` is renamed to `{after.name}`, and still works"
        if heir and before.fixed and (not heir.fixed or heir.default != before.default):
            kind: Kind = "changed" if heir.fixed else "safety"
            yield kind, f"`{before.name}` no longer has the fixed value {before.default!r}"
        for alias in before.aliases:
            if alias not in renamed and alias not in now:
                yield "breaking", f"no longer takes the former argument name `{alias}`"
    for each in schemas.fields(old.exact_schema, new.exact_schema, renamed):
        yield "breaking" if each.narrows else "changed", f"`{each.path}` {each.text}"
    rule = new.input_schema.get("description")
    if new.exact_schema.get("allOf") and rule and rule != old.input_schema.get("description"):
        yield "breaking", f"has a new rule for its arguments: {rule}"


def _prompts(old: Catalog, new: Catalog) -> Iterator[Difference]:
    before, after = ({each.name: each for each in side.prompts} for side in (old, new))
    for name in dict.fromkeys([*before, *after]):
        said = _prompt(before.get(name), after.get(name))
        yield from (Difference(kind, f"prompt {name}", message) for kind, message in said)


def _prompt(old: Prompt | None, new: Prompt | None) -> Said:
    if old is None or new is None:
        yield ("added", "is new") if new else ("breaking", "is removed")
        return
    before, after = ({each.name: each.required for each in side.arguments} for side in (old, new))
    yield from (("breaking", f"`{name}` is removed") for name in before if name not in after)
    for name, required in after.items():
        if required and not before.get(name):
            yield "breaking", f"`{name}` is now required"
    if old != new:
        yield "changed", "has other text or arguments"
