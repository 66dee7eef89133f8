"""The few rules of our own, each worth acting on."""

from __future__ import annotations

from pydantic_core import to_json

from ..compiler.catalog import Compiled
from ..compiler.replies import Replies
from ..compiler.risk import judge_write
from ..compiler.tools import ToolBuilder
from ..compiler.wording import first_sentence
from ..diagnostics import Diagnostics, Place
from ..runtime.catalog.built_ins import CALL_UNCHECKED
from ..runtime.catalog.listing import MAX_DESCRIPTION, framing
from ..runtime.catalog.model import Tool
from ..runtime.catalog.portable import CUT_MARK
from ..runtime.search.index import Index
from ..runtime.search.terms import GRAMMAR, terms
from ..scaffold.envelopes import find_envelope
from ..scaffold.listing import MAX_TOOLS, shorter_list_remedy
from ..scaffold.merges import Merges
from ..scaffold.names import draft_names, is_poorly_named
from ..scaffold.secrets import Secrets, is_masked
from ..spec.document import Document

_MAX_NAME_WITH_SERVER = 57
_MAX_UNABRIDGED_BYTES = 4000
_RIVAL_LEAD = 3
_RIVAL_SHARE = 0.6


def check_envelope(document: Document, compiled: Compiled, diagnostics: Diagnostics) -> None:
    without_rule = {op for op in compiled.operations.values() if op.inherited.success is None}
    operations = list(compiled.operations.values())
    envelope = find_envelope(operations, Replies(document.reader)) if without_rule else None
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
    linter = _Linter(document, compiled, diagnostics)
    check_envelope(document, compiled, diagnostics)
    for tool in compiled.catalog.exposed:
        linter.check_safety(tool)
        linter.check_corrections(tool)
        linter.check_merge(tool)
        linter.check_secrets(tool)
        linter.check_description(tool)
        linter.check_phrases(tool)
        linter.check_limits(tool)
    linter.check_names(document)
    linter.check_whole(document.place)


