"""The `wait` and `preview` keys, each of which ties a tool to a read."""

from __future__ import annotations

from collections.abc import Container, Iterator, Sequence

from ..diagnostics import DiagnosticError, Diagnostics, did_you_mean
from ..runtime.catalog.model import Argument, Preview, Tool, Wait, WaitFit
from ..runtime.values.request import PLACEHOLDER
from ..spec.document import Document
from ..spec.extension import PreviewKeys, WaitKeys
from ..spec.model import Operation
from ..spec.source import Node
from .argument_paths import arguments_called, suggestion
from .effects import is_read
from .names import derived_name
from .replies import CORRECT_THE_REPLY, Replies
from .words import joined_words, words

# In two paths that differ, these may well identify two different things.
_GENERIC_NAMES = ("id", "uuid", "name", "key", "slug", "code", "number")


class OperationNames:
    """Finds an operation by its tool name, its operationId, or its method and path."""

    def __init__(self, operations: Sequence[Operation], diagnostics: Diagnostics) -> None:
        self._operations, self._diagnostics = operations, diagnostics
        self._named: dict[str | None, list[Operation]] = {}

    def find(self, name: str, key: str, place: Node) -> Operation | None:
        found = self._by_name().get(name, [])
        if len(found) == 1:
            return found[0]
        remedy = did_you_mean(name, filter(None, self._named))
        if found:
            remedy = f'Write its method and path, such as "{found[0].route}".'
        message = f'`{key}` names "{name}", which is {"more than one" if found else "no"} operation'
        self._diagnostics.error("invalid-value", place, message, remedy)
        return None

    def _by_name(self) -> dict[str | None, list[Operation]]:
        if not self._named:
            names = [
                (derived_name(each), each.operation_id, each.route, each.keys.tool_name)
                for each in self._operations
            ]
            # A later kind of name wins, so a tool's own name always means that tool.
            for kind in zip(*names, strict=True):
                owners: dict[str | None, list[Operation]] = {}
                for name, operation in zip(kind, self._operations, strict=True):
                    owners.setdefault(name, []).append(operation)
                self._named |= owners
        return self._named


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


def names_a_job(keys: WaitKeys) -> bool:
    """True of `taskUid` and `job.id`. Any record may have an `id` or a `data.id`."""
    generic = {*_GENERIC_NAMES, "uid", "data", "result"}
    return any(not generic.issuperset(words(path)) for path in keys.arguments.values())


def matching_arguments(call: Tool, read: Tool) -> dict[str, str]:
    """For each argument of the read, the argument of the call that means the same."""
    by_position = {_path_up_to(call, each): each for each in call.arguments}
    matches = {}
    for wanted in (each for each in read.arguments if not each.fixed):
        if wanted.location == "path" and (same := by_position.get(_path_up_to(read, wanted))):
            matches[wanted.name] = same.name
            continue
        for own in (*arguments_called(call, wanted.name), *arguments_called(call, wanted.key)):
            is_ambiguous = wanted.key.lower() in _GENERIC_NAMES and (
                own.location == "path" or call.endpoint is None or "{" in call.endpoint.path
            )
            fits = own.location == wanted.location or _is_needed(read, wanted)
            if fits and not is_ambiguous and own.location != "body":
                matches.setdefault(wanted.name, own.name)
    return matches


def _path_up_to(tool: Tool, argument: Argument) -> str | None:
    if argument.location != "path" or tool.endpoint is None:
        return None
    return PLACEHOLDER.sub("{}", tool.endpoint.path.partition(f"{{{argument.key}}}")[0])


def _is_needed(read: Tool, argument: Argument) -> bool:
    return argument.location == "path" or argument.name in read.exact_schema.get("required", ())


