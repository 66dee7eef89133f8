"""The few rules of our own, each worth acting on."""

from __future__ import annotations

from pydantic_core import to_json

from ..compiler.built_tools import BuiltTool
from ..compiler.catalog import Compiled
from ..compiler.risk import judge_write
from ..compiler.wording import first_sentence
from ..diagnostics import Diagnostics, Place
from ..runtime.catalog.built_ins import CALL_UNCHECKED
from ..runtime.catalog.listing import MAX_DESCRIPTION, framing
from ..runtime.catalog.model import Tool
from ..runtime.catalog.portable import CUT_MARK
from ..runtime.search.index import Index
from ..runtime.search.terms import GRAMMAR, terms
from ..scaffold.envelopes import find_envelope
from ..scaffold.follow_ups import draft_merges
from ..scaffold.listing import MAX_TOOLS, shorter_list_remedy
from ..scaffold.names import draft_names, is_poorly_named
from ..scaffold.secrets import Secrets, is_masked
from ..spec.document import Document

_MAX_NAME_WITH_SERVER = 57
_MAX_UNABRIDGED_BYTES = 4000
_RIVAL_LEAD = 3
_RIVAL_SHARE = 0.6


def check_envelope(document: Document, compiled: Compiled, diagnostics: Diagnostics) -> None:
    operations = list(compiled.operations.values())
    without_rule = {each for each in operations if each.inherited.success is None}
    envelope = find_envelope(operations, compiled.replies) if without_rule else None
    exposed = [each for each in envelope.operations if each in without_rule] if envelope else []
    if envelope and exposed:
        values = to_json(envelope.values).decode() if envelope.values else "[...]"
        diagnostics.warn(
            "envelope",
            exposed[0].node,
            f'the replies of {len(exposed)} tool(s) carry their outcome in "{envelope.field}", '
            "so a failure under HTTP 200 would be reported as a success",
            f"Add to the root's x-mcp: success: {{field: {envelope.field}, values: {values}}}",
        )


def lint(document: Document, compiled: Compiled, diagnostics: Diagnostics) -> None:
    linter = _Linter(compiled, diagnostics)
    check_envelope(document, compiled, diagnostics)
    for built in linter.exposed:
        linter.check_safety(built)
        linter.check_corrections(built)
        linter.check_merge(built)
        linter.check_secrets(built)
        linter.check_description(built)
        linter.check_phrases(built)
        linter.check_limits(built)
    linter.check_names(document)
    linter.check_whole(document.place)