class _Linter:
    def __init__(self, document: Document, compiled: Compiled, diagnostics: Diagnostics) -> None:
        self._catalog, self._operations, self._diagnostics = (
            compiled.catalog,
            compiled.operations,
            diagnostics,
        )
        builder = ToolBuilder(document, Diagnostics())
        self._secrets = Secrets(builder.replies)
        reads = {self._operations[t.name]: t for t in self._catalog.tools if t.read_only}
        self._merges = Merges(reads, builder)
        self._described: dict[str, Tool] = {}
        self._phrased: dict[str, Tool] = {}
        bare = [tool.model_copy(update={"intent_examples": ()}) for tool in self._catalog.exposed]
        self._index = Index(bare)
        self._titles = Index([self._name_and_title(tool) for tool in bare])

    def _warn(self, code: str, tool: Tool, key: str, message: str, remedy: str) -> None:
        place = self._operations[tool.name].block.place(key)
        self._diagnostics.warn(code, place, f"{tool.name} {message}", remedy)

    def check_safety(self, tool: Tool) -> None:
        operation = self._operations[tool.name]
        if not (tool.read_only or tool.may_ask) and operation.keys.requires_confirmation is None:
            judged = judge_write(operation, tool.exact_schema, self._catalog.definitions)
            remedy = "Set `requires_confirmation` to true, or to false if the write is harmless."
            if judged.confirm_when:
                remedy = f"Add `confirm_when: {to_json(judged.confirm_when).decode()}`."
            if judged.asks or judged.confirm_when:
                message = f"needs no confirmation, though it {judged.reason}"
                self._warn("unconfirmed-write", tool, "exposed", message, remedy)
        inherits_loose = tool.loose and operation.keys.validation is None
        if inherits_loose and tool.destructive and not tool.requires_confirmation:
            message = "may change or remove data, and inherits `validation: loose`"
            remedy = "Set `validation` on the operation itself, or require confirmation."
            self._warn("loose-write", tool, "exposed", message, remedy)
        if tool.preview and not (tool.may_ask or tool.merge):
            message = "has a `preview`, but never asks for confirmation"
            self._warn("no-effect", tool, "preview", message, "Set `requires_confirmation: true`.")
        if tool.confirm_when and tool.requires_confirmation:
            message = "always asks for confirmation, so its `confirm_when` changes nothing"
            self._warn("no-effect", tool, "confirm_when", message, "Keep one of the two keys.")

    def check_corrections(self, tool: Tool) -> None:
        keys, body = self._operations[tool.name].keys, tool.endpoint and tool.endpoint.body
        fields = {each.name for each in tool.arguments if each.location == "field"}
        exploded = {name for name, each in keys.arguments.items() if each.explode is not None}
        if body and body.format == "json" and exploded & fields:
            message = "has `explode` on a field of a JSON body"
            self._warn("no-effect", tool, "arguments", message, "Remove it, or set `content_type`.")
        if tool.name == CALL_UNCHECKED.name and self._catalog.unchecked_calls:
            message = "has the name of the tool that `unchecked_calls` would add"
            self._warn("no-effect", tool, "tool_name", message, "Set another `tool_name`.")

    def check_merge(self, tool: Tool) -> None:
        if self._merges.fits(self._operations[tool.name], tool):
            message = "may reset the fields that a call leaves out, though a GET gives them"
            remedy = "Set `merge` to true, or to false if the API keeps them."
            self._warn("unmerged-write", tool, "exposed", message, remedy)

    def check_secrets(self, tool: Tool) -> None:
        operation = self._operations[tool.name]
        has_mask = operation.keys.mask is not None
        if has_mask and (tool.unmasked or tool.issues_credential):
            return
        exposure = self._secrets.exposure(operation)
        if exposure.purpose and not has_mask:
            message, remedy = (
                f"{exposure.purpose}, which a model could leak",
                "Set `exposed: false`.",
            )
        elif unmasked := [path for path in exposure.fields if not is_masked(path, tool.mask)]:
            message = f'replies with "{unmasked[0]}", which looks like a credential'
            remedy = f"Add `mask: {to_json(unmasked).decode()}`."
        else:
            return
        self._warn("credential-endpoint", tool, "mask" if has_mask else "exposed", message, remedy)

    def check_names(self, document: Document) -> None:
        exposed = ((tool, self._operations[tool.name]) for tool in self._catalog.exposed)
        poor = {each: tool for tool, each in exposed if is_poorly_named(each, tool.name)}
        taken = {name for tool in self._catalog.tools for name in (tool.name, *tool.aliases)}
        taken -= {tool.name for tool in poor.values()}
        for operation, better in draft_names(list(poor), document.operations, taken).items():
            if better != (tool := poor[operation]).name:
                remedy = "Set `tool_name`, and keep the old name in `aliases` if callers use it."
                self._warn("tool-name", tool, "exposed", f"reads better as {better}", remedy)

    def check_description(self, tool: Tool) -> None:
        other = self._described.setdefault(" ".join(tool.description.lower().split()), tool)
        remedy = "Write a `description` that tells a model when to use this tool."
        operation = self._operations[tool.name]
        own = (operation.keys.description, operation.summary, operation.description)
        if not any((*own, operation.path_summary, operation.path_description)):
            self._warn("description", tool, "exposed", "has no description", remedy)
        elif other is not tool:
            self._warn(
                "description", tool, "description", f"is described like {other.name}", remedy
            )
        elif len(tool.description) + sum(map(len, framing(tool))) > MAX_DESCRIPTION:
            message = f"has a description that is cut at {MAX_DESCRIPTION} characters"
            self._warn("description", tool, "description", message, "Write a shorter one.")

    def check_phrases(self, tool: Tool) -> None:
        code, key = "intent-example", "intent_examples"
        if not tool.intent_examples:
            remedy = "Add `intent_examples`: a phrase or two that a user would say."
            self._warn(code, tool, "exposed", "has no intent examples", remedy)
        for phrase in tool.intent_examples:
            other = self._phrased.setdefault(" ".join(phrase.lower().split()), tool)
            if other is not tool:
                message = f'shares the phrase "{phrase}" with {other.name}'
                self._warn(code, tool, key, message, "Keep it on the one tool that it should find.")
            elif rival := self._rival(tool, phrase):
                message = f'has the phrase "{phrase}", which fits {rival} better'
                self._warn(code, tool, key, message, "Move it there, or make it more exact.")

    def _name_and_title(self, tool: Tool) -> Tool:
        """Without a summary, the title is only the route, so the description's start stands in."""
        start = "" if self._operations[tool.name].summary else first_sentence(tool.description)
        others: dict[str, object] = {"category": "", "input_schema": {}, "endpoint": None}
        return tool.model_copy(update={"description": start, **others})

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

    def check_limits(self, tool: Tool) -> None:
        if len(tool.name) + len(self._catalog.name) > _MAX_NAME_WITH_SERVER:
            message = f"and the server's name exceed {_MAX_NAME_WITH_SERVER} characters together"
            self._warn("client-limit", tool, "tool_name", message, "Set a shorter `tool_name`.")
        schema = to_json(tool.input_schema)
        if len(schema) > _MAX_UNABRIDGED_BYTES and self._catalog.lists(tool):
            fate = "is cut" if CUT_MARK.encode() in schema else "Codex abridges"
            message = f"has a schema of {len(schema) // 1000} kB, which {fate}"
            remedy = "Hide the arguments that a model doesn't need, with `arguments`."
            self._warn("client-limit", tool, "arguments", message, remedy)

    def check_whole(self, place: Place) -> None:
        if (count := sum(map(self._catalog.lists, self._catalog.exposed))) > MAX_TOOLS:
            message = f"{count} tools are listed, and clients take {MAX_TOOLS} to 128"
            remedy = shorter_list_remedy(self._catalog)
            self._diagnostics.warn("client-limit", place, message, remedy)
        if len(self._catalog.instructions or "") > MAX_DESCRIPTION:
            message = f"Claude Code cuts `instructions` at {MAX_DESCRIPTION} characters"
            self._diagnostics.warn("client-limit", place, message, "Shorten them.")