class FollowUp:
    """Compiles one `wait` or `preview`. Raises `DiagnosticError` for a name that leads nowhere."""

    def __init__(
        self,
        key: str,
        call: tuple[Tool, Operation],
        read: tuple[Tool, Operation],
        replies: Replies,
        place: Node | None = None,
    ) -> None:
        self._key, self._replies, self._place = key, replies, place
        (self._call, self._operation), (self._read, self._read_operation) = call, read

    def compile(self, keys: WaitKeys | PreviewKeys) -> Wait | Preview | None:
        """None if an inherited `wait` is not for this tool."""
        if not self._read.is_plain_read:
            raise self._invalid(
                f"must name a read that needs no confirmation, not {self._read.name}"
            )
        return self._wait(keys) if isinstance(keys, WaitKeys) else self._preview(keys)

    def fit(self, keys: WaitKeys) -> WaitFit | None:
        """How an inherited `wait` applies to this write, if it does."""
        call, read, replies, paths = self._call, self._read, self._replies, keys.arguments.values()
        given = {self._name(read, name) for name in keys.arguments}
        missing = set(read.exact_schema.get("required", ())) - given - set(self._shared(given))
        if call.read_only or missing:
            return None
        if not paths:
            return "declared"  # The read takes all that it needs from the call.
        # A write that is given a job, as one that cancels it is, starts none.
        job_ids = {joined_words(path) for path in paths if names_a_job(keys)}
        is_given_job = any(joined_words(each.key) in job_ids for each in call.arguments)
        if is_given_job or call.acts_on_record_of(read):
            return None
        schemas = replies.schemas(self._operation)
        declares = any(all(replies.declares(each, path) for path in paths) for each in schemas)
        if not declares and not all(replies.may_have(s, p) for s in schemas for p in paths):
            return None
        if names_a_job(keys):
            return "declared" if declares else "if_named"
        # A bare `id` is a job's only if the write goes to the jobs, or answers as the read does.
        own, jobs = (replies.schema(each) for each in (self._operation, self._read_operation))
        fields = dict(replies.fields(own)).keys()
        is_job = replies.declares(own, keys.field) and fields == dict(replies.fields(jobs)).keys()
        if is_job or self._read_operation.path.rpartition("/{")[0] == self._operation.path:
            return "declared" if declares else "if_named"
        # A record that is made in the background is answered with 202 too.
        is_bare = fields <= dict(replies.fields(jobs)).keys()
        return "if_accepted" if is_bare else None

    def _shared(self, from_reply: Container[str]) -> tuple[str, ...]:
        needed = {each.name for each in self._read.arguments if _is_needed(self._read, each)}
        return tuple(
            name
            for name, own in matching_arguments(self._call, self._read).items()
            if name == own and name in needed and name not in from_reply
        )

    def _wait(self, keys: WaitKeys) -> Wait | None:
        arguments = {self._name(self._read, name): path for name, path in keys.arguments.items()}
        self._check_fields(self._read_operation, [keys.field])
        shared, fit = self._shared(arguments), None
        if self._operation.keys.wait:
            self._check_fields(self._operation, list(arguments.values()))
        elif not (fit := self.fit(keys)):
            return None
        self._check_covered([*arguments, *shared])
        return Wait(
            tool=self._read.name,
            arguments=arguments,
            shared=shared,
            field=keys.field,
            done=tuple(keys.done),
            failed=tuple(keys.failed),
            inherited=fit,
        )

    def _preview(self, keys: PreviewKeys) -> Preview:
        arguments = matching_arguments(self._call, self._read) | {
            self._name(self._read, name): self._name(self._call, own)
            for name, own in keys.arguments.items()
        }
        self._check_covered(list(arguments))
        self._check_fields(self._read_operation, keys.fields)
        return Preview(tool=self._read.name, arguments=arguments, fields=tuple(keys.fields))

    def _name(self, tool: Tool, name: str) -> str:
        for argument in arguments_called(tool, name):
            if tool is self._call or not argument.fixed:
                return argument.name
        reason = f'names "{name}", which is no argument of {tool.name}'
        raise self._invalid(reason, suggestion(tool, name))

    def _check_covered(self, names: list[str]) -> None:
        for name in self._read.exact_schema.get("required", ()):
            if name not in names:
                reason = f'has no value for "{name}", which {self._read.name} requires'
                raise self._invalid(reason, "Add it to `arguments`.")

    def _check_fields(self, operation: Operation, paths: list[str]) -> None:
        for path in paths:
            if not self._replies.may_have(self._replies.schema(operation), path):
                reason = f'names "{path}", which is not in the reply of {operation.route}'
                raise self._invalid(reason, CORRECT_THE_REPLY)

    def _invalid(self, reason: str, remedy: str = "") -> DiagnosticError:
        subject = f"{self._operation.route}: " if getattr(self._operation.keys, self._key) else ""
        message = f"{subject}`{self._key}` {reason}"
        place = self._place or self._operation.block.place(self._key)
        return DiagnosticError("invalid-value", place, message, remedy)
