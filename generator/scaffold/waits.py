"""Drafts `wait` where writes answer with a job's id, and a read gives that job's state."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from ..compiler.follow_ups import FollowUp
from ..compiler.replies import Replies
from ..compiler.words import joined_words, singular, words
from ..runtime.catalog.model import Tool
from ..spec.extension import WaitKeys
from ..spec.model import Operation, RaisedSchema
from .paging import DraftedRule

_ITEM = re.compile(r".*/([^/{}]+)/\{([^{}]+)\}(?:/status)?(?:\.json)?/?")
# An order or a payment has such states too, but nobody waits for it to end.
_JOB_NOUNS = {"job", "task", "operation", "action"}
_DONE = {"succeeded", "success", "successful", "completed", "complete", "done", "finished"}
_FAILED = re.compile(r"fail|error|cancel+ed|abort|expired|time[d]?out|crashed|killed")


def draft_waits(
    tools: Mapping[Operation, Tool], replies: Replies, on_root: bool
) -> tuple[DraftedRule | None, dict[Operation, DraftedRule]]:
    """The rule for the root, and those of single writes."""
    writes = [
        (tool, operation)
        for operation, tool in tools.items()
        if not tool.read_only and operation.inherited.wait is None
    ]
    fitting: dict[Operation, list[DraftedRule]] = defaultdict(list)
    root, most = None, (0, False)
    for read, tool in tools.items():
        is_job = not _JOB_NOUNS.isdisjoint(map(singular, words(_noun(tool))))
        for keys in _rules_for(read, tool, replies):
            fits = {
                write: FollowUp("wait", (own, write), (tool, read), replies).fit(keys)
                for own, write in writes
                if is_job or "202" in replies.statuses(write)
            }
            heirs = [write for write, fit in fits.items() if fit == "declared"]
            (job_id,) = keys.arguments.values()
            reason = f"`{job_id}` in the reply names a job, whose state {read.route} gives"
            rule = DraftedRule(keys.model_dump(), reason)
            for write in heirs:
                fitting[write].append(rule)
            silent = [write for write, fit in fits.items() if fit == "if_named"]
            # Where no reply is described, an API that answers most writes with 202 is a queue.
            accepted = sum("202" in replies.statuses(each) for each in silent)
            is_queue = job_id in keys.arguments and accepted > len(writes) / 2
            evidence = (len(heirs), is_queue)
            if on_root and is_job and len(heirs + silent) > 1 and evidence > most:
                root, most = rule, evidence
    return root, {write: rules[0] for write, rules in fitting.items() if root not in rules}


def _noun(read: Tool) -> str:
    match = read.endpoint and _ITEM.fullmatch(read.endpoint.path)
    return match[1] if match else ""


def _rules_for(read: Operation, tool: Tool, replies: Replies) -> Iterator[WaitKeys]:
    """A rule for each field in which a write might give the id that this read takes."""
    match = tool.endpoint and _ITEM.fullmatch(tool.endpoint.path)
    if not match or read.method != "GET" or not tool.is_plain_read or tool.internal:
        return
    noun, key = "_".join(map(singular, words(match[1]))), match[2]
    for field, shape in _state_fields(replies.schema(read), noun, replies):
        states = [each for each in shape.get("enum", ()) if isinstance(each, str)]
        done = [each for each in states if joined_words(each) in _DONE]
        failed = [each for each in states if _FAILED.search(joined_words(each))]
        if done and failed and len(states) > len(done) + len(failed):
            camel = re.sub(r"_(.)", lambda letter: letter[1].upper(), f"{noun}_id")
            beside_state = f"{field.rpartition('.')[0]}.id".lstrip(".")
            for job_id in dict.fromkeys([key, f"{noun}_id", camel, f"{noun}.id", beside_state]):
                yield WaitKeys(
                    operation=read.route,
                    arguments={key: job_id},
                    field=field,
                    done=done,
                    failed=failed,
                )
            return


def _state_fields(
    reply: RaisedSchema, noun: str, replies: Replies
) -> Iterator[tuple[str, RaisedSchema]]:
    for wrapper in ("", noun, "data", "result"):
        for name, shape in replies.fields(replies.at(reply, wrapper)):
            if words(name)[-1:] in (("status",), ("state",)):
                yield f"{wrapper}.{name}".lstrip("."), shape