class _Linter:
    def __init__(self, compiled: Compiled, diagnostics: Diagnostics) -> None:
        self._catalog, self._diagnostics = compiled.catalog, diagnostics
        self.exposed = [each for each in compiled.built if not each.tool.internal]
        self._secrets = Secrets(compiled.replies)
        self._mergeable = draft_merges(compiled.built)
        self._described: dict[str, Tool] = {}
        self._phrased: dict[str, Tool] = {}
        bare = [tool.model_copy(update={"intent_examples": ()}) for tool in self._catalog.exposed]
        self._index = Index(bare)
        self._titles = Index([_name_and_title(each) for each in self.exposed])

    def _warn(self, code: str, built: BuiltTool, key: str, message: str, remedy: str) -> None:
        place = built.operation.block.place(key)
        self._diagnostics.warn(code, place, f"{built.tool.name} {message}", remedy)

    def check_safety(self, built: BuiltTool) -> None:
        tool, keys = built.tool, built.operation.keys
        if not (tool.read_only or tool.may_ask) and keys.requires_confirmation is None:
            judged = judge_write(built)
            remedy = "Set `requires_confirmation` to true, or to false if the write is harmless."
            if judged.confirm_when:
                remedy = f"Add `confirm_when: {to_json(judged.confirm_when).decode()}`."
            if judged.asks or judged.confirm_when:
                message = f"needs no confirmation, though it {judged.reason}"
                self._warn("unconfirmed-write", built, "exposed", message, remedy)
        inherits_loose = tool.loose and keys.validation is None
        if inherits_loose and tool.destructive and not tool.requires_confirmation:
            message = "may change or remove data, and inherits `validation: loose`"
            remedy = "Set `validation` on the operation itself, or require confirmation."
            self._warn("loose-write", built, "exposed", message, remedy)
        if tool.preview and not (tool.may_ask or tool.merge):
            message = "has a `preview`, but never asks for confirmation"
            self._warn("no-effect", built, "preview", message, "Set `requires_confirmation: true`.")
        if tool.confirm_when and tool.requires_confirmation:
            message = "always asks for confirmation, so its `confirm_when` changes nothing"
            self._warn("no-effect", built, "confirm_when", message, "Keep one of the two keys.")

    def check_corrections(self, built: BuiltTool) -> None:
        tool, keys, body = built.tool, built.operation.keys, built.endpoint.body
        fields = {each.name for each in tool.arguments if each.location == "field"}
        exploded = {name for name, each in keys.arguments.items() if each.explode is not None}
        if body and body.format == "json" and exploded & fields:
            message = "has `explode` on a field of a JSON body"
            remedy = "Remove it, or set `content_type`."
            self._warn("no-effect", built, "arguments", message, remedy)
        if tool.name == CALL_UNCHECKED.name and self._catalog.unchecked_calls:
            message = "has the name of the tool that `unchecked_calls` would add"
            self._warn("no-effect", built, "tool_name", message, "Set another `tool_name`.")

    def check_merge(self, built: BuiltTool) -> None:
        if built in self._mergeable:
            message = "may reset the fields that a call leaves out, though a GET gives them"
            remedy = "Set `merge` to true, or to false if the API keeps them."
            self._warn("unmerged-write", built, "exposed", message, remedy)

    def check_secrets(self, built: BuiltTool) -> None:
        tool, has_mask = built.tool, built.operation.keys.mask is not None
        if has_mask and (tool.unmasked or tool.issues_credential):
            return
        exposure = self._secrets.exposure(built.operation)
        code, key = "credential-endpoint", "mask" if has_mask else "exposed"
        if exposure.purpose and not has_mask:
            message = f"{exposure.purpose}, which a model could leak"
            self._warn(code, built, key, message, "Set `exposed: false`.")
        elif unmasked := [path for path in exposure.fields if not is_masked(path, tool.mask)]:
            message = f'replies with "{unmasked[0]}", which looks like a credential'
            self._warn(code, built, key, message, f"Add `mask: {to_json(unmasked).decode()}`.")

    def check_names(self, document: Document) -> None:
        poor = {t.operation: t for t in self.exposed if is_poorly_named(t.operation, t.tool.name)}
        taken = {name for tool in self._catalog.tools for name in (tool.name, *tool.aliases)}
        taken -= {each.tool.name for each in poor.values()}
        for operation, better in draft_names(list(poor), document.operations, taken).items():
            if better != (built := poor[operation]).tool.name:
                remedy = "Set `tool_name`, and keep the old name in `aliases` if callers use it."
                self._warn("tool-name", built, "exposed", f"reads better as {better}", remedy)

    def check_description(self, built: BuiltTool) -> None:
        tool, operation = built.tool, built.operation
        other = self._described.setdefault(" ".join(tool.description.lower().split()), tool)
        remedy = "Write a `description` that tells a model when to use this tool."
        own = (operation.keys.description, operation.summary, operation.description)
        if not any((*own, operation.path_summary, operation.path_description)):
            self._warn("description", built, "exposed", "has no description", remedy)
        elif other is not tool:
            message = f"is described like {other.name}"
            self._warn("description", built, "description", message, remedy)
        elif len(tool.description) + sum(map(len, framing(tool))) > MAX_DESCRIPTION:
            message = f"has a description that is cut at {MAX_DESCRIPTION} characters"
            self._warn("description", built, "description", message, "Write a shorter one.")

    def check_phrases(self, built: BuiltTool) -> None:
        tool, code, key = built.tool, "intent-example", "intent_examples"
        if not tool.intent_examples:
            remedy = "Add `intent_examples`: a phrase or two that a user would say."
            self._warn(code, built, "exposed", "has no intent examples", remedy)
        for phrase in tool.intent_examples:
            other = self._phrased.setdefault(" ".join(phrase.lower().split()), tool)
            if other is not tool:
                message = f'shares the phrase "{phrase}" with {other.name}'
                remedy = "Keep it on the one tool that it should find."
                self._warn(code, built, key, message, remedy)
            elif rival := self._rival(tool, phrase):
                message = f'has the phrase "{phrase}", which fits {rival} better'
                self._warn(code, built, key, message, "Move it there, or make it more exact.")

    def _rival(self, tool: Tool, phrase: str) -> str | None:
        """A tool whose name or title has most of the phrase's words, and that fits it far better.

        A person's own words turn up in any long text, and so prove nothing against an example.
        """
        scores = dict(self._index.matches(phrase, lambda _: True))
        best = next(iter(scores), None)
        if best is None or scores[best] < _RIVAL_LEAD * scores.get(tool.name, 0):
            return None
        said = set(terms(phrase)) - GRAMMAR
        shared = sum(any(self._titles.matches(word, lambda t: t.name == best)) for word in said)
        return best if shared >= max(_RIVAL_SHARE * len(said), 2) else None

    def check_limits(self, built: BuiltTool) -> None:
        tool = built.tool
        if len(tool.name) + len(self._catalog.name) > _MAX_NAME_WITH_SERVER:
            message = f"and the server's name exceed {_MAX_NAME_WITH_SERVER} characters together"
            self._warn("client-limit", built, "tool_name", message, "Set a shorter `tool_name`.")
        schema = to_json(tool.input_schema)
        if len(schema) > _MAX_UNABRIDGED_BYTES and self._catalog.lists(tool):
            fate = "is cut" if CUT_MARK.encode() in schema else "Codex abridges"
            message = f"has a schema of {len(schema) // 1000} kB, which {fate}"
            remedy = "Hide the arguments that a model doesn't need, with `arguments`."
            self._warn("client-limit", built, "arguments", message, remedy)

    def check_whole(self, place: Place) -> None:
        if (count := sum(map(self._catalog.lists, self._catalog.exposed))) > MAX_TOOLS:
            message = f"{count} tools are listed, and clients take {MAX_TOOLS} to 128"
            remedy = shorter_list_remedy(self._catalog)
            self._diagnostics.warn("client-limit", place, message, remedy)
        if len(self._catalog.instructions or "") > MAX_DESCRIPTION:
            message = f"Claude Code cuts `instructions` at {MAX_DESCRIPTION} characters"
            self._diagnostics.warn("client-limit", place, message, "Shorten them.")


def _name_and_title(built: BuiltTool) -> Tool:
    """Without a summary, the title is only the route, so the description's start stands in."""
    start = "" if built.operation.summary else first_sentence(built.tool.description)
    others: dict[str, object] = {"category": "", "input_schema": {}, "endpoint": None}
    return built.tool.model_copy(update={"description": start, "intent_examples": (), **others})
