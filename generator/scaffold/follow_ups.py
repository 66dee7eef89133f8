"""Drafts the keys that tie a write to a read: `wait`, `merge` and `preview`."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from ..compiler.built_tools import BuiltTool
from ..compiler.follow_ups import FollowUp, matching_arguments
from ..compiler.partial_writes import merge_arguments, record_path
from ..compiler.risk import CREATING
from ..compiler.shapes import Shape
from ..compiler.wording import Wording
from ..compiler.words import joined_words, singular, words
from ..diagnostics import DiagnosticError
from ..runtime.catalog.model import Json
from ..runtime.catalog.records import record_in
from ..runtime.catalog.schemas import members
from ..runtime.values.request import PLACEHOLDER
from ..spec.extension import WaitKeys
from .guesses import Guess

_JOB = re.compile(r".*/([^/{}]+)/\{([^{}]+)\}(?:/status)?(?:\.json)?/?")
# An order or a payment has such states too, but nobody waits for it to end.
_JOB_NOUNS = {"job", "task", "operation", "action"}
_DONE = {"succeeded", "success", "successful", "completed", "complete", "done", "finished"}
_FAILED = re.compile(r"fail|error|cancel+ed|abort|expired|time[d]?out|crashed|killed")
_ENVELOPE_DEPTH = 3
# The item's path, then at most one word for what is done to it: `/homes/{id}/cancel`.
_ITEM = re.compile(r"(.*\{\})(?:(?:/actions)?[/:][\w-]+)?(?:\.json)?/?")
# Best first, as a name's words joined in lower case.
_NAMING = (
    *("name", "title", "displayname", "fullname", "friendlyname", "subject", "label", "username"),
    *("login", "email", "filename", "originalfilename", "hostname", "domain", "summary", "slug"),
)
_COMMON_FIELDS = ["name", "title", "display_name", "subject", "email"]
_MAX_PREVIEW_FIELDS = 2


def draft_waits(
    tools: Sequence[BuiltTool], on_root: bool
) -> tuple[Guess | None, dict[BuiltTool, Guess]]:
    """Where writes answer with a job's id, and a read gives that job's state.

    Returns the rule for the root, and those of single writes.
    """
    writes = [t for t in tools if not t.tool.read_only and t.operation.inherited.wait is None]
    accepting = [write for write in writes if "202" in write.reply.statuses]
    fitting: dict[BuiltTool, list[Guess]] = defaultdict(list)
    root, most = None, (0, False)
    for read in _plain_gets(tools):
        if read.tool.internal or not (match := _JOB.fullmatch(read.endpoint.path)):
            continue
        nouns = [singular(word) for word in words(match[1])]
        is_job = not _JOB_NOUNS.isdisjoint(nouns)
        for keys in _wait_rules(read, "_".join(nouns), match[2]):
            fits = {
                write: FollowUp("wait", write, read, write.operation.node).fit(keys)
                for write in (writes if is_job else accepting)
            }
            heirs = [write for write, fit in fits.items() if fit == "declared"]
            (job_id,) = keys.arguments.values()
            reason = f"`{job_id}` in the reply names a job, whose state {keys.operation} gives"
            rule = Guess(keys.model_dump(), reason)
            for write in heirs:
                fitting[write].append(rule)
            silent = [write for write, fit in fits.items() if fit == "if_named"]
            # Where no reply is described, an API that answers most writes with 202 is a queue.
            accepted = set(silent).intersection(accepting)
            is_queue = job_id in keys.arguments and len(accepted) > len(writes) / 2
            evidence = (len(heirs), is_queue)
            if on_root and is_job and len(heirs + silent) > 1 and evidence > most:
                root, most = rule, evidence
    return root, {write: rules[0] for write, rules in fitting.items() if root not in rules}


def _plain_gets(tools: Sequence[BuiltTool]) -> list[BuiltTool]:
    return [each for each in tools if each.operation.method == "GET" and each.tool.is_plain_read]


def _wait_rules(read: BuiltTool, noun: str, key: str) -> Iterator[WaitKeys]:
    """A rule for each field in which a write might give the id that this read takes as `key`."""
    for field, shape in _state_fields(read.reply.shape, noun):
        states = [each for each in shape.keywords.get("enum", ()) if isinstance(each, str)]
        done = [each for each in states if joined_words(each) in _DONE]
        failed = [each for each in states if _FAILED.search(joined_words(each))]
        if done and failed and len(states) > len(done) + len(failed):
            camel = re.sub(r"_(.)", lambda letter: letter[1].upper(), f"{noun}_id")
            beside_state = f"{field.rpartition('.')[0]}.id".lstrip(".")
            for job_id in dict.fromkeys([key, f"{noun}_id", camel, f"{noun}.id", beside_state]):
                yield WaitKeys(
                    operation=read.operation.route,
                    arguments={key: job_id},
                    field=field,
                    done=done,
                    failed=failed,
                )
            return


def _state_fields(reply: Shape, noun: str) -> Iterator[tuple[str, Shape]]:
    for wrapper in ("", noun, "data", "result"):
        for name, shape in reply.at(wrapper).fields.items():
            if words(name)[-1:] in (("status",), ("state",)):
                yield f"{wrapper}.{name}".lstrip("."), shape


def draft_merges(tools: Sequence[BuiltTool]) -> dict[BuiltTool, Guess]:
    """For each PUT whose record a GET of the same path gives."""
    reads = {record_path(each.operation): each for each in tools if each.operation.method == "GET"}
    merges = {}
    for write in (each for each in tools if each.operation.method == "PUT"):
        if (read := reads.get(record_path(write.operation))) and _can_merge(write, read):
            merges[write] = Guess(True, "the GET of this path gives the other fields")
    return merges


def _can_merge(write: BuiltTool, read: BuiltTool) -> bool:
    is_decided = "merge" in write.operation.keys.model_fields_set
    if is_decided or write.tool.read_only or write.record is None or _may_create(write):
        return False
    try:
        merge_arguments(write, read)
    except DiagnosticError:
        return False
    body, definitions = write.record, write.definitions
    reply = _skeleton(read.reply.shape, _ENVELOPE_DEPTH) or {}
    record, fields = record_in(reply, body, definitions), members(body, definitions)
    if len(fields) == 1:
        # The one field is an envelope, or else there is nothing to keep.
        [(wrapper, schemas)] = fields.items()
        record, fields = record.get(wrapper) or {}, members({"anyOf": schemas}, definitions)
    # With most fields missing, the body is a command, and not the record.
    return len(fields.keys() & record.keys()) * 2 >= len(fields) > 1


def _may_create(write: BuiltTool) -> bool:
    """A record that doesn't exist yet can't be read, so a merge could never create it."""
    wording = Wording.of(write.operation)
    verbs = {*wording.name, wording.opening, *wording.sentence[1:3]}
    return not verbs.isdisjoint({*CREATING, "upsert"}) or "201" in write.reply.statuses


def _skeleton(shape: Shape, depth: int) -> dict[str, Json] | None:
    """A reply of this shape with nothing but its keys. None for what is no object."""
    fields = shape.fields if depth else {}
    return {name: _skeleton(each, depth - 1) for name, each in fields.items()} or None


def draft_previews(tools: Sequence[BuiltTool]) -> dict[BuiltTool, Guess]:
    """For each write whose item can be read, so that the dialog names the item."""
    reads = {_pattern(t).removesuffix("/").removesuffix(".json"): t for t in _plain_gets(tools)}
    previews = {}
    for write in (each for each in tools if each.tool.may_ask and not each.operation.keys.preview):
        match = _ITEM.fullmatch(_pattern(write))
        read = reads.get(match[1]) if match else None
        if read is None or not matching_arguments(write, read).keys() >= set(read.required):
            continue
        fields, reason = _naming_fields(read.reply.shape), "the same item has a GET that names it"
        if not read.reply.shape.schema and read.reply.may_be_json:
            fields, reason = _COMMON_FIELDS, "the item's GET has no schema, so check these fields"
        if fields:
            previews[write] = Guess({"operation": read.operation.route, "fields": fields}, reason)
    return previews


def _pattern(built: BuiltTool) -> str:
    return PLACEHOLDER.sub("{}", built.endpoint.path)


def _naming_fields(reply: Shape) -> list[str]:
    if names := _names_in(reply):
        return names
    # Only an envelope is looked into. In a record, `owner.name` would name something else.
    fields = reply.fields
    inner = [name for name, shape in fields.items() if shape.is_record]
    wrappers = [name for name in inner if name in ("data", "result", "metadata")]
    if not wrappers and len(inner) == 1 and len(fields) <= 3 and "id" not in fields:
        wrappers = inner
    return [f"{wrapper}.{name}" for wrapper in wrappers[:1] for name in _names_in(fields[wrapper])]


def _names_in(record: Shape) -> list[str]:
    texts = {joined_words(k): k for k, shape in record.fields.items() if shape.types == ["string"]}
    return [texts[name] for name in _NAMING if name in texts][:_MAX_PREVIEW_FIELDS]
