"""The `wait` and `preview` keys, each of which ties a tool to a read."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from ..diagnostics import DiagnosticError, Diagnostics, did_you_mean
from ..runtime.catalog.model import Argument, Preview, Wait, WaitFit
from ..runtime.values.request import PLACEHOLDER
from ..spec.document import Document
from ..spec.extension import PreviewKeys, WaitKeys
from ..spec.model import Operation
from ..spec.source import Node
from .argument_paths import arguments_called, suggestion
from .built_tools import BuiltTool
from .effects import is_read
from .names import derived_name
from .replies import CORRECT_THE_REPLY
from .words import joined_words, words

# In two paths that differ, these may well identify two different things.
_GENERIC_NAMES = ("id", "uuid", "name", "key", "slug", "code", "number")


class OperationNames:
    """Finds an operation by its tool name, its operationId, or its method and path."""

    def __init__(self, operations: Sequence[Operation], diagnostics: Diagnostics) -> None:
        self._operations, self._diagnostics = operations, diagnostics

    def find(self, name: str, key: str, place: Node) -> Operation | None:
        found = self._named.get(name, [])
        if len(found) == 1:
            return found[0]
        remedy = did_you_mean(name, filter(None, self._named))
        if found:
            remedy = f'Write its method and path, such as "{found[0].route}".'
        message = f'`{key}` names "{name}", which is {"more than one" if found else "no"} operation'
        self._diagnostics.error("invalid-value", place, message, remedy)
        return None

    @cached_property
    def _named(self) -> dict[str | None, list[Operation]]:
        names = [
            (derived_name(each), each.operation_id, each.route, each.keys.tool_name)
            for each in self._operations
        ]
        named: dict[str | None, list[Operation]] = {}
        # A later kind of name wins, so a tool's own name always means that tool.
        for kind in zip(*names, strict=True):
            owners: dict[str | None, list[Operation]] = {}
            for name, operation in zip(kind, self._operations, strict=True):
                owners.setdefault(name, []).append(operation)
            named |= owners
        return named


def follow_up_keys(operation: Operation) -> Iterator[tuple[str, WaitKeys | PreviewKeys]]:
    if (wait := operation.inherited.wait) and (operation.keys.wait or not is_read(operation)):
        yield "wait", wait
    if operation.keys.preview:
        yield "preview", operation.keys.preview


def place_of(key: str, operation: Operation, document: Document) -> Node:
    """Where the rule was written, so that a fault in an inherited one is reported once."""
    if getattr(operation.keys, key):
        return operation.block.place(key)
    is_root = getattr(operation.inherited, key) is getattr(document.block.keys, key)
    return document.block.place(key) if is_root else operation.item


def matching_arguments(call: BuiltTool, read: BuiltTool) -> dict[str, str]:
    """For each argument of the read, the argument of the call that means the same."""
    tool = call.tool
    by_position = {_path_up_to(call, a): a for a in tool.arguments if a.location == "path"}
    matches = {}
    for wanted in read.offered:
        if wanted.location == "path" and (same := by_position.get(_path_up_to(read, wanted))):
            matches[wanted.name] = same.name
            continue
        for own in (*arguments_called(tool, wanted.name), *arguments_called(tool, wanted.key)):
            is_ambiguous = wanted.key.lower() in _GENERIC_NAMES and (
                own.location == "path" or "{" in call.endpoint.path
            )
            fits = own.location == wanted.location or _is_needed(read, wanted)
            if fits and not is_ambiguous and own.location != "body":
                matches.setdefault(wanted.name, own.name)
    return matches


def _path_up_to(built: BuiltTool, argument: Argument) -> str:
    return PLACEHOLDER.sub("{}", built.endpoint.path.partition(f"{{{argument.key}}}")[0])


def _is_needed(read: BuiltTool, argument: Argument) -> bool:
    return argument.location == "path" or argument.name in read.required


@dataclass
class FollowUp:
    """Compiles one `wait` or `preview`. Raises `DiagnosticError` for a name that leads nowhere."""

    key: str
    call: BuiltTool
    read: BuiltTool
    place: Node

    def add(self, keys: WaitKeys | PreviewKeys, diagnostics: Diagnostics) -> None:
        """An inherited `wait` that is not for this tool is left out."""
        call, read = self.call, self.read
        if not read.tool.is_plain_read:
            reason = f"must name a read that needs no confirmation, not {read.tool.name}"
            raise self._invalid(reason)
        if isinstance(keys, PreviewKeys):
            call.update(preview=self._preview(keys))
            return
        call.update(wait=(wait := self._wait(keys)))
        if wait and wait.is_expected:
            # A tool that waits returns the read's last reply, not its own.
            call.update(reply=read.reply.outline(call.operation))
            if read.tool.internal and not call.tool.internal:
                subject = call.tool.name if call.operation.keys.wait else "a write"
                message = f"if {subject} runs out of time, a model can't check on the job"
                remedy = f"Expose {read.operation.route}."
                diagnostics.warn("hidden-poll", self.place, message, remedy)

    def fit(self, keys: WaitKeys) -> WaitFit | None:
        """How an inherited `wait` applies to this write, if it does."""
        call, read, paths = self.call, self.read, keys.arguments.values()
        given = {self._name(read, name) for name in keys.arguments}
        if call.tool.read_only or set(read.required) - given - set(self._shared(given)):
            return None
        if not paths:
            return "declared"  # The read takes all that it needs from the call.
        # A write that is given a job, as one that cancels it is, starts none.
        job_ids = set(map(joined_words, paths)) if _names_a_job(paths) else set()
        is_given_job = any(joined_words(each.key) in job_ids for each in call.tool.arguments)
        if is_given_job or call.tool.acts_on_record_of(read.tool):
            return None
        shapes = call.reply.all_shapes
        declares = any(all(map(shape.declares, paths)) for shape in shapes)
        if not declares and not all(shape.may_have(path) for shape in shapes for path in paths):
            return None
        # A bare `id` is a job's only if the write goes to the jobs, or answers as the read does.
        own, job = call.reply.shape, read.reply.shape
        goes_to_jobs = read.operation.path.rpartition("/{")[0] == call.operation.path
        is_job = own.declares(keys.field) and own.fields.keys() == job.fields.keys()
        if job_ids or goes_to_jobs or is_job:
            return "declared" if declares else "if_named"
        # A record that is made in the background is answered with 202 too.
        is_bare = own.fields.keys() <= job.fields.keys()
        return "if_accepted" if is_bare else None

    def _shared(self, from_reply: Container[str]) -> tuple[str, ...]:
        needed = {each.name for each in self.read.offered if _is_needed(self.read, each)}
        return tuple(
            name
            for name, own in matching_arguments(self.call, self.read).items()
            if name == own and name in needed and name not in from_reply
        )

    def _wait(self, keys: WaitKeys) -> Wait | None:
        arguments = {self._name(self.read, name): path for name, path in keys.arguments.items()}
        self._check_fields(self.read, [keys.field])
        shared, fit = self._shared(arguments), None
        if self.call.operation.keys.wait:
            self._check_fields(self.call, arguments.values())
        elif not (fit := self.fit(keys)):
            return None
        self._check_covered([*arguments, *shared])
        return Wait(
            tool=self.read.tool.name,
            arguments=arguments,
            shared=shared,
            field=keys.field,
            done=tuple(keys.done),
            failed=tuple(keys.failed),
            inherited=fit,
        )

    def _preview(self, keys: PreviewKeys) -> Preview:
        arguments = matching_arguments(self.call, self.read) | {
            self._name(self.read, name): self._name(self.call, own)
            for name, own in keys.arguments.items()
        }
        self._check_covered(arguments)
        self._check_fields(self.read, keys.fields)
        return Preview(tool=self.read.tool.name, arguments=arguments, fields=tuple(keys.fields))

    def _name(self, built: BuiltTool, name: str) -> str:
        for argument in arguments_called(built.tool, name):
            if built is self.call or not argument.fixed:
                return argument.name
        reason = f'names "{name}", which is no argument of {built.tool.name}'
        raise self._invalid(reason, suggestion(built.tool, name))

    def _check_covered(self, names: Container[str]) -> None:
        for name in self.read.required:
            if name not in names:
                reason = f'has no value for "{name}", which {self.read.tool.name} requires'
                raise self._invalid(reason, "Add it to `arguments`.")

    def _check_fields(self, built: BuiltTool, paths: Iterable[str]) -> None:
        for path in paths:
            if not built.reply.shape.may_have(path):
                reason = f'names "{path}", which is not in the reply of {built.operation.route}'
                raise self._invalid(reason, CORRECT_THE_REPLY)

    def _invalid(self, reason: str, remedy: str = "") -> DiagnosticError:
        operation = self.call.operation
        subject = f"{operation.route}: " if getattr(operation.keys, self.key) else ""
        message = f"{subject}`{self.key}` {reason}"
        return DiagnosticError("invalid-value", self.place, message, remedy)


def _names_a_job(paths: Iterable[str]) -> bool:
    """True of `taskUid` and `job.id`. Any record may have an `id` or a `data.id`."""
    generic = {*_GENERIC_NAMES, "uid", "data", "result"}
    return any(not generic.issuperset(words(path)) for path in paths)
